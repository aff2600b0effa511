"""Errors that callers tell apart."""


class NotWrittenError(FileNotFoundError):
    """The run has no output of some kind, or none yet."""
