"""Reads the files that list a project's packages: requirements, pyproject, setup.cfg and conda."""

import configparser
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import tomli
from msgspec.structs import replace

from hipest.errors import UnreadableError
from hipest.model.notes import Notes, Requirement
from hipest.rules.ecosystem import Ecosystem

NAME = r"[A-Za-z0-9][\w.-]*"
_LONGEST_ADDRESS = 2000
_IN_ADDRESS = re.compile(rf"[#&]egg=({NAME})|(?:^|/)(?:(\w+)-\d[^/]*\.whl|({NAME})(?:-[^/-]+){{2}}\.conda)")
_URL = re.compile(r"(\w+://)(?:[^/]*@)?([\w./:~+-]+)|git@([\w.-]+):([\w./~+-]+)")
_ARCHIVE = re.compile(r"(?:/-)?/(?:archive|zipball|tarball)/")
_LOCAL = re.compile(r"(?:file:/*|(?=[\w.~${}-]*/|\.))([\w./~${}-]+)(?:\[.*\])?")
_CUDA_BUILD = re.compile(r"(?:[-+_/.=*]|%2B)(cu(?:da)?_?\d{2,3}|cuda(?=\*)|pypi\.nvidia\.com)")


def normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def origin_of(source: Mapping[str, Any]) -> tuple[str, str]:
    """What suggests CUDA in a table that says where a package comes from, and what to show for it."""
    texts = {key: value for key, value in source.items() if isinstance(value, str)}
    git = texts.get("git") or (texts.get("url") if texts.get("type") == "git" else None)
    local = [texts[key] for key in ("path", "directory", "editable", "virtual") if key in texts]
    local += [texts.get("url", "")] if texts.get("type") == "directory" else []
    for text in filter(
        None, [git, *(text for text in texts.values() if "git+" in text or _ARCHIVE.search(text))]
    ):
        return "git", public_address(text)
    if local:
        return "local", local[0]
    build = next(filter(None, map(_CUDA_BUILD.search, texts.values())), None)
    return ("pin", build[1]) if build else ("", "")


def public_address(text: str) -> str:
    """Without a revision, and without the token that it may hold."""
    found = _URL.search(_ARCHIVE.split(text[:_LONGEST_ADDRESS])[0])
    return found.expand(r"\1\2" if found[1] else r"https://\3/\4").rstrip("/") if found else ""


def last_part(address: str) -> str:
    name = posixpath.basename(address.rstrip("/")).removesuffix(".git")
    return normalised(name) if re.fullmatch(NAME, name) else ""


def requirement(text: str, line: int, optional: bool = False) -> Requirement | None:
    """A folder whose name says nothing, such as `.`, gives a requirement without a name."""
    text = re.sub(r"^(?:-e|--editable)[\s=]+|\s--?[a-z].*", "", text.strip())
    is_file = re.search(r"\.(?:txt|in|whl|gz|zip)$", text)
    if (local := _LOCAL.fullmatch(text[:_LONGEST_ADDRESS])) and not is_file:
        return Requirement(last_part(local[1]), (), text, line, optional, "local", local[1])
    origin, detail = origin_of({"address": text})
    if origin == "git" and text.startswith(("git+", "http")) and "egg=" not in text:
        return Requirement(last_part(detail), (), text, line, optional, origin, detail)
    if (
        "@ file:" in text
        or "@file:" in text
        or (local and not origin and re.search(r"_(?:amd)?64\.whl$", text))
    ):
        origin, detail = "local", text.rpartition("file:")[2].removeprefix("//")
    found = _named(text, line, optional)
    return found and replace(found, origin=origin, detail=detail)


def _named(text: str, line: int, optional: bool) -> Requirement | None:
    from packaging.requirements import InvalidRequirement
    from packaging.requirements import Requirement as Specifier

    if " @" not in text and (address := _IN_ADDRESS.search(text[:_LONGEST_ADDRESS])):
        return Requirement(normalised(address[address.lastindex or 0]), (), text, line, optional)
    if " @" not in text and "://" in text and len(text) > _LONGEST_ADDRESS:
        raise UnreadableError(f"the address on line {line} is too long to read")
    try:
        parsed = Specifier(text)
    except (InvalidRequirement, RecursionError):
        # A version that is filled in later, as in torch==${VERSION}, still names its package. So does a
        # line whose marker is too much for the parser.
        named = re.match(rf"({NAME})(?:\[([^\]]*)\])?\s*[=<>~!;]", text)
        if named is None:
            return None
        extras = tuple(map(normalised, re.findall(NAME, named[2] or "")))
        return Requirement(normalised(named[1]), extras, text, line, optional)
    return Requirement(
        normalised(parsed.name), tuple(sorted(map(normalised, parsed.extras))), text, line, optional
    )


def conda_requirement(text: str, line: int) -> Requirement | None:
    named = re.match(rf"(?:[\w/.-]+::)?({NAME})\s*(?:[=<>~!\s\[]|$)", text)
    return named and Requirement(normalised(named[1]), (), text, line, False, *origin_of({"build": text}))


def read_requirements(text: str, notes: Notes, known: Ecosystem) -> None:
    more = known.pattern("more_requirements")
    for number, line in enumerate(text.split("\n"), 1):
        entry = re.sub(r"(?:^|\s)#.*|\\$", "", line)
        if named := more.match(entry.strip()):
            notes.more_requirements.append(named[1])
        elif found := requirement(entry, number):
            notes.requirements.append(found)
    notes.requirements = with_options(notes.requirements, " ".join(re.findall(r"(?m)^-.*", text)), known)


def with_options(entries: list[Requirement], options: str, known: Ecosystem) -> list[Requirement]:
    """Those that are installed together. A CUDA index is taken to be for PyTorch, if that is among them."""
    index = known.pattern("cuda_source").search(options)
    if index and not any(entry.name in known.framework.distributions for entry in entries):
        origin, detail = "index", index["at"]
    elif "--no-build-isolation" in options:
        origin, detail = "isolation", ""
    else:
        return entries
    return [entry if entry.origin else replace(entry, origin=origin, detail=detail) for entry in entries]


def _add(notes: Notes, text: str, entries: Iterable[tuple[str, str, bool]]) -> None:
    """Each entry is a requirement, a pattern for its place in the text, and whether it is optional.

    The parsers give no positions, so the line is found by searching.
    """
    for entry, pattern, optional in entries:
        place = re.search(rf"(?m)^[^#\n]*?{pattern}", text)
        if found := requirement(entry, text.count("\n", 0, place.start()) + 1 if place else 1, optional):
            notes.requirements.append(found)


def values_at(table: Any, path: str) -> list[Any]:
    """The values at a dotted path, in which `*` is every key."""
    values = [table]
    for key in path.split("."):
        tables = [value for value in values if isinstance(value, dict)]
        values = [value for inner in tables for name, value in inner.items() if key in ("*", name)]
    return values


_TOML_LISTS = {
    "project.dependencies": False,
    "build-system.requires": False,
    "project.optional-dependencies.*": True,
    "dependency-groups.*": True,
    "tool.uv.dev-dependencies": True,
}
_TOML_TABLES = {
    "tool.poetry.dependencies": False,
    "tool.poetry.dev-dependencies": True,
    "tool.poetry.group.*.dependencies": True,
    "packages": False,
    "dev-packages": True,
    **{
        f"{top}{part}{kind}dependencies": part.startswith("feature")
        for top in ("", "tool.pixi.")
        for part in ("", "target.*.", "feature.*.")
        for kind in ("", "pypi-")
    },
}
_INDEXES = ("tool.uv.index", "tool.poetry.source", "source")


def _toml_entries(data: dict[str, Any]) -> Iterator[tuple[str, str, bool]]:
    for path, optional in _TOML_LISTS.items():
        for entry in (entry for value in values_at(data, path) if isinstance(value, list) for entry in value):
            if isinstance(entry, str):
                # A tool that only builds the package is not run on the GPU, wherever it comes from.
                text = entry.partition("@")[0] if path.startswith("build-system") else entry
                yield text, f"[\"']{re.escape(entry.partition(';')[0])}[\"';]", optional
    for path, optional in _TOML_TABLES.items():
        for table in (value for value in values_at(data, path) if isinstance(value, dict)):
            for name, value in table.items():
                details = value if isinstance(value, dict) else {"version": value}
                extras = ",".join(re.findall(NAME, str(details.get("extras", ""))))
                version = str(details.get("version") or details.get("url") or "*").lstrip("=")
                pattern = rf"(?<![\w-]){re.escape(name)}\"?\s*="
                yield f"{name}[{extras}]=={version}", pattern, optional or details.get("optional") is True


def read_toml(text: str, notes: Notes) -> None:
    try:
        data = tomli.loads(text)
    except (ValueError, RecursionError) as error:
        raise UnreadableError(f"it is not valid TOML: {error}") from error
    notes.provides += map(str, values_at(data, "project.name") + values_at(data, "tool.poetry.name"))
    _add(notes, text, _toml_entries(data))
    tables = [table for path in (*_TOML_TABLES, "tool.uv.sources") for table in values_at(data, path)]
    listed = (
        each
        for path in _INDEXES
        for value in values_at(data, path)
        if isinstance(value, list)
        for each in value
    )
    indexes = {
        str(name): url
        for each in listed
        for name in values_at(each, "name")
        for url in values_at(each, "url")
    }
    origins = {
        normalised(name): found
        for table in tables
        for name, value in (table.items() if isinstance(table, dict) else ())
        for source in (value if isinstance(value, list) else [value])
        if isinstance(source, dict)
        and (found := origin_of({key: indexes.get(str(text), text) for key, text in source.items()}))[0]
    }
    for path in ("tool.uv.no-build-isolation-package", "tool.uv.extra-build-dependencies"):
        names = (name for each in values_at(data, path) if isinstance(each, list | dict) for name in each)
        origins = {normalised(str(name)): ("isolation", "") for name in names} | origins
    for at, entry in enumerate(notes.requirements):
        origin, detail = origins.get(entry.name, (entry.origin, entry.detail))
        notes.requirements[at] = replace(entry, origin=origin, detail=detail)


def read_cfg(text: str, notes: Notes) -> None:
    parser = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes="#")
    try:
        parser.read_string(text)
    except (configparser.Error, AttributeError) as error:  # the second is its way with a stray indent
        raise UnreadableError(f"it is not a valid setup.cfg: {str(error).splitlines()[0]}") from error
    data = {section: dict(parser[section]) for section in parser.sections()}
    notes.provides += values_at(data, "metadata.name")
    lists = [(value, False) for value in values_at(data, "options.install_requires")]
    lists += [(value, True) for value in data.get("options.extras_require", {}).values()]
    entries = [(entry.strip(), optional) for value, optional in lists for entry in value.splitlines()]
    _add(notes, text, ((e, rf"(?<![\w-]){re.escape(e)}(?![\w-])", optional) for e, optional in entries if e))


def read_conda(text: str, notes: Notes) -> None:
    if not re.search(r"(?m)^dependencies\s*:", text):
        return  # many other files are called env.yaml
    import yaml

    def listed(node: yaml.Node | None, key: str) -> list[yaml.Node]:
        pairs = node.value if isinstance(node, yaml.MappingNode) else []
        lists = [v.value for k, v in pairs if k.value == key and isinstance(v, yaml.SequenceNode)]
        return [entry for entries in lists for entry in entries]

    try:
        document = next(yaml.compose_all(text, yaml.SafeLoader), None)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise UnreadableError(f"it is not valid YAML: {' '.join(str(error).split())}") from error
    entries = listed(document, "dependencies")
    by_pip = [inner for entry in dict.fromkeys(entries) for inner in listed(entry, "pip")]
    for nodes, parse in ((entries, conda_requirement), (by_pip, requirement)):
        scalars = (node for node in nodes if isinstance(node, yaml.ScalarNode))
        notes.requirements += filter(None, (parse(node.value, node.start_mark.line + 1) for node in scalars))
