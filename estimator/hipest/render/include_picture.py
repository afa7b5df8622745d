"""Lays out the part of the include graph that matters most to the port: a column for each stage."""

from collections import Counter
from statistics import fmean
from typing import NamedTuple

import networkx as nx

from hipest.model import PortStep, Result

_MOST_HEADERS, _MOST_NODES, _MOST_IN_STAGE = 12, 24, 8
_BOX_WIDTH, _BOX_HEIGHT, _COLUMN, _ROW, _TOP = 164, 40, 200, 52, 28
_LABEL = 23


class Node(NamedTuple):
    step: PortStep
    label: str
    x: int
    y: int


class Picture(NamedTuple):
    nodes: list[Node]
    edges: list[tuple[Node, Node]]
    """From a header to a file that waits for it."""
    stages: dict[int, int]
    """Where each stage's column starts."""
    width: int
    height: int
    box: tuple[int, int] = (_BOX_WIDTH, _BOX_HEIGHT)


def picture(result: Result) -> Picture | None:
    """None if no file with work includes another."""
    graph = _dependencies(result)
    if not graph:
        return None
    stages = sorted({step.stage for step in graph})
    tallest = max(Counter(step.stage for step in graph).values())
    nodes: dict[PortStep, Node] = {}
    for column, stage in enumerate(stages):
        # Each file goes near the headers that it includes, so that fewer lines cross.
        steps = sorted(
            (step for step in graph if step.stage == stage),
            key=lambda step: (fmean([nodes[h].y for h in graph.predecessors(step)] or [0]), step.files),
        )
        top = _TOP + (tallest - len(steps)) * _ROW // 2
        for row, step in enumerate(steps):
            nodes[step] = Node(step, _label(step), 1 + column * _COLUMN, top + row * _ROW)
    return Picture(
        list(nodes.values()),
        [
            (nodes[a], nodes[b])
            for a, b in sorted(graph.edges, key=lambda edge: (edge[0].files, edge[1].files))
        ],
        {stage: 1 + column * _COLUMN for column, stage in enumerate(stages)},
        (len(stages) - 1) * _COLUMN + _BOX_WIDTH + 2,
        _TOP + tallest * _ROW,
    )


def _dependencies(result: Result) -> "nx.DiGraph[PortStep]":
    """The headers that unblock most, and the dearest files that wait for them."""
    included_by: nx.DiGraph[str] = nx.DiGraph()
    included_by.add_nodes_from(path for step in result.port_order for path in step.files)
    included_by.add_edges_from((header, file.path) for file in result.files for header in file.includes)
    headers = sorted((s for s in result.port_order if s.unblocks), key=lambda s: -s.unblocks)[:_MOST_HEADERS]
    waiting = {path for step in headers for path in nx.descendants(included_by, step.files[0])}
    dearest = sorted((s for s in result.port_order if s.files[0] in waiting), key=lambda s: -s.minutes)

    chosen: list[PortStep] = []
    for step in dict.fromkeys(headers + dearest):
        if len(chosen) < _MOST_NODES and sum(other.stage == step.stage for other in chosen) < _MOST_IN_STAGE:
            chosen.append(step)
    graph: nx.DiGraph[PortStep] = nx.DiGraph()
    for step in chosen:
        later = nx.descendants(included_by, step.files[0])
        graph.add_edges_from((step, o) for o in chosen if o.stage > step.stage and o.files[0] in later)
    reduced: nx.DiGraph[PortStep] = nx.transitive_reduction(graph)
    return reduced


def _label(step: PortStep) -> str:
    name = step.files[0].rpartition("/")[2] + f" +{len(step.files) - 1}" * (len(step.files) > 1)
    return name if len(name) <= _LABEL else f"{name[: _LABEL // 2]}…{name[-(_LABEL // 2) :]}"
