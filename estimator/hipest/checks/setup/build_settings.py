"""Build settings whose effect on a port hangs on what the sources hold."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import chain

from pyroaring import BitMap

from hipest.checks.check import gpu_sources
from hipest.checks.setup.advice import advisory, by_line, listed
from hipest.cpp.program import CppFile, Program, file_of
from hipest.cpp.semantics.spaces import space_at, specifiers_of
from hipest.cpp.syntax.nodes import Block, DeclGroup, VarDecl
from hipest.model import Advisory
from hipest.model.facts import Finding
from hipest.model.notes import Notes
from hipest.model.project import State, Unit
from hipest.model.units import Units, union
from hipest.rules.ecosystem import Advice, Evidence
from hipest.rules.ruleset import release_key
from hipest.rules.schema import Target
from hipest.util.words import fill

_REGISTER, _OLD_STANDARD = "register", "cxx-standard"


def settings_advisories(
    notes: Mapping[str, Notes], program: Program, target: Target, release: str
) -> Iterator[Advisory]:
    known, sources = program.rules.ecosystem, _Sources(program, notes)
    entries = {
        advice.id: advice
        for advice in known.family("settings")
        if advice.holds_on(target) and release_key(advice.since or "") <= release_key(release)
    }
    for path, file in notes.items():
        priced = {mark.line for mark in file.marks if mark.rule == "nvcc-flags"}
        for (rule, line), marks in by_line(file, entries).items():
            advice, built = entries[rule], sources.built_by(path)
            proof = sources.proof(advice, built)
            if not built.intersect(sources.on_gpu) or (
                advice.evidence and advice.evidence.required and not proof
            ):
                continue
            values = {"found": listed(mark.text for mark in marks), "target": target.name}
            is_work = advice.needs_edit and (bool(proof) or not advice.evidence)
            is_done = file.rocm_branch and not any(mark.reaches_amd for mark in marks)
            more = f" {proof}" * bool(proof) + f" {known.rocm_branch_note}" * (is_work and is_done)
            needs_edit = is_work and not is_done and line not in priced
            yield advisory(advice, path, line, values, needs_edit=needs_edit, more=more)


def harmless_registers(notes: Mapping[str, Notes], program: Program) -> Iterator[tuple[Unit, Finding]]:
    """Each `register` that the host compiler gets, or that clang gets under a standard before C++17."""
    if not (holders := program.words[_REGISTER]):
        return
    sources, refusing = _Sources(program, notes), gpu_sources(program)
    advice = next(each for each in program.rules.ecosystem.family("settings") if each.id == _OLD_STANDARD)
    old = {
        path
        for path, file in notes.items()
        if any(mark.rule == _OLD_STANDARD and not mark.host_only for mark in file.marks)
    }
    warning = union(built for built in map(sources.built_by, old) if not sources.proof(advice, built))
    for unit in (program.project.units[number] for number in holders - (refusing - warning)):
        for place in unit.facts.places(_REGISTER):
            yield unit, Finding("register-warning", _REGISTER, place)


class _Sources:
    """A question is put to the files only if some build file raises it."""

    def __init__(self, program: Program, notes: Mapping[str, Notes]) -> None:
        self._notes = notes
        self._program, self._project, self._rules = program, program.project, program.rules
        self._built: dict[tuple[str, frozenset[int]], Units] = {}
        self._proofs: dict[tuple[str, int], str] = {}

    @cached_property
    def _folders(self) -> dict[str, list[int]]:
        folders = defaultdict(list)
        for unit in self._project.files():
            folder = unit.path if unit.extension in self._rules.c_extensions else ""
            while folder:
                folders[folder := posixpath.dirname(folder)].append(unit.number)
        return folders

    def built_by(self, build_file: str) -> Units:
        """Its targets' sources, with their headers.

        Its settings may reach more, so also those under its folder, or the nearest above that has any.
        """
        folder, numbers = posixpath.dirname(build_file), self._project.numbers
        while folder and folder not in self._folders:
            folder = posixpath.dirname(folder)
        named = (
            path for path in self._notes[build_file].compiles if folder and not path.startswith(f"{folder}/")
        )
        key = folder, frozenset(numbers[path] for path in named if path in numbers)
        if key not in self._built:
            self._built[key] = union(
                self._project.possible.closure[n] for n in (*self._folders.get(folder, ()), *key[1])
            )
        return self._built[key]

    @cached_property
    def on_gpu(self) -> Units:
        def uses_gpu(unit: Unit) -> bool:
            libraries = (self._rules.libraries.of_header(include.path) for include in unit.facts.includes)
            return unit.extension in self._rules.data.gpu_extensions or any(libraries)

        return BitMap(unit.number for unit in self._project.units if uses_gpu(unit))

    def proof(self, advice: Advice, built: Units) -> str:
        """A sentence on the first of the files that gives the setting its effect; empty if none does."""
        if not (evidence := advice.evidence):
            return ""
        key = (advice.id, id(built))  # `built_by` gives one object for each set of sources
        if key not in self._proofs:
            name = place = ""
            with self._program.budgeted() as budget:
                with budget.attempt():
                    name, place = next(self._signs(evidence, built), ("", ""))
                doubt = budget.shortfall and f"The sources were not fully analysed: {budget.shortfall}."
            self._proofs[key] = fill(evidence.message, {"name": name, "place": place}) if name else doubt
        return self._proofs[key]

    def _signs(self, evidence: Evidence, built: Units) -> Iterator[tuple[str, str]]:
        """Names and their places, in code that the AMD build compiles."""
        program, units = self._program, self._project.units
        for unit in (units[number] for number in built if evidence.includes):
            for include in unit.facts.includes:
                if (
                    include.path.startswith(evidence.includes)
                    and unit.state(include.place.branch) < State.BYPASSED
                ):
                    yield include.path, f"{unit.path}:{include.place.line}"
        found = [_words(program, built, frozenset(evidence.names))]
        found += [_CODE[evidence.code](program, built)] if evidence.code else []
        for file, at in chain(*found):
            if file.is_live(at):
                yield file.text[at], f"{file.unit.path}:{file.place(at).line}"


_Tokens = Iterator[tuple[CppFile, int]]


def _words(program: Program, built: Units, words: frozenset[str]) -> _Tokens:
    files = map(program.file, program.holders(words) & built)
    return ((file, at) for file in files for at in file.find_any(words))


def _dropped_results(program: Program, built: Units) -> _Tokens:
    """Calls of the runtime that are whole statements."""
    is_api_call = program.rules.patterns["api_call"].match
    for number in built:
        names = frozenset(filter(is_api_call, program.project.units[number].facts.names))
        for call in program.file(number).calls(program.with_hip_names(names)) if names else ():
            if isinstance(call.parent, Block):
                yield file_of(call), call.first


def _uses_across_files(program: Program, built: Units) -> _Tokens:
    """Device code that names a function, or an `extern` variable, which only another source defines."""
    on_device = program.rules.words["memory_qualifiers"]
    marked = program.holders(on_device | program.macros_using(on_device))
    for file in map(program.file, program.words["extern"] & built & marked):
        groups = (written.parent for written in file.nodes({"extern"}))
        for declared in (each for group in groups if isinstance(group, DeclGroup) for each in group.declared):
            if (
                isinstance(declared, VarDecl)
                and not declared.value
                and not on_device.isdisjoint(specifiers_of(declared))
            ):
                yield file, declared.at
    project, definers = program.project, defaultdict[str, BitMap](BitMap)
    for number in built:
        for function in project.units[number].facts.functions:
            if function.space in ("device", "both"):
                definers[function.name].add(number)
    for name, units in definers.items():
        word = name.rpartition("::")[2]
        for number in (program.words[word] & built) - units:
            visible = project.possible.sometimes[number]
            if not visible.intersect(units) and visible.intersect(
                program.declared.with_any(name.split("::"))
            ):
                file = program.file(number)
                yield from (
                    (file, at)
                    for at in file.find(word)
                    if (use := file.node_at(at)) and space_at(use) in ("device", "both")
                )


_CODE = {"dropped-result": _dropped_results, "use-across-files": _uses_across_files}
