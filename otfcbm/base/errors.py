"""The error that users are meant to see."""


class InputError(ValueError):
    """A bad file, name or value. The message gives the cause and the cure."""
