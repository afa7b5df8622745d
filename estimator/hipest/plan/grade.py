"""What kind of job the port is, in one word and one sentence."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from msgspec.structs import replace

from hipest.model import Advisory, Charges, Grade, Library, NotSized, Result, RuleInfo, Site
from hipest.model.components import CORE
from hipest.model.findings import MISSING_LIBRARY
from hipest.model.price import default_rates
from hipest.plan.evidence import Evidence
from hipest.plan.figures import language_sizes
from hipest.plan.pricing import Prices
from hipest.plan.scope import stem_of
from hipest.rules.ruleset import RuleSet
from hipest.util.groups import group_by
from hipest.util.words import count, some

_MOST_NAMED = 3
_NOUNS = {
    "submodule": "the absent submodule",
    "package": "the package",
    "link": "the target of the link",
    "unread": "the unread",
    "include": "the missing",
    "ignored": "the ignored",
    "litter": "the absent content of",
    "sparse": "the sparse checkout's absent",
}


def graded(result: Result, rules: RuleSet, evidence: Evidence) -> Result:
    """With the grade of the whole, of each component, and of the required ones together."""
    peripheral = {library.name for library in rules.data.library if library.peripheral}
    by_id = {rule.id: rule for rule in result.rules}
    sites = group_by(lambda site: site.component, result.sites)
    advisories = group_by(lambda advisory: advisory.component, result.advisories)

    def grade_of(*names: str) -> tuple[Grade | None, str]:
        work = _grade(
            [site for name in names for site in sites[name]],
            [library for library in result.libraries if not set(names).isdisjoint(library.components)],
            [advisory for name in names for advisory in advisories[name]],
            by_id,
            peripheral,
        )
        return work or _without_work(evidence, names)

    grades = ((part, grade_of(part.name)) for part in result.components)
    components = tuple(replace(part, grade=word, grade_reason=reason) for part, (word, reason) in grades)
    work = _grade(result.sites, result.libraries, result.advisories, by_id, peripheral)
    word, reason = work or _without_work(evidence)
    summary = replace(result.summary, grade=word, grade_reason=reason)
    word, reason = grade_of(*(part.name for part in components if not part.optional))
    summary = replace(summary, first_port_grade=word, first_port_reason=reason)
    return _with_unsized_grades(replace(result, components=components, summary=summary), rules)


def _grade(
    sites: Sequence[Site],
    libraries: Sequence[Library],
    advisories: Sequence[Advisory],
    rules: Mapping[str, RuleInfo],
    peripheral: Collection[str],
) -> tuple[Grade, str] | None:
    """None if there is no work. Replacing a `peripheral` library, as for monitoring, touches no kernel."""
    manual = Counter(rules[site.rule] for site in sites if site.verdict == "manual")
    missing = sorted((each for each in libraries if each.missing), key=lambda library: -library.sites)
    if reason := _redesign(sites, missing, manual):
        return "redesign", reason

    said = _to_replace([library.name for library in missing if library.name not in peripheral])
    if in_kernels := {rule: number for rule, number in manual.most_common() if rule.kernel_work}:
        causes = _listed([_lower(rule.title) for rule in in_kernels])
        said.insert(0, f"Device code must change at {count(sum(in_kernels.values()), 'site')}: {causes}.")
    if said:
        return "kernel-work", " ".join(said)

    suppressed = _suppressed(sites, advisories)
    other = "other " if suppressed else ""
    if manual or missing:
        by_hand = [f"Edits by hand are needed at {count(manual.total(), 'site')}."] if manual else []
        replaced = _to_replace([library.name for library in missing])
        said = ["No kernel logic changes.", *by_hand, *replaced, *suppressed]
    elif any(site.verdict == "auto" for site in sites):
        said = [*suppressed, f"Every {other}site converts automatically."]
    elif any(advisory.needs_edit and not advisory.suppressed for advisory in advisories):
        said = [*suppressed, f"The {other}code needs no change, but the build or its requirements do."]
    elif suppressed:
        said = [*suppressed, "Nothing else needs converting."]
    else:
        return None
    return "mechanical", " ".join(said)


def _without_work(evidence: Evidence, components: Collection[str] = ()) -> tuple[Grade | None, str]:
    """The grade of these components, or of all. Only this gives `ported`."""
    if not evidence.has_gpu_code:
        return None, "No GPU code in CUDA or HIP was found."
    missing = [each for each in evidence.missing if each.component in components or not components]
    if not missing and evidence.steps and (CORE in components or not components):
        return (
            "mechanical",
            f"The code needs no change, but it takes {count(len(evidence.steps), 'step')} to run.",
        )
    if not missing:
        return "ported", "Nothing that the AMD build compiles needs converting."
    first = min(missing, key=lambda each: each.grade != "not-sized")
    others = len({each.sentence for each in missing}) - 1
    more = f" So it is in {count(others, 'more place')}." if others else ""
    return first.grade, f"No work was found, but evidence of a port is missing. {first.sentence}{more}"


def _to_replace(libraries: Sequence[str]) -> list[str]:
    return [f"{_listed(libraries)} must be replaced."] if libraries else []


def _suppressed(sites: Sequence[Site], advisories: Sequence[Advisory]) -> list[str]:
    """A sentence on the work that was set aside, if any was: that is not the same as done."""
    work = (a for a in advisories if a.suppressed and (a.needs_edit or a.rule == MISSING_LIBRARY))
    numbers = {"site": sum(site.suppressed is not None for site in sites), "other finding": len(list(work))}
    if not (total := sum(numbers.values())):
        return []
    nouns = numbers if numbers["site"] else {"finding": total}
    subject = _listed([count(number, noun) for noun, number in nouns.items() if number])
    return [f"{subject} {'are' if total > 1 else 'is'} suppressed and not graded."]


def _redesign(sites: Sequence[Site], missing: Sequence[Library], manual: Counter[RuleInfo]) -> str | None:
    libraries = [library.name for library in missing if library.redesign]
    rules = {rule.id: _lower(rule.title) for rule, _ in manual.most_common() if rule.redesign}
    if not (libraries or rules):
        return None
    work = [site for site in sites if site.verdict in ("auto", "manual")]
    files = {s.file for s in work if s.verdict == "manual" and (s.library in libraries or s.rule in rules)}
    to_port = count(len({site.file for site in work}), "file")
    subject = f"{len(files):,} of the {to_port} to port" if files else "The code"
    return (
        f"{subject} {'are' if len(files) > 1 else 'is'} built on {_listed([*libraries, *rules.values()])}, "
        "which must be rewritten, not translated."
    )


def _lower(title: str) -> str:
    return title[0].lower() + title[1:] if title[1:2].islower() else title


def _listed(names: Sequence[str]) -> str:
    if len(names) > _MOST_NAMED:
        return some(names, _MOST_NAMED)
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _with_unsized_grades(result: Result, rules: RuleSet) -> Result:
    """Where code that was not sized could be most of the work. Tests and examples hold up no first port."""
    summary, gaps = result.summary, _possible_work(result, rules)
    if not gaps:
        return result
    lines = {file.path: file.lines for file in result.files}
    # The size of one dependency says nothing of what the others hold.
    checkouts = {part.name for part in result.components if part.kind == "dependency"}
    has_unknown = any(gap.kind == "package" for gap in gaps)
    own = [site for site in result.sites if not (has_unknown and site.component in checkouts)]
    if _could_be_most(gaps, summary.grade, own, lines, rules):
        summary = replace(summary, grade="not-sized", grade_reason=_reason(gaps, summary.grade_reason))
    required = {part.name for part in result.components if not part.optional}
    sites = [site for site in own if site.component in required]
    needed = [gap for gap in gaps if not (sites and rules.ecosystem.pattern("secondary").search(gap.path))]
    needed = [gap for gap in needed if not gap.can_wait]
    if not (needed and _could_be_most(needed, summary.first_port_grade, sites, lines, rules)):
        return replace(result, summary=summary)
    reason = _reason(needed, summary.first_port_reason)
    summary = replace(summary, first_port_grade="not-sized", first_port_reason=reason)
    core, *others = result.components
    core = replace(core, grade="not-sized", grade_reason=_reason(needed, core.grade_reason))
    return replace(result, summary=summary, components=(core, *others))


def _possible_work(result: Result, rules: RuleSet) -> list[NotSized]:
    """Without what the user chose to leave out, and what is known to hold no GPU code of its own."""
    words, sources = rules.data.submodules, {stem_of(file.path) for file in result.files}
    libraries = {library.name.lower() for library in rules.data.library}
    generated = [language.files for language in rules.data.languages.values() if language.generated]

    def could_hold_work(gap: NotSized) -> bool:
        name = posixpath.basename(gap.path.rstrip("/")).lower()
        if gap.kind == "submodule":
            return not (re.fullmatch(words.host_only, name) or name in libraries)
        if gap.kind == "language":
            return not (stem_of(name) in sources and any(re.fullmatch(files, name) for files in generated))
        if gap.kind == "litter":  # a broken link or an LFS pointer stands for code, and `._k.cu` does not
            return not name.startswith(".") and name.endswith(rules.data.gpu_extensions)
        if gap.kind == "include":
            return name.endswith(rules.data.gpu_extensions)
        if gap.kind == "ignored":
            return gap.sites > 0
        return gap.kind in ("kernel", "unread", "sparse", "link", "package")

    return list(filter(could_hold_work, result.not_sized))


def _could_be_most(
    gaps: Sequence[NotSized],
    grade: Grade | None,
    sites: Collection[Site],
    lines: Mapping[str, int],
    rules: RuleSet,
) -> bool:
    """Whether the gaps could hold most of the work. They do if there is no other, but a redesign is worse."""
    work = [site for site in sites if site.verdict in ("auto", "manual")]
    if grade == "redesign":
        return False
    if not work or grade == "ported":
        return True
    read, words = sum(lines.get(path, 0) for path in {site.file for site in work}), rules.data.submodules
    lacks_gpu_submodule = any(gap.kind == "submodule" and re.search(words.gpu, gap.path) for gap in gaps)
    if (
        lacks_gpu_submodule or any(gap.kind in ("ignored", "package") and gap.sites for gap in gaps)
    ) and read < words.outweighs:
        return True
    # A directive or call could be a manual site. Kernels and whole files are set against the files to port.
    usual = Prices(default_rates())
    share, as_manual = 0.0, usual.of_sites(work).seconds / usual.of(Charges(manual=1)).seconds
    for language in (each for each in rules.data.languages.values() if not each.portable):
        for gap in (gap for gap in gaps if gap.language == language.name):
            as_sites = 0 if language.is_whole(gap.path) else gap.sites / max(as_manual, 1)
            share += max(gap.lines / max(read, 1), as_sites)
    dialects = {each.name for each in rules.ecosystem.python.dialect if not each.portable}
    return share + sum(gap.lines for gap in gaps if gap.language in dialects) / max(read, 1) > 1


def _reason(gaps: Sequence[NotSized], of_the_rest: str | None) -> str:
    names = language_sizes(gaps) + [f"{_NOUNS[gap.kind]} {gap.path}" for gap in gaps if gap.kind in _NOUNS]
    return f"Most of the work could lie in {some(names, _MOST_NAMED)}. Of what was sized: {of_the_rest}"
