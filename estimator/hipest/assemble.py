"""Joins what the stages of a scan found into the parts of a result."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from hipest.classify.judge import Judge
from hipest.classify.project import Classified
from hipest.model import Advisory, Library, LibraryUnit, RuleInfo, Site
from hipest.rules import schema
from hipest.rules.ruleset import RuleSet
from hipest.suppress import Suppressions


def libraries(
    found: Classified, copies: Mapping[str, schema.Library], others: Iterable[Library], unit: LibraryUnit
) -> tuple[Library, ...]:
    """Each library once, whether C++ uses it, a copy is in the tree, or a package or link flag names it."""
    for path, library in copies.items():
        found.libraries.add(library, path, 1)
    by_name = {library.name: library for library in found.libraries.records(unit)}
    for other in others:
        by_name.setdefault(other.name, replace(other, units=int(other.missing)))
    return tuple(by_name[name] for name in sorted(by_name, key=str.lower))


def advisories(found: Iterable[Advisory], suppressions: Suppressions) -> tuple[Advisory, ...]:
    marked = (
        replace(a, suppressed=suppressions.reason(a.file, range(a.line, a.line + 1), a.rule)) for a in found
    )
    return tuple(
        sorted(marked, key=lambda advisory: (advisory.file, advisory.line, advisory.rule, advisory.message))
    )


def rules_used(sites: Sequence[Site], rules: RuleSet) -> tuple[RuleInfo, ...]:
    used = (rules.rules[name] for name in sorted({site.rule for site in sites}))
    return tuple(RuleInfo(r.id, r.title, r.source, r.group, r.kernel_work, r.redesign) for r in used)


def alternatives(judge: Judge) -> list[Judge]:
    """The same release on a GPU of the other wave size, and the same GPU on the newest release."""
    rules = judge.rules
    targets = [
        t for t in map(rules.target, rules.data.typical_targets) if t.wave_size != judge.target.wave_size
    ]
    newer = [release for release in rules.releases[-1:] if release != judge.release]
    return [Judge(rules, t, judge.release) for t in targets] + [Judge(rules, judge.target, r) for r in newer]
