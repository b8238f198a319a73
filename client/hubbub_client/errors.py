"""The one kind of error that users are meant to read."""


class HubbubError(ValueError):
    """Bad input. The message names the cause, and never holds a private value."""
