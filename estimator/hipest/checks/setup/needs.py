"""Where a project needs each Python package: imports, requirements, lock files and an environment."""

import posixpath
import re
from collections import defaultdict, deque
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from hipest.model.notes import Notes, Requirement, Resolved
from hipest.rules.ecosystem import Ecosystem, Package, slug
from hipest.util.paths import folder_of, joined

ENVIRONMENT = "(environment)"
"""Stands for a file, where only the installed environment shows a package."""


class Need(NamedTuple):
    file: str
    line: int
    text: str
    optional: bool
    required: bool = False
    """It stands in a list of requirements, and is not an import."""
    asks_for_cuda: bool = False
    lazy: bool = False
    origin: str = ""
    """With `detail`: as for a requirement."""
    detail: str = ""
    through: str = ""
    """The package that brings it along."""
    mentioned: bool = False


def own_names(
    notes: Mapping[str, Notes], files: Collection[str], root: str, known: Ecosystem
) -> tuple[set[str], set[str]]:
    """The project's own top-level modules, and the distributions that it defines."""
    folders = {posixpath.dirname(path) for path in files if posixpath.basename(path) == "__init__.py"}
    tops = (folder for folder in folders if not folder or posixpath.dirname(folder) not in folders)
    manifests = (file for path, file in notes.items() if known.kind_of(path) != "cmake")
    modules = {posixpath.basename(top) or root for top in tops}
    return modules, {name for file in manifests for name in file.provides}


class Needs:
    def __init__(
        self,
        notes: Mapping[str, Notes],
        files: Collection[str],
        root_name: str,
        known: Ecosystem,
        installed: Sequence[Resolved],
    ) -> None:
        self._files, self._known, self._root = set(files), known, slug(root_name)
        self._own, provided = own_names(notes, files, root_name, known)
        self._folders = {part for path in notes for part in path.split("/")[:-1]}
        self._importers: dict[str, list[Need]] = defaultdict(list)
        self._wanted: dict[str, bool] = {}
        """The distributions that the project names, each with whether it can do without."""
        self.by_package: dict[Package, list[Need]] = defaultdict(list)
        self.gpu_uses: dict[str, int] = {}
        extras = _extra_lists(notes, known)
        has_code = any(map(known.is_python, notes))
        for path, file in notes.items():
            self._note_imports(path, file)
            self._note_requirements(path, file, path in extras)
            self._note_mentions(path, file.requirements if has_code else ())
        for path, file in notes.items():
            self._follow(path, file.resolved, dict.fromkeys(self._roots(path, file), False) | self._wanted)
        self._note_installed(installed)
        own = {known.package_for(name) for name in provided}
        self.by_package = {
            package: self._as_needed(package, needs) if has_code else needs
            for package, needs in self.by_package.items()
            if package not in own and self._own.isdisjoint(package.imports)
        }

    def _roots(self, path: str, lock: Notes) -> list[str]:
        """The project's own entry, beside which a lock holds its extras, or else all that nothing needs."""
        needed = {name for entry in lock.resolved for name in entry.needs}
        own = [e.name for e in lock.resolved if e.origin == "local" and self._is_in_tree(path, e.detail)]
        return own or [entry.name for entry in lock.resolved if entry.name not in needed]

    def _note_installed(self, installed: Sequence[Resolved]) -> None:
        """Only an environment says what a package is imported as. Without one, its name is taken."""
        is_aside = self._known.pattern("secondary").search
        modules = {entry.name: entry.modules for entry in installed}

        def imports(name: str) -> list[Need]:
            names = modules.get(name) or {name, self._known.pattern("build_affix").sub("", name)}
            return [use for module in sorted(names) for use in self._importers.get(_spelt(module), ())]

        for name in filter(imports, modules):
            is_optional = all(use.lazy or use.optional or is_aside(use.file) for use in imports(name))
            self._wanted[name] = is_optional and self._wanted.get(name, True)
        self._follow(ENVIRONMENT, installed, self._wanted)
        for package, needs in self.by_package.items():
            if package.is_unlisted or not package.imports:
                needs += imports(package.name if package.is_unlisted else needs[0].text.partition("[")[0])

    def _as_needed(self, package: Package, needs: list[Need]) -> list[Need]:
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
        return top in self._own or (is_script and beside != importer and beside in self._files)

    def _note_imports(self, path: str, file: Notes) -> None:
        for use in sorted(file.imports, key=lambda use: use.line):
            if not self._is_own(use.name, path):
                self.gpu_uses.setdefault(path, use.line)
                package = self._known.of_import(use.name) or self._known.framework_package
                self.by_package[package].append(Need(path, use.line, use.name, use.optional, lazy=use.lazy))
        for use in file.modules:
            if not self._is_own(use.name, path):
                self._importers[_spelt(use.name)].append(
                    Need(path, use.line, use.name, use.optional, lazy=use.lazy)
                )

    def _note_requirements(self, path: str, file: Notes, is_extra: bool) -> None:
        known, pin = self._known, self._known.pattern("cuda_pin")
        is_main = "/" not in path and not file.other_index
        for entry in sorted(file.requirements, key=lambda entry: entry.line):
            if entry.mentioned or (entry.origin == "local" and self._is_in_tree(path, entry.detail)):
                continue
            optional, match = entry.optional or is_extra, known.of_requirement(entry.name, entry.extras)
            name = f"{entry.name}[{','.join(entry.extras)}]".removesuffix("[]")
            package = match[0] if match else known.package_for(entry.name)
            origin, detail = entry.origin, entry.detail
            if for_rocm := known.built_for_rocm(entry.name, entry.text):
                package, origin, detail = for_rocm, "rocm", path
            elif package.is_unlisted and known.pattern("cuda_name").search(name):
                origin = "name"
            elif (
                package == known.framework_package
                and is_main
                and known.pattern("held_back").match(entry.text)
            ):
                origin, detail = "version", path
            if not package.is_unlisted:
                self.gpu_uses.setdefault(path, entry.line)
            for_cuda = match is not None and (match[1] or bool(pin.search(entry.text)))
            pinned = for_cuda and not (optional or file.rocm_branch)  # an extra can stay as it is
            self._wanted[entry.name] = optional and self._wanted.get(entry.name, True)
            need = Need(path, entry.line, name, optional, True, pinned, origin=origin, detail=detail)
            self.by_package[package].append(need)

    def _note_mentions(self, path: str, entries: Sequence[Requirement]) -> None:
        """A guide also clones the project itself, and names builds that its reader may not choose."""
        known = self._known
        for entry in (each for each in entries if each.mentioned and each.name != self._root):
            match = known.of_requirement(entry.name, entry.extras)
            package = match[0] if match else known.package_for(entry.name)
            is_own = "://" not in entry.text and entry.name in map(slug, self._folders)
            if not package.is_unlisted or (entry.origin and not is_own):
                need = Need(
                    path, entry.line, entry.name, True, True, origin=entry.origin, detail=entry.detail
                )
                self.by_package[package].append(need._replace(mentioned=True))

    def _is_in_tree(self, file: str, path: str) -> bool:
        """Such a package is scanned with the rest. A container or a build installs from a copy."""
        name = posixpath.basename(posixpath.normpath(path))
        return (
            name in (".", "..")
            or name in self._folders
            or self._known.kind_of(file) in ("docker", "cmake", "make")
        )

    def _follow(self, path: str, entries: Sequence[Resolved], starts: Mapping[str, bool]) -> None:
        """From the `starts` down to the first package with an answer, as PyTorch has for its libraries."""
        known, by_name, seen = self._known, {entry.name: entry for entry in entries}, set()
        is_nvidias = known.pattern("nvidia_package").fullmatch
        for start in sorted(starts.keys() & by_name.keys(), key=lambda name: (starts[name], name)):
            pending = deque([start])
            while pending:
                if (name := pending.popleft()) in seen or name not in by_name:
                    continue
                seen.add(name)
                entry, package = by_name[name], known.package_for(name)
                origin, detail = entry.origin, entry.detail
                if origin == "local" and self._is_in_tree(path, detail):
                    origin = ""
                elif package.is_unlisted and (nvidias := list(filter(is_nvidias, entry.needs))):
                    origin, detail = "needs", nvidias[0]
                if package.is_unlisted:
                    pending += (other for other in entry.needs if not is_nvidias(other))
                # What only another package needs is worth a word if it has a route, or shows CUDA.
                is_told = origin not in ("", "plain") if package.is_unlisted else not package.missing
                if is_told or (name == start and (name in self._wanted or not package.is_unlisted)):
                    need = Need(path, entry.line, name, starts[start], True, origin=origin, detail=detail)
                    self.by_package[package].append(need._replace(through="" if name == start else start))


def _spelt(name: str) -> str:
    return re.sub(r"[-_.]", "", name).lower()


def _extra_lists(notes: Mapping[str, Notes], known: Ecosystem) -> set[str]:
    """The lists of requirements that a user may leave out, unless a main one includes them."""
    is_extra = known.pattern("extra_requirements").search
    extras = {path for path, file in notes.items() if is_extra(path) or _is_for_one(path, file)}
    main = (path for path in notes.keys() - extras if known.kind_of(path) == "requirements")
    return extras - {joined(folder_of(path), name) for path in main for name in notes[path].more_requirements}


def _is_for_one(path: str, file: Notes) -> bool:
    """A list of requirements that is named after a package in it, as `requirements/vllm.txt` is."""
    name = re.sub(r"requirements|\.txt$|[-_./]", "", path.lower()) if path.endswith(".txt") else ""
    return any(entry.name.replace("-", "") == name for entry in file.requirements)


def _behind_tried_imports(needs: list[Need]) -> list[Need]:
    """A subpackage whose `__init__.py` tries an import loads the modules that need it only if that works."""
    trying = (need.file for need in needs if need.optional and need.file.endswith("/__init__.py"))
    folders = tuple(path.removesuffix("__init__.py") for path in trying)
    return [need._replace(optional=True) if need.file.startswith(folders) else need for need in needs]
