"""Reads the shipped rules, then the user's on top of them."""

import csv
import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from hipest import bundled
from hipest.errors import HipestError
from hipest.files import parse_toml, read_text
from hipest.rules.ruleset import RuleSet
from hipest.rules.schema import Library, Name, Rule, RuleFile, Target

_KEYED: dict[str, tuple[str, type]] = {
    "rule": ("id", Rule),
    "library": ("name", Library),
    "target": ("name", Target),
}
_RATES = "rates.toml"


def load_rules(extra: Sequence[Path] = ()) -> RuleSet:
    """Each path in `extra` is a TOML file, or a folder laid out like `rules/`. Later ones win."""
    merged: dict[str, Any] = {}
    tables: dict[str, dict[str, Name]] = {"later": {}, "names": {}, "headers": {}}
    digest = hashlib.sha256()
    for place in (bundled.RULES, *extra):
        layer: dict[str, Any] = {}
        for path in _rule_files(place):
            text = read_text(path)
            digest.update(text.encode())
            if path.suffix == ".csv":
                tables[path.stem] = _read_table(text, path)
            else:
                _merge_file(merged, layer, parse_toml(text, path), path)
        for key, entries in layer.items():
            # A later layer's entries come first, because the first rule that matches decides.
            merged[key] = entries | {k: v for k, v in merged.get(key, {}).items() if k not in entries}
    for path in sorted(bundled.RULES.glob("ecosystem/*.*"), key=Path.as_posix):
        digest.update(read_text(path).encode())
    try:
        data = msgspec.convert(merged | {key: list(merged[key].values()) for key in _KEYED}, RuleFile)
        return RuleSet(data, tables["names"], tables["headers"], tables["later"], digest.hexdigest()[:16])
    except (msgspec.ValidationError, re.error) as error:
        raise HipestError(f"bad rules in {', '.join(map(str, extra)) or bundled.RULES}: {error}") from error


def _rule_files(place: Path) -> list[Path]:
    if not place.is_dir():
        if not place.exists():
            raise HipestError(f"no such rule file or folder: {place}")
        if place.suffix != ".toml":
            raise HipestError(f"{place} is not a rule file: pass a .toml file or a folder")
        return [place]
    found = [*place.glob("*.toml"), *place.glob("hazards/*.toml"), *place.glob("hipify/*.toml")]
    found += [path for path in place.glob("hipify/*.csv") if path.stem in ("names", "headers", "later")]
    if not found:
        raise HipestError(f"no rule files in {place}")
    return sorted((path for path in found if path.name != _RATES), key=Path.as_posix)


def _merge_file(merged: dict[str, Any], layer: dict[str, Any], content: dict[str, Any], path: Path) -> None:
    for key, value in content.items():
        if key not in _KEYED:
            merged[key] = _overlay(merged.get(key), value)
            continue
        field, record = _KEYED[key]
        if not isinstance(value, list) or not all(isinstance(entry, dict) for entry in value):
            raise HipestError(f"{path}: write each {key} as a [[{key}]] table")
        for entry in value:
            name = str(entry.get(field))
            whole = merged.get(key, {}).get(name, {}) | entry
            try:
                _check(msgspec.convert(whole, record))
            except (msgspec.ValidationError, re.error) as error:
                raise HipestError(f"{path}: {key} {name!r}: {error}") from error
            layer.setdefault(key, {})[name] = whole


def _overlay(old: object, new: object) -> object:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _overlay(old.get(key), value) for key, value in new.items()}
    return new


def _check(record: object) -> None:
    if not isinstance(record, Rule):
        return
    argument = record.argument
    tests = (argument.type, argument.unless_type, argument.text) if argument else ()
    for pattern in (
        *record.patterns,
        *record.strings,
        *filter(None, [*tests, record.usage and record.usage.after]),
    ):
        re.compile(f"(?:{pattern})")
    if unknown := sorted(record.when.keys() - set(Target.__struct_fields__)):
        raise msgspec.ValidationError(f"`when` names {', '.join(unknown)}, which no target has")
    if record.verdict == "manual" and record.breaks is None:
        raise msgspec.ValidationError('a manual rule needs breaks = "build" or "results"')


def _read_table(text: str, path: Path) -> dict[str, Name]:
    try:
        heading, *rows = filter(
            None, csv.reader(line for line in text.splitlines() if not line.startswith("#"))
        )
        columns = (
            dict(zip(heading, zip(*rows, strict=True), strict=True)) if rows else dict.fromkeys(heading, ())
        )
    except (csv.Error, ValueError) as error:
        raise HipestError(f"{path} is not a table with a heading and equally long rows") from error
    if lacking := [name for name in ("name", "hip", "since") if name not in columns]:
        raise HipestError(f"{path} has no column {lacking[0]}")
    if bad := [since for since in set(columns["since"]) if not re.fullmatch(r"(\d+\.\d+)?", since)]:
        raise HipestError(f"{path} has since = {bad[0]!r}; expected a release like 7.0")
    *texts, experimental = (columns.get(field, [""] * len(rows)) for field in Name.__struct_fields__)
    return dict(zip(columns["name"], map(Name, *texts, map("yes".__eq__, experimental)), strict=True))
