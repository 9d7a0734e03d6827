"""Defines the errors that are not bugs: those that the operator can act on, and cancellation."""


class UserError(Exception):
    """An error whose text names the cause and the remedy, and is shown with no traceback."""

    def __init__(self, message: str, command_hint: str = "") -> None:
        """`command_hint` names the option or command that helps. The window does not show it."""
        super().__init__(message)
        self.command_hint = command_hint


class Cancelled(Exception):
    """The caller asked for the work to stop."""
