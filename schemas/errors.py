"""The base of the errors that a user can act on."""


class UserError(Exception):
    """Its message names the cause and the remedy, and holds no patient data. Commands print it with no traceback."""
