"""Groups the manual sites that one fix cures, and the setup edits that one decision covers."""

from collections import Counter
from collections.abc import Sequence
from operator import attrgetter

from msgspec.structs import replace

from hipest.model import Advisory, Result, RuleInfo, SetupItem, Site, WorkItem
from hipest.model.price import rule_counts
from hipest.plan.breakdown import fix_for
from hipest.plan.pricing import fixed_once
from hipest.util.groups import group_by
from hipest.util.words import some

_Key = tuple[object, ...]


def itemised(result: Result) -> Result:
    """With its items, not yet priced. They are stored, and pricing a result again never regroups them."""
    edits = setup_edits(result)
    decisions = group_by(lambda index: (edits[index].rule, edits[index].fix), edits)
    setup = (setup_item(edits[indexes[0]], indexes) for indexes in decisions.values())
    largest_first = tuple(sorted(setup, key=lambda item: -item.edits))
    return counted(replace(result, work_items=_work_items(result), setup_items=largest_first))


def counted(result: Result) -> Result:
    """With the summary's counts of its sites, libraries and items."""
    sites = result.sites
    verdicts = Counter(map(attrgetter("verdict"), sites))
    edits = Counter(advisory.rule for advisory in setup_edits(result).values())
    summary = replace(
        result.summary,
        auto_sites=verdicts["auto"],
        manual_sites=verdicts["manual"],
        review_sites=verdicts["review"],
        ported_sites=verdicts["ported"],
        suppressed_sites=sum(site.suppressed is not None for site in sites),
        missing_libraries=sum(library.missing for library in result.libraries),
        library_units=sum(library.units for library in result.libraries),
        work_items=len(result.work_items),
        setup_edits=edits.total(),
        setup_charges=fixed_once([item.rule for item in result.setup_items], edits.total()),
        by_rule=replace(
            rule_counts(map(attrgetter("verdict", "rule"), sites)),
            work_items=dict(Counter(item.rule for item in result.work_items)),
            setup_edits=dict(edits),
        ),
    )
    return replace(result, summary=summary)


def setup_edits(result: Result) -> dict[int, Advisory]:
    """The advisories that are priced, by their positions."""
    return {index: a for index, a in enumerate(result.advisories) if a.needs_edit and not a.suppressed}


def setup_item(first: Advisory, indexes: Sequence[int], minutes: float = 0) -> SetupItem:
    return SetupItem(
        rule=first.rule,
        title=first.title,
        fix=first.fix,
        file=first.file,
        line=first.line,
        edits=len(indexes),
        advisory_indexes=tuple(indexes),
        minutes=minutes,
    )


def _work_items(result: Result) -> tuple[WorkItem, ...]:
    """The manual sites by cause, with the causes joined that one decision, or one fix, covers."""
    from networkx.utils import UnionFind  # slow to load, and reading a stored result needs none

    sites, rules = result.sites, {rule.id: rule for rule in result.rules}
    replaced = {library.name for library in result.libraries if library.missing}
    manual = [index for index, site in enumerate(sites) if site.verdict == "manual"]
    causes = group_by(lambda index: _shared_cause(sites[index], rules[sites[index].rule], replaced), manual)
    joined: UnionFind[int | _Key] = UnionFind()
    for indexes in causes.values():
        joined.union(*indexes, *_links([sites[index] for index in indexes], rules, replaced))
    groups = group_by(joined.__getitem__, manual).values()
    items = [_item([sites[index] for index in each], tuple(each), rules, replaced) for each in groups]
    return tuple(sorted(items, key=lambda item: -item.sites))


def _is_rewritten(site: Site, rule: RuleInfo, replaced: set[str]) -> bool:
    """No shim, constant or helper cures it, so a repeat in another function is not cheap."""
    if "rewrite" not in (rule.traits or ()):
        return site.library in replaced
    instructions = [word for word in site.cause.split()[1:] if not word.startswith("%")]
    return not (site.cures and len(instructions) == 1)  # one helper serves all uses of a known instruction


def _shared_cause(site: Site, rule: RuleInfo, replaced: set[str]) -> _Key:
    if _is_rewritten(site, rule, replaced):
        place = () if site.kind == "include" else (site.file, site.function, site.function_number)
        return "rewrite", site.library or rule.id, *place
    if rule.group == "rule":
        return (rule.id,)
    if rule.group == "symbol":
        return rule.id, site.cause
    return "warp logic" if rule.group == "warp" else rule.id, site.file, site.function or site.cause


def _links(sites: list[Site], rules: dict[str, RuleInfo], replaced: set[str]) -> set[_Key]:
    """What the sites of one cause may have in common with those of others."""
    first = sites[0]
    rule, library = rules[first.rule], first.library
    if _is_rewritten(first, rule, replaced):
        # A call's fingerprint says little of the code around it, but equal PTX takes the same helper.
        name = first.function if library else None
        return {("same code", name, *dict.fromkeys(site.fingerprint for site in sites))}
    is_one_library = library is not None and all(site.library == library for site in sites)
    if is_one_library and any(site.component == library for site in sites):
        return {("library", library)}
    if rule.one_fix and all(site.rule == rule.id for site in sites):
        return {("one fix", rule.id)}
    if rule.group in ("function", "warp") and first.function:
        return {("copies", first.function, *((site.rule, site.fingerprint) for site in sites))}
    if is_one_library and rule.group == "symbol":
        return {
            ("used together", rule.id, library, site.file, site.function) for site in sites if site.function
        }
    return set()


def _item(
    sites: list[Site], indexes: tuple[int, ...], rules: dict[str, RuleInfo], replaced: set[str]
) -> WorkItem:
    first, rule = sites[0], rules[sites[0].rule]
    kinds = {site.rule for site in sites}
    is_library = rule.group != "warp" and len(kinds) > 1
    by_function = rule.group in ("function", "warp") and not is_library
    if first.function and (by_function or _is_rewritten(first, rule, replaced)):
        cause = some((f"{site.function}()" for site in sites if site.function), 1)
    else:
        cause = some((site.cause for site in sites), 1)
    title = f"Uses of {first.library}" if is_library else "Warp logic for 32 lanes"
    cures = {site.cured_in for site in sites}
    return WorkItem(
        rule=first.rule,
        title=rule.title if len(kinds) == 1 else title,
        cause=cause,
        fix=fix_for(sites),
        library=first.library,
        breaks="build" if any(site.breaks == "build" for site in sites) else first.breaks,
        cured_in=first.cured_in if len(cures) == 1 else None,
        file=first.file,
        line=first.line,
        sites=len(sites),
        site_indexes=indexes,
        functions=tuple(sorted({site.function for site in sites if site.function})),
        minutes=0,
        hours=0,
        grouped_minutes=0,
    )
