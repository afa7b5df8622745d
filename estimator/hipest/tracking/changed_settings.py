"""What a change does to the project's settings and rules, and which work that hides.

`--baseline-ref` applies today's settings to both sides, so none of this would otherwise show.
"""

import json
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import pygit2
from msgspec.structs import replace

from hipest.config import Settings, config_places, find_config, read_table, settings_of, table_of
from hipest.errors import HipestError, NothingToScanError, UnreadableError
from hipest.inputs.disk import DiskTree
from hipest.inputs.git_tree import GitEntry, Snapshot
from hipest.inputs.repository import Repository
from hipest.model import Result, Site
from hipest.model.price import default_rates
from hipest.model.result import Changes, Exemption
from hipest.pipeline import Scanner
from hipest.tracking.compare import grown_gaps, yardstick_differences
from hipest.tracking.yardsticks import comparable
from hipest.util.files import decode, parse_toml

_LISTED_APART = ("exclude", "ignore")
_WITHOUT_EFFECT = ("jobs", "cache")
_DECIDING = ("target", "rocm", "route", "amd_build", "defines", "undefines", "exclude", "ignore")
"""The settings that decide verdicts, besides those that name files."""
_PRICED = ("manual", "auto")


class ChangedSettings:
    """Today's settings against a commit's. `overrides` are the options, which hold for both."""

    def __init__(
        self,
        repository: Repository,
        commit: pygit2.Commit | None,
        disk: DiskTree,
        today: Settings,
        named_config: Path | None,
        overrides: Mapping[str, Any],
    ) -> None:
        self._repository, self._disk = repository, disk
        self._snapshot = Snapshot(repository, commit) if commit is not None else None
        self._today, self._table = today, read_table(named_config or find_config(disk.root))
        # A config file that the commit lacks, or that was not valid then, is new as a whole.
        self._old_table: dict[str, Any] = {}
        self._then = settings_of({}, None, overrides)
        for path in [named_config] if named_config else config_places(disk.root):
            with suppress(HipestError):
                if table := self._stored_table(path, is_named=named_config is not None):
                    self._then, self._old_table = settings_of(table, path, overrides), table
                    break

    def added_to(self, changes: Changes, result: Result) -> Changes:
        changes = replace(changes, new_exemptions=(*changes.new_exemptions, *self._exemptions()))
        if self._old_table == self._table and not (self._today.rules or self._today.compile_commands):
            return changes
        with tempfile.TemporaryDirectory(prefix="hipest-") as folder:
            settings = self._old_settings(Path(folder))
            try:
                return self._with_hidden(changes, result, settings)
            except NothingToScanError:
                return changes
            except HipestError:  # they may have been mended by this very change
                plain = replace(settings, rules=(), target=None, rocm=None, compile_commands=None)
                with suppress(NothingToScanError):
                    changes = self._with_hidden(changes, result, plain)
                return changes

    def _stored_table(self, path: Path, *, is_named: bool) -> dict[str, Any]:
        file = self._stored(path)
        # What lies on the disk is the same for both sides, unless a link of the commit led there.
        is_users = is_named and file and file.path == path.resolve()
        if self._snapshot is None or file is None or (file.stored is None and not is_users):
            return {}
        return table_of(path, parse_toml(decode(self._snapshot.data(file)), path))

    def _stored(self, path: Path) -> GitEntry | None:
        with suppress(UnreadableError):
            if self._snapshot:
                return self._snapshot.find(self._snapshot.top, str(path.absolute()))
        return None

    def _exemptions(self) -> Iterator[Exemption]:
        then, today = self._then, self._today
        yield from (Exemption("exclude", pattern) for pattern in today.exclude if pattern not in then.exclude)
        known = set(map(str, then.ignore))
        yield from (Exemption("ignore", str(i), i.reason) for i in today.ignore if str(i) not in known)
        before, now = _flat(self._old_table), _flat(self._table)
        for key in now | before:
            if key not in _LISTED_APART + _WITHOUT_EFFECT and before.get(key) != now.get(key):
                yield Exemption("setting", key, f"{before.get(key, 'unset')} → {now.get(key, 'unset')}")

    def _old_settings(self, folder: Path) -> Settings:
        """Without what the change may have deleted, and what decides no verdict."""
        then = self._then
        return replace(
            self._today,
            **{key: getattr(then, key) for key in _DECIDING},
            rates=default_rates(),
            entry=(),
            required=(),
            optional=(),
            include_dirs=tuple(filter(os.path.isdir, then.include_dirs)),
            compile_commands=then.compile_commands
            and self._old_database(Path(then.compile_commands), folder),
            # Only today's were checked against the boundary.
            dependencies=tuple(path for path in then.dependencies if path in self._today.dependencies),
            environment=then.environment if then.environment == self._today.environment else None,
            rules=self._old_rules(folder),
        )

    def _old_database(self, path: Path, folder: Path) -> str | None:
        """The commit's, written into the folder, if it differs from today's."""
        file = self._stored(path)
        with suppress(UnreadableError, OSError, ValueError, LookupError, TypeError):
            if self._snapshot and file and file.stored is not None:
                data = self._snapshot.data(file)
                if not (path.is_file() and path.read_bytes() == data):
                    entries = [e | {"directory": str(path.parent / e["directory"])} for e in json.loads(data)]
                    (copy := folder / "compile_commands.json").write_text(json.dumps(entries))
                    return str(copy)
        return str(path) if str(path) == self._today.compile_commands else None

    def _old_rules(self, folder: Path) -> tuple[str, ...]:
        """The commit's rule files, written into the folder. Those that no commit holds stay as they are."""
        places = []
        for number, place in enumerate(map(Path, self._then.rules)):
            entry = self._stored(place)
            if entry and entry.stored is not None:
                self._write(entry, copy := folder / f"{number}{place.suffix}", depth=2)
                places.append(str(copy))
            elif str(place) in self._today.rules and (entry or self._is_ignored(place)):
                places.append(str(place))
        return tuple(places)

    def _is_ignored(self, place: Path) -> bool:
        return self._disk.checkout.ignores(Path(os.path.relpath(place, self._repository.top)).as_posix())

    def _write(self, entry: GitEntry, path: Path, depth: int) -> None:
        assert self._snapshot
        with suppress(UnreadableError):
            if entry.kind == "file" and path.suffix in (".toml", ".csv"):
                path.write_bytes(self._snapshot.data(entry))
            elif entry.kind == "folder" and depth:
                path.mkdir()
                for name in self._snapshot.entries(entry):
                    if (inner := self._snapshot.find(entry, name)) and inner.stored is not None:
                        self._write(inner, path / name, depth - 1)

    def _with_hidden(self, changes: Changes, result: Result, settings: Settings) -> Changes:
        """Today's files are scanned again, under the commit's settings and rules."""
        with Scanner(settings, self._disk.root) as scanner:
            tree = scanner.tree([self._disk.root / start for start in self._disk.starts])
            yardstick = scanner.yardstick(tree)
            has_other_rules = yardstick.rules_digest != result.yardstick.rules_digest
            if has_other_rules and self._then.rules == self._today.rules:
                edited = Exemption("setting", "rules", "the project's own rule files have changed")
                changes = replace(changes, new_exemptions=(*changes.new_exemptions, edited))
            is_same_build = settings.compile_commands == self._today.compile_commands
            if is_same_build and comparable(yardstick_differences(yardstick, result.yardstick)):
                return changes
            before = scanner.scan(tree, what_if=False)
        hidden = list(_hidden(before, result))
        touched = set(filter(self._is_touched, {site.file for site in hidden}))
        hidden.sort(key=lambda site: (site.verdict != "manual", site.file not in touched))
        return replace(changes, hidden_sites=tuple(hidden), hidden_not_sized=grown_gaps(result, before))

    def _is_touched(self, path: str) -> bool:
        file = self._stored(self._disk.root / path)
        with suppress(UnreadableError):
            return not (self._snapshot and file and self._snapshot.data(file) == self._disk.read(path))
        return True


def _hidden(before: Result, now: Result) -> Iterator[Site]:
    """Both are scans of the same files."""
    still = {(site.file, site.line, site.column, site.verdict) for site in now.sites}
    for site in before.sites:
        place = (site.file, site.line, site.column)
        if site.verdict in _PRICED and still.isdisjoint([(*place, site.verdict), (*place, "manual")]):
            yield site


def _flat(table: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    """The keys as in `gates.max_hours`, with their values."""
    found: dict[str, str] = {}
    for key, value in table.items():
        if isinstance(value, dict):
            found |= _flat(value, f"{prefix}{key}.")
        else:
            found[prefix + key] = json.dumps(value, ensure_ascii=False, default=str)
    return found
