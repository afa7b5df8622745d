"""What kind of job the port is, in one word and one sentence."""

from collections import Counter
from collections.abc import Collection, Sequence

from hipest.model import Advisory, Grade, Library, RuleInfo, Site
from hipest.model.findings import MISSING_LIBRARY
from hipest.util.words import count, some

_MOST_NAMED = 3


def grade(
    sites: Sequence[Site],
    libraries: Sequence[Library],
    rules: Sequence[RuleInfo],
    advisories: Sequence[Advisory],
    peripheral: Collection[str],
) -> tuple[Grade, str]:
    """Replacing a `peripheral` library, such as one for monitoring, touches no computation."""
    by_id = {rule.id: rule for rule in rules}
    manual = Counter(
        {by_id[rule]: n for rule, n in Counter(s.rule for s in sites if s.verdict == "manual").items()}
    )
    missing = sorted(
        (library for library in libraries if library.missing), key=lambda library: -library.sites
    )
    if reason := _redesign(sites, missing, manual):
        return "redesign", reason

    in_kernels = [(rule, number) for rule, number in manual.most_common() if rule.kernel_work]
    replaced = [library.name for library in missing if library.name not in peripheral]
    if in_kernels or replaced:
        total = count(sum(number for _, number in in_kernels), "site")
        causes = _listed([_lower(rule.title) for rule, _ in in_kernels])
        parts = [f"Device code must change at {total}: {causes}."] * bool(in_kernels)
        return "kernel-work", " ".join(parts + [f"{_listed(replaced)} must be replaced."] * bool(replaced))
    suppressed = _suppressed(sites, advisories)
    if manual or missing:
        parts = [f"Edits by hand are needed at {count(manual.total(), 'site')}."] * bool(manual)
        parts += [f"{_listed([library.name for library in missing])} must be replaced."] * bool(missing)
        return "mechanical", " ".join(["No kernel logic changes.", *parts, *suppressed])
    if any(site.verdict == "auto" for site in sites):
        every = "Every other site" if suppressed else "Every site"
        return "mechanical", " ".join([*suppressed, f"{every} converts automatically."])
    if any(advisory.needs_edit and not advisory.suppressed for advisory in advisories):
        code = "The other code" if suppressed else "The code"
        edits = f"{code} needs no change, but the build or its requirements do."
        return "mechanical", " ".join([*suppressed, edits])
    if suppressed:
        return "mechanical", " ".join([*suppressed, "Nothing else needs converting."])
    return "ported", "Nothing that the AMD build compiles needs converting."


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
    subject = (
        f"{len(files):,} of the {count(len({s.file for s in work}), 'file')} to port" if files else "The code"
    )
    return (
        f"{subject} {'are' if len(files) > 1 else 'is'} built on {_listed([*libraries, *rules.values()])}, "
        "which must be rewritten, not translated. No figure here pays for that."
    )


def _lower(title: str) -> str:
    return title[0].lower() + title[1:] if title[1:2].islower() else title


def _listed(names: Sequence[str]) -> str:
    if len(names) > _MOST_NAMED:
        return some(names, _MOST_NAMED)
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
