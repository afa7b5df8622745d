"""Sets aside what only one of two scans could read, which is no change of the code."""

from hipest.model import Result
from hipest.tracking.matching import includers


class Unread:
    """What a scan skipped, passed over as litter, or found to be outside its sparse checkout."""

    def __init__(self, result: Result) -> None:
        self._paths = {entry.file for entry in result.skipped}
        self._paths |= {gap.path for gap in result.not_sized if gap.kind in ("litter", "sparse")}

    def __contains__(self, path: str) -> bool:
        if not self._paths:
            return False
        folders = (path[: at + 1] for at, character in enumerate(path) if character == "/")
        return path in self._paths or "/" in self._paths or not self._paths.isdisjoint(folders)

    def includers(self, result: Result) -> set[str]:
        """The files of the other scan whose verdicts may hang on what this one did not read."""
        return includers(result)(file.path for file in result.files if file.path in self)
