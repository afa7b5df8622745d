"""The Python packages that a project depends on, and the way to ROCm for each."""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from hipest.checks.setup.advice import advisory, elsewhere, listed, main_file, prominence
from hipest.model import Advisory, Library
from hipest.model.notes import Notes
from hipest.rules.ecosystem import Ecosystem, Package, package_rule, slug
from hipest.rules.ruleset import RuleSet
from hipest.util.words import fill


class _Need(NamedTuple):
    file: str
    line: int
    text: str
    optional: bool
    required: bool = False
    """It stands in a list of requirements, and is not an import."""
    asks_for_cuda: bool = False


class Packages:
    def __init__(
        self, notes: Mapping[str, Notes], files: Collection[str], root_name: str, known: Ecosystem
    ) -> None:
        self._notes, self._files, self._known = notes, set(files), known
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
        provided = {slug(name) for file in manifests for name in file.provides}
        own |= {match[0] for name in provided if (match := self._known.of_requirement(name, ()))}
        for path, file in notes.items():
            self._note_imports(path, file)
            self._note_requirements(path, file)
        has_code = any(map(known.is_python, notes))
        self._needs = {
            package: self._as_needed(package, needs) if has_code else needs
            for package, needs in self._needs.items()
            if package not in own
        }

    def _as_needed(self, package: Package, needs: list[_Need]) -> list[_Need]:
        """A conda environment also lists what is nice to have. Only an import shows that it is used."""
        if not (package.missing and package.imports):
            return needs
        if not all(need.required for need in needs):
            return _behind_tried_imports(needs)
        return [
            need._replace(optional=True, asks_for_cuda=False)
            if self._known.kind_of(need.file) == "conda"
            else need
            for need in needs
        ]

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
        """Each use of one with no equivalent that the project cannot do without, the main use first."""
        for package, needs in self._needs.items():
            required = (need for need in needs if package.missing and not need.optional)
            in_cpp = rules.libraries.by_name.get(package.name)
            for need in sorted(required, key=lambda need: prominence(need.file, self._known)):
                yield Library(
                    name=package.name,
                    relation="none" if package.relation == "none" else "different-api",
                    counterpart=package.route or None,
                    missing=True,
                    file=need.file,
                    line=need.line,
                    note=package.note,
                    fix=self._known.package_texts.fix(package),
                    redesign=in_cpp is not None and in_cpp.redesign,
                )

    def advisories(self) -> Iterator[Advisory]:
        yield from self._framework_requirements()
        shown: set[tuple[str, str]] = set()
        for package, needs in self._needs.items():
            if package.missing and not all(need.optional for need in needs):
                continue  # it is among the libraries
            for found in _route_advisories(package, needs, self._known):
                if (found.rule, found.file) not in shown:
                    shown.add((found.rule, found.file))
                    yield found

    def _framework_requirements(self) -> Iterator[Advisory]:
        """One for each file that must be edited, and one for all the others."""
        advice, pin = self._known.advice_for("torch-requirement", ""), self._known.pattern("cuda_pin")
        unpinned = {}
        for path, file in self._notes.items():
            entries = [
                entry for entry in file.requirements if entry.name in self._known.framework.distributions
            ]
            entries.sort(key=lambda entry: entry.line)
            if entries and not file.other_index:
                line, values = entries[0].line, {"found": listed(entry.name for entry in entries)}
                if file.cuda_index or any(pin.search(entry.text) for entry in entries):
                    more = f" {self._known.package_texts.framework_pinned}"
                    yield advisory(advice, path, line, values, needs_edit=True, more=more)
                else:
                    unpinned[path] = line, values
        if unpinned:
            path = main_file(unpinned, self._known)
            yield advisory(advice, path, *unpinned[path], needs_edit=False, more=elsewhere(len(unpinned)))


def _behind_tried_imports(needs: list[_Need]) -> list[_Need]:
    """A subpackage whose `__init__.py` tries an import loads the modules that need it only if that works."""
    trying = (need.file for need in needs if need.optional and need.file.endswith("/__init__.py"))
    folders = tuple(path.removesuffix("__init__.py") for path in trying)
    return [need._replace(optional=True) if need.file.startswith(folders) else need for need in needs]


def _route_advisories(package: Package, needs: list[_Need], known: Ecosystem) -> Iterator[Advisory]:
    """One for each file that must be edited; if there is none, one for the project."""
    edits = [need for need in needs if need.asks_for_cuda]
    files = {need.file for need in needs}
    places = {need.file for need in edits} or {
        main_file({n.file for n in needs if n.required} or files, known)
    }
    texts = known.package_texts
    supported = texts.same_package if package.relation == "same-package" else texts.other_build
    wording = texts.pinned if edits else texts.optional if package.missing else supported
    for file in sorted(places):
        here = [need for need in edits or needs if need.file == file]
        message = fill(wording.message, {"found": listed(need.text for need in here)})
        yield Advisory(
            rule=package_rule(package.name),
            file=file,
            line=here[0].line,
            message=message + ("" if edits else elsewhere(len(files))),
            fix=f"{texts.fix(package)} {package.note}".strip(),
            title=fill(wording.title, {"name": package.name}),
            source=package.source,
            needs_edit=bool(edits),
        )
