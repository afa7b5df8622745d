"""What a change does to the config file: new excludes and suppressions, and other settings.

`--baseline-ref` applies today's settings to both sides, so these would otherwise not show at all.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import pygit2

from hipest.config import settings_in, table_of
from hipest.errors import HipestError
from hipest.inputs.repository import Repository
from hipest.inputs.snapshot import Snapshot
from hipest.model.result import Exemption
from hipest.util.files import decode, parse_toml

_LISTED_APART = ("exclude", "ignore")
_WITHOUT_EFFECT = ("jobs", "cache")


class _Config(NamedTuple):
    exemptions: list[Exemption]
    settings: dict[str, str]
    """The other keys, as in `gates.max_hours`, with their values."""


def since_commit(repository: Repository, commit: pygit2.Commit | None, config: Path) -> tuple[Exemption, ...]:
    """A config file that the commit lacks, or that was not valid then, is new as a whole."""
    today, before = _read(config.read_bytes(), config), _Config([], {})
    if commit is not None:
        snapshot = Snapshot(repository, commit)
        # The settings may have moved from one of these files to the other.
        for path in (config, config.with_name("hipest.toml"), config.with_name("pyproject.toml")):
            with suppress(HipestError):
                node = snapshot.find(snapshot.top, str(path.absolute()))
                if node and any(before := _read(snapshot.data(node), path)):
                    break
    known = {(entry.kind, entry.pattern) for entry in before.exemptions}
    changed = (
        Exemption("setting", key, f"{then} → {now}")
        for key in today.settings | before.settings
        if (then := before.settings.get(key, "unset")) != (now := today.settings.get(key, "unset"))
    )
    return (*(entry for entry in today.exemptions if (entry.kind, entry.pattern) not in known), *changed)


def _read(data: bytes, path: Path) -> _Config:
    text = decode(data)
    settings, table = settings_in(text, path), table_of(path, parse_toml(text, path))
    exemptions = [
        *(Exemption("exclude", pattern) for pattern in settings.exclude),
        *(Exemption("ignore", str(ignore), ignore.reason) for ignore in settings.ignore),
    ]
    others = {key: value for key, value in table.items() if key not in _LISTED_APART + _WITHOUT_EFFECT}
    return _Config(exemptions, _flat(others))


def _flat(table: dict[str, Any], prefix: str = "") -> dict[str, str]:
    found: dict[str, str] = {}
    for key, value in table.items():
        if isinstance(value, dict):
            found |= _flat(value, f"{prefix}{key}.")
        else:
            found[prefix + key] = json.dumps(value, ensure_ascii=False, default=str)
    return found
