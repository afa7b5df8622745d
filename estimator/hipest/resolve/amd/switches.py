"""The macros by which a project chooses its own code for AMD, and hints where they were not found."""

import re
from collections.abc import Collection, Iterator, Sequence

from hipest.builds.amd import BuildFiles
from hipest.model import Hint
from hipest.model.amd_build import Switch
from hipest.model.facts import Branch, Facts
from hipest.model.project import Project, Source, State, Unit
from hipest.resolve.conditions.macros import SOME_VALUE, UNDEFINED, UNKNOWN, VendorWords
from hipest.rules.ruleset import RuleSet


def undefined_guards(files: Collection[Facts], builds: BuildFiles, rules: RuleSet) -> list[str]:
    """PyTorch's macros for AMD, where nothing defines them. Their guards come along with copied code."""
    if any(i.path.startswith(rules.data.pytorch.torch_headers) for facts in files for i in facts.includes):
        return []
    if any(file.makes_up_macros for file in builds.for_amd.values()):
        return []
    defined = builds.defined().union(macro.name for facts in files for macro in facts.definitions)
    return [name for name in rules.macros.of_pytorch if name not in defined]


def find_switches(units: Sequence[Source], builds: BuildFiles, rules: RuleSet) -> list[Switch]:
    """A switch has AMD's name, the code tests it, and the build sets it.

    Where the build makes up the name from parts, it must compile for AMD and the macro must guard HIP code.
    """
    words, macros = rules.data.amd_build, rules.macros
    the_compilers = {name for name in (*macros.defined, *macros.device_pass) if name.startswith("__")}
    tested = {word for unit in units for word in unit.facts.tested()}
    named = {word for word in tested - the_compilers if word.isupper() and words.amd_switch.fullmatch(word)}
    named |= tested.intersection(macros.retired)
    named -= builds.never_passed().difference(macros.defined)
    if not (builds.follow_amd and (named or builds.for_amd)):
        return []
    # Some builds set a macro that a header also works out for itself. That header then decides.
    derived = {d.name for unit in units for d in unit.facts.definitions if d.name in named and d.place.branch}
    in_build, never_guessed = builds.defined(), derived.union(macros.retired)
    switches: dict[str, Switch] = {}
    for unit in units:
        for name, value, arm, guards_hip in _tests(unit, units, named):
            word = name if value == "1" else value
            if name in switches or name in (*macros.undefined, *macros.renamed):
                continue
            if word in in_build and (guards_hip or _is_backed(word, unit, builds, words.unambiguous)):
                switches[name] = Switch(name, value, *builds.naming(word) or (unit.path, arm.place.line))
            elif guards_hip and unit.path.startswith(builds.roots) and name not in never_guessed:
                switches[name] = Switch(name, value, unit.path, arm.place.line)
    switches = switches or {switch.name: switch for switch in _by_any_name(units, builds, tested, rules)}
    if not switches:
        return []
    for path, file in builds.for_amd.items():
        for name in tested.intersection(file.versions):
            switches.setdefault(name, Switch(name, file.versions[name], path, file.macros[name]))
    return sorted(switches.values(), key=lambda switch: (switch.name not in named, switch.name))


def _by_any_name(
    units: Sequence[Source], builds: BuildFiles, tested: set[str], rules: RuleSet
) -> Iterator[Switch]:
    """The macros that only the AMD build defines, and that choose between HIP code and other code."""
    known = {*rules.macros.defined, *rules.macros.versions, *rules.macros.architecture}
    for path, file in builds.for_amd.items():
        if not (names := tested.intersection(file.for_amd_only) - known):
            continue
        for unit in units:
            arms = {n: arm for n, arm in enumerate(unit.facts.branches) if names.intersection(arm.condition)}
            hip = _hip_branches(unit, units) if arms else set()
            otherwise = {unit.facts.branches[number].previous for number in hip}
            for number, arm in arms.items():
                if arm.parent not in hip and (number in hip) != (number in otherwise):
                    for name in sorted(names.intersection(arm.condition)):
                        line = file.macros.get(name, file.toolchain)
                        yield Switch(name, file.for_amd_only[name], path, line)


def _is_backed(word: str, unit: Source, builds: BuildFiles, unambiguous: str) -> bool:
    """A switch may guard only what AMD lacks, or calls into HIP code that lies elsewhere."""
    in_amd_build = any(word in file.macros for file in builds.for_amd.values())
    return in_amd_build or (bool(re.search(unambiguous, word)) and unit.path.startswith(builds.roots))


def _tests(unit: Source, units: Sequence[Source], named: set[str]) -> Iterator[tuple[str, str, Branch, bool]]:
    """Each macro and value that an arm asks for, and whether its `#if` chooses HIP code."""
    branches = unit.facts.branches
    arms = [(number, arm) for number, arm in enumerate(branches) if not named.isdisjoint(arm.condition)]
    hip = _hip_branches(unit, units) if arms else set()
    hip |= {branches[number].previous for number in hip if not branches[number].condition}
    for number, arm in arms:
        test = arm.condition
        for at in (at for at, word in enumerate(test) if word in named):
            if at > 1 and test[at - 1] in ("==", "!=") and test[at - 2].isidentifier():
                yield test[at - 2], test[at], arm, number in hip
            else:
                yield test[at], "1", arm, number in hip


def _hip_branches(unit: Source, units: Sequence[Source]) -> set[int]:
    """The arms that hold HIP code, or include a file that does outside any `#if`."""
    hip = {number for number, branch in enumerate(unit.facts.branches) if branch.uses_hip}
    for include, target in unit.includes():
        if target is not None and units[target].facts.branches[0].uses_hip:
            hip.add(include.place.branch)
    return hip


def vendor_words(
    units: Sequence[Source], switches: Sequence[Switch], builds: BuildFiles, rules: RuleSet
) -> VendorWords:
    words, macros = rules.data.amd_build, rules.macros
    tested = {word for unit in units for word in unit.facts.tested()}
    absent = (*macros.retired, *macros.other_compilers, *filter(words.rival_switch.fullmatch, tested))
    assumed = dict.fromkeys(absent, UNDEFINED) | dict.fromkeys((*macros.clang, "__has_include"), SOME_VALUE)
    assumed |= {switch.name: (switch.value,) for switch in switches}

    names, versions = set(filter(str.isupper, tested)), {*macros.architecture, *macros.versions}
    amd = {*macros.defined, *macros.device_pass, *filter(words.amd_switch.fullmatch, names)}
    amd |= {switch.name for switch in switches if switch.value.isdigit()} - versions
    gpu = set(filter(words.gpu_switch.fullmatch, names)) - amd
    has_build, converts = bool(builds.roots or switches), any(unit.converter for unit in units)
    replaced = {re.sub(words.twin_word, "", switch.name) for switch in switches}
    return VendorWords(
        macros,
        has_build,
        assumed,
        in_build=builds.mentioned,
        amd=frozenset(amd),
        never_on_nvidia=frozenset(filter(re.compile(rules.fixes.fix.amd_macro).search, tested)),
        nvidia=frozenset({*filter(words.nvidia_switch.fullmatch, gpu), *versions}),
        kept_on=frozenset(n for n in gpu if has_build and re.sub(words.twin_word, "", n) not in replaced),
        unrenamed=frozenset(macros.renamed if has_build and not converts else ()),
    )


def macro_hints(project: Project) -> list[Hint]:
    """HIP code that the scan could not take for part of the AMD build, so that the user can say."""
    return [
        *project.cut_short,
        *_unknown_switches(project),
        *_undefined_macros(project),
        *_unused_shadows(project),
    ]


def _undefined_macros(project: Project) -> list[Hint]:
    """Tests that name only such a macro send the AMD build down NVIDIA's branch."""
    hints: dict[str, Hint] = {}
    causes = dict.fromkeys(project.rules.macros.retired, "ROCm no longer defines")
    compilers = set(project.rules.macros.defined).difference(project.rules.macros.of_pytorch)
    causes |= dict.fromkeys(project.rules.macros.of_pytorch, "Only PyTorch defines")
    for unit in project.files():
        for arm in (arm for arm in unit.facts.branches if compilers.isdisjoint(arm.condition)):
            for name in causes.keys() & arm.condition:
                message = (
                    f"{causes[name]} {name}, so the code for AMD under it counts as not compiled. "
                    f"Test __HIP_PLATFORM_AMD__, or pass -D {name} if the build does."
                )
                if unit.macros.get(name) is UNDEFINED and unit.state(arm.parent) < State.BYPASSED:
                    hints.setdefault(name, Hint("macro", unit.path, arm.place.line, message))
    return [hints[name] for name in sorted(hints)]


def _unused_shadows(project: Project) -> list[Hint]:
    included = {target for unit in project.units for target in unit.targets}
    shadows = [unit for unit in project.units if unit.shadows]
    if not shadows or any(unit.number in included for unit in shadows):
        return []
    message = (
        "This header stands in for NVIDIA's, but no build file names its folder. "
        "If the AMD build searches that folder, pass it with -I."
    )
    return [Hint("macro", min((unit.path for unit in shadows), key=len), 1, message)]


def _unknown_switches(project: Project) -> list[Hint]:
    hints: dict[str, Hint] = {}
    macros = project.rules.macros
    expected = {*macros.device_pass, *macros.architecture, *macros.versions, "defined"}
    for unit in (unit for unit in project.units if unit.sized):
        branches = unit.facts.branches
        for number in _undecided_hip_branches(project, unit):
            arm = branches[number]
            test = arm if arm.condition else branches[arm.previous]
            words = [w for w in test.condition if w.isidentifier() and w not in expected and "__" not in w]
            unknown = [word for word in words if unit.macros.get(word, UNKNOWN) is UNKNOWN]
            if unknown and unknown[0] not in hints and not {"<", ">", ">=", "<="} & set(test.condition):
                flag = "-D" if (test is arm) != ("!" in test.condition) else "-U"
                name = unknown[0]
                message = f"{name} guards HIP code. If the AMD build takes that branch, pass {flag} {name}."
                hints[unknown[0]] = Hint("macro", unit.path, test.place.line, message)
    return [hints[name] for name in sorted(hints)]


def _undecided_hip_branches(project: Project, unit: Unit) -> Iterator[int]:
    """Undecided arms that hold or include HIP code, where the other arms and the code around do not."""
    hip = _hip_branches(unit, project.units)
    for number in sorted(hip - {0}):
        related = (*unit.outwards(number), *unit.conditional_of[number].numbers)
        if unit.state(number) == State.MAYBE and hip.intersection(related) == {number}:
            yield number
