"""Takes source text out of a result, for sharing."""

from msgspec.structs import replace

from hipest.model import Advisory, Result, Site
from hipest.model.findings import MISSING_LIBRARY
from hipest.rules.ecosystem import Ecosystem
from hipest.rules.load import load_rules


def without_snippets(result: Result) -> Result:
    """File, function, package and API names stay."""
    known = load_rules().ecosystem

    def sites(found: tuple[Site, ...]) -> tuple[Site, ...]:
        return tuple(replace(site, snippet=None) for site in found)

    def advisories(found: tuple[Advisory, ...]) -> tuple[Advisory, ...]:
        return tuple(replace(advisory, message=_message(advisory, known)) for advisory in found)

    changes = result.changes and replace(
        result.changes,
        new_sites=sites(result.changes.new_sites),
        resolved_sites=sites(result.changes.resolved_sites),
        hidden_sites=sites(result.changes.hidden_sites),
        suppressed_sites=sites(result.changes.suppressed_sites),
        new_advisories=advisories(result.changes.new_advisories),
        suppressed_advisories=advisories(result.changes.suppressed_advisories),
        resolved_advisories=advisories(result.changes.resolved_advisories),
    )
    return replace(
        result, sites=sites(result.sites), advisories=advisories(result.advisories), changes=changes
    )


def _message(advisory: Advisory, known: Ecosystem) -> str:
    """Advice that searches with patterns quotes what they matched. Other advice names packages and APIs."""
    entries = [a for a in known.advice if a.id == advisory.rule and a.patterns and "{found}" in a.message]
    for advice in entries:
        before, _, after = advice.message.partition("{found}")
        if advisory.message.startswith(before) and after in advisory.message.removeprefix(before):
            tail = f" {known.rocm_branch_note}" if advisory.message.endswith(known.rocm_branch_note) else ""
            return advice.general(advice.message) + tail
    # Another release may have worded it, or it is a user's own advice, which may quote anything.
    is_shipped = advisory.rule in known.ids() or advisory.rule.startswith(("package-", MISSING_LIBRARY))
    return advisory.message if is_shipped and not entries else f"{advisory.title}."
