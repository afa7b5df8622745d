"""One screen for the terminal."""

import io
from collections.abc import Iterator

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from hipest.model import Rates, Result, Summary
from hipest.render.causes import manual_causes
from hipest.render.words import count, duration, hours, printable

_MOST_ROWS = 5


def render(result: Result, width: int = 100, colour: bool = False) -> str:
    return _text(_screen(result), width, colour)


def render_estimate(summary: Summary, rates: Rates, width: int = 100, colour: bool = False) -> str:
    lines = list(_price(summary, rates))
    if summary.by_hand_ratio is not None:
        lines.append(
            _plain(f"That is {summary.by_hand_ratio:.2f} of the {hours(summary.by_hand_minutes)} by hand.")
        )
    return _text(iter(lines), width, colour)


def _text(parts: Iterator[RenderableType], width: int, colour: bool) -> str:
    buffer = io.StringIO()
    console = Console(
        file=buffer, width=width, force_terminal=colour, color_system="standard" if colour else None
    )
    for part in parts:
        console.print(part)
    return "".join(line.rstrip() + "\n" for line in buffer.getvalue().splitlines())


def _plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style, overflow="fold")


def _grid(*alignments: str) -> tuple[Table, Padding]:
    table = Table.grid(padding=(0, 2))
    for alignment in alignments:
        table.add_column(justify="right" if alignment == ">" else "left", overflow="fold")
    return table, Padding(table, (0, 0, 0, 2), expand=False)


def _screen(result: Result) -> Iterator[RenderableType]:
    yardstick, summary = result.yardstick, result.summary
    size = f"{count(len(result.files), 'file')}, {count(sum(file.lines for file in result.files), 'line')}"
    yield _plain(f"{result.project}: {size}, for {yardstick.target} on ROCm {yardstick.rocm}", "dim")
    yield from _price(summary, yardstick.rates)
    yield _plain(f"  Not priced: {summary.review_sites:,} to review, {summary.ported_sites:,} ported.", "dim")
    yield from _libraries(result)
    yield from _causes(result)
    for hint in result.hints[:_MOST_ROWS]:
        yield _plain(f"Hint: {hint.file}:{hint.line}: {hint.message}", "yellow")
    if result.skipped:
        yield _plain(f"Incomplete: {count(len(result.skipped), 'file')} not fully analysed.", "bold red")
    for skipped in result.skipped[:_MOST_ROWS]:
        yield _plain(f"  {skipped.file}: {skipped.reason}")


def _price(summary: Summary, rates: Rates) -> Iterator[RenderableType]:
    yield _plain(f"Estimate: {hours(summary.minutes)} ({summary.person_days:,.1f} person-days)", "bold")
    table, indented = _grid(">", "<", "<", ">")
    for number, label, rate, minutes in (
        (summary.auto_sites, "automatic sites", f"{rates.auto_minutes:g} min", summary.auto_minutes),
        (summary.manual_sites, "manual sites", f"{rates.manual_minutes:g} min", summary.manual_minutes),
        (
            summary.missing_libraries,
            "libraries with no HIP equivalent",
            f"{rates.library_hours:g} h",
            summary.library_minutes,
        ),
    ):
        table.add_row(f"{number:,}", label, f"× {rate}", f"= {duration(minutes)}")
    yield indented


def _libraries(result: Result) -> Iterator[RenderableType]:
    if not result.libraries:
        return
    yield Text("\nLibraries", "bold")
    table, indented = _grid("<", "<")
    for missing, label in ((True, "No equivalent"), (False, "Equivalent")):
        chosen = [library for library in result.libraries if library.missing == missing]
        if chosen:
            table.add_row(label, _plain(", ".join(f"{c.name} → {c.counterpart or 'none'}" for c in chosen)))
    yield indented


def _causes(result: Result) -> Iterator[RenderableType]:
    causes = manual_causes(result)
    if not causes:
        return
    yield Text("\nTop manual causes", "bold")
    table, indented = _grid(">", "<")
    for cause in causes[:_MOST_ROWS]:
        first = cause.sites[0]
        title = (
            f"{cause.title}, {count(len(cause.sites), 'site')}: {first.cause} at {first.file}:{first.line}"
        )
        table.add_row(duration(cause.minutes), _plain(title))
        table.add_row("", _plain(first.fix or "", "dim"))
    yield indented
