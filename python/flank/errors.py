"""The one exception that bad input raises."""


class FlankError(ValueError):
    """Something the user can put right. The message names the file, the place and the cause."""
