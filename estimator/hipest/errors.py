"""The errors that hipest raises on purpose."""


class HipestError(Exception):
    """Bad input or usage. The message names the cause and is fit to show as it is."""


class UnreadableError(HipestError):
    """One file cannot be analysed. A scan lists it as skipped and goes on."""


class NothingToScanError(HipestError):
    """A tree holds no file that hipest reads."""
