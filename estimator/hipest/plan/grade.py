"""What kind of job the port is, in one word and one sentence."""

from collections import Counter
from collections.abc import Collection, Sequence

from hipest.model import Grade, Library, RuleInfo, Site

_MOST_NAMED = 3


def grade(
    sites: Sequence[Site],
    libraries: Sequence[Library],
    rules: Sequence[RuleInfo],
    peripheral: Collection[str],
) -> tuple[Grade, str]:
    """Replacing a `peripheral` library, such as one for monitoring, touches no computation."""
    by_id = {rule.id: rule for rule in rules}
    manual = Counter(by_id[site.rule] for site in sites if site.verdict == "manual")
    missing = sorted(
        (library for library in libraries if library.missing), key=lambda library: -library.sites
    )

    rewritten = [library.name for library in missing if library.redesign]
    rewritten += [_lower(rule.title) for rule, _ in manual.most_common() if rule.redesign]
    if rewritten:
        return "redesign", (
            f"It is built on {_listed(rewritten)}, which must be rewritten, not translated. "
            "The figure is a floor until someone has tried it."
        )
    in_kernels = [(rule, number) for rule, number in manual.most_common() if rule.kernel_work]
    replaced = [library.name for library in missing if library.name not in peripheral]
    if in_kernels or replaced:
        total = sum(number for _, number in in_kernels)
        causes = _listed([_lower(rule.title) for rule, _ in in_kernels])
        parts = [f"Device code must change at {_sites(total)}: {causes}."] * bool(in_kernels)
        return "kernel-work", " ".join(parts + [f"{_listed(replaced)} must be replaced."] * bool(replaced))
    if manual or missing:
        swap = f" and {_listed([library.name for library in missing])} must be replaced" if missing else ""
        return (
            "mechanical",
            f"No kernel logic changes. Edits by hand are needed at {_sites(manual.total())}{swap}.",
        )
    if any(site.verdict == "auto" and site.kind != "launch" for site in sites):
        return "mechanical", "HIPIFY converts every site, and none needs an edit by hand."
    return "ported", "Nothing that the AMD build compiles needs converting."


def _sites(number: int) -> str:
    return f"{number:,} site{'s' * (number != 1)}"


def _lower(title: str) -> str:
    return title[0].lower() + title[1:] if title[1:2].islower() else title


def _listed(names: Sequence[str]) -> str:
    shown = [*names[:_MOST_NAMED], *([f"{len(names) - _MOST_NAMED} more"] * (len(names) > _MOST_NAMED))]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
