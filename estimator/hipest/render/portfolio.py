"""A portfolio as text, JSON, CSV or one HTML page."""

import io
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import asdict
from rich.console import Console
from rich.table import Column, Table

from hipest.plan.figures import AFTER_FIX, language_sizes
from hipest.plan.portfolio import Portfolio, PortfolioProject, Ranking, Shared
from hipest.render import brief, json, spreadsheet, templating
from hipest.util import words

_MOST_SHARED = 8
_COLUMNS = (
    *("rank", "project", "path", "hours", "minutes", "grade", "first_port_minutes", "first_port_grade"),
    *("after_fix_minutes", "auto_sites", "manual_sites", "missing_libraries", "setup_minutes"),
    *("target", "rocm", "not_sized", "settings", "error"),
    *("first_port_site_minutes", "first_port_after_fix_minutes", "first_port_floor_minutes"),
)


def render(ranking: Ranking, format_name: str, width: int = 100) -> str:
    portfolio = ranking.portfolio
    if format_name == "json":
        return json.render(portfolio)
    if format_name == "csv":
        return spreadsheet.table(_COLUMNS, _rows(portfolio))
    if format_name == "text":
        return _text(ranking, width)
    page = templating.environment().get_template("portfolio.html")
    return page.render(ranking._asdict(), gaps=_gaps, marks=_marks, basis=_basis(portfolio))


def _gaps(project: PortfolioProject) -> str:
    kinds = Counter[str](gap.kind for gap in project.not_sized if not gap.language)
    others = (words.count(kinds[kind], *nouns) for kind, nouns in brief.GAPS.items() if kinds[kind])
    return ", ".join([*language_sizes(project.not_sized), *others])


def _marks(project: PortfolioProject) -> str:
    return "; ".join([*project.differences, "re-priced"] if project.repriced else project.differences)


def _basis(portfolio: Portfolio) -> str:
    rates = portfolio.rates
    own = "".join(f", {minutes:g} min for {rule}" for rule, minutes in rates.rules.items())
    return (
        f"For {brief.gpu(portfolio.target)} on ROCm {portfolio.rocm}, "
        f"at {rates.auto_minutes:g} min for an automatic site, "
        f"{rates.manual_minutes:g} min for a manual one{own} and {rates.library_hours:g} h for a library."
    )


def _rows(portfolio: Portfolio) -> Iterator[dict[str, object]]:
    for rank, project in enumerate(portfolio.projects, 1):
        described = {"rank": rank, "not_sized": _gaps(project), "settings": _marks(project)}
        yield asdict(project.yardstick) | asdict(project.summary) | asdict(project) | described
    for failed in portfolio.failed:
        yield {"project": failed.path, "path": failed.path, "error": failed.reason}


def _text(ranking: Ranking, width: int) -> str:
    portfolio, page = ranking.portfolio, io.StringIO()
    console = Console(
        file=page, width=max(width, 60), markup=False, emoji=False, highlight=False, color_system=None
    )
    console.print(f"{words.count(len(portfolio.projects), 'project')}. {_basis(portfolio)}\n")
    table = _table("Project", ">First port", f">{AFTER_FIX}", "Grade", ">Whole", "Grade")
    names = [f"{p.project} *" if p.differences else p.project for p in portfolio.projects]
    for name, (first, whole) in zip([*names, "All"], [*ranking.tables.values(), ranking.totals], strict=True):
        cells = (str(first.now), str(first.after_fix or "–"), first.grade, str(whole.now), whole.grade)
        table.add_row(words.printable(name), *cells)
    console.print(table)
    remarks = {
        "Could not be sized": [(failed.path, failed.reason) for failed in portfolio.failed],
        "Made with other settings (* is not comparable)": [
            (p.project, _marks(p)) for p in portfolio.projects
        ],
        "Not sized": [(project.project, _gaps(project)) for project in portfolio.projects],
    }
    for heading, notes in remarks.items():
        if lines := [words.printable(f"  {name}: {note}") for name, note in notes if note]:
            console.print("", heading, *lines, sep="\n")
    if portfolio.shared_libraries:
        console.print("", _shared("Shared library with no HIP equivalent", portfolio.shared_libraries))
    if portfolio.shared_causes:
        console.print("", _shared("Shared cause of manual work", portfolio.shared_causes))
    return "".join(line.rstrip() + "\n" for line in page.getvalue().splitlines())


def _table(*headings: str) -> Table:
    """A heading that starts with `>` is of a column of figures."""
    columns = (
        Column(heading.lstrip(">"), justify="right" if heading[0] == ">" else "left", overflow="fold")
        for heading in headings
    )
    return Table(*columns, box=None, pad_edge=False)


def _shared(heading: str, shared: Sequence[Shared]) -> Table:
    table = _table(heading, ">In all", "Projects")
    for entry in shared[:_MOST_SHARED]:
        names = words.some(entry.projects, 3)
        table.add_row(words.printable(entry.title), words.duration(entry.minutes), words.printable(names))
    if len(shared) > _MOST_SHARED:
        table.add_row(words.and_more("…", len(shared) - _MOST_SHARED))
    return table
