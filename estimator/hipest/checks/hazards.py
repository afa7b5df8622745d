"""Runs every check on every file, and places what they find."""

import pkgutil
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from importlib import import_module
from itertools import count

from msgspec import msgpack
from pyroaring import BitMap

from hipest.checks import dialect, guards, lanes, libraries
from hipest.checks.check import CHECKS, Detector, Hazard
from hipest.checks.guards.harmless import is_passed_by
from hipest.cpp.macros import is_live, written
from hipest.cpp.program import FILE_TOKENS, CppFile, Program, file_of
from hipest.cpp.syntax.nodes import (
    Call,
    Chevrons,
    Decl,
    Identifier,
    If,
    Jump,
    Loop,
    MacroDecl,
    Member,
    Node,
    Subscript,
    Unary,
)
from hipest.errors import HipestError
from hipest.model import Skipped
from hipest.model.facts import Finding
from hipest.model.place import Place
from hipest.model.project import Unit
from hipest.model.units import Units
from hipest.rules.ruleset import RuleSet
from hipest.util.cache import Slot
from hipest.util.forks import Share, in_fork, shared_out
from hipest.util.garbage import older_objects_spared
from hipest.util.progress import Progress

_TOKENS_PER_PROCESS = 100_000

FAMILIES = (dialect, guards, lanes, libraries)

for _family in FAMILIES:
    for _module in pkgutil.iter_modules(_family.__path__):
        import_module(f"{_family.__name__}.{_module.name}")


def require_rules(rules: RuleSet) -> None:
    for detect, named in CHECKS.items():
        if missing := [rule for rule in named if rule not in rules.rules]:
            raise HipestError(
                f"the check {detect.__name__} needs the rule {missing[0]}, which no rule file has"
            )


Hazards = tuple[list[tuple[Unit, Finding]], list[Skipped]]
"""Each finding with the file where its fix belongs, and the files that were not fully analysed."""


_Checked = tuple[tuple[Units, ...], bytes, str]
"""Of one file: the unit where each finding is written, the findings packed, and a failure."""


@contextmanager
def finding_hazards(
    program: Program, kept: Slot, jobs: int, progress: Progress | None = None
) -> Iterator[Callable[[], Hazards]]:
    """Starts the checks of the files whose kept findings no longer hold, and gives a function that waits."""
    sized, memory = [unit for unit in program.project.units if unit.sized], program.memory
    memory.load(kept.get())
    with_code = [unit for unit in sized if unit.facts.code]
    recalled = {unit.number: old for unit in with_code if (old := program.recalled(_check, unit.number))}
    due = [unit for unit in with_code if unit.number not in recalled]
    confirmed = memory.dump() if due else b""
    shares = shared_out([unit.number for unit in due], min(jobs, sum(map(_size, due)) // _TOKENS_PER_PROCESS))
    tasks = zip(shares, memory.split(len(shares)), strict=True)
    own, *others = (partial(_check_share, program, *each) for each in tasks)

    def wait() -> Hazards:
        checked, dumps = zip(own(progress), *(each() for each in waits), strict=True)
        if confirmed:
            kept.put(b"".join([confirmed, *dumps]))
        return _gathered(program, sized, ChainMap(*checked, recalled))

    with ExitStack() as stack:
        waits = [stack.enter_context(in_fork(task)) for task in others]
        yield wait


def _size(unit: Unit) -> int:
    return FILE_TOKENS + len(unit.facts.code.tokens) if unit.facts.code else 0


def _check_share(
    program: Program, share: Share, numbers: "count[int]", progress: Progress | None = None
) -> tuple[dict[int, _Checked], bytes]:
    program.memory.numbers = numbers
    checked = check_files(program, share.take(progress))
    return checked, program.memory.dump() if checked else b""


def _gathered(program: Program, sized: list[Unit], checked: Mapping[int, _Checked]) -> Hazards:
    found, failed = list[tuple[Unit, Finding]](), dict[str, Skipped]()
    for unit in sized:
        found += [(unit, finding) for finding in unit.facts.findings]
        homes, packed, failure = checked.get(unit.number, ((), b"", ""))
        findings = msgpack.decode(packed, type=list[Finding]) if homes else []
        found += [(program.project.units[home[0]], each) for home, each in zip(homes, findings, strict=True)]
        if failure:
            failed[unit.path] = Skipped(unit.path, failure)
    return found, list(failed.values())


def check_files(program: Program, numbers: Iterable[int]) -> dict[int, _Checked]:
    checked = {}
    with older_objects_spared() if program.is_large else nullcontext():
        for number, answer in program.of_each(_check, numbers):
            checked[number] = answer
            if program.is_large:
                program.release(number)
    return checked


def _check(file: CppFile) -> _Checked:
    findings, failure, budget = list[tuple[int, Finding]](), "", file.budget
    for detect in CHECKS:
        try:
            with budget.attempt():
                for hazard in detect(file):
                    findings += _placed(hazard, detect, file)
        except Exception as error:
            failure = f"the check {detect.__name__} failed on it ({error!r}); please report this"
            file.program.memory.read_everything()  # the cause may pass, as a lack of memory does
    homes = tuple(BitMap([number]) for number, _ in findings)
    return homes, msgpack.encode([finding for _, finding in findings]), failure or budget.complaint


def _placed(hazard: Hazard, detect: Detector, file: CppFile) -> Iterator[tuple[int, Finding]]:
    rule, at, symbol, size, bypassed = hazard
    assert rule in CHECKS[detect] or not CHECKS[detect], f"it does not list {rule}"
    home, place = _locate(at) if isinstance(at, Node) else (file, at)
    if home.unit.sized and not _is_in_skipped_use(at):
        yield home.unit.number, Finding(rule, symbol, place, size, home.lines.snippet(place.line), bypassed)


def _is_in_skipped_use(at: Node | Place) -> bool:
    """A macro's definition is no site for a use of the macro that the AMD build skips."""
    return isinstance(at, Node) and at.is_expanded and (not is_live(at) or is_passed_by(at))


def _locate(node: Node) -> tuple[CppFile, Place]:
    if isinstance(node, MacroDecl):
        return file_of(node), node.place
    if isinstance(node, Call | Chevrons):
        file, first, last = written(node.run, _name_token(node), node.stop - 1)
        return file, file.place(first, last, call=True)
    first = node.at if isinstance(node, Decl | Member) else node.first
    file, first, last = written(
        node.run, first, first if isinstance(node, Decl | If | Loop | Jump) else node.stop - 1
    )
    return file, file.place(first, end=last)


def _name_token(node: Node) -> int:
    """A qualified call starts at its namespace, as its name's site does; a launch, at its kernel's name."""
    is_launch = False
    while isinstance(node, Call | Chevrons | Unary | Subscript):
        is_launch = is_launch or isinstance(node, Chevrons)
        node = node.parts[0]
    if isinstance(node, Member) or (isinstance(node, Identifier) and (is_launch or not node.scope)):
        return node.at
    return node.first + (isinstance(node, Identifier) and node.is_global)
