"""Markdown for a pull-request comment or a job summary, and the list of tasks."""

import re
from functools import partial

from hipest.model import Result
from hipest.plan.figures import Figures
from hipest.plan.next_steps import command, next_steps
from hipest.plan.what_if import WhatIfs
from hipest.render import changes, templating
from hipest.util import words

MOST_BYTES = 60_000
_LONGEST_TEXT = 400
# The rows for changes and for the rest, tried in turn until the page fits. The changes are cut last.
_ROWS = ((100, 10), (100, 3), (50, 3), (20, 3), (5, 1), (1, 0), (0, 0))
# No escape stops GitHub from linking a mention, an issue number or an address, but a code span does.
_CODE = re.compile(r"(`[^`]+`|[^\s`]*(?:@|#\d|GH-\d|://|www\.|(?<!:):[\w+-]+:(?!:))[^\s`]*)")


def render(result: Result) -> str:
    template = templating.environment(code=code, prose=prose).get_template("summary.md")
    figures = Figures(result)
    context = {"result": result, "figures": figures, "steps": next_steps(result, figures), "since": changes}
    context["elsewhere"] = WhatIfs(result).notable(figures.first_port)
    pages = (template.render(context, most_changed=first, most=second) for first, second in _ROWS)
    return next(page for page in pages if len(page.encode()) <= MOST_BYTES)


def tasks(result: Result) -> str:
    """The hand work that `hipest fix` leaves of the first port, in full."""
    template = templating.environment(
        code=partial(code, most=None), prose=partial(prose, most=None)
    ).get_template("tasks.md")
    return template.render(result=result, figures=Figures(result), command=partial(command, result))


def code(text: str, most: int | None = _LONGEST_TEXT) -> str:
    """A code span that nothing in the text can end."""
    text = _clipped(text, most).strip() or " "
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def prose(text: str, most: int | None = _LONGEST_TEXT) -> str:
    """Text in which nothing is markup but the code spans that rules write."""
    pieces = _CODE.split(_clipped(text, most))
    written = []
    for index, piece in enumerate(pieces):
        if index % 2:
            written.append(code(piece.strip("`")))
        elif piece:
            written.append(re.sub(r"([\\*_<>|\[\]~&!$#%])", r"\\\1", piece).replace("`", "&#96;"))
        elif 0 < index < len(pieces) - 1:
            written.append(" ")  # two spans that touch would read as one
    return "".join(written)


def _clipped(text: str, most: int | None) -> str:
    text = words.printable(text.replace("\t", " "))
    return text if most is None or len(text) <= most else text[:most] + "…"
