"""Defines the errors that are not bugs: those that the operator can act on, and cancellation."""


class UserError(Exception):
    """An error whose text names the cause and the remedy, and is shown with no traceback."""


class Cancelled(Exception):
    """The caller asked for the work to stop."""
