"""What changed between a baseline and a result."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from hipest.model import Advisory, Library, NotSized, Result, Site, Yardstick
from hipest.model.result import Changes, Difference, Exemption
from hipest.plan.estimate import priced
from hipest.plan.pricing import Prices
from hipest.tracking import matching
from hipest.tracking.matching import Pair, standing
from hipest.tracking.yardsticks import comparable, differences
from hipest.util.groups import group_by
from hipest.util.paths import folders_above

_Finding = TypeVar("_Finding", Site, Library, Advisory)
_WHOLE_LIBRARY = 2000
"""A new copy with fewer lines may be the change's own code under a library's name."""
_OF_COMPONENTS = ("entry", "optional", "required")
"""These settings sort the sites into components, and change no verdict and no total."""
# The surest first. The last pairs an advisory whose message changed, as when a flagged line gains a flag.
_ADVISORY_KEYS: tuple[Callable[[Advisory], Hashable], ...] = (
    lambda a: (a.rule, a.message, a.file),
    lambda a: (a.rule, a.message),
    lambda a: (a.rule, a.file),
)


class Unread:
    """What a scan skipped, passed over as stray, or found to be outside its sparse checkout.

    What only one of two scans could read is no change of the code.
    """

    def __init__(self, result: Result) -> None:
        self._paths = {entry.file for entry in result.skipped}
        self._paths |= {gap.path for gap in result.not_sized if gap.kind in ("litter", "sparse")}

    def __contains__(self, path: str) -> bool:
        folders = (folder or "/" for folder in folders_above(path))
        return bool(self._paths) and not self._paths.isdisjoint([path, *folders])

    def without(self, findings: Iterable[_Finding]) -> tuple[_Finding, ...]:
        return tuple(finding for finding in findings if finding.file not in self)


def yardstick_differences(old: Yardstick, new: Yardstick) -> tuple[Difference, ...]:
    return tuple(found for found in differences(old, new) if found.setting not in _OF_COMPONENTS)


def compare(old: Result, new: Result) -> Changes:
    found = yardstick_differences(old.yardstick, new.yardstick)
    if old.yardstick.rates != new.yardstick.rates:
        old = priced(old, new.yardstick.rates)
    changes = Changes(
        revision=old.revision,
        before=old.summary,
        differences=found,
        skipped=old.skipped,
        minutes=None,
        new_exemptions=_new_exemptions(old.yardstick, new.yardstick),
    )
    if not comparable(found):
        return changes

    # Nothing is new or resolved merely because the other scan could not read its file.
    unread_then, unread_now = Unread(old), Unread(new)
    gone, added = _changed_sites(old, new, unread_then, unread_now)
    new_libraries = _only_in(new.libraries, old.libraries)
    resolved_libraries = _only_in(old.libraries, new.libraries)
    gone_advisories, added_advisories = _unmatched(old.advisories, new.advisories)
    suppressed = _unmatched(*(_suppressed(side.advisories) for side in (old, new)))[1]
    unread = unread_then, unread_now
    unread_minutes = _minutes(new, new_libraries, *unread) - _minutes(old, resolved_libraries, *unread)
    work = ("auto", "manual", "review")
    return replace(
        changes,
        minutes=round(new.summary.minutes - old.summary.minutes, 4),
        unread_minutes=round(unread_minutes, 4),
        new_sites=_listed(added, work),
        resolved_sites=_listed(gone, work),
        resolved_rules=tuple(rule for rule in old.rules if any(site.rule == rule.id for site in gone)),
        suppressed_sites=_listed(added, ("suppressed",)),
        new_libraries=unread_then.without(new_libraries),
        resolved_libraries=unread_now.without(resolved_libraries),
        new_advisories=unread_then.without(a for a in added_advisories if a.suppressed is None),
        resolved_advisories=unread_now.without(a for a in gone_advisories if a.suppressed is None),
        suppressed_advisories=tuple(suppressed),
        new_not_sized=tuple(gap for gap in grown_gaps(old, new) if gap.path not in unread_then),
    )


def grown_gaps(old: Result, new: Result) -> tuple[NotSized, ...]:
    """The code that is not sized, where its kind has more sites than before. Moving it is no change."""

    def kind(gap: NotSized) -> tuple[str, str]:
        return gap.kind, gap.detail if gap.kind == "library-copy" else gap.language

    before = {(kind(gap), gap.path): gap.sites for gap in old.not_sized}
    gained = Counter[tuple[str, str]]()
    for sign, side in ((1, new), (-1, old)):
        for gap in side.not_sized:
            gained[kind(gap)] += sign * gap.sites
    known = {kind(gap) for gap in old.not_sized}
    grown = []
    for gap in new.not_sized:
        more = min(gap.sites - before.get((kind(gap), gap.path), 0), gained[kind(gap)])
        if gap.kind == "library-copy" and kind(gap) not in known and gap.lines >= _WHOLE_LIBRARY:
            grown.append(replace(gap, sites=0))  # as it comes, a copy is the library, and no work of its own
        elif more > 0:
            grown.append(replace(gap, sites=more))
    return tuple(grown)


def _changed_sites(
    old: Result, new: Result, unread_then: Unread, unread_now: Unread
) -> tuple[list[Site], list[Site]]:
    """Those that went and those that came. One whose verdict changed is among both."""
    shared = {file.path for file in old.files} & {file.path for file in new.files}
    pairs, gone, added = matching.match(unread_now.without(old.sites), unread_then.without(new.sites), shared)
    renamed = [before for before, after in pairs if before.symbol != after.symbol]
    left = matching.left_by_hipify([*gone, *renamed], added, old.files, new.files)
    gone, added = _without(left, gone, added)
    moved, named = matching.moved_by_hipify(gone, added), matching.named_constants(gone, added, old, new)
    gone, added = _without([*moved, *named], gone, added)
    # A repaired header can settle a doubt in the files that include it.
    in_doubt = matching.includers(new)(file.path for file in new.files if file.path in unread_then)
    changed = [
        (before, after)
        for before, after in pairs
        if standing(before) != standing(after)
        and not (standing(before) == "review" and after.file in in_doubt)
    ]
    gone = [site for site in gone if site.file not in unread_then]
    gone += [before for before, after in changed if standing(after) != "suppressed"]
    return gone, added + [after for _, after in changed]


def _without(pairs: Iterable[Pair], gone: list[Site], added: list[Site]) -> tuple[list[Site], list[Site]]:
    paired = {id(site) for pair in pairs for site in pair}
    return [s for s in gone if id(s) not in paired], [s for s in added if id(s) not in paired]


def _listed(sites: Iterable[Site], standings: Sequence[str]) -> tuple[Site, ...]:
    chosen = (site for site in sites if standing(site) in standings)
    return tuple(sorted(chosen, key=lambda site: (site.file, site.line, site.column)))


def _minutes(result: Result, libraries: Iterable[Library], *unread: Unread) -> float:
    """What a result's sites, and these libraries, cost in the files that a scan did not read."""
    sites = [site for site in result.sites if any(site.file in files for files in unread)]
    units = sum(library.units for library in libraries if any(library.file in files for files in unread))
    return Prices(result.yardstick.rates).of_sites(sites, units).minutes


def _new_exemptions(old: Yardstick, new: Yardstick) -> tuple[Exemption, ...]:
    return (
        *(Exemption("exclude", text) for text in new.exclude if text not in old.exclude),
        *(Exemption("ignore", text) for text in new.ignore if text not in old.ignore),
    )


def _suppressed(advisories: Iterable[Advisory]) -> list[Advisory]:
    return [advisory for advisory in advisories if advisory.suppressed is not None]


def _only_in(libraries: Sequence[Library], others: Sequence[Library]) -> tuple[Library, ...]:
    known = {(library.name, library.missing) for library in others}
    return tuple(library for library in libraries if (library.name, library.missing) not in known)


def _unmatched(old: Sequence[Advisory], new: Sequence[Advisory]) -> tuple[list[Advisory], list[Advisory]]:
    """Those that went and those that came."""
    gone, added = list(old), list(new)
    for key in _ADVISORY_KEYS:
        waiting, unpaired = group_by(key, gone), []
        for advisory in added:
            if alike := waiting.get(key(advisory)):
                earlier = alike.pop()
                if earlier.suppressed is None or advisory.suppressed is not None:
                    continue
                alike.insert(0, earlier)  # its suppression was lifted, so it is new
            unpaired.append(advisory)
        gone, added = [advisory for alike in waiting.values() for advisory in alike], unpaired
    return gone, added
