"""Which tool converts each file: HIPIFY, or PyTorch while it builds an extension."""

from collections.abc import Callable, Collection, Sequence

from pyroaring import BitMap

from hipest.classify.judge import Judge
from hipest.classify.pytorch import PyTorchJudge
from hipest.classify.unconverted import unconverted_files
from hipest.model import Hint
from hipest.model.extensions import Extension
from hipest.model.project import Project, Unit
from hipest.rules.pytorch import PyTorchConverter


class Routes:
    def __init__(
        self, project: Project, setting: str, extensions: Sequence[Extension], declared: bool
    ) -> None:
        """`declared` says that some `setup.py`, in the scan or above it, has an extension."""
        self.extensions = extensions
        self._judges: dict[tuple[str, str, frozenset[str], str | None], Judge] = {}
        likely = _built_by_pytorch(project, {path for extension in extensions for path in extension.sources})
        # PyTorch's headers alone prove nothing: a program that links to it with CMake is not converted by it.
        found = likely if declared else set()
        everything = {unit.path for unit in project.units if unit.sized}
        self.pytorch = {"auto": found, "pytorch": everything, "hipify": set()}[setting]
        """The files that PyTorch builds."""
        self.unconverted = unconverted_files(project, extensions, self.pytorch) if self.pytorch else {}
        self.any_by_pytorch = bool(self.pytorch)
        message = _explain(setting, len(found), len(everything))
        # A program that uses PyTorch's C++ API on the CPU has nothing for either tool to convert.
        matters = setting == "pytorch" or any(
            _has_cuda(project, u) for u in project.units if u.path in likely
        )
        self.hints: list[Hint] = [Hint("route", None, None, message)] if matters else []

    def judges(self, judge: Judge) -> Callable[[Unit], Judge]:
        def judge_of(unit: Unit) -> Judge:
            if unit.path not in self.pytorch:
                return judge
            quoted = _left_for_their_quotes(unit, judge.rules.pytorch)
            key = (judge.target.name, judge.release, quoted, self.unconverted.get(unit.path))
            if key not in self._judges:
                self._judges[key] = PyTorchJudge(judge.rules, judge.target, judge.release, *key[2:])
            return self._judges[key]

        return judge_of


def _has_cuda(project: Project, unit: Unit) -> bool:
    facts, rules = unit.facts, project.rules
    headers = (rules.libraries.of_header(include.path) for include in facts.includes)
    return bool(facts.has_gpu_code or facts.findings) or any(map(rules.is_known, facts.names)) or any(headers)


def _built_by_pytorch(project: Project, extension_sources: Collection[str]) -> set[str]:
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
        elif closure[unit.number].intersect(users) and not _is_a_program(unit):
            guessed |= closure[unit.number]
        elif unit.path.lower().endswith(endings):
            others |= closure[unit.number]
    # One example that uses PyTorch must not pull a whole header library onto its route.
    reached = listed | (guessed - others)
    return {unit.path for unit in project.units if unit.sized and unit.number in reached}


def _is_a_program(unit: Unit) -> bool:
    """An extension has no `main`, so something other than PyTorch builds this file."""
    return any(function.name == "main" for function in unit.facts.functions)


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
