"""Which files of a result see a header."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from hipest.model import Result


def includers(result: Result) -> Callable[[Iterable[str]], set[str]]:
    """A function that gives the files which include any of some headers, directly or not."""
    included_by: dict[str, list[str]] = defaultdict(list)
    for file in result.files:
        for header in file.includes:
            included_by[header].append(file.path)

    def of(headers: Iterable[str]) -> set[str]:
        pending, found = list(headers), set[str]()
        while pending:
            fresh = set(included_by[pending.pop()]) - found
            found |= fresh
            pending += fresh
        return found

    return of
