"""The files of a CUDA build need no edit beside an AMD build, or where the stand-in toolkit serves them."""

import posixpath
import re
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property, partial

from msgspec.structs import replace

from hipest.builds.stand_in import StandIn, served_libraries
from hipest.model import Advisory, Library
from hipest.model.notes import Mark, Notes
from hipest.model.project import Project
from hipest.util.paths import folder_of

_SCRIPTS = ("shell", "docker", "compose")


def beside_amd_build(
    advisories: Sequence[Advisory],
    libraries: Sequence[Library],
    project: Project,
    stand_in: StandIn,
    notes: Mapping[str, Notes],
) -> tuple[list[Advisory], list[Library]]:
    """The advisories with those edits waived, and the libraries without those that only such files link."""
    rules, advised, known = project.rules, {each.file for each in advisories}, project.rules.libraries.by_name
    switchable = stand_in.switched | {top for top, obstacle in stand_in.lacking.items() if not obstacle}
    now, after_fix = (_CudaFiles(project, advised, tops) for tops in (stand_in.switched, switchable))
    linked = [library for library in libraries if library.name in known]
    lacking = [each for each in linked if served_libraries().isdisjoint(known[each.name].links)]
    linking_others = {library.file for library in lacking}

    def is_settled(advisory: Advisory, files: _CudaFiles) -> bool:
        path, top = advisory.file, stand_in.build.top_of(advisory.file)
        if top in stand_in.left_out:
            return bool(files.switched)
        if top in files.switched:
            marks = [mark for mark in notes[path].marks if mark.rule == advisory.rule]
            is_link = not marks
            return stand_in.serves(path, marks or [Mark(advisory.rule, "", advisory.line)]) and not (
                is_link and path in linking_others
            )
        is_cudas = advisory.rule in rules.data.amd_build.cuda_build_advice or files.is_for_cuda_alone(path)
        return is_cudas and files.has_amd_counterpart(path, top in stand_in.lacking)

    def waived(advisory: Advisory) -> Advisory:
        if not advisory.needs_edit:
            return advisory
        if not is_settled(advisory, now):
            return replace(advisory, fixable=is_settled(advisory, after_fix))
        is_served = stand_in.build.top_of(advisory.file) in stand_in.switched
        note = rules.fixes.fix.served_note if is_served else rules.data.amd_build.cuda_build_note
        return replace(advisory, needs_edit=False, message=f"{advisory.message} {note}")

    def is_only_linked(library: Library, files: _CudaFiles) -> bool:
        top = stand_in.build.top_of(library.file)
        if library.name not in known or top in files.switched:
            return library.name in known and library not in lacking
        return files.has_amd_counterpart(library.file, top in stand_in.lacking)

    kept = [
        replace(each, fixable=is_only_linked(each, after_fix))
        for each in libraries
        if not is_only_linked(each, now)
    ]
    return list(map(waived, advisories)), kept


class _CudaFiles:
    def __init__(self, project: Project, advised: Collection[str], switched: Collection[str]) -> None:
        """`switched` are the top files of the builds that have the stand-in toolkit."""
        self._project, self._amd, self._kind_of = project, project.amd, project.rules.ecosystem.kind_of
        self._words, self.switched = project.rules.data.amd_build, switched
        self._shape = partial(re.sub, self._words.twin_word, "*")
        self._amd_shapes = {self._shape(path) for path in advised if re.search(self._words.unambiguous, path)}
        self._own_roots = () if project.amd.skips_kernels else project.amd.roots
        self._roots = (*self._own_roots, *map(folder_of, switched))

    @cached_property
    def _gpu_code(self) -> list[str]:
        is_known = self._project.rules.is_known
        files = self._project.files()
        return [
            unit.path for unit in files if unit.facts.has_gpu_code or any(map(is_known, unit.facts.names))
        ]

    @cached_property
    def _gpu_folders(self) -> set[str]:
        return set(map(folder_of, self._gpu_code))

    @cached_property
    def _scope(self) -> tuple[str, ...]:
        """A build of `src/` is the whole project's, if there is no GPU code of its own elsewhere."""
        rules = self._project.rules
        aside = (rules.patterns["vendored"], rules.ecosystem.pattern("secondary"))
        own = (path for path in self._gpu_code if not any(pattern.search(path) for pattern in aside))
        has_build = self.switched or (self._amd.support and self._amd.support.has_build)
        return ("",) if has_build and all(path.startswith(self._roots) for path in own) else self._roots

    def has_amd_counterpart(self, path: str, lacks_switch: bool) -> bool:
        """A setup script is read branch by branch, and a Makefile with other sources is another build.

        One build's switch does nothing for another that lacks it.
        """
        if not (self._own_roots if lacks_switch else self._roots):
            return False
        if self._is_makefile(path) and folder_of(path) in self._gpu_folders:
            return folder_of(path) in self._roots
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
