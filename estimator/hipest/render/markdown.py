"""Markdown for a pull-request comment or a job summary."""

import re

from hipest.model import Advisory, Result
from hipest.plan.breakdown import Breakdown
from hipest.plan.figures import Figures
from hipest.render import brief, changes, templating
from hipest.render.changes import ChangeRow, Group
from hipest.util import words

MOST_BYTES = 60_000
_LONGEST_TEXT = 400
# The rows for changes and for the rest, tried in turn until the page fits. The changes give way last.
_ROWS = ((100, 10), (100, 3), (50, 3), (20, 3), (5, 1), (1, 0), (0, 0))
# No escape stops GitHub from linking a mention, an issue number or an address, but a code span does.
_CODE = re.compile(r"(`[^`]+`|[^\s`]*(?:@|#\d|GH-\d|://|www\.|(?<!:):[\w+-]+:(?!:))[^\s`]*)")


def render(result: Result) -> str:
    template = templating.environment(code=code, prose=prose).get_template("summary.md")
    figures = Figures(result)
    context = {
        "result": result,
        "headline": result.changes and changes.headline(result),
        "notes": list(changes.notes(result)) if result.changes else [],
        "changed": changes.groups(result.changes) if result.changes else [],
        "standing": _standing(result, figures, Breakdown(result)),
        "figures": figures,
    }
    pages = (template.render(context, most_changed=first, most=second) for first, second in _ROWS)
    return next(page for page in pages if len(page.encode()) <= MOST_BYTES)


def code(text: str) -> str:
    """A code span that nothing in the text can end."""
    text = _clipped(text).strip() or " "
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def prose(text: str) -> str:
    """Text in which nothing is markup but the code spans that rules write."""
    pieces = _CODE.split(_clipped(text))
    written = []
    for index, piece in enumerate(pieces):
        if index % 2:
            written.append(code(piece.strip("`")))
        elif piece:
            written.append(re.sub(r"([\\*_<>|\[\]~&!$#%])", r"\\\1", piece).replace("`", "&#96;"))
        elif 0 < index < len(pieces) - 1:
            written.append(" ")  # two spans that touch would read as one
    return "".join(written)


def _clipped(text: str) -> str:
    text = words.printable(text.replace("\t", " "))
    return text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…"


def _standing(result: Result, figures: Figures, breakdown: Breakdown) -> list[Group]:
    """The port as it stands, whatever changed."""
    items = [
        ChangeRow(
            f"{row.item.file}:{row.item.line}",
            row.item.cause,
            f"{row.title}: {words.count(row.item.sites, 'site')}, {words.duration(row.cost.minutes)}"
            + ("" if row.in_first_port.is_work else " (can wait)"),
            row.item.fix,
        )
        for row in breakdown.dearest_items
    ]
    parts = [
        ChangeRow(words.place(c.file, c.line), c.name, f"+{words.duration(part.cost.minutes)}. {c.why}")
        for part in figures.can_wait
        for c in part.components
    ]
    edits = [
        ChangeRow(
            words.place(first.file, first.line), first.rule, _and_elsewhere(first.message, others), first.fix
        )
        for first, *others in (row.edits for row in breakdown.setup)
    ]
    libraries = [
        ChangeRow(f"{lib.file}:{lib.line}", lib.name, f"nearest: {lib.counterpart or 'nothing'}", lib.fix)
        for lib in result.libraries
        if lib.missing
    ]
    hints = [
        ChangeRow(f"{hint.file}:{hint.line or 1}" if hint.file else "", "", hint.message)
        for hint in result.hints
    ]
    groups = [
        Group("Not fully analysed", [ChangeRow(entry.file, "", entry.reason) for entry in result.skipped]),
        Group("Parts that can wait", parts),
        Group("Largest work items", items),
        Group("Libraries with no HIP equivalent", libraries),
        Group("Setup edits", edits),
        Group("Advisories", [changes.advisory_row(a) for a in brief.advisories(result, needs_edit=False)]),
        Group("Suppressed sites", [changes.suppressed_row(s) for s in result.sites if s.suppressed]),
        Group("Hints", hints),
    ]
    return [group for group in groups if group.rows]


def _and_elsewhere(message: str, others: list[Advisory]) -> str:
    return f"{message} The same goes for {words.count(len(others), 'other place')}." if others else message
