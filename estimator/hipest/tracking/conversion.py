"""Recognises the manual sites that running HIPIFY leaves in the place of earlier ones."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from hipest.model import Site, SourceFile


def remnants(
    replaced: Iterable[Site], added: Iterable[Site], before: Sequence[SourceFile], after: Sequence[SourceFile]
) -> list[tuple[Site, Site]]:
    """Each added site with the one that it is left over from.

    It has that site's HIP name, or it is an argument, which counted as part of the call while that was CUDA.
    """
    lengths = {_stem(file.path): file.lines for file in before}
    growth = {_stem(file.path): file.lines - lengths.get(_stem(file.path), file.lines) for file in after}
    by_line: dict[tuple[str, int], list[Site]] = defaultdict(list)
    for site in (site for site in replaced if site.verdict == "manual" and site.hip):
        shift = growth.get(_stem(site.file), 0) > 0  # HIPIFY may add an include, and keeps all other lines
        for line in range(site.line + shift, site.end_line + shift + 1):
            by_line[_stem(site.file), line].append(site)
    found = []
    for site in (site for site in added if site.verdict == "manual"):
        for old in by_line.get((_stem(site.file), site.line), ()):
            if old.function == site.function and (
                site.symbol == old.hip or (old.kind, site.kind) == ("call", "name")
            ):
                found.append((old, site))
                break
    return found


def converted(gone: Iterable[Site], added: Iterable[Site]) -> Iterator[tuple[Site, Site]]:
    """The same where lines have moved too: one for one, within a function.

    The HIP name tells the pair. A result has none for an argument that a verdict is about, so there the rule
    does.
    """
    waiting: dict[tuple[str | None, ...], list[Site]] = defaultdict(list)
    for site in (site for site in gone if site.verdict == "manual" and site.hip):
        sign = site.hip if site.cause == site.symbol else site.rule
        waiting[_stem(site.file), site.function, sign].append(site)
    for site in (site for site in added if site.verdict == "manual"):
        signs = [site.symbol, site.rule] if site.symbol.lower().startswith("hip") else [site.symbol]
        if earlier := next(filter(None, (waiting[_stem(site.file), site.function, s] for s in signs)), None):
            yield earlier.pop(), site


def _stem(path: str) -> str:
    """A converted `k.cu` is often saved as `k.hip` or `k.cu.hip`."""
    stem, extension = posixpath.splitext(path)
    return stem.removesuffix(".cu") if extension in (".cu", ".hip") else path
