"""Change over time."""

from msgspec import Struct

from hipest.model.findings import Advisory, Library, Site
from hipest.model.price import Summary
from hipest.model.yardstick import Revision, Yardstick


class Changes(Struct, frozen=True, kw_only=True):
    """A result against its baseline."""

    before: Summary
    minutes: float
    new_sites: tuple[Site, ...]
    resolved_sites: tuple[Site, ...]
    new_libraries: tuple[Library, ...]
    resolved_libraries: tuple[Library, ...]
    new_advisories: tuple[Advisory, ...]
    resolved_advisories: tuple[Advisory, ...]


class Point(Struct, frozen=True, kw_only=True):
    """One line of a history file."""

    revision: Revision
    yardstick: Yardstick
