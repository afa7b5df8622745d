"""Settings, from `hipest.toml` or `[tool.hipest]` in `pyproject.toml`, with flags laid over them."""

import difflib
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from hipest.errors import HipestError
from hipest.model import LibraryUnit, Rates
from hipest.model.price import default_rates
from hipest.util.files import parse_toml, read_text, read_toml, shown, up_to_repository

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


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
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
    rules: tuple[str, ...] = ()
    jobs: Annotated[int, Meta(ge=1, le=256)] | None = None
    cache: bool = True
    ignore: tuple[Ignore, ...] = ()
    gates: Gates = Gates()


_SURROGATE = re.compile("[\\udc80-\\udcff]")
"""How Python holds a byte of an argument that is not UTF-8."""
_PATH_KEYS = ("include_dirs", "compile_commands", "rules")


def find_config(folder: Path) -> Path | None:
    """The nearest config file, from the folder up to the top of its git checkout or to the current folder."""
    here = Path.cwd()
    below_here = [parent for parent in (folder, *folder.parents) if parent.is_relative_to(here)]
    real = up_to_repository(Path(os.path.realpath(folder)))  # a link may lead into another project
    for parent in [*max(up_to_repository(folder), below_here, key=len), *real]:
        if (parent / "hipest.toml").is_file():
            return parent / "hipest.toml"
        project = parent / "pyproject.toml"
        if project.is_file() and _has_table(project):
            return project
    return None


def _has_table(project: Path) -> bool:
    """A `pyproject.toml` that never names the table need not be valid, as a template is not."""
    named = re.search(r"""\.\s*["']?hipest\b|\bhipest["']?\s*(?:\.|=(?!=))""", read_text(project))
    return bool(named and table_of(project, read_toml(project)))


def load_settings(config: Path | None, overrides: Mapping[str, Any]) -> Settings:
    """Lists in `overrides` add to the file's, tables merge with them, and None leaves them alone."""
    merged: dict[str, Any] = {"rates": msgspec.to_builtins(default_rates())}
    given = msgspec.to_builtins({k: v for k, v in overrides.items() if v is not None}, enc_hook=str)
    layers = (
        [(f"bad config in {config}", table_of(config, read_toml(config)), config.parent)] if config else []
    )
    for label, layer, base in [*layers, ("bad option", given, Path())]:
        if problems := list(_problems(layer, Settings, "")):
            raise HipestError(f"{label}: {'; '.join(problems)}")
        for key, value in layer.items():
            texts = value if key not in _PATH_KEYS and isinstance(value, list | tuple) else ()
            if garbled := [text for text in texts if isinstance(text, str) and _SURROGATE.search(text)]:
                raise HipestError(f"{label}: {shown(garbled[0])} in {key} is not valid UTF-8")
            merged[key] = _combine(merged.get(key), _anchor(value, base) if key in _PATH_KEYS else value)
    return msgspec.convert(merged, Settings)


def settings_in(text: str, config: Path) -> Settings:
    """The excludes and suppressions of a config file with this text."""
    table = table_of(config, parse_toml(text, config))
    wanted = {key: table[key] for key in ("exclude", "ignore") if key in table}
    try:
        return msgspec.convert(wanted | {"rates": default_rates()}, Settings)
    except msgspec.ValidationError as error:
        raise HipestError(f"bad config in {config}: {error}") from error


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


def _anchor(value: str | list[str], base: Path) -> str | list[str]:
    return (
        str((base / value).absolute())
        if isinstance(value, str)
        else [str((base / v).absolute()) for v in value]
    )


def _combine(old: Any, new: Any) -> Any:
    if isinstance(old, dict):
        return old | new
    return [*old, *new] if isinstance(old, list | tuple) else new
