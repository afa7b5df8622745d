"""Adds the checkouts of dependencies to a result, each as a component of its own."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from hipest.errors import HipestError
from hipest.model import Advisory, Component, Library, Result, Rewrite, Site, Skipped
from hipest.model.components import in_order
from hipest.model.result import Checkout

_Placed = TypeVar("_Placed", Site, Advisory, Rewrite)


def with_checkouts(result: Result, checkouts: Sequence[Checkout]) -> Result:
    """What-ifs go, because they would cover only a part."""
    for checkout in checkouts:
        if any(file.path.startswith(checkout.prefix) for file in result.files):
            raise HipestError(
                f"the dependency {checkout.prefix} is scanned already, so pass --required in its place"
            )
        result = replace(_joined(result, checkout), scenarios=())
    return result


def _joined(result: Result, checkout: Checkout) -> Result:
    """Only the checkout's own first port is needed: not its tests, nor what its build leaves out."""
    theirs, prefix, said = checkout.result, checkout.prefix, result.yardstick
    optional = {part.name for part in theirs.components if part.optional}

    def moved(found: Iterable[_Placed]) -> list[_Placed]:
        needed = (each for each in found if each.component not in optional)
        return [replace(each, file=prefix + each.file, component=prefix) for each in needed]

    waits = [each.waits for each in result.dependencies if each.checkout == prefix]
    can_wait = prefix in said.optional or (bool(waits) and all(waits) and prefix not in said.required)
    why = f"The checkout of a dependency. {waits[0] if waits and can_wait else ''}".strip()
    part = Component(name=prefix, optional=can_wait, kind="dependency", why=why)
    libraries = {library.name: library for library in result.libraries}
    for library in (each for each in theirs.libraries if not optional.issuperset(each.components)):
        libraries[library.name] = _shared(libraries.get(library.name), library, prefix)
    ours = {each.name for each in result.dependencies}
    needs = (each for each in theirs.dependencies if not (each.name in ours or each.waits))
    gaps = (
        g if g.kind == "package" else replace(g, path=prefix + g.path)
        for g in theirs.not_sized
        if not g.can_wait
    )
    files = (
        replace(f, path=prefix + f.path, includes=tuple(prefix + p for p in f.includes)) for f in theirs.files
    )
    return replace(
        result,
        components=in_order([*result.components, part]),
        sites=(*result.sites, *moved(replace(site, added_by=None) for site in theirs.sites)),
        advisories=(*result.advisories, *moved(replace(each, added_by=None) for each in theirs.advisories)),
        rewrites=(*result.rewrites, *moved(theirs.rewrites)),
        libraries=tuple(libraries.values()),
        dependencies=(
            *result.dependencies,
            *(replace(each, file=prefix + each.file, waits=why if can_wait else None) for each in needs),
        ),
        files=(*result.files, *files),
        not_sized=(
            *(gap for gap in result.not_sized if gap.path != prefix),
            *(replace(gap, can_wait=can_wait) for gap in gaps),
        ),
        skipped=(*result.skipped, *(Skipped(prefix + each.file, each.reason) for each in theirs.skipped)),
    )


def _shared(ours: Library | None, theirs: Library, prefix: str) -> Library:
    """A library that both use is charged once."""
    if ours is None:
        return replace(theirs, file=prefix + theirs.file, components=(prefix,), added_by=None)
    units, components = max(ours.units, theirs.units), (*ours.components, prefix)
    return replace(ours, sites=ours.sites + theirs.sites, units=units, components=components, added_by=None)
