"""The files that an extension's build reads and PyTorch's converter never opens.

The converter starts from the listed sources and follows some of their includes, but not all.
"""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence

from hipest.model.extensions import Extension
from hipest.model.facts import Include
from hipest.model.project import Project, Unit
from hipest.model.units import union
from hipest.rules.schema import PyTorch
from hipest.util.globs import matches

_ENDING, _OUTSIDE, _UNFOLLOWED = "pytorch-file-ending", "pytorch-outside-folder", "pytorch-unfollowed-include"
_BY_LOAD = "pytorch-unfollowed-by-load"


def unconverted_files(
    project: Project, extensions: Sequence[Extension], on_route: Collection[str]
) -> dict[str, str]:
    """Each such file, with the rule that says why. Where no sources are known, only the ending tells."""
    behaviour = project.rules.data.pytorch
    listed = [extension for extension in extensions if extension.listed]
    sources = {path for extension in listed for path in extension.sources}
    included = {project.units[n].path for unit in project.units for n in unit.targets if n is not None}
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
    pending = [project.numbers[path] for path in extension.sources if path in project.numbers]
    compiled, converted = union(project.possible.closure[number] for number in pending), set(pending)
    while pending:
        unit = units[pending.pop()]
        for include, target in unit.includes():
            if target is None or target in converted or _obstacle(units[target].path, extension, behaviour):
                continue
            if _is_followed(include, unit, units[target].path, extension, behaviour):
                converted.add(target)
                pending.append(target)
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
    if not re.search(behaviour.followed_include, unit.facts.snippets.get(include.place.line, "")):
        return False
    if not include.angled and _joined(posixpath.dirname(unit.path), include.path) == target:
        return True
    return any(matches(_joined(folder, include.path), target) for folder in extension.include_dirs)


def _joined(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))
