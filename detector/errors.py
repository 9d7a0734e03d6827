"""Failures that the person at the keyboard can act on."""


class UserError(Exception):
    """Its text names the cause and the remedy, and is shown as it stands, with no traceback."""


class Cancelled(Exception):
    """The caller asked for the work to stop."""
