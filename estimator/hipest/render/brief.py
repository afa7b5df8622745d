"""What the terminal screen, the report's first page and the Markdown all pick out of a result."""

from collections.abc import Collection
from functools import cache
from typing import NamedTuple

from hipest.model import Advisory, Hint, Library, NotSized, Result, Yardstick
from hipest.util import bundled
from hipest.util.files import read_toml
from hipest.util.groups import group_by
from hipest.util.words import count, some

# Singular and plural, the likeliest to hide work first.
GAPS = {
    "language": ("file in another language", "files in other languages"),
    "unread": ("unread file", "unread files"),
    "submodule": ("absent submodule", "absent submodules"),
    "link": ("link out of the project", "links out of the project"),
    "package": ("package that may hold CUDA", "packages that may hold CUDA"),
    "kernel": ("file with Python kernels", "files with Python kernels"),
    "context": ("header outside the scan", "headers outside the scan"),
    "litter": ("stray file", "stray files"),
    "sparse": ("path outside the sparse checkout", "paths outside the sparse checkout"),
    "unbuilt": ("file outside the build", "files outside the build"),
    "include": ("unresolved include", "unresolved includes"),
    "excluded": ("excluded path", "excluded paths"),
    "ignored": ("git-ignored path", "git-ignored paths"),
    "library-copy": ("copy of a library", "copies of libraries"),
}
_BESIDE_THE_HEADLINE = ("language", "kernel", "submodule", "link")


class UnsizedCode(NamedTuple):
    """GPU code of one language that the figures leave out, or the absent submodules."""

    size: str
    paths: list[str]
    route: str
    """Its way to AMD."""


def size(result: Result) -> str:
    sources = f"{count(len(result.files), 'file')}, {count(sum(file.lines for file in result.files), 'line')}"
    if not result.other_files:
        return sources
    others = count(result.other_files, "Python or build file")
    return f"{sources}, plus {others}" if result.files else others


def unread(result: Result) -> list[UnsizedCode]:
    """The largest first."""
    named = (gap for gap in result.not_sized if gap.kind in _BESIDE_THE_HEADLINE)
    groups = group_by(lambda gap: (gap.kind, gap.language), named)
    largest = sorted(groups.values(), key=lambda found: -sum(gap.lines for gap in found))
    return [_unread(sorted(found, key=lambda gap: -gap.lines)) for found in largest]


def _unread(found: list[NotSized]) -> UnsizedCode:
    first, lines, files = found[0], sum(gap.lines for gap in found), count(len(found), "file")
    if not first.language:
        extent = count(len(found), *GAPS[first.kind])
    elif lines:
        parts = {"kernel": sum(g.kernels for g in found), "device routine": sum(g.routines for g in found)}
        counted = [count(number, noun) for noun, number in parts.items() if number]
        extent = ", ".join([first.language, *counted, f"{count(lines, 'line')} in {files}"])
    else:
        extent = f"{first.language}, {files}"
    return UnsizedCode(extent, [gap.path for gap in found], first.route)


def gaps(result: Result, named: int, without: Collection[str] = ()) -> list[tuple[str, str]]:
    """For each kind of unsized code that `unread` leaves out: how much there is, and the first paths."""
    kinds = (kind for kind in GAPS if kind not in (*_BESIDE_THE_HEADLINE, *without))
    paths = {kind: [gap.path for gap in result.not_sized if gap.kind == kind] for kind in kinds}
    return [(count(len(found), *GAPS[kind]), some(found, named)) for kind, found in paths.items() if found]


def libraries(result: Result, missing: bool) -> list[Library]:
    """Those that most code depends on come first."""
    chosen = (library for library in result.libraries if library.missing == missing)
    return sorted(chosen, key=lambda library: -library.sites)


def advice(result: Result) -> list[Advisory]:
    """The advisories that are neither priced nor suppressed."""
    return [advisory for advisory in result.advisories if not (advisory.needs_edit or advisory.suppressed)]


def hints(result: Result) -> list[Hint]:
    """Without the routes, which are assumptions. Those that put a whole figure in doubt come first."""
    found = (hint for hint in result.hints if hint.kind != "route")
    return sorted(found, key=lambda hint: hint.kind not in ("verify", "input", "components"))


def libraries_without_sites(result: Result) -> list[Library]:
    """Those with no equivalent that no manual site stands for, such as Python packages."""
    shown = {site.library for site in result.sites if site.verdict == "manual"}
    return [library for library in result.libraries if library.missing and library.name not in shown]


@cache
def _products() -> dict[str, str]:
    targets = read_toml(bundled.RULES / "targets.toml")["target"]
    return {target["name"]: target["description"].partition(";")[0] for target in targets}


def gpu(target: str) -> str:
    """With its products, as in `gfx90a (Instinct MI210, MI250, MI250X)`, unless it is the user's own."""
    products = _products().get(target)
    return f"{target} ({products})" if products else target


def platform(settings: Yardstick) -> str:
    return f"{gpu(settings.target)} on ROCm {settings.rocm}"
