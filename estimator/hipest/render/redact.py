"""Takes source text out of a result, for sharing."""

from msgspec.structs import replace

from hipest.model import Result, Site


def without_snippets(result: Result) -> Result:
    """File, function and API names stay."""
    changes = result.changes
    if changes:
        changes = replace(
            changes,
            new_sites=_bare(changes.new_sites),
            resolved_sites=_bare(changes.resolved_sites),
            suppressed_sites=_bare(changes.suppressed_sites),
        )
    return replace(result, sites=_bare(result.sites), changes=changes)


def _bare(sites: tuple[Site, ...]) -> tuple[Site, ...]:
    return tuple(replace(site, snippet=None) for site in sites)
