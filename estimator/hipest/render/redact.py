"""Takes source text out of a result, for sharing."""

from msgspec.structs import replace

from hipest.model import Advisory, Result, Site
from hipest.model.findings import MISSING_LIBRARY
from hipest.rules.ecosystem import Ecosystem
from hipest.rules.load import load_rules


def without_snippets(result: Result) -> Result:
    """File, function, package and API names stay."""
    changes, known = result.changes, load_rules().ecosystem
    if changes:
        changes = replace(
            changes,
            new_sites=_bare(changes.new_sites),
            resolved_sites=_bare(changes.resolved_sites),
            hidden_sites=_bare(changes.hidden_sites),
            suppressed_sites=_bare(changes.suppressed_sites),
            new_advisories=_unquoted(changes.new_advisories, known),
            suppressed_advisories=_unquoted(changes.suppressed_advisories, known),
            resolved_advisories=_unquoted(changes.resolved_advisories, known),
        )
    return replace(
        result, sites=_bare(result.sites), advisories=_unquoted(result.advisories, known), changes=changes
    )


def _bare(sites: tuple[Site, ...]) -> tuple[Site, ...]:
    return tuple(replace(site, snippet=None) for site in sites)


def _unquoted(advisories: tuple[Advisory, ...], known: Ecosystem) -> tuple[Advisory, ...]:
    return tuple(replace(advisory, message=_message(advisory, known)) for advisory in advisories)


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
