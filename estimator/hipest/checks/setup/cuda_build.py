"""The files of a CUDA build need no edit where the project has an AMD build beside it."""

import posixpath
import re
from collections.abc import Collection, Sequence
from functools import partial

from msgspec.structs import replace

from hipest.model import Advisory, Library
from hipest.model.project import Project
from hipest.util.paths import folder_of

_SCRIPTS = ("shell", "docker", "compose")


def beside_amd_build(
    advisories: Sequence[Advisory], libraries: Sequence[Library], project: Project
) -> tuple[list[Advisory], list[Library]]:
    """The advisories with those edits waived, and the libraries without those that only such files link."""
    if not project.amd.roots or project.amd.skips_kernels:
        return list(advisories), list(libraries)
    words, files = project.rules.data.amd_build, _CudaFiles(project, {each.file for each in advisories})

    def waived(advisory: Advisory) -> Advisory:
        is_cudas = advisory.rule in words.cuda_build_advice or files.is_for_cuda_alone(advisory.file)
        if advisory.needs_edit and is_cudas and files.has_amd_counterpart(advisory.file):
            return replace(advisory, needs_edit=False, message=f"{advisory.message} {words.cuda_build_note}")
        return advisory

    def is_only_linked(library: Library) -> bool:
        return library.name in project.rules.libraries.by_name and files.has_amd_counterpart(library.file)

    return list(map(waived, advisories)), [library for library in libraries if not is_only_linked(library)]


class _CudaFiles:
    def __init__(self, project: Project, advised: Collection[str]) -> None:
        self._amd, self._kind_of = project.amd, project.rules.ecosystem.kind_of
        self._words, rules = project.rules.data.amd_build, project.rules
        self._shape = partial(re.sub, self._words.twin_word, "*")
        self._amd_shapes = {self._shape(path) for path in advised if re.search(self._words.unambiguous, path)}
        gpu_code = [
            unit.path
            for unit in project.files()
            if unit.facts.has_gpu_code or any(map(rules.is_known, unit.facts.names))
        ]
        self._gpu_folders = set(map(folder_of, gpu_code))
        aside = (rules.patterns["vendored"], rules.ecosystem.pattern("secondary"))
        own = (path for path in gpu_code if not any(pattern.search(path) for pattern in aside))
        is_whole = all(path.startswith(self._amd.roots) for path in own)
        self._scope = (
            ("",) if is_whole and self._amd.support and self._amd.support.has_build else self._amd.roots
        )
        """A build of `src/` is the whole project's, if there is no GPU code of its own elsewhere."""

    def has_amd_counterpart(self, path: str) -> bool:
        """A setup script is read branch by branch, and a Makefile with other sources is another build."""
        if self._is_makefile(path) and folder_of(path) in self._gpu_folders:
            return folder_of(path) in self._amd.roots
        return self._kind_of(path) in ("cmake", "make", *_SCRIPTS) and path.startswith(self._scope)

    def is_for_cuda_alone(self, path: str) -> bool:
        """The AMD build never reads it. A Makefile may be its start, if it is made of fragments."""
        fragments = any(other.endswith(".mk") for other in self._amd.files)
        stands_alone = self._kind_of(path) in _SCRIPTS or (self._is_makefile(path) and not fragments)
        return (stands_alone or self._has_twin(path)) and path not in self._amd.files

    def _has_twin(self, path: str) -> bool:
        """As `cmake/cuda/flags.cmake` has in `cmake/hip/flags.cmake`."""
        return self._shape(path) in self._amd_shapes and not re.search(self._words.unambiguous, path)

    def _is_makefile(self, path: str) -> bool:
        return self._kind_of(path) == "make" and posixpath.basename(path) in self._words.main_files
