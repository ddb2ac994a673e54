"""The errors and warnings that Shoal raises on purpose."""


class ShoalError(ValueError):
    """Bad input or a bad request. The message is one line that names the cause."""


class Cancelled(Exception):
    """A progress callback asked for the work to stop."""


class ShoalWarning(UserWarning):
    """The result stands, but something about it needs the user's attention."""


def printable(text: object) -> str:
    """Text on one line, with nothing in it that a terminal would act on."""
    return "".join(c if c.isprintable() else " " for c in str(text))
