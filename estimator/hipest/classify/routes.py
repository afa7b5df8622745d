"""Which tool converts each file: HIPIFY, or PyTorch while it builds an extension."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache

from pyroaring import BitMap

from hipest.classify.judge import Judge, PyTorchJudge
from hipest.model import Hint
from hipest.model.facts import Include
from hipest.model.notes import Extension
from hipest.model.project import Project, Unit
from hipest.model.units import union
from hipest.rules.ruleset import PyTorchConverter
from hipest.rules.schema import PyTorch
from hipest.util.graph import reached
from hipest.util.paths import joined, matches

_ENDING, _OUTSIDE, _UNFOLLOWED = "pytorch-file-ending", "pytorch-outside-folder", "pytorch-unfollowed-include"
_BY_LOAD = "pytorch-unfollowed-by-load"


class Routes:
    def __init__(
        self,
        project: Project,
        setting: str,
        extensions: Sequence[Extension],
        declared: bool,
        product: frozenset[str],
    ) -> None:
        """`declared` says that some `setup.py`, in the scan or above it, has an extension.

        Another build requires the `product`, which stays with HIPIFY if only code on the side uses PyTorch.
        """
        self.extensions = extensions
        self._judge = cache(PyTorchJudge)
        likely = _built_by_pytorch(
            project, {path for extension in extensions for path in extension.sources}, product
        )
        # PyTorch's headers alone prove nothing: a program that links to it with CMake is not converted by it.
        found = likely if declared else set()
        everything = {unit.path for unit in project.units if unit.sized}
        self.pytorch = {"auto": found, "pytorch": everything, "hipify": set()}[setting]
        """The files that PyTorch builds."""
        self.unconverted = _unconverted_files(project, extensions, self.pytorch) if self.pytorch else {}
        message = _explain(setting, len(found), len(everything))
        # A program that uses PyTorch's C++ API on the CPU has nothing for either tool to convert.
        has_cuda = any(_has_cuda(project, unit) for unit in project.units if unit.path in likely)
        self.hints = [Hint("route", None, None, message)] if setting == "pytorch" or has_cuda else []

    def judge_of(self, unit: Unit, judge: Judge) -> Judge:
        """HIPIFY's `judge`, or PyTorch's for the same target and release."""
        if unit.path not in self.pytorch:
            return judge
        quoted = _left_for_their_quotes(unit, judge.rules.pytorch)
        return self._judge(judge.rules, judge.target, judge.release, quoted, self.unconverted.get(unit.path))


def _has_cuda(project: Project, unit: Unit) -> bool:
    facts, rules = unit.facts, project.rules
    headers = (rules.libraries.of_header(include.path) for include in facts.includes)
    return bool(facts.has_gpu_code or facts.findings) or any(map(rules.is_known, facts.names)) or any(headers)


def _built_by_pytorch(
    project: Project, extension_sources: Collection[str], product: frozenset[str]
) -> set[str]:
    """The listed sources, the files that use PyTorch's headers, and the headers of both."""
    folders, closure = project.rules.data.pytorch.torch_headers, project.written.closure
    users = BitMap(
        unit.number
        for unit in project.units
        if any(target is None and include.path.startswith(folders) for include, target in unit.includes())
    )
    endings = project.rules.data.extensions["source"]
    listed, guessed, others = BitMap(), BitMap(), BitMap()
    for unit in project.units:
        if unit.path in extension_sources:
            listed |= closure[unit.number]
        elif closure[unit.number].intersect(users) and not unit.facts.has_main:  # an extension has none
            guessed |= closure[unit.number]
        elif unit.path.lower().endswith(endings):
            others |= closure[unit.number]
    # One example that uses PyTorch must not pull a whole header library onto its route.
    built = listed | (guessed - others)
    paths = {unit.path for unit in project.units if unit.sized and unit.number in built}
    is_aside = users and not any(project.units[number].path in product for number in users)
    return paths - product if is_aside else paths


def _left_for_their_quotes(unit: Unit, converter: PyTorchConverter) -> frozenset[str]:
    return frozenset(
        include.path
        for include in unit.facts.includes
        if not include.angled
        and converter.rewritten_include(include.path, False) != converter.rewritten_include(include.path)
    )


def _explain(setting: str, found: int, total: int) -> str:
    files = "the 1 file" if total == 1 else f"all {total} files"
    if setting == "pytorch":
        return f"PyTorch's converter is assumed for {files}, as --route pytorch asks."
    if not found:
        return f"HIPIFY is assumed for {files}. If PyTorch builds them as an extension, pass --route pytorch."
    if setting == "hipify":
        return (
            f"HIPIFY is assumed for {files}, as --route hipify asks. With --route auto, PyTorch's converter "
            f"is assumed for the {found} in a PyTorch extension."
        )
    share = files if found == total else f"{found} of {total} files, and HIPIFY the rest"
    return f"PyTorch is taken to convert {share}. Override this with --route hipify or --route pytorch."


def _unconverted_files(
    project: Project, extensions: Sequence[Extension], on_route: Collection[str]
) -> dict[str, str]:
    """The files that an extension's build reads and PyTorch's converter never opens, each with its rule.

    The converter starts from the listed sources and follows some of their includes, but not all.
    Where no sources are known, only the ending tells.
    """
    behaviour = project.rules.data.pytorch
    listed = [extension for extension in extensions if extension.listed]
    sources = {path for extension in listed for path in extension.sources}
    included = {project.units[n].path for unit in project.units for n in unit.included()}
    left = {
        path: _ENDING
        for path in included.intersection(on_route) - sources
        if not path.endswith(behaviour.endings)
    }
    installed = {
        path for extension in extensions if extension.folder is not None for path in extension.sources
    }
    for extension in sorted(listed, key=lambda each: each.folder is None):
        is_second = extension.folder is None and extension.sources <= installed
        found = _left_by(extension, project)
        left = {path: _BY_LOAD if is_second and why == _UNFOLLOWED else why for path, why in found} | left
    return left


def _left_by(extension: Extension, project: Project) -> Iterator[tuple[str, str]]:
    behaviour, units = project.rules.data.pytorch, project.units

    def followed(number: int) -> Iterator[int]:
        for include, target in units[number].includes():
            if target is None or _obstacle(units[target].path, extension, behaviour):
                continue
            if _is_followed(include, units[number], units[target].path, extension, behaviour):
                yield target

    sources = [project.numbers[path] for path in extension.sources if path in project.numbers]
    compiled, converted = union(project.possible.closure[n] for n in sources), reached(sources, followed)
    for path in (units[number].path for number in compiled if number not in converted):
        yield path, _obstacle(path, extension, behaviour) or _UNFOLLOWED


def _obstacle(path: str, extension: Extension, behaviour: PyTorch) -> str | None:
    """What keeps the file off the converter's list, however it is included."""
    is_given = path.endswith(behaviour.header_endings) and any(
        matches(posixpath.normpath(f"{folder}/**"), path) for folder in extension.include_dirs
    )
    if not path.endswith(behaviour.endings):
        return _ENDING
    if extension.folder is None:
        return None if is_given else _UNFOLLOWED
    top = posixpath.relpath(f"/scan/{path}", f"/scan/{extension.folder}").partition("/")[0]
    return _OUTSIDE if top == ".." or (top in behaviour.skipped_folders and not is_given) else None


def _is_followed(include: Include, unit: Unit, target: str, extension: Extension, behaviour: PyTorch) -> bool:
    if not re.search(behaviour.followed_include, unit.facts.snippet(include.place)):
        return False
    if not include.angled and joined(posixpath.dirname(unit.path), include.path) == target:
        return True
    return any(matches(joined(folder, include.path), target) for folder in extension.include_dirs)
