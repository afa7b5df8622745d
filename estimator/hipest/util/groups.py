"""Sorts items into groups."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import TypeVar

_Key = TypeVar("_Key")
_Item = TypeVar("_Item")


def group_by(key: Callable[[_Item], _Key], items: Iterable[_Item]) -> defaultdict[_Key, list[_Item]]:
    """Groups and items keep the order in which they came. A key that no item has gives an empty list."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups
