"""A row for each work item. Rows for the libraries and the automatic sites complete the total."""

from collections.abc import Iterator

from msgspec.structs import asdict

from hipest.model import Result
from hipest.render.spreadsheet import table

_COLUMNS = (
    *("kind", "work_item", "title", "cause", "sites", "hours", "minutes", "grouped_minutes", "breaks"),
    *("library", "file", "line", "functions", "fix", "cured_in", "rule"),
)


def render(result: Result) -> str:
    return table(_COLUMNS, _rows(result))


def _cost(minutes: float) -> dict[str, object]:
    return {"hours": round(minutes / 60, 2), "minutes": minutes, "grouped_minutes": minutes}


def _rows(result: Result) -> Iterator[dict[str, object]]:
    for skipped in result.skipped:
        yield {
            "kind": "skipped",
            "title": "Not fully analysed",
            "cause": skipped.reason,
            "file": skipped.file,
        }
    for number, item in enumerate(result.work_items, 1):
        yield asdict(item) | {"kind": "manual", "work_item": number, "functions": ", ".join(item.functions)}
    for library in result.libraries:
        if library.missing:
            yield _cost(library.minutes) | {
                "kind": "library",
                "title": f"Replace {library.name}",
                "cause": library.note,
                "library": library.name,
                "file": library.file,
                "line": library.line,
                "fix": library.fix,
            }
    if sites := result.summary.auto_sites:
        yield _cost(result.summary.auto_minutes) | {"kind": "auto", "title": "Run HIPIFY", "sites": sites}
