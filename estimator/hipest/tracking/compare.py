"""What changed between a baseline and a result."""

from collections.abc import Callable, Hashable, Iterable, Sequence

from msgspec.structs import replace

from hipest import plan
from hipest.model import Advisory, Library, Result, Site
from hipest.model.tracking import Changes
from hipest.tracking.matching import match, standing
from hipest.tracking.yardsticks import comparable, differences

# The surest first. The last pairs an advisory whose message changed, as when a flagged line gains a flag.
_ADVISORY_KEYS: tuple[Callable[[Advisory], Hashable], ...] = (
    lambda a: (a.rule, a.message, a.file),
    lambda a: (a.rule, a.message),
    lambda a: (a.rule, a.file),
)


def compare(old: Result, new: Result) -> Changes:
    found = differences(old.yardstick, new.yardstick)
    if old.yardstick.rates != new.yardstick.rates:
        old = plan.priced(old, new.yardstick.rates)
    changes = Changes(
        revision=old.revision, before=old.summary, differences=found, skipped=old.skipped, minutes=None
    )
    if not comparable(found):
        return changes

    pairs, gone, added = match(old, new)
    changed = [(before, after) for before, after in pairs if standing(before) != standing(after)]
    gone += [before for before, after in changed if standing(after) != "suppressed"]
    added += [after for _, after in changed]
    work = ("auto", "manual", "review")
    gone_advisories, added_advisories = _unmatched(old.advisories, new.advisories)
    return replace(
        changes,
        minutes=round(new.summary.minutes - old.summary.minutes, 4),
        new_sites=_listed(added, work, old),
        resolved_sites=_listed(gone, work, new),
        suppressed_sites=_listed(added, ("suppressed",), old),
        new_libraries=_only_in(new.libraries, old.libraries),
        resolved_libraries=_only_in(old.libraries, new.libraries),
        new_advisories=tuple(added_advisories),
        resolved_advisories=tuple(gone_advisories),
    )


def _listed(sites: Iterable[Site], standings: Sequence[str], other: Result) -> tuple[Site, ...]:
    """A site is not new or resolved merely because the other scan could not read its file."""
    files = {entry.file for entry in other.skipped}
    folders = tuple(path for path in files if path.endswith("/"))
    known = (site for site in sites if site.file not in files and not site.file.startswith(folders))
    chosen = (site for site in known if standing(site) in standings)
    return tuple(sorted(chosen, key=lambda site: (site.file, site.line, site.column)))


def _only_in(libraries: Sequence[Library], others: Sequence[Library]) -> tuple[Library, ...]:
    known = {(library.name, library.missing) for library in others}
    return tuple(library for library in libraries if (library.name, library.missing) not in known)


def _unmatched(old: Sequence[Advisory], new: Sequence[Advisory]) -> tuple[list[Advisory], list[Advisory]]:
    """Those that went and those that came."""
    gone, added = list(old), list(new)
    for key in _ADVISORY_KEYS:
        waiting: dict[Hashable, list[Advisory]] = {}
        for advisory in gone:
            waiting.setdefault(key(advisory), []).append(advisory)
        unpaired = []
        for advisory in added:
            if twins := waiting.get(key(advisory)):
                twin = twins.pop()
                if twin.suppressed is None or advisory.suppressed is not None:
                    continue
                twins.insert(0, twin)  # its suppression was lifted, so it is new
            unpaired.append(advisory)
        gone, added = [advisory for twins in waiting.values() for advisory in twins], unpaired
    return [a for a in gone if a.suppressed is None], [a for a in added if a.suppressed is None]
