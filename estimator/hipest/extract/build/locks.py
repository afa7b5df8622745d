"""Reads the lock files of uv, Poetry, PDM, pixi and conda-lock, and pylock.toml."""

import re
from collections.abc import Iterator
from typing import Any

import tomli

from hipest.errors import UnreadableError
from hipest.extract.build.manifests import NAME, normalised, origin_of, values_at
from hipest.model.notes import Resolved

_NEEDS = ("dependencies", "depends", "requires_dist")


def read_lock(text: str, kind: str) -> list[Resolved]:
    import yaml

    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # libyaml, as these files are long
    try:
        data = tomli.loads(text) if kind == "toml_lock" else yaml.load(text, loader)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise UnreadableError(f"it is not a valid lock file: {' '.join(str(error).split())}") from error
    entries = data.get("package") or data.get("packages") or [] if isinstance(data, dict) else data or []
    if not (isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries)):
        raise UnreadableError("it is not a valid lock file: it holds no list of packages")
    # The parsers give no positions, so an entry stands at the first line that gives its name.
    named = enumerate(map(re.compile(rf"""(?:  |- )?name ?[=:] ["']?({NAME})""").match, text.split("\n")), 1)
    lines = {normalised(found[1]): number for number, found in reversed(list(named)) if found}
    seen, resolved = set(), []
    for entry in entries:
        if (name := _name(entry)) and id(entry) not in seen:
            seen.add(id(entry))  # an alias of YAML repeats an entry for next to nothing
            origin = _origin(entry)
            # Of another package, uv locks only the extras that are asked for.
            keys = _NEEDS if origin[0] == "local" else (*_NEEDS, "optional-dependencies.*")
            needs = (need for key in keys for listed in values_at(entry, key) for need in _needs(listed))
            resolved.append(Resolved(name, lines.get(name, 1), tuple(needs), *origin))
    return resolved


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""


def _name(entry: dict[str, Any]) -> str:
    """pixi gives a conda package by its address alone, which ends in `NAME-VERSION-BUILD.conda`."""
    in_address = _text(entry.get("conda")).rpartition("/")[2].rsplit("-", 2)[0]
    return normalised(_text(entry.get("name")) or in_address)


def _needs(listed: object) -> Iterator[str]:
    """Without those of a package's extras."""
    if isinstance(listed, dict):
        listed = [name for name, how in listed.items() if not (isinstance(how, dict) and how.get("optional"))]
    for each in listed if isinstance(listed, list) else ():
        text = _text(each.get("name") if isinstance(each, dict) else each)
        if (name := re.match(NAME, text)) and not re.search(r"\bextra *==", text):
            yield normalised(name[0])


def _origin(entry: dict[str, Any]) -> tuple[str, str]:
    for source in (entry.get(key) for key in ("source", "vcs", "directory")):
        if isinstance(source, dict) and (found := origin_of(source))[0]:
            return found
    return origin_of({key: entry.get(key) for key in ("version", "index", "conda", "pypi", "url")})
