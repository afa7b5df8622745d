"""The Python packages that a project depends on, and the way to ROCm for each."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from hipest.ecosystem.advice import advisory, elsewhere, listed, main_file
from hipest.ecosystem.knowledge import Package, knowledge
from hipest.ecosystem.notes import Notes
from hipest.model import Advisory, Library
from hipest.rules.ruleset import RuleSet


class _Need(NamedTuple):
    file: str
    line: int
    text: str
    optional: bool
    required: bool = False
    """It stands in a list of requirements, and is not an import."""
    asks_for_cuda: bool = False


def _slug(name: str) -> str:
    return re.sub(r"[\W_]+", "-", name).lower()


class Packages:
    def __init__(self, notes: Mapping[str, Notes], files: Collection[str], root_name: str) -> None:
        self._notes, self._files, self._known = notes, set(files), knowledge()
        folders = {posixpath.dirname(path) for path in files if posixpath.basename(path) == "__init__.py"}
        self._own_modules = {
            posixpath.basename(folder) or root_name
            for folder in folders
            if not folder or posixpath.dirname(folder) not in folders
        }
        self._needs: dict[Package, list[_Need]] = defaultdict(list)
        self.gpu_uses: dict[str, int] = {}
        own = {p for p in self._known.package if not self._own_modules.isdisjoint(p.imports)}
        manifests = (file for path, file in notes.items() if self._known.kind_of(path) != "cmake")
        provided = {_slug(name) for file in manifests for name in file.provides}
        own |= {match[0] for name in provided if (match := self._known.of_requirement(name, ()))}
        for path, file in notes.items():
            self._note_imports(path, file)
            self._note_requirements(path, file)
        self._needs = {package: needs for package, needs in self._needs.items() if package not in own}

    def _is_own(self, module: str, importer: str) -> bool:
        top, folder = module.partition(".")[0], posixpath.dirname(importer)
        beside = posixpath.join(folder, f"{top}.py")
        is_script = posixpath.join(folder, "__init__.py") not in self._files
        return top in self._own_modules or (is_script and beside != importer and beside in self._files)

    def _note_imports(self, path: str, file: Notes) -> None:
        for use in sorted(file.imports, key=lambda use: use.line):
            if not self._is_own(use.name, path):
                self.gpu_uses.setdefault(path, use.line)
                if package := self._known.of_import(use.name):
                    self._needs[package].append(_Need(path, use.line, use.name, use.optional))

    def _note_requirements(self, path: str, file: Notes) -> None:
        pin = self._known.pattern("cuda_pin")
        for entry in sorted(file.requirements, key=lambda entry: entry.line):
            match = self._known.of_requirement(entry.name, entry.extras)
            if match or entry.name in self._known.framework.distributions:
                self.gpu_uses.setdefault(path, entry.line)
            if match:
                for_cuda = match[1] or bool(pin.search(entry.text))
                pinned = for_cuda and not (entry.optional or file.rocm_branch)  # an extra can stay as it is
                name = f"{entry.name}[{','.join(entry.extras)}]".removesuffix("[]")
                self._needs[match[0]].append(_Need(path, entry.line, name, entry.optional, True, pinned))

    def libraries(self, rules: RuleSet) -> Iterator[Library]:
        """Those with no equivalent that the project cannot do without."""
        for package, needs in self._needs.items():
            if package.missing and (firm := [need for need in needs if not need.optional]):
                file = main_file(need.file for need in firm)
                in_cpp = rules.libraries.by_name.get(package.name)
                yield Library(
                    name=package.name,
                    relation="none" if package.relation == "none" else "different-api",
                    counterpart=package.route or None,
                    missing=True,
                    file=file,
                    line=next(need.line for need in firm if need.file == file),
                    note=package.note,
                    fix=_fix(package),
                    redesign=in_cpp is not None and in_cpp.redesign,
                )

    def advisories(self) -> Iterator[Advisory]:
        yield from self._framework_requirements()
        shown: set[tuple[str, str]] = set()
        for package, needs in self._needs.items():
            if package.missing and not all(need.optional for need in needs):
                continue  # it is among the libraries
            for found in _route_advisories(package, needs):
                if (found.rule, found.file) not in shown:
                    shown.add((found.rule, found.file))
                    yield found

    def _framework_requirements(self) -> Iterator[Advisory]:
        advice, pin = self._known.advice_for("torch-requirement", ""), self._known.pattern("cuda_pin")
        for path, file in self._notes.items():
            entries = [
                entry for entry in file.requirements if entry.name in self._known.framework.distributions
            ]
            entries.sort(key=lambda entry: entry.line)
            if entries and not file.other_index:
                pinned = file.cuda_index or any(pin.search(entry.text) for entry in entries)
                values = {"found": listed(entry.name for entry in entries)}
                more = " This file asks for the CUDA build by name." * pinned
                yield advisory(advice, path, entries[0].line, values, needs_edit=pinned, more=more)


def _fix(package: Package) -> str:
    if package.missing:
        return (
            f"Move to {package.route}." if package.route else "Do without it, or write what you need of it."
        )
    return f"On ROCm: {package.route}."


def _route_advisories(package: Package, needs: list[_Need]) -> Iterator[Advisory]:
    """One for each file that must be edited; if there is none, one for the project."""
    edits = [need for need in needs if need.asks_for_cuda]
    files = {need.file for need in needs}
    places = {need.file for need in edits} or {main_file({n.file for n in needs if n.required} or files)}
    for file in sorted(places):
        here = [need for need in edits or needs if need.file == file]
        found = listed(need.text for need in here)
        if edits:
            title, message = "is pinned to CUDA", f"It requires a CUDA build: {found}."
        elif package.missing:
            title = "has no ROCm equivalent, but is optional"
            message = (
                f"{found} has no ROCm equivalent. The project treats it as optional, so it is not charged."
            )
        elif package.relation == "same-package":
            title, message = "supports ROCm", f"The project uses {found}, which has ROCm support of its own."
        else:
            title, message = (
                "needs its ROCm build",
                f"The project uses {found}, which has another build for ROCm.",
            )
        yield Advisory(
            rule=f"package-{_slug(package.name)}",
            file=file,
            line=here[0].line,
            message=message + ("" if edits else elsewhere(len(files))),
            fix=f"{_fix(package)} {package.note}".strip(),
            title=f"{package.name} {title}",
            source=package.source,
            needs_edit=bool(edits),
        )
