"""Lays out the report's pictures: the include graph and the treemap of folders."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

import networkx as nx
import squarify  # type: ignore[import-untyped]

from hipest.model import PortStep, SourceFile
from hipest.plan.rollups import Row

_MOST_HEADERS, _MOST_NODES, _MOST_IN_STAGE = 12, 24, 8
_BOX_WIDTH, _BOX_HEIGHT, _COLUMN, _ROW, _TOP = 184, 40, 220, 52, 28
_LANE = 12
"""The height kept free for lines that pass through a column."""
_LABEL = 25
_WIDTH, _HEIGHT = 240, 100
"""The shape in which the treemap's tiles are squarest. They are drawn in percentages, so it stretches."""

Slot = tuple[int, tuple[str, ...]]
"""A place in a stage's column, for the step with these files or for the lines on their way to it."""


class Box(NamedTuple):
    step: PortStep
    label: str
    x: int
    y: int


class Picture(NamedTuple):
    nodes: list[Box]
    lines: list[str]
    """SVG paths, from headers to the files that wait for them."""
    stages: dict[int, int]
    """Where each stage's column starts."""
    width: int
    height: int
    box: tuple[int, int] = (_BOX_WIDTH, _BOX_HEIGHT)


def include_graph(files: Sequence[SourceFile], order: Sequence[PortStep]) -> Picture | None:
    """The part that matters most, a column for each stage. None if no file with work includes another."""
    graph = _dependencies(files, order)
    if not graph:
        return None
    stages = {stage: 1 + n * _COLUMN for n, stage in enumerate(sorted({step.stage for step in graph}))}
    steps = {(step.stage, step.files): step for step in graph}
    # A line gets a slot in each column that it crosses, or it would seem to start at the box in front of it.
    slots: nx.DiGraph[Slot] = nx.DiGraph()
    for a, b in graph.edges:
        way = [(stage, b.files) for stage in stages if a.stage < stage <= b.stage]
        slots.add_edges_from(pairwise([(a.stage, a.files), *way]))
    columns = [sorted(slot for slot in slots if slot[0] == stage) for stage in stages]
    heights = {slot: _ROW if slot in steps else _LANE for slot in slots}
    tallest = max(sum(heights[slot] for slot in column) for column in columns)
    middle = _arranged(slots, columns, heights, tallest)

    lines = []
    for start, end in sorted(slots.edges):
        x, to = stages[start[0]] + _BOX_WIDTH, stages[end[0]]
        bend = f"C{(x + to) // 2} {middle[start]} {(x + to) // 2} {middle[end]} {to} {middle[end]}"
        onwards = "" if end in steps else f"h{_BOX_WIDTH}"
        lines.append(f"M{x} {middle[start]}{bend}{onwards}")
    nodes = [Box(s, _label(s), stages[s.stage], middle[slot] - _BOX_HEIGHT // 2) for slot, s in steps.items()]
    nodes.sort(key=lambda node: (node.x, node.y))
    return Picture(nodes, lines, stages, max(stages.values()) + _BOX_WIDTH + 1, _TOP + tallest)


def _arranged(
    slots: "nx.DiGraph[Slot]", columns: list[list[Slot]], heights: dict[Slot, int], tallest: int
) -> dict[Slot, int]:
    """Each slot's middle. Repeated sweeps move it towards its neighbours, so that fewer lines cross."""
    middle = dict.fromkeys(heights, 0)
    forwards, backwards = (columns, slots.predecessors), (columns[::-1], slots.successors)
    for order, neighbours in (forwards, backwards, forwards, backwards, forwards):
        for column in order:
            wish = {slot: fmean([middle[n] for n in neighbours(slot)] or [middle[slot]]) for slot in column}
            column.sort(key=wish.__getitem__)
            top = _TOP + (tallest - sum(heights[slot] for slot in column)) // 2
            for slot in column:
                middle[slot] = top + heights[slot] // 2
                top += heights[slot]
    return middle


def _dependencies(files: Sequence[SourceFile], order: Sequence[PortStep]) -> "nx.DiGraph[PortStep]":
    """The headers that unblock most, and the busiest files that wait for them."""
    included_by: nx.DiGraph[str] = nx.DiGraph()
    included_by.add_nodes_from(path for step in order for path in step.files)
    included_by.add_edges_from((header, file.path) for file in files for header in file.includes)
    headers = sorted((s for s in order if s.unblocks), key=lambda s: -s.unblocks)[:_MOST_HEADERS]
    busiest = sorted(order, key=lambda s: (-s.manual_sites, -s.auto_sites))

    @cache
    def waiting_for(step: PortStep) -> list[PortStep]:
        later = nx.descendants(included_by, step.files[0])
        return [other for other in busiest if other.stage > step.stage and other.files[0] in later]

    chosen: list[PortStep] = []

    def fits(step: PortStep) -> bool:
        return step not in chosen and sum(other.stage == step.stage for other in chosen) < _MOST_IN_STAGE

    for header in headers:
        if fits(header):
            chosen.append(header)
    # Each of them gets a file that waits for it before any gets a second, even in a column that is full.
    for header in list(chosen):
        if set(chosen).isdisjoint(waiting := waiting_for(header)):
            chosen += next(([step] for step in waiting if fits(step)), waiting[:1])
    candidates = {step for header in headers if header in chosen for step in waiting_for(header)}
    for step in busiest:
        if step in candidates and len(chosen) < _MOST_NODES and fits(step):
            chosen.append(step)
    graph: nx.DiGraph[PortStep] = nx.DiGraph()
    graph.add_edges_from((step, other) for step in chosen for other in waiting_for(step) if other in chosen)
    reduced: nx.DiGraph[PortStep] = nx.transitive_reduction(graph)
    return reduced


def _label(step: PortStep) -> str:
    name = step.files[0].rpartition("/")[2]
    if others := len(step.files) - 1:
        name += f" +{others}"
    return name if len(name) <= _LABEL else f"{name[: _LABEL // 2]}…{name[-(_LABEL // 2) :]}"


class Tile(NamedTuple):
    row: Row
    x: float
    y: float
    width: float
    height: float


class Strip(NamedTuple):
    """Tiles along the left or the top of the space that is left. At other rates, the page resizes these."""

    upright: bool
    tiles: list[Tile]


def treemap(rows: Sequence[Row]) -> list[Strip]:
    """Tiles whose areas are the rows' times."""
    # A row that costs nothing keeps a sliver, because the reader may raise its rate.
    costs = ((row.cost.seconds or 1e-3, row) for row in rows)
    sized = sorted(costs, key=lambda pair: -pair[0])
    if not sized:
        return []
    areas = squarify.normalize_sizes([size for size, _ in sized], _WIDTH, _HEIGHT)
    found: list[Strip] = []
    edge = None
    for (_, row), box in zip(sized, squarify.squarify(areas, 0, 0, _WIDTH, _HEIGHT), strict=True):
        x, y = box["x"], box["y"]
        if not found or edge != (x if found[-1].upright else y):
            found.append(Strip(_WIDTH - x >= _HEIGHT - y, []))
            edge = x if found[-1].upright else y
        across, down = 100 / _WIDTH, 100 / _HEIGHT
        found[-1].tiles.append(Tile(row, x * across, y * down, box["dx"] * across, box["dy"] * down))
    return found
