"""What each file can see through the include graph. Sets of files are the bits of an integer."""

from hipest.graph import leaves_first


class Visibility:
    def __init__(self, count: int, edges: list[tuple[int, int]]) -> None:
        includes: list[list[int]] = [[] for _ in range(count)]
        includers: list[list[int]] = [[] for _ in range(count)]
        for source, target in edges:
            includes[source].append(target)
            includers[target].append(source)
        order = leaves_first(count, edges)

        self.reach = [1 << unit for unit in range(count)]
        """The file and all that it includes."""
        for group in order:
            bits = 0
            for unit in group:
                bits |= self.reach[unit]
                for target in includes[unit]:
                    bits |= self.reach[target]
            for unit in group:
                self.reach[unit] = bits

        # Headers often lean on what their includer has included before them.
        self.always = list(self.reach)
        """That, and what all of its includers see."""
        self.sometimes = list(self.reach)
        """That, and what any of its includers sees."""
        for group in reversed(order):
            outside = {source for unit in group for source in includers[unit]}.difference(group)
            common, union = -bool(outside), 0
            for source in outside:
                common &= self.always[source]
                union |= self.sometimes[source]
            for unit in group:
                self.always[unit] |= common
                self.sometimes[unit] |= union
