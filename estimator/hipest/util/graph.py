"""Walks over graphs, such as that of the includes."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

_Node = TypeVar("_Node")


def reached(starts: Iterable[_Node], leads_to: Callable[[_Node], Iterable[_Node]]) -> set[_Node]:
    """The starts, and all that they lead to in any number of steps."""
    found = set(pending := list(starts))
    while pending:
        fresh = set(leads_to(pending.pop())) - found
        found |= fresh
        pending += fresh
    return found


def leaves_first(count: int, edges: Sequence[tuple[int, int]]) -> list[list[int]]:
    """Files grouped by include cycle, each group after all that it includes."""
    import networkx as nx  # slow to load, and comparing results needs none

    # Most files are included by none. They come last, and take no room in the graph.
    included = {target for _, target in edges}
    graph: nx.DiGraph[int] = nx.DiGraph()
    graph.add_nodes_from(sorted(included))
    graph.add_edges_from(edge for edge in edges if edge[0] in included)
    cycles = nx.condensation(graph)
    groups = [sorted(cycles.nodes[cycle]["members"]) for cycle in nx.topological_sort(cycles)]
    return groups[::-1] + [[file] for file in range(count) if file not in included]
