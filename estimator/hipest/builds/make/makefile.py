"""The first of make's two phases: reading a Makefile into variables and rules."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import NamedTuple

from hipest.builds.interpreter import Context, Interpreter, Truth, count_commands
from hipest.builds.make.expansion import Expander
from hipest.builds.make.syntax import make_statements, statement
from hipest.builds.make.text import PERHAPS, Text, escaped, first_word, has_text, known, split, words_of
from hipest.builds.record import Word
from hipest.builds.variables import unsure
from hipest.model.compat import FOLDER, MAKE
from hipest.model.notes import UNKNOWN, Command
from hipest.util.paths import folder_of, folders_above

_OPEN_RULE = "<open rule>"
"""A variable for the rule that a recipe line would belong to, since that too can hang on a test."""
IN_GENERATED, ADDED_BY_HAND = "<in a generated file>", "<added by hand>"
"""Switches that list fragments, one on each line. The first may be in a needed include that the scan lacks.
The second may be given to make in any way."""
_LARGE = 800
"""In statements. Beyond it, the arms of unused options are skipped, and side builds read no more files."""
_SPECIAL = re.compile(r"\.[^/]*")


@dataclass(eq=False)
class Rule:
    place: Word
    """Where it is written, and under which tests."""
    goals: list[Word]
    needs: Text
    pattern: str = ""
    """Of a static pattern rule."""
    is_double_colon: bool = False
    expands_twice: bool = False
    recipe: list[Word] = field(default_factory=list)
    """Each line as written."""


class Setting(NamedTuple):
    """A variable that holds for some goals only."""

    goal: Word
    name: str
    operator: str
    value: tuple[Word, ...]
    modifiers: str


class Makefile(Interpreter):
    def __init__(self, context: Context, top: str, folder: str, command_line: Mapping[str, Text]) -> None:
        super().__init__(context, top)
        self.folder = folder
        self.expander = Expander(self, command_line)
        self.rules: list[Rule] = []
        self.settings: list[Setting] = []
        self.search_paths: list[tuple[str, Word]] = []
        """The pattern and the folder of each `vpath`."""
        self.exported: list[Word] = []
        """The names of the variables that further makes inherit. `%` stands for all."""
        self._expands_twice = False
        self._size = 0
        self._fragments: set[str] = set()

    def read(self, path: str, environment: Mapping[Word, Text]) -> None:
        assign = self.expander.assign
        for _, variable, _, default in built_in(self.words.make.variables):
            assign(variable, "=", [Word(default)], "default")
        for name, value in environment.items():
            step = partial(assign, name.text, "=", escaped(value), "environment")
            self.expander.under(name._replace(off=()), step)
        self.exported += environment
        assign("CURDIR", ":=", escaped([Word(self.files.absolute(self.folder))]))
        assign("PWD", "=", [Word("$(CURDIR)")], "environment")
        self._include_file(path)
        self._include_fragments(ADDED_BY_HAND, self.folder)

    def _include_fragments(self, switch: str, folder: str) -> None:
        """Those that belong to the build of this folder, or to the top's."""
        mains = self.context.amd.main_files
        for path in (self.context.switch(switch) or "").splitlines():
            self.spend(len(mains))
            homes = (home for home in folders_above(path) if any(self.files.has(home + n) for n in mains))
            if next(homes, None) in (folder, folder_of(self.top)) and path not in self._fragments:
                self._fragments.add(path)
                self.expander.under(PERHAPS, partial(self._include_file, path))

    def run(self, commands: Sequence[Command]) -> None:
        is_amd = self.context.amd.amd_switch.fullmatch
        if not self.off or self._size <= _LARGE or any(is_amd(text) for r in self.off for text in r[:2]):
            super().run(commands)
        else:
            self.build.not_understood[self.top, 1] = "it is large, so its unused options were not followed"

    def test(self, arguments: Sequence[str]) -> Truth:
        return self.expander.test(*arguments)

    def execute(self, command: Command) -> None:
        kind, arguments = command.name, command.arguments
        if kind == "recipe":
            self._recipe(*arguments)
            return
        if self.variables.get(_OPEN_RULE):
            self.variables.set(_OPEN_RULE, [])
        match kind, arguments:
            case "assign", _:
                self._assign(*arguments)
            case "target-variable", _:
                self._target_variable(*arguments)
            case "rule", _:
                self._rule(*arguments)
            case "include" | "-include" | "sinclude", (names,):
                self._include(names, is_optional=kind != "include")
            case "export", (names,):
                self.exported += self._words(names or "%")
            case "vpath", (text,) if words := self._words(text.replace(":", " ")):
                self.search_paths += [(words[0].text, folder) for folder in words[1:]]
            case "expand", (text,):
                self._bare_references(text)

    def _words(self, text: str) -> list[Word]:
        return self.here(words_of(self.expander.expand(text)))

    def _assign(self, modifiers: str, written: str, operator: str, value: str) -> None:
        origin = "override" if "override" in modifiers else "file"
        expanded = self.expander.expand(written)
        text = [Word(value, self.file, self.line)] if value else []
        if (name := known(expanded)) is not None:
            if operator == "?=" and self.words.opposite(value.strip()):
                self.declare(name, value.strip())
            self.expander.assign(name.strip(), operator, text, origin)
            self.exported += self.here([Word(name)]) if "export" in modifiers else []
        for word in (word for word in words_of(expanded) if word.off or name is None):
            if UNKNOWN in word.text:
                self.does_not_follow("it sets a variable whose name cannot be known")
            step = partial(self.expander.assign, word.text, operator, text, origin)
            self.expander.under(unsure(word), step)

    def _target_variable(self, goals: str, modifiers: str, name: str, operator: str, value: str) -> None:
        """A `:=` is expanded now, and the rest when the goal is made."""
        name, text = known(self.expander.expand(name)) or UNKNOWN, [Word(value, self.file, self.line)]
        if operator.startswith(":"):
            text = escaped(self.expander.expand(value))
        is_set = operator == "?=" and self.expander.is_set(name)
        for goal in [] if is_set else self._words(goals):
            goal = unsure(goal) if is_set is None else goal
            self.settings.append(Setting(goal, name, operator, tuple(text), modifiers))

    def _rule(self, goals: str, colon: str, pattern: str, needs: str, *recipe: str) -> None:
        place = self.here([self.word("")])[0]
        names = [Word(plain_path(w.text), self.file, self.line, w.off, w.sure) for w in self._words(goals)]
        rule = Rule(place, names, self.expander.expand(needs), is_double_colon=colon == "::")
        rule.pattern = plain_path("".join(word.text for word in self._words(pattern)[:1]))
        rule.expands_twice, rule.recipe = self._expands_twice, [place._replace(text=line) for line in recipe]
        self._expands_twice |= any(goal.text == ".SECONDEXPANSION" for goal in names)
        self.variables.set(_OPEN_RULE, [Word(str(len(self.rules)))])
        self.rules.append(rule)
        ordinary = (goal for goal in names if "%" not in goal.text and not _SPECIAL.fullmatch(goal.text))
        if not has_text(self.variables.get(".DEFAULT_GOAL") or []):
            first = [goal._replace(off=()) for goal in first_word(ordinary) if goal.off == self.off]
            self.expander.assign(".DEFAULT_GOAL", "+=", escaped(first))

    def _recipe(self, text: str) -> None:
        """Outside a rule, the tab only indents a statement."""
        opened = words_of(self.variables.get(_OPEN_RULE) or [])
        for number in opened:
            line = number._replace(text=text, file=self.file, line=self.line)
            self.rules[int(number.text)].recipe += self.here([line])
        if all(number.off for number in opened):
            kind, *arguments = statement(text)
            if kind != "rule" and not (opened and kind == "expand"):
                self.execute(Command(kind, tuple(arguments)))

    def _bare_references(self, written: str) -> None:
        """A line of nothing but references may have effects, or expand to a rule."""
        text = self.expander.expand(written)
        if any(":" in word.text for word in text if not word.off):
            self.expander.evaluate(escaped(text))
        elif has_text(words_of(text)):
            self.does_not_follow("it is no statement of GNU Make")

    def _include(self, names: str, is_optional: bool) -> None:
        for name in words_of(self.expander.expand(names)):
            if re.search(self.words.make.dependency_file, name.text):
                continue
            if name.text.endswith(f"{FOLDER}/{MAKE}"):
                script = self.files.scan_path(self.folder, name.text)
                self.build.stand_ins += self.here([name._replace(text=script, file=self.file)])
                continue
            # A name of which nothing is known would match the files of every build system.
            found = [] if name.text.rpartition("/")[2] == UNKNOWN else self.scripts(name)
            for path in (path for path in found if not (path.off and path.text in self.build.files)):
                self.expander.under(path, partial(self._include_file, path.text))
            is_needed = not (is_optional or name.off or self.off or name.text in self.expander.probed)
            if is_needed and not found and (name.sure or UNKNOWN in name.text):
                self.is_whole = False
                self.does_not_follow(f"it includes {name.text.rpartition('/')[2]}, which the scan lacks")
                lacking = self.files.scan_path(self.folder, name.text)
                if not lacking.startswith("/") and UNKNOWN not in lacking:
                    self._include_fragments(IN_GENERATED, folder_of(lacking))
        for other, off in self.expander.variants(names, self._named_as):
            with self.branch(off, True):
                self._include_file(self.files.scan_path(self.folder, other))

    def _named_as(self, pattern: str) -> list[str]:
        return [self.expander.as_written(path.text, pattern) for path in self.scripts(self.word(pattern))]

    def _include_file(self, path: str) -> None:
        self._size += count_commands(self.context.scripts.get(path)) if self._size <= _LARGE else 0
        if self._size > _LARGE and path != self.top and self._is_left_to_others(path):
            if self.is_whole and not self.off:
                self.build.not_understood[path, 1] = "it is large, and was not read for each side build"
                self.is_whole = False
            return
        name = self.files.relative(path, self.folder)
        self.expander.assign("MAKEFILE_LIST", "+=", escaped(split(Word(name))))
        self.run_file(path)
        self.variables.set(_OPEN_RULE, [])

    def _is_left_to_others(self, path: str) -> bool:
        """Whether another build has read the file, or lies above this one."""
        above = folders_above(self.top)[1:]
        mains = (folder + name for folder in above for name in self.context.amd.main_files)
        return any(each in self.context.taken for each in (path, *mains))


@cache
def built_in(text: str) -> list[tuple[str, ...]]:
    """The arguments of each statement."""
    return [command.arguments for command in make_statements(text)]


def plain_path(name: str) -> str:
    """Make drops a leading `./`, and nothing else."""
    return re.sub(r"^(?:\./+)+(?=.)", "", name)
