"""Reads the shipped rules, then the user's on top of them."""

import csv
import hashlib
import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from hipest.errors import HipestError
from hipest.rules.ecosystem import Advice, Ecosystem, Package
from hipest.rules.fixes import Edit, Fixes, Instruction, Shim
from hipest.rules.ruleset import RuleSet
from hipest.rules.schema import KnownLibrary, Name, Rule, RuleFile, Target
from hipest.util import bundled
from hipest.util.files import parse_toml, read_unicode


class _Kind(NamedTuple):
    """A kind of entry, written as `[[kind]]`."""

    record: type
    key: str
    variants: tuple[str, ...] = ()
    """Fields that tell apart the entries that share a key."""


_KINDS = {
    "rule": _Kind(Rule, "id"),
    "library": _Kind(KnownLibrary, "name"),
    "target": _Kind(Target, "name"),
    "package": _Kind(Package, "name", ("distributions",)),
    "advice": _Kind(Advice, "id", ("kinds",)),
    "trap": _Kind(Advice, "id", ("when",)),
    "shim": _Kind(Shim, "id"),
    "edit": _Kind(Edit, "id"),
    "instruction": _Kind(Instruction, "opcode"),
}
_TABLES = ("hipify/names.csv", "hipify/headers.csv", "hipify/later.csv", "ecosystem/pytorch.csv")
_RATES = "rates.toml"

_Entries = dict[tuple[str, ...], dict[str, Any]]


def load_rules(extra: Sequence[Path] = ()) -> RuleSet:
    """Each path in `extra` is a TOML file, or a folder laid out like `rules/`. Later ones win."""
    layers = (
        tuple((path, read_unicode(path)) for path in _rule_files(each)) for each in (bundled.RULES, *extra)
    )
    return _merged(tuple(extra), *layers)


@lru_cache(maxsize=2)  # for a program that scans again and again
def _merged(extra: tuple[Path, ...], *layers: tuple[tuple[Path, str], ...]) -> RuleSet:
    settings: dict[str, Any] = {}
    entries: dict[str, _Entries] = {kind: {} for kind in _KINDS}
    tables: dict[str, dict[str, Name]] = {}
    digest = hashlib.sha256()
    for files in layers:
        layer: dict[str, _Entries] = {kind: {} for kind in _KINDS}
        for path, text in files:
            digest.update(text.encode())
            if path.suffix == ".csv":
                tables[path.stem] = _read_table(text, path)
                continue
            for key, value in parse_toml(text, path).items():
                if key in _KINDS:
                    layer[key] |= (fresh := _read_entries(key, value, entries[key], path))
                    if (
                        files is not layers[0]
                    ):  # a test checks the shipped ones, which spares each scan the time
                        _check_entries(key, fresh, path)
                else:
                    settings[key] = _overlay(settings.get(key), value)
        # A later layer's entries come first, because the first rule that matches decides.
        entries = {kind: layer[kind] | entries[kind] | layer[kind] for kind in _KINDS}
    merged = settings | {kind: list(entries[kind].values()) for kind in _KINDS}
    try:
        fields = {key: merged.pop(key) for key in Ecosystem.__struct_fields__}
        fixes = msgspec.convert({key: merged.pop(key) for key in Fixes.__struct_fields__}, Fixes)
        data, ecosystem = msgspec.convert(merged, RuleFile), msgspec.convert(fields, Ecosystem)
        return RuleSet(data, ecosystem, fixes, tables, digest.hexdigest()[:16])
    except (msgspec.ValidationError, re.error) as error:
        raise HipestError(f"bad rules in {', '.join(map(str, extra)) or bundled.RULES}: {error}") from error


def _rule_files(place: Path) -> list[Path]:
    if not place.is_dir():
        if not place.exists():
            raise HipestError(f"no such rule file or folder: {place}")
        if place.suffix != ".toml":
            raise HipestError(f"{place} is not a rule file: pass a .toml file or a folder")
        return [place]
    # Only the folders that `rules/` has: a user's folder may hold other things too.
    folders = [place, *(place / folder.name for folder in bundled.RULES.iterdir() if folder.is_dir())]
    found = [path for folder in folders for path in folder.glob("*.toml") if path.name != _RATES]
    found += [place / table for table in _TABLES if (place / table).is_file()]
    if not found:
        raise HipestError(f"no rule files in {place}")
    return sorted(found, key=Path.as_posix)


def _read_entries(name: str, written: object, earlier: _Entries, path: Path) -> _Entries:
    """An entry changes the earlier ones of its key. Where there are several, it can name one variant."""
    if not isinstance(written, list) or not all(isinstance(entry, dict) for entry in written):
        raise HipestError(f"{path}: write each {name} as a [[{name}]] table")
    kind, entries = _KINDS[name], {}
    for entry in written:
        key = (str(entry.get(kind.key)), *(str(entry[field]) for field in kind.variants if field in entry))
        changed = [other for other in earlier if other[0] == key[0]]
        if len(changed) > 1:
            changed = [other for other in changed if other[: len(key)] == key]
        for each in changed or [key]:
            entries[each] = earlier.get(each, {}) | entry
            if "fix" in entry and "replacement" not in entry:
                entries[each].pop("replacement", None)  # or they would hide the new fix
    return entries


def _check_entries(name: str, entries: _Entries, path: Path) -> None:
    for key, entry in entries.items():
        try:
            _check(msgspec.convert(entry, _KINDS[name].record))
        except (msgspec.ValidationError, re.error) as error:
            raise HipestError(f"{path}: {name} {key[0]!r}: {error}") from error


def _overlay(old: object, new: object) -> object:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _overlay(old.get(key), value) for key, value in new.items()}
    return new


def _check(record: object) -> None:
    if isinstance(record, Advice):
        for expression in (*record.patterns, *record.names, *record.words):
            re.compile(expression)
    if isinstance(record, Instruction):
        re.compile(record.opcode)
    if not isinstance(record, Rule):
        return
    argument = record.argument
    tests = (argument.type, argument.unless_type, argument.text) if argument else ()
    optional = filter(None, [*tests, record.usage and record.usage.after])
    for pattern in (*record.patterns, *record.strings, *optional):
        re.compile(f"(?:{pattern})")
    if unknown := sorted(record.when.keys() - set(Target.__struct_fields__)):
        raise msgspec.ValidationError(f"`when` names {', '.join(unknown)}, which no target has")
    if record.verdict == "manual" and record.breaks is None:
        raise msgspec.ValidationError('a manual rule needs breaks = "build" or "results"')


def _read_table(text: str, path: Path) -> dict[str, Name]:
    lines = (line for line in text.splitlines() if not line.startswith("#"))
    try:
        heading, *rows = filter(None, csv.reader(lines))
        columns = {name: cells for name, *cells in zip(heading, *rows, strict=True)}
    except (csv.Error, ValueError) as error:
        raise HipestError(f"{path} is not a table with a heading and equally long rows") from error
    needed = ("name", "hip", "since") if path.parent.name == "hipify" else ("name", "hip")
    if lacking := [name for name in needed if name not in columns]:
        raise HipestError(f"{path} has no column {lacking[0]}")
    if bad := [since for since in set(columns.get("since", ())) if not re.fullmatch(r"(\d+\.\d+)?", since)]:
        raise HipestError(f"{path} has since = {bad[0]!r}; expected a release like 7.0")
    *texts, experimental = (columns.get(field, [""] * len(rows)) for field in Name.__struct_fields__)
    return dict(zip(columns["name"], map(Name, *texts, map("yes".__eq__, experimental)), strict=True))
