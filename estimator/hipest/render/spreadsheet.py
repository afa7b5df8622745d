"""The sites and the work items as CSV, with no cell that a spreadsheet would run as a formula."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec.structs import asdict

from hipest.model import Result
from hipest.model.findings import as_advisory
from hipest.model.price import Cost
from hipest.plan.breakdown import Breakdown
from hipest.render import brief
from hipest.util.words import printable

_SITE_COLUMNS = (
    *("file", "line", "end_line", "column", "kind", "symbol", "hip", "verdict", "breaks"),
    *("minutes", "setup_minutes", "work_item", "rule", "cause", "library", "function"),
    *("reason", "fix", "cured_in", "suppressed", "snippet", "component", "fixable"),
)
_ITEM_COLUMNS = (
    *("kind", "work_item", "title", "cause", "sites", "hours", "minutes", "grouped_minutes", "breaks"),
    *("library", "file", "line", "functions", "fix", "cured_in", "rule"),
    *("component", "first_port_minutes", "setup_minutes", "fixable_sites", "actual_hours"),
)
_Row = dict[str, object]
# Spreadsheets in East Asian locales also take the full-width forms.
_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


def sites(result: Result) -> str:
    """A row for each site, missing library without sites, advisory and skipped file."""
    return table(_SITE_COLUMNS, _findings(result))


def _findings(result: Result) -> Iterator[_Row]:
    for skipped in result.skipped:
        yield asdict(skipped) | {"kind": "skipped"}
    items = {index: number for number, item in enumerate(result.work_items, 1) for index in item.site_indexes}
    for index, site in enumerate(result.sites):
        yield asdict(site) | {"work_item": items.get(index), "fixable": "yes" if site.fixable else None}
    for library in brief.libraries_without_sites(result):
        use = as_advisory(library)
        names = dict.fromkeys(("symbol", "cause", "library"), library.name)
        row = {"kind": "library", "verdict": "replace", "reason": use.message}
        yield asdict(use) | names | row | {"component": next(iter(library.components), None)}
    costs = Breakdown(result).edit_costs()
    for advisory in result.advisories:
        yield asdict(advisory) | {
            "kind": "advisory",
            "verdict": "edit" if advisory.needs_edit else "advice",
            "cause": advisory.title,
            "reason": advisory.message,
            "setup_minutes": costs[id(advisory)].minutes if id(advisory) in costs else 0,
        }


def work_items(result: Result) -> str:
    """A row for each work item. Rows for libraries, automatic sites and setup edits complete the totals."""
    rows: list[_Row] = [
        {"kind": "skipped", "title": "Not fully analysed", "cause": entry.reason, "file": entry.file}
        for entry in result.skipped
    ]
    has_first_port = result.summary.first_port_charges is not None
    for row, in_first_port in _work(result, Breakdown(result)):
        rows.append(row | {"first_port_minutes": in_first_port.minutes if has_first_port else None})
    return table(_ITEM_COLUMNS, rows)


def _work(result: Result, breakdown: Breakdown) -> Iterator[tuple[_Row, Cost]]:
    """Each row, with what the first port pays of it."""
    for each in breakdown.items:
        row = asdict(each.item) | {"kind": "manual", "work_item": each.number, "fixable_sites": each.fixable}
        yield row | {"functions": ", ".join(each.item.functions)}, each.in_first_port
    for library in (library for library in result.libraries if library.missing):
        costs = breakdown.libraries[library.name]
        row = _times(costs.charge) | {
            "kind": "library",
            "title": f"Replace {library.name}",
            "cause": library.note,
            "library": library.name,
            "file": library.file,
            "line": library.line,
            "fix": library.fix,
            "component": next(iter(library.components), None),
        }
        yield row, costs.in_first_port
    if (automatic := breakdown.automatic).sites:
        row = _times(automatic.cost) | {
            "kind": "auto",
            "title": "Run HIPIFY",
            "sites": len(automatic.sites),
            "component": next((part.name for part in result.components if part.auto_sites), None),
            "fixable_sites": sum(site.fixable for site in automatic.sites),
        }
        yield row, automatic.in_first_port
    for setup in breakdown.setup:
        first = setup.edits[0]
        row = asdict(first) | {"kind": "setup", "cause": first.message, "sites": len(setup.edits)}
        # They are not part of the estimate, so `minutes` stays 0.
        row |= {"hours": 0.0, "minutes": 0, "grouped_minutes": 0, "setup_minutes": setup.cost.minutes}
        yield row, setup.in_first_port


def _times(cost: Cost) -> _Row:
    return {"hours": cost.hours, "minutes": cost.minutes, "grouped_minutes": cost.minutes}


def table(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> str:
    """Keys that are not among the columns are left out, and absent ones give an empty cell."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    return buffer.getvalue()


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = printable(value.replace("\t", " "))
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
