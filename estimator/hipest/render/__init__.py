"""Lays out a result, and the figures that `plan` makes of it, in each format. Nothing here does I/O."""

from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

from hipest.errors import HipestError
from hipest.model import Result

# Each format's function, which is loaded late, and the file name endings that select it.
FORMATS = {
    "text": ("terminal.render", (".txt",)),
    "json": ("json.render", (".json",)),
    "html": ("html.render", (".html", ".htm")),
    "csv": ("spreadsheet.sites", (".csv",)),
    "work-items-csv": ("spreadsheet.work_items", ("work-items.csv", "work_items.csv", ".items.csv")),
    "markdown": ("markdown.render", (".md",)),
    "tasks": ("markdown.tasks", (".tasks.md", "port-tasks.md")),
    "sarif": ("alerts.sarif", (".sarif", ".sarif.json")),
    "gitlab": ("alerts.gitlab", ("gl-code-quality-report.json", "codequality.json", "code-quality.json")),
}
WITH_WHAT_IFS = ("text", "json", "html", "markdown")
"""The formats that show other GPUs and releases. A scan for the others does not work those out."""


def format_of(path: Path, among: Iterable[str] = FORMATS) -> str:
    endings = {ending: name for name in among for ending in FORMATS[name][1]}
    matching = [ending for ending in endings if path.name.lower().endswith(ending)]
    if not matching:
        raise HipestError(f"cannot tell the format of {path}; end its name in one of {', '.join(endings)}")
    return endings[max(matching, key=len)]


def render(result: Result, name: str) -> str:
    module, function = FORMATS[name][0].split(".")
    text: str = getattr(import_module(f"{__name__}.{module}"), function)(result)
    return text
