"""A report in one HTML file."""

from collections.abc import Hashable, Sequence
from urllib.parse import quote, urlencode

import msgspec
from markupsafe import Markup

from hipest.model import Result, Site
from hipest.plan.breakdown import Breakdown
from hipest.plan.figures import Figures
from hipest.plan.next_steps import next_steps
from hipest.plan.rollups import Rollups
from hipest.plan.what_if import WhatIfs
from hipest.render import changes, markdown, pictures, templating, trend
from hipest.util import words

_MOST_FOLDERS = 40
_ORDER = {"manual": 0, "review": 1, "auto": 2, "ported": 3}


def render(result: Result) -> str:
    figures = Figures(result)
    breakdown = figures.breakdown
    rollups = Rollups(result, breakdown)
    folders = rollups.folders(_MOST_FOLDERS)
    environment = templating.environment(readable=_readable)
    environment.globals.update(sites_link=_sites_link)
    return environment.get_template("report.html").render(
        result=result,
        summary=result.summary,
        yardstick=result.yardstick,
        figures=figures,
        breakdown=breakdown,
        rollups=rollups,
        what_ifs=WhatIfs(result),
        total=figures.total,
        steps=next_steps(result, figures),
        tasks=markdown.tasks(result),
        part_ties={name: n for n, name in enumerate(sorted(part.name for part in result.components))},
        folders=folders,
        strips=pictures.treemap(folders),
        picture=pictures.include_graph(result.files, breakdown.port_order[0] or result.port_order),
        site_data=_site_data(result, breakdown),
        change_caveats=list(changes.caveats(result, result.changes)) if result.changes else [],
        trend_section=trend.section(result.history) if result.history else None,
    )


class _Pool(dict[Hashable, int]):
    def __missing__(self, value: Hashable) -> int:
        self[value] = len(self)
        return self[value]


def _readable(text: object) -> str:
    return words.printable(str(text).replace("\t", " "))


def _sites_link(**view: str | int | Sequence[str]) -> str:
    """The address of the site list with these filters. `view.js` reads it."""
    pairs = [
        (name, _readable(value))
        for name, values in view.items()
        for value in ([values] if isinstance(values, str | int) else values)
    ]
    return "#sites?" + urlencode(pairs, safe="/:*", quote_via=quote)


def _site_data(result: Result, breakdown: Breakdown) -> Markup:
    """JSON that is safe inside a `<script>`. What repeats is stored once. `sites.js` names the fields."""
    texts, findings = _Pool({"": 0}), _Pool()
    cause, bar, titles = breakdown.cause_of, breakdown.bar_of, breakdown.titles
    items = {index: number for number, item in enumerate(result.work_items, 1) for index in item.site_indexes}
    since = result.changes
    new = {_identity(site) for site in since.new_sites} if since else set()

    def row(site: Site, item: int, change: str) -> tuple[int, ...]:
        priced = site.verdict in ("auto", "manual") and change != "resolved"
        cure = "part" if site.cures and site.verdict == "manual" else ""
        cure = "whole" if site.fixable else "hand" if site.automatic_after_fix else cure
        said = (
            *(site.symbol, site.reason, site.fix, site.rule, site.library, site.suppressed, site.cured_in),
            *(site.component, bar(site) if priced else "", titles.get(site.rule), site.cause, site.hip),
            cause(site) if site.verdict == "manual" else "",
        )
        finding = findings[site.verdict, site.breaks, change, cure, *(texts[t or ""] for t in said)]
        where = texts[site.file], site.line, site.column, site.end_line - site.line
        return (*where, texts[site.function or ""], texts[site.snippet or ""], finding, item)

    rows = [
        row(site, items.get(index, 0), "new" if _identity(site) in new else "")
        for index, site in sorted(enumerate(result.sites), key=lambda pair: _ORDER[pair[1].verdict])
    ]
    resolved = sorted(since.resolved_sites if since else (), key=lambda site: _ORDER[site.verdict])
    data = {
        "sites": rows,
        "resolved": [row(site, 0, "resolved") for site in resolved],
        "items": [(texts[cause(item)], texts[item.cause]) for item in result.work_items],
        "optional": [texts[part.name] for part in result.components if part.optional],
        "findings": list(findings),
        "texts": [_readable(text) for text in texts],
    }
    return Markup(msgspec.json.encode(data).decode().replace("<", "\\u003c"))


def _identity(site: Site) -> tuple[str, int, int, str]:
    return site.file, site.line, site.column, site.symbol
