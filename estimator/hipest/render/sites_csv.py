"""A row for each site, missing library without sites, advisory and skipped file."""

from collections.abc import Iterator

from msgspec.structs import asdict

from hipest.model import Charges, Result
from hipest.model.findings import as_advisory
from hipest.plan import pricing
from hipest.render import brief, charges
from hipest.render.spreadsheet import table

_COLUMNS = (
    *("file", "line", "end_line", "column", "kind", "symbol", "hip", "verdict", "breaks"),
    *("minutes", "setup_minutes", "work_item", "rule", "cause", "library", "function"),
    *("reason", "fix", "cured_in", "suppressed", "snippet", "component", "fixable"),
)


def render(result: Result) -> str:
    return table(_COLUMNS, _rows(result))


def _rows(result: Result) -> Iterator[dict[str, object]]:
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
    rates, firsts = result.yardstick.rates, {id(edits[0]) for edits in brief.setup_groups(result)}
    for advisory in result.advisories:
        charged = charges.of_one_fix(advisory.rule, 1) if id(advisory) in firsts else Charges(auto=1)
        is_priced = advisory.needs_edit and not advisory.suppressed
        yield asdict(advisory) | {
            "kind": "advisory",
            "verdict": "edit" if advisory.needs_edit else "advice",
            "cause": advisory.title,
            "reason": advisory.message,
            "setup_minutes": pricing.charged_minutes(charged, rates) if is_priced else 0,
        }
