"""A row for each work item. Rows for libraries, automatic sites and setup edits complete the totals."""

from collections.abc import Iterator

from msgspec.structs import asdict

from hipest.model import Charges, Result
from hipest.plan import pricing
from hipest.render import brief, charges, first_port
from hipest.render.spreadsheet import table

_COLUMNS = (
    *("kind", "work_item", "title", "cause", "sites", "hours", "minutes", "grouped_minutes", "breaks"),
    *("library", "file", "line", "functions", "fix", "cured_in", "rule"),
    *("component", "first_port_minutes", "setup_minutes", "fixable_sites", "actual_hours"),
)
_Row = dict[str, object]


def render(result: Result) -> str:
    return table(_COLUMNS, [*_skipped(result), *_items(result), *_other_work(result), *_setup(result)])


def _cost(minutes: float) -> _Row:
    return {"hours": round(minutes / 60, 2), "minutes": minutes, "grouped_minutes": minutes}


def _in_first_port(result: Result, charged: Charges) -> _Row:
    minutes = pricing.charged_minutes(charged, result.yardstick.rates)
    return {} if result.summary.first_port_minutes is None else {"first_port_minutes": minutes}


def _skipped(result: Result) -> Iterator[_Row]:
    for file, reason in ((skipped.file, skipped.reason) for skipped in result.skipped):
        yield {"kind": "skipped", "title": "Not fully analysed", "cause": reason, "file": file}


def _items(result: Result) -> Iterator[_Row]:
    for number, item in enumerate(result.work_items, 1):
        row = asdict(item) | {"kind": "manual", "work_item": number, "functions": ", ".join(item.functions)}
        row["fixable_sites"] = sum(result.sites[index].fixable for index in item.site_indexes)
        yield row | _in_first_port(result, charges.of_one_fix(item.rule, item.first_port_sites or 0))


def _other_work(result: Result) -> Iterator[_Row]:
    optional = first_port.optional_names(result)
    for library in (library for library in result.libraries if library.missing):
        units = library.units * (not optional.issuperset(library.components))
        yield {
            **_cost(library.minutes),
            **_in_first_port(result, Charges(libraries=units)),
            "kind": "library",
            "title": f"Replace {library.name}",
            "cause": library.note,
            "library": library.name,
            "file": library.file,
            "line": library.line,
            "fix": library.fix,
            "component": next(iter(library.components), None),
        }
    if sites := [site for site in result.sites if site.verdict == "auto"]:
        yield {
            **_cost(result.summary.auto_minutes),
            **_in_first_port(result, charges.of_sites(s for s in sites if s.component not in optional)),
            "kind": "auto",
            "title": "Run HIPIFY",
            "sites": len(sites),
            "component": next((part.name for part in result.components if part.auto_sites), None),
            "fixable_sites": sum(site.fixable for site in sites),
        }


def _setup(result: Result) -> Iterator[_Row]:
    """They are not part of the estimate, so `minutes` stays 0."""
    optional = first_port.optional_names(result)
    for edits in brief.setup_groups(result):
        first, required = edits[0], sum(edit.component not in optional for edit in edits)
        minutes = pricing.charged_minutes(charges.of_one_fix(first.rule, len(edits)), result.yardstick.rates)
        yield {
            **asdict(first),
            **_cost(0),
            **_in_first_port(result, charges.of_one_fix(first.rule, required)),
            "kind": "setup",
            "cause": first.message,
            "sites": len(edits),
            "setup_minutes": minutes,
        }
