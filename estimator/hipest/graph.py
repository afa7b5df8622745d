"""The include graph, put in order."""

from collections.abc import Iterable


def leaves_first(count: int, edges: Iterable[tuple[int, int]]) -> list[list[int]]:
    """Files grouped by include cycle, each group after all that it includes."""
    import networkx as nx  # slow to load, and only a scan needs it

    graph: nx.DiGraph[int] = nx.DiGraph()
    graph.add_nodes_from(range(count))
    graph.add_edges_from(edges)
    # Tarjan's algorithm gives each component after those that it leads to.
    return [sorted(group) for group in nx.strongly_connected_components(graph)]
