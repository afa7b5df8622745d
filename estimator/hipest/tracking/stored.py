"""Reads a result that an earlier scan wrote, and upgrades it, so that no other module asks how old it is.

A field that a release added has a default. What follows from the stored fields is filled in here. What does
not stays null, in a history's lines too: the first port, and the figures after `hipest fix`.
"""

from pathlib import Path

import msgspec
from msgspec.structs import replace

from hipest.errors import HipestError
from hipest.model import SCHEMA_VERSION, Charges, Result
from hipest.model.price import RuleCounts
from hipest.plan.breakdown import Breakdown
from hipest.plan.first_port import FirstPort
from hipest.plan.items import counted, setup_edits, setup_item
from hipest.plan.pricing import Prices
from hipest.rules.load import load_rules
from hipest.util.files import read_unicode


class _Versioned(msgspec.Struct):
    schema_version: int


def load_result(path: Path | str) -> Result:
    """Raises `HipestError` unless the file is a result in a format that this release knows."""
    text = read_unicode(Path(path))
    try:
        version = msgspec.json.decode(text, type=_Versioned).schema_version
        if version != SCHEMA_VERSION:
            raise HipestError(
                f"{path} is in format {version}, and this hipest reads {SCHEMA_VERSION}: upgrade hipest"
            )
        result = msgspec.json.decode(text, type=Result)
    except (msgspec.MsgspecError, RecursionError) as error:
        raise HipestError(f"{path} is not a hipest result: {error}") from error
    if not _is_consistent(result):
        raise HipestError(f"{path} is not a hipest result: an item names a finding that it does not hold")
    return _upgraded(result)


def _is_consistent(result: Result) -> bool:
    groups = [(item.site_indexes, result.sites) for item in result.work_items]
    edits = [(item.advisory_indexes, result.advisories) for item in result.setup_items]
    return all(at and 0 <= min(at) <= max(at) < len(found) for at, found in [*groups, *edits])


def _upgraded(result: Result) -> Result:
    if any(rule.traits is None for rule in result.rules):
        shipped = {rule.id: rule.traits for rule in load_rules().data.rule}
        result = replace(result, rules=tuple(replace(r, traits=shipped.get(r.id, ())) for r in result.rules))
    if result.summary.setup_charges is None:
        # Release 0.1 counted nothing by rule, and charged each setup edit as a decision of its own.
        prices, edits = Prices(result.yardstick.rates), setup_edits(result)
        items = (setup_item(a, [index], prices.of_fix(a.rule, 1).minutes) for index, a in edits.items())
        result = counted(replace(result, setup_items=tuple(items)))
    if result.summary.first_port_site_minutes is None:
        result = replace(result, summary=FirstPort(result, Breakdown(result)).filled_in(result.summary))
    if result.changes and (before := result.changes.before).setup_charges is None:
        charges = Charges(0, before.setup_edits, 0, RuleCounts(manual=before.by_rule.setup_edits))
        changes = replace(result.changes, before=replace(before, setup_charges=charges))
        result = replace(result, changes=changes)
    return result
