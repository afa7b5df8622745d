"""Takes source text out of a result, for sharing."""

from msgspec.structs import replace

from hipest.ecosystem.advice import HAS_ROCM_BRANCH
from hipest.ecosystem.knowledge import knowledge
from hipest.model import Advisory, Result, Site


def without_snippets(result: Result) -> Result:
    """File, function, package and API names stay."""
    changes = result.changes
    if changes:
        changes = replace(
            changes,
            new_sites=_bare(changes.new_sites),
            resolved_sites=_bare(changes.resolved_sites),
            suppressed_sites=_bare(changes.suppressed_sites),
            new_advisories=_unquoted(changes.new_advisories),
            resolved_advisories=_unquoted(changes.resolved_advisories),
        )
    return replace(
        result, sites=_bare(result.sites), advisories=_unquoted(result.advisories), changes=changes
    )


def _bare(sites: tuple[Site, ...]) -> tuple[Site, ...]:
    return tuple(replace(site, snippet=None) for site in sites)


def _unquoted(advisories: tuple[Advisory, ...]) -> tuple[Advisory, ...]:
    return tuple(replace(advisory, message=_message(advisory)) for advisory in advisories)


def _message(advisory: Advisory) -> str:
    """Advice that searches with patterns quotes what they matched. Other advice names packages and APIs."""
    entries = [
        a for a in knowledge().advice if a.id == advisory.rule and a.patterns and "{found}" in a.message
    ]
    for advice in entries:
        before, _, after = advice.message.partition("{found}")
        if advisory.message.startswith(before) and after in advisory.message.removeprefix(before):
            tail = HAS_ROCM_BRANCH * advisory.message.endswith(HAS_ROCM_BRANCH)
            return advice.general(advice.message) + tail
    return f"{advisory.title}." if entries else advisory.message  # another release may have worded it
