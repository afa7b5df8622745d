"""Pairs the sites of two results, so that moving, rewriting or converting code is no change."""

import posixpath
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from hipest.model import Result, Site, SourceFile
from hipest.model.findings import rules_with
from hipest.util.graph import reached
from hipest.util.groups import group_by

Pair = tuple[Site, Site]
"""Before and after. Their verdicts may differ."""


class _Placed(NamedTuple):
    site: Site
    code: Hashable
    """The tokens with their verdict."""
    kind: Hashable
    place: Hashable
    """The function and its file. Files that only one side has are one place, as they may be renamed."""
    text: str
    previous: str
    next: str
    """With `previous`: the fingerprints of the neighbours in the file."""


def standing(site: Site) -> str:
    return "suppressed" if site.suppressed is not None else site.verdict


def _kind(site: Site) -> Hashable:
    """What stays when the code is rewritten: the rule, and the API name if the finding is about one.

    A hazard is named after the way it is written, as in `WARP_SIZE` or `thread index & 31`.
    """
    is_named_as_written = site.kind in ("hazard", "launch")
    # Of inline PTX, the instruction is all there is to tell one job from another.
    cause = None if is_named_as_written and not site.cause.startswith("asm ") else site.cause
    return site.rule, cause, standing(site)


def _same_call(placed: _Placed) -> Hashable:
    """A call is one site however many faults it has, so mending one fault may only show the next."""
    site = placed.site
    return (site.symbol, placed.place, standing(site)) if site.kind == "hazard" else id(placed)


# The surest evidence comes first, so that of several equal sites the one left over is the new one.
_EVIDENCE: tuple[Callable[[_Placed], Hashable], ...] = (
    lambda p: (p.code, p.site.file, p.place, p.text, p.previous, p.next),
    lambda p: (p.code, p.place, p.text, p.previous, p.next),
    lambda p: (p.code, p.place, p.text, p.previous),
    lambda p: (p.code, p.place, p.text, p.next),
    lambda p: (p.code, p.place, p.text),
    lambda p: (p.code, p.place),
    lambda p: (p.site.fingerprint, p.site.file, p.place, p.text),  # it stayed, and its verdict changed
    lambda p: (p.code, p.site.function),
    lambda p: (p.code, p.site.file, p.text),
    lambda p: (p.code, p.text),
    lambda p: (p.code, p.site.file),
    lambda p: p.code,
    lambda p: (p.kind, p.site.symbol, p.place),
    lambda p: (p.kind, p.place),
    lambda p: (p.site.fingerprint, p.place),
    lambda p: (p.kind, p.site.function),
    lambda p: (p.kind, p.site.file),
    lambda p: (p.kind, p.site.symbol),
    lambda p: p.kind,
    _same_call,
)


def match(
    old: Sequence[Site], new: Sequence[Site], shared: set[str]
) -> tuple[list[Pair], list[Site], list[Site]]:
    """The pairs, the sites that went and those that came. `shared` holds the files that both sides have."""
    gone, added = list(_placed(old, shared)), list(_placed(new, shared))
    pairs: list[Pair] = []
    for key in _EVIDENCE:
        groups: dict[Hashable, tuple[list[Site], list[Site]]] = defaultdict(lambda: ([], []))
        for side, placed in enumerate((gone, added)):
            for one in placed:
                groups[key(one)][side].append(one.site)
        found = [pair for before, after in groups.values() for pair in _nearest(before, after)]
        pairs += found
        # Each side apart, because the two results may share their records.
        paired_old, paired_new = {id(site) for site, _ in found}, {id(site) for _, site in found}
        gone = [one for one in gone if id(one.site) not in paired_old]
        added = [one for one in added if id(one.site) not in paired_new]
    return pairs, [one.site for one in gone], [one.site for one in added]


def _placed(sites: Sequence[Site], shared: set[str]) -> Iterator[_Placed]:
    def neighbour(index: int, file: str) -> str:
        return sites[index].fingerprint if 0 <= index < len(sites) and sites[index].file == file else ""

    for index, site in enumerate(sites):
        yield _Placed(
            site,
            (site.fingerprint, standing(site)),
            _kind(site),
            (site.file if site.file in shared else None, site.function),
            "".join((site.snippet or "").split()),
            neighbour(index - 1, site.file),
            neighbour(index + 1, site.file),
        )


def _nearest(before: list[Site], after: list[Site]) -> Iterator[Pair]:
    """As many pairs as the shorter list allows, each with the closest line that is left."""
    if len(before) == len(after):
        yield from zip(before, after, strict=True)
        return
    few, many = sorted((before, after), key=len)
    many = sorted(many, key=lambda site: site.line)
    for site in few:
        at = bisect_left(many, site.line, key=lambda other: other.line)
        if at == len(many) or (at and site.line - many[at - 1].line < many[at].line - site.line):
            at -= 1
        yield (site, many.pop(at)) if few is before else (many.pop(at), site)


def left_by_hipify(
    replaced: Iterable[Site], added: Iterable[Site], before: Sequence[SourceFile], after: Sequence[SourceFile]
) -> Iterator[Pair]:
    """Each manual site that running HIPIFY left in the place of an earlier one, with that one.

    It has that site's HIP name, or it is an argument, which counted as part of the call while that was CUDA.
    """
    lengths = {_stem(file.path): file.lines for file in before}
    growth = {_stem(file.path): file.lines - lengths.get(_stem(file.path), file.lines) for file in after}
    by_line: dict[tuple[str, int], list[Site]] = defaultdict(list)
    for site in (site for site in replaced if site.verdict == "manual" and site.hip):
        shift = growth.get(_stem(site.file), 0) > 0  # HIPIFY may add an include, and keeps all other lines
        for line in range(site.line + shift, site.end_line + shift + 1):
            by_line[_stem(site.file), line].append(site)
    for site in (site for site in added if site.verdict == "manual"):
        for old in by_line.get((_stem(site.file), site.line), ()):
            is_argument = (old.kind, site.kind) == ("call", "name")
            if old.function == site.function and (site.symbol == old.hip or is_argument):
                yield old, site
                break


def moved_by_hipify(gone: Iterable[Site], added: Iterable[Site]) -> Iterator[Pair]:
    """As `left_by_hipify`, where lines have moved too: one for one, within a function.

    The HIP name tells the pair. A result has none for an argument that a verdict is about, so there the rule
    does.
    """
    waiting = group_by(
        lambda site: (_stem(site.file), site.function, site.hip if site.cause == site.symbol else site.rule),
        (site for site in gone if site.verdict == "manual" and site.hip),
    )
    for site in (site for site in added if site.verdict == "manual"):
        keys = [site.symbol, site.rule] if site.symbol.lower().startswith("hip") else [site.symbol]
        if earlier := next(filter(None, (waiting[_stem(site.file), site.function, k] for k in keys)), None):
            yield earlier.pop(), site


def _stem(path: str) -> str:
    """A converted `k.cu` is often saved as `k.hip` or `k.cu.hip`."""
    stem, extension = posixpath.splitext(path)
    return stem.removesuffix(".cu") if extension in (".cu", ".hip") else path


def named_constants(gone: Iterable[Site], added: Iterable[Site], old: Result, new: Result) -> Iterator[Pair]:
    """Each new constant with one site that went from a file which sees it.

    Where a 32 is given a name, its sites go, and one comes at the constant, under another rule.
    """
    of_literals, of_constants = rules_with("warp-literal", old.rules), rules_with("warp-constant", new.rules)
    named = (site for site in gone if site.rule in of_literals and site.verdict == "manual")
    literals = group_by(lambda site: site.file, named)
    users = includers(new)
    for site in (site for site in added if site.rule in of_constants and site.verdict == "manual"):
        if file := next(filter(literals.get, [site.file, *sorted(users([site.file]))]), None):
            yield literals[file].pop(), site


def includers(result: Result) -> Callable[[Iterable[str]], set[str]]:
    """A function that gives the files which include any of some headers, directly or not."""
    included_by: dict[str, list[str]] = defaultdict(list)
    for file in result.files:
        for header in file.includes:
            included_by[header].append(file.path)

    return lambda headers: reached(
        (path for each in headers for path in included_by[each]), included_by.__getitem__
    )
