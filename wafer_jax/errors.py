"""The error that a user can put right."""


class InputError(ValueError):
    """A file or a setting cannot be used. The message is one line: what came, and what to do."""
