"""What CMake and Make share: lists of words, and tests whose every arm is evaluated."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from hipest.builds.files import Files, Scripts
from hipest.builds.record import EvaluatedBuild, Off, Option, Reason, Refusal, Word
from hipest.builds.variables import SharedList, Variables
from hipest.model.notes import UNKNOWN, UNREADABLE, Command
from hipest.rules.builds import AmdBuildWords, BuildWords

STEPS_PER_FILE, STEPS_PER_COMMAND = 2_000, 20
"""What a build file adds to the steps of the first top that reads it."""
LONGEST_WORD = 2_000


Flip = tuple[str, str]
"""A switch and a value for it."""


class Truth(NamedTuple):
    """The outcome of a test, in three values, with what would change it."""

    value: bool | None
    flips: tuple[Flip, ...] = ()

    def negated(self) -> "Truth":
        return self if self.value is None else Truth(not self.value, self.flips)


UNDECIDED = Truth(None)


def any_of(operands: Iterable[Truth]) -> Truth:
    operands = list(operands)
    deciding = [operand for operand in operands if operand.value]
    if not deciding and any(operand.value is None for operand in operands):
        return UNDECIDED
    return Truth(bool(deciding), tuple(flip for operand in deciding or operands for flip in operand.flips))


def all_of(operands: Iterable[Truth]) -> Truth:
    return any_of(operand.negated() for operand in operands).negated()


class TooLargeError(Exception):
    pass


@dataclass
class Context:
    """One evaluation of one top build file."""

    scripts: Scripts
    files: Files
    words: BuildWords
    amd: AmdBuildWords
    build: EvaluatedBuild
    taken: Container[str]
    """The build files that other tops have led to."""
    steps_left: int
    """At first, its share of the steps that all tops have together."""
    asked: set[str] = field(default_factory=set)
    """The names of the variables that were looked up."""

    def switch(self, name: str) -> str | None:
        self.asked.add(name)
        return self.build.switches.get(name)


class Jump(NamedTuple):
    """A `return`, `break` or `continue`, on its way out of the blocks around it."""

    kinds: frozenset[str]
    """Empty for a fatal error. That ends only its own block, so that the rest of the build is still seen."""
    happens: bool | None
    """Once the present block runs. False if it stands in an arm that is off, None in an undecided one."""
    reason: Reason | None = None
    """What would change that."""
    is_silent: bool = False
    """What it skips has nothing new to tell."""


class Interpreter:
    """Evaluates one top build file, and those that it leads to."""

    def __init__(self, context: Context, top: str) -> None:
        self.context, self.build, self.files, self.words = (
            context,
            context.build,
            context.files,
            context.words,
        )
        self.top = self.file = top
        self.folder, self.line = top[: top.rfind("/") + 1], 0
        self.variables = Variables(self.spend, self.build.variables)
        self.off: Off = ()
        self.sure = True
        self.is_whole = True
        """False if a file that the scan lacks may set any variable."""
        self.jump: Jump | None = None
        self._unless: Reason | None = None
        self._open: list[str] = []
        self._deciding: tuple[str, ...] = ()
        """The switches that decided the tests around the present line."""

    def execute(self, command: Command) -> None:
        raise NotImplementedError

    def test(self, arguments: Sequence[str]) -> Truth:
        raise NotImplementedError

    def spend(self, steps: int) -> None:
        self.context.steps_left -= steps
        if self.context.steps_left < 0:
            self.context.steps_left = 0
            raise TooLargeError

    def refuse(self) -> None:
        """The present line is a fatal error."""
        if self.sure and not self.off:
            self.build.refusals.append(Refusal(self.file, self.line, self._deciding))

    def does_not_follow(self, what: str) -> None:
        if not self.off:
            self.build.not_understood.setdefault((self.file, self.line), what)

    def is_open(self, path: str) -> bool:
        return path in self._open

    def run_file(self, path: str) -> None:
        if path in self._open or not (commands := self.context.scripts.get(path)):
            return
        known = self.build.files.get(path)
        if known is None and path not in self.context.taken:
            self.context.steps_left += STEPS_PER_FILE + STEPS_PER_COMMAND * count_commands(commands)
        if known is None or (known.off and not self.off):
            self.build.files[path] = Word(self.top, self.file, self.line, self.off)
        outer = self.file, self.line
        self._open.append(path)
        self.file = path
        self.run(commands)
        self._open.pop()
        self.file, self.line = outer

    def run(self, commands: Sequence[Command]) -> None:
        """Leaves in `jump` how the commands may have been left early."""
        unless, passed = self._unless, None
        for number, command in enumerate(commands):
            self.spend(3 + len(command.arguments))
            self.line, self.jump = command.line, None
            if command.name == UNREADABLE:
                self.build.tops[self.top] = f"{self.file} {command.arguments[0]}"
            elif command.name == "if":
                self._choose(command.body)
            else:
                if self._unless and not self.off:
                    self.build.while_off[self.file, self.line] = self._unless
                self.execute(command)
            if not self.jump:
                continue
            jump, rest = self.jump, number + 1 < len(commands)
            off = (jump.reason or Reason("", "", self.file, command.line),) if jump.happens else ()
            if rest and not jump.is_silent:
                self._note_arm(commands[number + 1].line, commands[-1].end_line, off)
            if jump.happens is False:
                passed = jump
                self._unless = (jump.reason and self._option_that_stops([jump.reason[:2]])) or self._unless
                continue
            if rest and not jump.is_silent:
                self.spend((len(commands) - number) // 8)
                with self.branch(off, bool(off)):
                    self.run(commands[number + 1 :])
                if not off and self.jump and self.jump.happens is not False:
                    jump = jump._replace(kinds=jump.kinds | self.jump.kinds)
            passed = jump if jump.kinds else None
            break
        self._unless, self.jump = unless, passed

    def _note_arm(self, line: int, end_line: int, off: Off) -> None:
        lines = self.build.arms.setdefault(self.file, {})
        if lines.get((line, end_line)) != ():  # a function's arm may be taken in another call
            lines[line, end_line] = off

    def _choose(self, arms: Sequence[Command]) -> None:
        outcomes: list[tuple[dict[str, SharedList | None], Off, bool]] = []
        taken: tuple[Truth, int] | None = None
        undecided = False
        flips: tuple[Flip, ...] = ()
        deciding, jumps = self._deciding, []
        for arm in arms:
            self.line = arm.line
            truth = self.test(arm.arguments) if arm.arguments else Truth(True)
            self.build.flips |= dict.fromkeys(truth.flips)
            self._deciding += tuple(name for name, _ in truth.flips)
            off: Off = ()
            if truth.value is False or taken:
                cause, line = taken if taken and truth.value is not False else (truth, arm.line)
                off = (Reason(*(cause.flips[0] if cause.flips else ("", "")), self.file, line),)
            elif truth.value:
                taken = truth, arm.line
            undecided |= truth.value is None and not off
            self._note_arm(arm.line, arm.end_line, off)
            outer, flips = self._unless, (*flips[-1:], *truth.flips[:1])
            if not (off or undecided or self.off):
                self._unless = self._option_that_stops(flips) or outer
            with self.under(off, bool(off) or not undecided), self.variables.apart() as changes:
                self.run(arm.body)
            self._unless = outer
            outcomes.append((changes, off, not (off or undecided)))
            if self.jump:
                here = Reason(*(flips[-1] if flips else ("", "")), self.file, arm.line)
                happens = (
                    False if off or self.jump.happens is False else None if undecided else self.jump.happens
                )
                reason = off[0] if off else self.jump.reason or (here if flips else None)
                jumps.append(self.jump._replace(happens=happens, reason=reason))
        self._deciding = deciding
        self.variables.merge(outcomes)
        possible = [jump for jump in jumps if jump.happens is not False]
        kinds = frozenset(kind for jump in possible for kind in jump.kinds)
        self.jump = possible[0]._replace(kinds=kinds) if possible else jumps[0] if jumps else None

    def _option_that_stops(self, flips: Iterable[Flip]) -> Reason | None:
        options = (
            flip for flip in flips if flip[0] in self.build.options and flip[0] not in self.build.switches
        )
        return next(
            (
                Reason(*flip, self.file, self.line)
                for flip in options
                if self.words.opposite(flip[1]) == "OFF"
            ),
            None,
        )

    @contextmanager
    def under(self, off: Off, sure: bool = True) -> Iterator[None]:
        outer = self.off, self.sure
        self.off, self.sure = self.off + off, self.sure and sure
        yield
        self.off, self.sure = outer

    @contextmanager
    def branch(self, off: Off, sure: bool) -> Iterator[None]:
        """For what runs like an arm that may be off or undecided."""
        if sure and not off:
            yield
            return
        with self.under(off, sure), self.variables.apart() as changes:
            yield
        self.variables.merge([(changes, off, False)])

    def word(self, text: str, sure: bool = True) -> Word:
        return Word(text if len(text) <= LONGEST_WORD else UNKNOWN, self.file, self.line, (), sure)

    def here(self, words: Iterable[Word]) -> list[Word]:
        """The words as they are added to the build under the present tests."""
        if self.sure and not self.off:
            return list(words)
        return [
            w._replace(off=tuple(dict.fromkeys(self.off + w.off)), sure=self.sure and w.sure) for w in words
        ]

    def paths(self, word: Word) -> list[Word]:
        """The files of the scan that a word names."""
        found, looked_at = self.files.matching(pattern := self.files.scan_path(self.folder, word.text))
        if word.sure and not (self.off or word.off) and found != [pattern]:
            self.build.sought.add(pattern)
        self.spend(1 + looked_at // 8 + len(found))
        return [word._replace(text=path, sure=word.sure and UNKNOWN not in word.text) for path in found]

    def sources(self, word: Word) -> list[Word]:
        """An absent `a.cu` is a link to the `a.cpp` beside it, or a copy: the listing has the real name."""
        found = self.paths(word)
        if found or not word.text.endswith((".cu", ".hip")) or "*" in word.text:
            return found
        others = (word.text.rpartition(".")[0] + ending for ending in self.files.source_endings)
        found = [path for other in others for path in self.paths(word._replace(text=other))]
        self.build.absent += (
            [] if found else [word._replace(text=self.files.scan_path(self.folder, word.text))]
        )
        return found

    def scripts(self, word: Word) -> list[Word]:
        """The build files that a word names, above the scanned folder too."""
        found = self.paths(word) or [word._replace(text=self.files.scan_path(self.folder, word.text))]
        return [path for path in found if self.context.scripts.get(path.text)]

    def compiler_flags(self, words: Iterable[Word]) -> list[Word]:
        """With the paths after `-I` and `-include` made the scan's."""
        flags, before = [], ""
        for word in words:
            text = word.text
            if before in ("-I", "-include", "-isystem"):
                text = self.files.scan_path(self.folder, text.strip('"'))
            elif text.startswith("-I") and text != "-I":
                text = "-I" + self.files.scan_path(self.folder, text[2:].strip('"'))
            flags.append(word._replace(text=text))
            before = word.text
        return self.here(flags)

    def declare(self, name: str, default: str) -> Option:
        return self.build.options.setdefault(name, Option(name, default, self.file, self.line))

    def truth(
        self, name: str, words: Sequence[Word], holds: Callable[[str], bool], wanted: str = ""
    ) -> Truth:
        """Whether a variable's value passes a test. `wanted` is the value that it is compared with."""
        live = [word for word in words if not word.off]
        if any(not word.sure or UNKNOWN in word.text for word in live):
            return UNDECIDED
        text = ";".join(word.text for word in live)
        self.spend(len(words) // 4 + len(text) // 100)
        value = holds(text)
        if wanted and (option := self.build.options.get(name)) and wanted not in option.choices[:50]:
            option.choices.append(wanted)
        # A variable that an arm would have set passes on that arm's switch.
        dormant = [
            w.off[0] for w in words if w.off and holds(w.text) != value and name not in self.build.options
        ]
        other = (self.words.opposite(wanted) if value else wanted) if wanted else "OFF" if value else "ON"
        return Truth(value, (*((reason.switch, reason.value) for reason in dormant[:1]), (name, other)))


def count_commands(commands: Sequence[Command]) -> int:
    return len(commands) + sum(count_commands(command.body) for command in commands if command.body)
