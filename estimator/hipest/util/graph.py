"""The include graph, put in order."""

from collections.abc import Sequence

import networkx as nx


def leaves_first(count: int, edges: Sequence[tuple[int, int]]) -> list[list[int]]:
    """Files grouped by include cycle, each group after all that it includes."""
    # Most files are included by none. They come last, and take no room in the graph.
    included = {target for _, target in edges}
    graph: nx.DiGraph[int] = nx.DiGraph()
    graph.add_nodes_from(sorted(included))
    graph.add_edges_from(edge for edge in edges if edge[0] in included)
    cycles = nx.condensation(graph)
    groups = [sorted(cycles.nodes[cycle]["members"]) for cycle in nx.topological_sort(cycles)]
    return groups[::-1] + [[file] for file in range(count) if file not in included]
