"""Groups the manual sites that one fix cures."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from hipest.model import Library, Rates, RuleInfo, Site, WorkItem
from hipest.model.price import RuleCounts
from hipest.plan import pricing
from hipest.util.words import some

_Key = tuple[object, ...]


def work_items(
    sites: Sequence[Site], rules: Sequence[RuleInfo], libraries: Sequence[Library], rates: Rates
) -> tuple[WorkItem, ...]:
    by_id = {rule.id: rule for rule in rules}
    causes: dict[_Key, list[int]] = defaultdict(list)
    for index, site in enumerate(sites):
        if site.verdict == "manual":
            causes[_shared_cause(site, by_id[site.rule])].append(index)
    replaced = {library.name for library in libraries if library.missing}
    # A result that was stored without components keeps the items that it was stored with.
    groups = _decisions(causes, sites, by_id, replaced) if sites and sites[0].component else causes.values()
    items = [_item([sites[i] for i in indexes], tuple(indexes), by_id, rates) for indexes in groups]
    return tuple(sorted(items, key=lambda item: (-item.sites, item.site_indexes[0])))


def _shared_cause(site: Site, rule: RuleInfo) -> _Key:
    if rule.group == "rule":
        return (rule.id,)
    if rule.group == "symbol":
        return rule.id, site.cause
    return "warp logic" if rule.group == "warp" else rule.id, site.file, site.function or site.cause


def _decisions(
    causes: dict[_Key, list[int]], sites: Sequence[Site], rules: dict[str, RuleInfo], replaced: set[str]
) -> list[list[int]]:
    """Joins the causes that one decision, or one fix, covers."""
    leaders: dict[_Key, _Key] = {}

    def leader(key: _Key) -> _Key:
        while (above := leaders.setdefault(key, key)) != key:
            leaders[key], key = leaders[above], above
        return key

    for cause, indexes in causes.items():
        for link in _links([sites[index] for index in indexes], rules, replaced):
            leaders[leader(cause)] = leader(link)
    groups: dict[_Key, list[int]] = defaultdict(list)
    for cause, indexes in causes.items():
        groups[leader(cause)] += indexes
    return [sorted(indexes) for indexes in groups.values()]


def _links(sites: list[Site], rules: dict[str, RuleInfo], replaced: set[str]) -> set[_Key]:
    """What the sites of one cause may have in common with those of others."""
    first = sites[0]
    rule, library = rules[first.rule], first.library
    is_one_library = library is not None and all(site.library == library for site in sites)
    if is_one_library and (library in replaced or any(site.component == library for site in sites)):
        return {("library", library)}
    if rule.one_fix and all(site.rule == rule.id for site in sites):
        return {("one fix", rule.id)}
    if rule.group in ("function", "warp"):
        return (
            {("copies", first.function, *((site.rule, site.fingerprint) for site in sites))}
            if first.function
            else set()
        )
    if is_one_library and rule.group == "symbol":
        return {
            ("used together", rule.id, library, site.file, site.function) for site in sites if site.function
        }
    return set()


def _item(sites: list[Site], indexes: tuple[int, ...], rules: dict[str, RuleInfo], rates: Rates) -> WorkItem:
    first = sites[0]
    causes = list(dict.fromkeys(site.cause for site in sites))
    kinds = list(dict.fromkeys(site.rule for site in sites))
    is_library = rules[first.rule].group != "warp" and len(kinds) > 1
    if rules[first.rule].group in ("function", "warp") and first.function and not is_library:
        cause = some((f"{site.function}()" for site in sites if site.function), 1)
    else:
        cause = some(causes, 1)
    by_rule = RuleCounts(manual=Counter(site.rule for site in sites), work_items={first.rule: 1})
    summary = pricing.price(0, len(sites), 0, rates, work_items=1, by_rule=by_rule)
    title = f"Uses of {first.library}" if is_library else "Warp logic for 32 lanes"
    fixes: dict[_Key, str] = {}
    for site in sites:  # in warp logic a shuffle and a vote have different fixes under one rule
        fixes.setdefault((site.rule, rules[site.rule].group == "warp" and site.fix), site.fix or "")
    cures = {site.cured_in for site in sites}
    return WorkItem(
        rule=first.rule,
        title=rules[first.rule].title if len(kinds) == 1 else title,
        cause=cause,
        fix=" ".join(dict.fromkeys(fixes.values())),
        library=first.library,
        breaks="build" if any(site.breaks == "build" for site in sites) else first.breaks,
        cured_in=first.cured_in if len(cures) == 1 else None,
        file=first.file,
        line=first.line,
        sites=len(sites),
        site_indexes=indexes,
        functions=tuple(sorted({site.function for site in sites if site.function})),
        minutes=summary.minutes,
        hours=summary.hours,
        grouped_minutes=summary.grouped_minutes,
    )
