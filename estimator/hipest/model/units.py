"""Sets of units by number, as compressed bitmaps: a set's size does not grow with the project's."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Generic, TypeVar

from pyroaring import AbstractBitMap, BitMap, FrozenBitMap

Units = AbstractBitMap
"""Test with `number in units` and `units.intersect(others)`."""

_Item = TypeVar("_Item")
NO_UNITS: Units = FrozenBitMap()


def union(sets: Iterable[Units]) -> BitMap:
    found = BitMap()
    for units in sets:
        found |= units
    return found


class NameIndex(Generic[_Item]):
    """What units declare, by name. A look-up costs what it finds, however many files use the same name."""

    def __init__(self) -> None:
        self._items: dict[str, dict[int, list[_Item]]] = defaultdict(dict)
        self._units: dict[str, BitMap] = defaultdict(BitMap)

    def add(self, name: str, unit: int, item: _Item) -> None:
        self._items[name].setdefault(unit, []).append(item)
        self._units[name].add(unit)

    def among(self, name: str, units: Units) -> list[_Item]:
        """In the order of the units, and within one in the order of adding."""
        return [item for unit in self._units.get(name, NO_UNITS) & units for item in self._items[name][unit]]
