"""The work file by file: in which order to do it, and how much of it is the project's own."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from operator import attrgetter
from typing import get_args

from pyroaring import BitMap

from hipest.model import Origin, PortStep, Rates, ScopeRow, Site, SourceFile, Verdict
from hipest.model.units import union
from hipest.plan import pricing
from hipest.util.graph import leaves_first

_ByFile = dict[str, dict[tuple[Verdict, str], int]]
"""How many priced sites each file has of each verdict and rule."""


def _work(paths: Sequence[str], by_file: _ByFile, rates: Rates) -> tuple[int, int, float]:
    counts, seconds = {"auto": 0, "manual": 0}, 0
    for path in paths:
        for (verdict, rule), number in by_file.get(path, {}).items():
            counts[verdict] += number
            seconds += number * pricing.site_seconds(verdict, rates, rule)
    return counts["auto"], counts["manual"], pricing.minutes(seconds)


def _priced_by_file(sites: Sequence[Site]) -> _ByFile:
    by_file: _ByFile = defaultdict(dict)
    for (file, verdict, rule), number in Counter(map(attrgetter("file", "verdict", "rule"), sites)).items():
        if verdict in ("auto", "manual"):
            by_file[file][verdict, rule] = number
    return by_file


def scope_rows(files: Sequence[SourceFile], sites: Sequence[Site], rates: Rates) -> tuple[ScopeRow, ...]:
    by_file, rows = _priced_by_file(sites), []
    for scope in get_args(Origin):
        if chosen := [file for file in files if file.scope == scope]:
            work = _work([file.path for file in chosen], by_file, rates)
            rows.append(ScopeRow(scope, len(chosen), sum(file.lines for file in chosen), *work))
    return tuple(rows)


def port_order(files: Sequence[SourceFile], sites: Sequence[Site], rates: Rates) -> tuple[PortStep, ...]:
    """Leaves first. Files without work take no step, but pass on what they include."""
    by_file = _priced_by_file(sites)
    numbers = {file.path: number for number, file in enumerate(files)}
    includes = [[numbers[path] for path in file.includes if path in numbers] for file in files]
    has_work = [file.path in by_file for file in files]
    groups = leaves_first(len(files), [(a, b) for a, targets in enumerate(includes) for b in targets])

    stages = [0] * len(files)
    for group in groups:
        below = max((stages[target] for member in group for target in includes[member]), default=0)
        for member in group:
            stages[member] = below + any(has_work[other] for other in group)

    waiting: dict[int, BitMap] = defaultdict(BitMap)  # the files with work that include this one
    steps = []
    for group in reversed(groups):
        above = union(waiting.pop(member) for member in group if member in waiting)
        own = BitMap(member for member in group if has_work[member])
        for target in {target for member in group for target in includes[member]}.difference(group):
            waiting[target] |= above | own
        if own:
            paths = tuple(files[member].path for member in group if has_work[member])
            steps.append(PortStep(paths, stages[group[0]], len(above), *_work(paths, by_file, rates)))
    return tuple(sorted(steps, key=lambda step: (step.stage, -step.unblocks, step.files)))
