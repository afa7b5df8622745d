"""Groups the edits to build files, requirements and containers that one decision covers."""

from collections import defaultdict
from collections.abc import Sequence

from hipest.model import Advisory, Charges, Rates, SetupItem
from hipest.plan import pricing


def setup_items(advisories: Sequence[Advisory], rates: Rates) -> tuple[SetupItem, ...]:
    """The dearest first. A result stored without components keeps the figure that it was stored with."""
    groups: dict[object, list[int]] = defaultdict(list)
    for index, advisory in enumerate(advisories):
        if advisory.needs_edit and not advisory.suppressed:
            groups[(advisory.rule, advisory.fix) if advisory.component else index].append(index)
    items = [_item(advisories[indexes[0]], indexes, rates) for indexes in groups.values()]
    return tuple(sorted(items, key=lambda item: -item.edits))


def setup_charges(items: Sequence[SetupItem]) -> Charges:
    return pricing.charges((), [item.rule for item in items], sum(item.edits - 1 for item in items))


def _item(first: Advisory, indexes: list[int], rates: Rates) -> SetupItem:
    return SetupItem(
        rule=first.rule,
        title=first.title,
        fix=first.fix,
        file=first.file,
        line=first.line,
        edits=len(indexes),
        advisory_indexes=tuple(indexes),
        minutes=pricing.charged_minutes(pricing.charges((), [first.rule], len(indexes) - 1), rates),
    )
