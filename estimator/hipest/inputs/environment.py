"""Reads an installed virtual or conda environment: its metadata and binaries. Nothing of it is run."""

import csv
import json
import os
import re
from collections.abc import Iterable, Iterator
from email.parser import HeaderParser
from pathlib import Path

from packaging.utils import canonicalize_name

from hipest.errors import HipestError
from hipest.model.notes import Resolved
from hipest.rules.ruleset import RuleSet
from hipest.util.binaries import read_binary
from hipest.util.boundary import Boundary
from hipest.util.files import read_text, shown
from hipest.util.words import some

_SITES = ("", "lib*/python*/*-packages/", "Lib/site-packages/")
_MODULE = re.compile(r"(?:(?:.*/)?(?:site|dist)-packages/)?(\w+)(?:/.*)?(?:\.[\w-]+)?\.(?:py|so|pyd)")
_MAY_BE_BINARY = re.compile(r"\.so(?:\.[\d.]+)?$|(?:^|/)bin/[^./]+$")


def read_environment(folder: Path, rules: RuleSet) -> list[Resolved]:
    """One entry for each distribution, whose `origin` says what its files show."""
    reader = _Reader(folder, rules)
    found = {entry.name: entry for entry in (*reader.wheels(), *reader.conda_packages())}
    if not found:
        raise HipestError(f"no installed packages in {folder}: name a virtual or conda environment")
    return [found[name] for name in sorted(found)]


class _Reader:
    def __init__(self, folder: Path, rules: RuleSet) -> None:
        self._folder, self._rules, self._boundary = folder, rules, Boundary([], [folder])

    def _may_read(self, path: Path) -> bool:
        return os.path.isfile(path) and self._boundary.holds(path)  # noqa: PTH113 - it never raises

    def _text(self, path: Path) -> str:
        return read_text(path) if self._may_read(path) else ""

    def wheels(self) -> Iterator[Resolved]:
        for info in sorted(info for site in _SITES for info in self._folder.glob(f"{site}*.*-info")):
            metadata = HeaderParser().parsestr(self._text(info / "METADATA"))
            needs = (
                text for text in metadata.get_all("Requires-Dist", ()) if not re.search(r"\bextra *==", text)
            )
            try:
                files = [row[0] for row in csv.reader(self._text(info / "RECORD").splitlines()) if row]
            except csv.Error as error:
                raise HipestError(f"cannot read {info / 'RECORD'}: {error}") from error
            is_editable = re.search(r'"editable":\s*true', self._text(info / "direct_url.json"))
            name = info.stem.partition("-")[0]
            yield self._entry(name, needs, info.parent, files, is_whole=bool(files) and not is_editable)

    def conda_packages(self) -> Iterator[Resolved]:
        for path in sorted(self._folder.glob("conda-meta/*.json")):
            try:
                record = json.loads(self._text(path))
                yield self._entry(record["name"], record.get("depends", ()), self._folder, record["files"])
            except (ValueError, LookupError, TypeError, RecursionError) as error:
                raise HipestError(f"cannot read {path}: it is no record of a conda package") from error

    def _entry(
        self, name: str, needs: Iterable[str], base: Path, files: list[str], is_whole: bool = True
    ) -> Resolved:
        names = (canonicalize_name(found[0]) for text in needs if (found := re.match(r"[\w.-]+", text)))
        modules = sorted({found[1] for path in files if (found := _MODULE.fullmatch(path))})
        origin, detail = self._shown_by(base, files)
        if origin == "plain" and not is_whole:
            origin, detail = "unread", "its files are not in the environment"
        return Resolved(canonicalize_name(shown(name)), 1, tuple(names), origin, detail, tuple(modules))

    def _shown_by(self, base: Path, files: list[str]) -> tuple[str, str]:
        """A key of the rules' `evidence`, and what to show for it."""
        patterns, binaries = self._rules.ecosystem.pattern, []
        unread = list(filter(patterns("other_binary").search, files))
        for path in filter(_MAY_BE_BINARY.search, files):
            try:
                is_there = self._may_read(base / path)
                binaries += [read_binary(base / path, self._rules.nvidia_links)] if is_there else []
                unread += [] if is_there or "bin/" in path else [path]
            except HipestError:
                unread.append(path)
        if links := sorted({name for each in binaries if each for name in each.nvidia_libraries}):
            return "links", some(links, 3)
        if any(each.nvidia_code for each in binaries if each):
            return "device_code", ""
        if any(each.amd_code for each in binaries if each):
            return "amd", ""
        if sources := list(filter(patterns("cuda_file").search, files)):
            return "sources", some(sources, 1)
        return ("unread", some(unread, 1)) if unread else ("plain", "")
