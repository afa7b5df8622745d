"""Settings, from `hipest.toml` or `[tool.hipest]` in `pyproject.toml`, with flags laid over them."""

import difflib
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from hipest.errors import HipestError
from hipest.model import LibraryUnit, Rates
from hipest.model.price import default_rates
from hipest.util.boundary import LEADS_OUT, Boundary
from hipest.util.files import read_text, read_toml, shown, up_to_repository

MacroOption = Annotated[str, Meta(pattern=r"^[A-Za-z_]\w*(=.*)?$")]


Hours = Annotated[float, Meta(ge=0)]


class Gates(Struct, frozen=True, forbid_unknown_fields=True):
    """The conditions under which a scan or diff exits with 1."""

    fail_on_new_manual: bool = False
    max_hours: Hours | None = None
    max_increase: Hours | None = None
    fail_on_new_cuda: bool = False
    require_reasons: bool = False


class Ignore(Struct, frozen=True, forbid_unknown_fields=True):
    """A suppression by path pattern, by rule, or by both."""

    path: str | None = None
    rule: str | None = None
    reason: str = ""

    def __post_init__(self) -> None:
        if not (self.path or self.rule):
            raise ValueError("an ignore needs a path or a rule")

    def __str__(self) -> str:
        return " in ".join(filter(None, [self.rule, self.path]))


class _Keys(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Each field is a key of the config file and a keyword of `hipest.scan`."""

    rates: Rates
    library_unit: LibraryUnit = "library"
    route: Literal["auto", "hipify", "pytorch"] = "auto"
    amd_build: bool = True
    target: str | None = None
    rocm: str | None = None
    defines: tuple[MacroOption, ...] = ()
    undefines: tuple[MacroOption, ...] = ()
    exclude: tuple[str, ...] = ()
    entry: tuple[str, ...] = ()
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    include_dirs: tuple[str, ...] = ()
    compile_commands: str | None = None
    dependencies: tuple[str, ...] = ()
    environment: str | None = None
    rules: tuple[str, ...] = ()
    jobs: Annotated[int, Meta(ge=1, le=256)] | None = None
    cache: bool = True
    ignore: tuple[Ignore, ...] = ()
    gates: Gates = Gates()


class Settings(_Keys, frozen=True, kw_only=True):
    named: tuple[str, ...] = ()
    """The paths among these that the user gave, and not the scanned tree. They may lie outside it."""


_SURROGATE = re.compile("[\\udc80-\\udcff]")
"""How Python holds a byte of an argument that is not UTF-8."""
_NAMES_TABLE = re.compile(r"""\.\s*["']?hipest\b|\bhipest["']?\s*(?:\.|=(?!=))""")
"""A `pyproject.toml` that never names the table need not be valid, as a template is not."""
_PATH_KEYS = ("include_dirs", "compile_commands", "dependencies", "environment", "rules")


def config_places(folder: Path) -> Iterator[Path]:
    """The nearest first, from the folder up to the top of its git checkout or to the current folder."""
    here = Path.cwd()
    below_here = [parent for parent in (folder, *folder.parents) if parent.is_relative_to(here)]
    real = up_to_repository(Path(os.path.realpath(folder)))  # a link may lead into another project
    for parent in [*max(up_to_repository(folder), below_here, key=len), *real]:
        yield from (parent / "hipest.toml", parent / "pyproject.toml")


def find_config(folder: Path) -> Path | None:
    for path in filter(Path.is_file, config_places(folder)):
        if path.name == "hipest.toml" or _NAMES_TABLE.search(read_text(path)):
            if not Boundary([folder, path.parent]).holds(path):
                raise HipestError(f"{path} {LEADS_OUT}; name its target with --config")
            if path.name == "hipest.toml" or read_table(path):
                return path
    return None


def settings_for(folder: Path, named_config: Path | None, overrides: Mapping[str, Any]) -> Settings:
    """For a scan of the folder. A config file that came with it may not lead out of it."""
    config = named_config or find_config(folder)
    is_users = named_config is not None and not Boundary([folder]).holds(named_config)
    settings = settings_of(read_table(config), config, overrides, trusted=is_users)
    boundary = Boundary([folder, config.absolute().parent] if config else [folder], settings.named)
    given = {
        "--rules": settings.rules,
        "--compile-commands": [settings.compile_commands],
        "--dependency": settings.dependencies,
        "--environment": [settings.environment],
    }
    for flag, paths in given.items():
        for path in filter(None, paths):
            if not boundary.holds(path):
                raise HipestError(
                    f"{config} names {path}, outside the project; to allow that, pass it with {flag} too"
                )
    for file in rule_files(settings):
        if not boundary.holds(file):
            raise HipestError(f"{file} {LEADS_OUT}; name its target with --rules")
    return settings


def load_settings(config: Path | None, overrides: Mapping[str, Any]) -> Settings:
    """From a config file that is the user's own, or from none."""
    return settings_of(read_table(config), config, overrides, trusted=True)


def settings_of(
    table: Mapping[str, Any], config: Path | None, overrides: Mapping[str, Any], *, trusted: bool = False
) -> Settings:
    """Lists in `overrides` add to the table's, tables merge with them, and None leaves them alone."""
    merged: dict[str, Any] = {"rates": msgspec.to_builtins(default_rates()), "named": []}
    given = msgspec.to_builtins({k: v for k, v in overrides.items() if v is not None}, enc_hook=str)
    layers = [(f"bad config in {config}", table, config.parent, trusted)] if config else []
    for label, layer, base, is_users in [*layers, ("bad option", given, Path(), True)]:
        if problems := list(_problems(layer, _Keys, "")):
            raise HipestError(f"{label}: {'; '.join(problems)}")
        for key, value in layer.items():
            if key in _PATH_KEYS:
                texts = [value] if isinstance(value, str) else value
                if any("\0" in text for text in texts):
                    raise HipestError(f"{label}: a path in {key} holds a null character")
                paths = [str((base / text).absolute()) for text in texts]
                merged["named"] += paths if is_users else []
                value = paths[0] if isinstance(value, str) else paths
            elif isinstance(value, list | tuple) and (garbled := _garbled(value)):
                raise HipestError(f"{label}: {shown(garbled)} in {key} is not valid UTF-8")
            merged[key] = _combine(merged.get(key), value)
    # A file that both name is laid over the others once, in its last place.
    places = {os.path.realpath(path): path for path in reversed(merged.get("rules", ()))}
    return msgspec.convert(merged | {"rules": [*reversed(places.values())]}, Settings)


def rule_files(settings: Settings) -> Iterator[Path]:
    """Each file that the user's rules may be read from."""
    for place in map(Path, settings.rules):
        yield place
        for pattern in ("*.toml", "*/*.toml", "*/*.csv"):
            yield from place.glob(pattern)


def _garbled(values: Iterable[object]) -> str | None:
    return next((text for text in values if isinstance(text, str) and _SURROGATE.search(text)), None)


def read_table(config: Path | None) -> dict[str, Any]:
    return table_of(config, read_toml(config)) if config else {}


def table_of(path: Path, data: dict[str, Any]) -> dict[str, Any]:
    tools = data.get("tool")
    if isinstance(tools, dict) and "hipest" in tools:
        data = tools["hipest"]
    elif path.name == "pyproject.toml":
        data = {}
    if not isinstance(data, dict):
        raise HipestError(f"bad config in {path}: tool.hipest must be a table")
    return data


def _problems(table: Mapping[str, Any], record: type[Struct], prefix: str) -> Iterator[str]:
    """Every bad field, so that one run shows them all."""
    types = {field.name: field.type for field in msgspec.structs.fields(record)}
    for key, value in table.items():
        expected = types.get(key)
        if expected is None:
            inner = [
                f"{name}.{field}"
                for name, t in types.items()
                for field in getattr(t, "__struct_fields__", ())
            ]
            close = difflib.get_close_matches(key, [*types, *inner], n=1)
            yield f"unknown key {prefix}{key}" + (f" (did you mean {prefix}{close[0]}?)" if close else "")
        elif isinstance(value, dict) and isinstance(expected, type) and issubclass(expected, Struct):
            yield from _problems(value, expected, f"{prefix}{key}.")
        else:
            try:
                msgspec.convert(value, expected)
            except msgspec.ValidationError as error:
                detail = re.sub(r"`| - at .*", "", str(error)).replace("Expected", "expected")
                yield f"{prefix}{key} = {value!r}: {detail}"


def _combine(old: Any, new: Any) -> Any:
    if isinstance(old, dict):
        return old | new
    return [*old, *new] if isinstance(old, list | tuple) else new
