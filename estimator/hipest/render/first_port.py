"""What the first working port takes in, and what can wait."""

from collections import Counter, defaultdict

from hipest.model import Charges, Component, Result, WorkItem
from hipest.plan import pricing
from hipest.render import charges
from hipest.util.words import count, some


def optional_names(result: Result) -> set[str | None]:
    return {part.name for part in result.components if part.optional}


def optional_parts(result: Result) -> list[Component]:
    """Those with any work in them, the dearest first."""
    return [part for part in result.components if part.optional and charges.is_work(part.charges)]


def contents(*parts: Component) -> str:
    """What these components are charged for, in words."""
    numbers = {
        "work item": sum(part.work_items for part in parts),
        "setup item": sum(part.setup_items for part in parts),
    }
    said = [count(number, noun) for noun, number in numbers.items() if number]
    libraries = [name for part in parts for name in part.libraries]
    return ", ".join(said + [f"replacing {some(libraries, 3)}"] * bool(libraries))


def standing(item: WorkItem) -> str:
    """Whether the first port needs a work item. Empty in a result stored without components."""
    if item.first_port_sites is None:
        return ""
    if not item.first_port_sites:
        return f"Optional: {item.component}"
    return "First port" + f" ({item.first_port_sites:,} of its sites)" * (item.first_port_sites < item.sites)


def library_savings(result: Result) -> dict[str, Charges]:
    """What dropping each library would take off the figure to plan by."""
    optional = optional_names(result)
    auto, fixes = defaultdict[str | None, list[str]](list), defaultdict[str | None, list[str]](list)
    repeats: Counter[str | None] = Counter()
    for site in result.sites:
        if site.verdict == "auto" and site.component not in optional:
            auto[site.library].append(site.rule)
    for item in result.work_items:
        sites = (result.sites[index] for index in item.site_indexes)
        uses = Counter(site.library for site in sites if site.component not in optional)
        repeats.update(uses)
        if len(uses) == 1:  # else other code still needs the fix
            (name,) = uses
            fixes[name].append(item.rule)
            repeats[name] -= 1
    return {
        library.name: pricing.charges(
            auto[library.name],
            fixes[library.name],
            repeats[library.name],
            0 if library.components and optional.issuperset(library.components) else library.units,
        )
        for library in result.libraries
    }


def planning_charges(result: Result) -> Charges:
    """Of the figure to plan by: the first port, or the grouped figure if there is none."""
    return result.summary.first_port_charges or charges.grouped(result.summary)
