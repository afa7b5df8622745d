"""The project's own AMD build: what it converts and compiles, and how to say what was found of it."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from types import MappingProxyType

from msgspec.structs import replace

from hipest.builds.amd import BuildFiles
from hipest.model.amd_build import AmdSupport, BuildFile, Converter, Switch
from hipest.model.project import AmdBuild, LeftOut, Project, Source
from hipest.rules.ruleset import RuleSet
from hipest.util.paths import folder_of
from hipest.util.words import place, some

_CONVERTERS = {"hipify": "conversion by HIPIFY", "pytorch": "conversion by PyTorch"}
_MOST_NAMED = 2
_QUOTED_FILE = re.compile(r"""["'/]([\w.+-]+)(?=["'])""")


def with_run_time_kernels(units: Sequence[Source], builds: BuildFiles, rules: RuleSet) -> list[Source]:
    """Marks the files of kernels, without host code, that the program may compile as it runs.

    Those are the files that it names in a string, and the sources that no build or file has a use for.
    """
    texts, headers = list(builds.builds.loader_texts()), rules.words["run_time_headers"]
    if any(include.path.endswith(tuple(headers)) for unit in units for include in unit.facts.includes):
        texts += (unit.facts.code.words for unit in units if unit.facts.code)
    if not texts:
        return list(units)
    named = {name for text in texts for name in _QUOTED_FILE.findall(text)}
    included = {target for unit in units for target in unit.included()}
    built = {word.text for word in builds.builds.for_cuda.named}.union(builds.compiling)

    def is_loaded(unit: Source) -> bool:
        functions, is_source = unit.facts.functions, unit.extension in rules.words["run_time_extensions"]
        if any(each.space == "host" for each in functions) or not any(each.is_kernel for each in functions):
            return False
        is_spare = is_source and not (unit.number in included or unit.path in built)
        return is_spare or posixpath.basename(unit.path) in named

    return [replace(unit, at_run_time=True) if is_loaded(unit) else unit for unit in units]


def with_converters(units: Sequence[Source], builds: BuildFiles) -> list[Source]:
    """A converter counts only beside an AMD build. A script that lies among sources converts those."""
    folders: dict[str, BuildFile] = {}
    for path, file in builds.files.items():
        if file.converter and builds.root_of(path).startswith(builds.roots):
            near = file.converter == "hipify" and any(unit.path.startswith(folder_of(path)) for unit in units)
            folders.setdefault(folder_of(path) if near and not file.converted else builds.root_of(path), file)
    converters: dict[int, Converter | None] = {}
    for folder, file in sorted(folders.items()):
        for unit in (unit for unit in units if unit.path.startswith(folder)):
            is_loaded = unit.at_run_time and unit.facts.lines  # a string is converted with its file
            if unit.path in file.converted or not (file.converted or is_loaded):
                converters[unit.number] = file.converter
    return [replace(unit, converter=converters.get(unit.number)) for unit in units]


def amd_roots(project: Project, builds: BuildFiles, switches: Sequence[Switch]) -> tuple[str, ...]:
    """The AMD builds that have something to compile. One above the scanned folder may be for other code."""
    names = {switch.name for switch in switches}
    with_amd_code = [
        unit.path
        for unit in project.files()
        if unit.sees_hip or unit.converter or unit.amd_arms or names & unit.facts.tested()
    ]
    return tuple(root for root in builds.roots if any(path.startswith(root) for path in with_amd_code))


def amd_build(
    project: Project,
    builds: BuildFiles,
    roots: tuple[str, ...],
    left_out: Mapping[str, LeftOut],
    support: AmdSupport | None,
) -> AmdBuild:
    if not roots:
        return AmdBuild(support)
    names = (name for file in builds.for_amd.values() for name in file.names)
    words = {word for name in names for word in re.split(r"[._]", name.lower())}
    late = (library for library in project.rules.data.library if library.since and library.same_names)
    return AmdBuild(
        support,
        roots,
        files=frozenset(builds.for_amd),
        supplied=frozenset(library.name for library in late if library.counterpart.lower() in words),
        left_out=MappingProxyType(left_out),
        undefined=MappingProxyType(_undefined_macros(project) if support and support.has_build else {}),
    )


def _undefined_macros(project: Project) -> dict[str, LeftOut]:
    """Those of nvcc's macros that the port tests beside AMD's somewhere, and so knows that it lacks."""
    macros, files = project.rules.macros, project.files()
    names = {*macros.architecture, *(() if any(unit.converter for unit in files) else macros.renamed)}
    names -= {macro.name for unit in project.units for macro in unit.facts.definitions}
    found: dict[str, LeftOut] = {}
    for unit in (unit for unit in files if not project.rules.patterns["vendored"].search(unit.path)):
        for arm in (unit.facts.branches[number] for number in sorted(unit.amd_arms)):
            for name in sorted(names.intersection(arm.condition) - found.keys()):
                why = f"The AMD build does not define {name}, and leaves out what stands under that alone."
                found[name] = LeftOut(why, unit.path, arm.place.line)
    return found


def with_kernels_weighed(project: Project, compiles_few: bool) -> Project:
    """An AMD build may be that of another back end, written for SYCL or an inference library.

    `compiles_few` says that its targets hold next to none of the kernels.
    """
    support = project.amd.support
    if not (support and support.has_build and (compiles_few or _has_no_kernel_for_amd(project))):
        return project
    sentence = (
        f"This project already has an AMD build ({place(support.file, support.line)}). "
        "It does without the kernels here, or nearly all of them, so the figures are for porting those."
    )
    support = replace(support, sentence=sentence, converter=None)
    return project._replace(amd=project.amd._replace(support=support, skips_kernels=True))


def _has_no_kernel_for_amd(project: Project) -> bool:
    with_kernels = [u for u in project.files() if any(f.space == "device" for f in u.facts.functions)]
    ready = (u.sees_hip or u.converter or u.replaced_by or u.amd_arms for u in with_kernels)
    return bool(with_kernels) and not any(ready)


def amd_support(
    project: Project,
    builds: BuildFiles,
    roots: tuple[str, ...],
    switches: Sequence[Switch],
    forced: Sequence[str],
    shadows: Sequence[str],
) -> AmdSupport | None:
    own = (path for path in builds.for_amd if builds.is_own(path))
    path = next((path for path in own if builds.project_of(path) in roots), None)
    line = builds.for_amd[path].toolchain if path else None
    converter = next((unit.converter for unit in project.files() if unit.converter), None)
    settings = (f"{s.name}={s.value}".removesuffix("=1") + f" ({place(s.file, s.line)})" for s in switches)
    parts = [
        some(settings, _MOST_NAMED),
        forced and f"the force-included {some(forced, _MOST_NAMED)}",
        shadows and f"the shadow headers in {some((folder or './' for folder in shadows), _MOST_NAMED)}",
        converter and _CONVERTERS[converter],
    ]
    found = "; ".join(str(part) for part in parts if part)
    if path:
        where = f" of {root}" if (root := builds.project_of(path)) else ""
        sentence = f"This project already has an AMD build{where} ({place(path, line)})."
        sentence += f" That build was sized, with {found}." if found else " That build was sized."
    elif found:
        sentence = f"Part of this project is written for AMD already. It was sized with {found}."
    else:
        return None
    return AmdSupport(
        sentence=f"{sentence} --no-amd-build turns this off.",
        has_build=path is not None,
        file=path,
        line=line,
        switches=tuple(switches),
        forced_headers=tuple(forced),
        shadow_folders=tuple(shadows),
        converter=converter,
    )
