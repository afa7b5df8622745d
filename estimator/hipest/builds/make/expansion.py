"""Make's variables: how they are set, what references to them give, and the tests on them.

A variable holds its text unexpanded. That of a simple one is escaped, so its flavour matters only to `+=`.
"""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import partial
from itertools import pairwise

from msgspec.structs import replace

from hipest.builds.interpreter import UNDECIDED, Interpreter, Truth
from hipest.builds.make.syntax import ARGUMENTS, Reference, make_statements, pieces
from hipest.builds.make.text import (
    LIST_FUNCTIONS,
    PERHAPS,
    SPACE,
    TEXT_FUNCTIONS,
    Text,
    alternatives,
    concatenated,
    escaped,
    has_text,
    known,
    live,
    marked,
    spaced,
    split,
    substitution,
    words_of,
)
from hipest.builds.record import BuildSyntaxError, Off, Reason, Word
from hipest.builds.variables import holds
from hipest.model.notes import UNKNOWN, Command

_ONE_VARIABLE = re.compile(r"\s*(?:\$[({]strip\s+)?\$[({](\w+)[)}]+\s*")
_CHOSEN_BY_VARIABLE = re.compile(r"(.*[^)}/])\$[({](\w+)[)}]([^$]*)")
_MOST_CHOICES = 50


class Expander:
    def __init__(self, makefile: Interpreter, command_line: Mapping[str, Text]) -> None:
        """`command_line` holds what an outer make gives to this one."""
        self._make, self._variables, self._words = makefile, makefile.variables, makefile.words
        self._command_line = command_line
        self.locals: dict[str, Text] = {}
        """The arguments of `call`, the variables of `foreach`, and the automatic ones of a recipe."""
        self.automatic_uses = 0
        """Counts the uses of automatic variables. One inside a function counts twice: it may be changed."""
        self.probed: set[str] = set()
        """The names that `wildcard` did not find."""
        self._has_effects = True
        self._expanding: list[str] = []
        self._undefined: list[str] = []
        """The variables that were found to be unset since the present test began."""

    # Variables

    def assign(self, name: str, operator: str, value: Text, origin: str = "file") -> None:
        """`value` is as written."""
        is_overridden, is_given = self._is_overridden(name), self._given(name) is not None
        if origin != "override" and (is_overridden or is_given):
            return
        if origin != "override" and is_overridden is None:
            self.under(PERHAPS, partial(self.assign, name, operator, value, "override"))
            return
        if is_given and not is_overridden:
            self._set(name, "override recursive", self.stored(name) or [])
        before = self._kinds(name)
        if operator == "undefine":
            self._variables.set(name, [])
            self._variables.set(f"{name} kind", [])
        elif operator == "+=" and before:
            self._append(name, value, before, origin)
        elif operator == "?=" and before:
            if not all(kind.sure for kind in before):
                self.under(PERHAPS, lambda: self._set(name, f"{origin} recursive", value))
        elif operator == "!=":
            self._set(name, f"{origin} recursive", self._shell(self.expand_all(value)))
        elif operator.startswith(":"):
            self._set(name, f"{origin} simple", escaped(self.expand_all(value)))
        else:
            self._set(name, f"{origin} recursive", value)

    def assign_for_goal(self, name: str, operator: str, value: Sequence[Word], modifiers: str) -> None:
        """Only the command line beats it. `value` is expanded already if the operator asks for that."""
        if self._given(name) is not None and "override" not in modifiers:
            self._variables.set(f"{name} kind", [])
        elif operator == "+=":
            before = self.stored(name)
            self._variables.set(name, [*before, SPACE, *value] if before else value)
            self._variables.set(f"{name} kind", [Word("override recursive")])
        else:
            self._set(name, "override recursive", [*value])

    def _set(self, name: str, kind: str, value: Text) -> None:
        """The first assignment, which may be a `+=` or a `?=`, keeps the words of arms that are off."""
        before = self._kinds(name)
        (self._variables.set if before else self._variables.append)(name, value)
        if [(each.text, each.sure) for each in before] != [(kind, True)]:
            self._variables.set(f"{name} kind", [Word(kind)])

    def _append(self, name: str, value: Text, kinds: Text, origin: str) -> None:
        flavours = {kind.text.partition(" ")[2] or "recursive" for kind in kinds}
        if "simple" in flavours:
            now = escaped(self.expand_all(value))
            value = now if len(flavours) == 1 or now == value else marked([*now, SPACE, *value], (), False)
        is_filled = self._variables.is_filled(name) or has_text(self._variables.get(name) or [])
        blank = [] if is_filled is False or has_text(value) is False else marked([SPACE], (), bool(is_filled))
        self._variables.append(name, [*blank, *value])
        is_changed = has_text(value)  # appending nothing leaves the origin as it was
        if (origin == "override" and is_changed is not False) or not all(kind.text for kind in kinds):
            after = [Word(f"{origin} {each}", sure=len(flavours) == 1) for each in sorted(flavours)]
            (self._variables.set if is_changed else self._variables.may_set)(f"{name} kind", after)

    def _kinds(self, name: str) -> Text:
        """The origins and flavours that a variable may have. An empty one stands for its being unset."""
        return live(self._variables.get(f"{name} kind") or ())

    def _given(self, name: str) -> Text | None:
        """What the command line sets. A switch is spelt as the Makefile would: 1, yes, TRUE."""
        value = self._make.context.switch(name)
        if name in self._command_line or value is None:
            return self._command_line.get(name)
        if value in ("ON", "OFF"):
            option = self._make.build.options.get(name)
            examples = [*option.choices, option.default] if option else []
            value = self._words.spelt(value, examples) or {"ON": "1", "OFF": ""}[value]
        return split(self._make.word(value))

    def stored(self, name: str) -> Text | None:
        """Unexpanded. None if it is not set."""
        if name in self.locals:
            self.automatic_uses += not (name[0].isalnum() or name[0] == "_")
            return escaped(self.locals[name])
        given, value = self._given(name), self._variables.get(name)
        if given is None or (is_overridden := self._is_overridden(name)):
            return value
        return escaped(given) if is_overridden is False else [Word(UNKNOWN)]

    def _is_overridden(self, name: str) -> bool | None:
        kinds = [kind.text.startswith("override") for kind in self._kinds(name)]
        return all(kinds) or None if any(kinds) else False

    def lookup(self, name: str) -> Text:
        value = self.stored(name)
        if name in self._expanding:  # make stops at a variable that refers to itself
            return [Word(UNKNOWN)]
        self._expanding.append(name)
        text = self.expand_all(value or [])
        self._expanding.pop()
        if value is None and name in self._words.platform:
            return split(Word(self._words.platform[name]))
        if self._is_unset(name):
            self._undefined.append(name)
            if not self._make.is_whole and name[:1].isalpha():
                text.append(Word("-" + UNKNOWN if re.search(self._words.make.options, name) else UNKNOWN))
        return text

    def _is_unset(self, name: str) -> bool:
        return not (name in self.locals or self._kinds(name) or self._given(name) is not None)

    def is_set(self, name: str) -> bool | None:
        return False if self._is_unset(name) else all(kind.sure for kind in self._kinds(name)) or None

    def values(self, names: Iterable[str]) -> dict[str, Text]:
        """The values of those that are set. No `eval` or `error` in them takes effect."""
        self._has_effects = False
        values = {name: self.lookup(name) for name in names if self.stored(name) is not None}
        self._has_effects = True
        return values

    @contextmanager
    def bound(self, values: Mapping[str, Text]) -> Iterator[None]:
        outer, self.locals = self.locals, {**self.locals, **values}
        self._make.spend(len(self.locals) // 4)
        yield
        self.locals = outer

    def under(self, test: Word, step: Callable[[], Text | None]) -> Text:
        """Takes a step under the tests that a word carries."""
        if holds(test):
            return step() or []
        sure = test.sure or bool(test.off)
        with self._make.branch(test.off, sure):
            text = step()
        return marked(text or [], test.off, sure)

    # References

    def expand(self, text: str, place: Word | None = None) -> Text:
        """Its plain words are noted as written at `place`, or else on the present line."""
        place = Word("", place.file, place.line) if place and place.file else self._make.word("")
        self._make.spend(1 + len(text) // 4)
        parts, found = [], pieces(text)
        for before, piece, after in zip(("", *found), found, (*found[1:], ""), strict=False):
            if isinstance(piece, str):
                parts.append(split(place._replace(text=piece)))
                continue
            uses, unset = self.automatic_uses, len(self._undefined)
            value = self._function(piece, place) if piece.function else self._variable(piece, place)
            is_folder = not piece.function and (str(after)[:1] == "/" or str(before)[-2:] in ("-I", "-L"))
            if is_folder and self._undefined[unset:] and has_text(value) is False:
                value = [*value, place._replace(text=UNKNOWN)]  # the environment must give it
            if piece.function or re.search("[$ ]", " ".join(piece.arguments)):
                self.automatic_uses += self.automatic_uses != uses
            self._make.spend(1 + len(value) // 2)
            parts.append(value)
        return concatenated(parts)

    def expand_all(self, value: Iterable[Word]) -> Text:
        text: Text = []
        for word in value:
            if "$" in word.text:
                with self._make.under(word.off, word.sure):
                    text += marked(self.expand(word.text, word), word.off, word.sure)
            else:
                self._make.spend(len(word.text) // 32)
                text += split(word) or [word]
        return text

    def _variable(self, reference: Reference, place: Word) -> Text:
        written, *change = reference.arguments
        text = self._computed(written, place) if "$" in written else self.lookup(written)
        if change:
            return spaced(self._counted(substitution(text, *(self.expand(side, place) for side in change))))
        return text

    def _computed(self, written: str, place: Word) -> Text:
        """As in `$(FLAGS_$(VENDOR))`, where another value of the switch would choose another variable."""
        names = alternatives(self.expand(written, place))
        values = ([Word(UNKNOWN)] if UNKNOWN in name else self.lookup(name) for name in names)
        text = [word for value in values for word in marked(value, (), len(names) == 1)]
        for name, off in self.variants(written, self._variable_names):
            text += marked(self.lookup(name), off, True) if name not in self._expanding else []
        return text

    def _variable_names(self, pattern: str) -> list[str]:
        names = self._variables.names()
        self._make.spend(len(names) // 8)
        start, _, end = pattern.partition("*")
        return [name for name in names if name.startswith(start) and name.endswith(end) and " " not in name]

    def variants(self, written: str, matching: Callable[[str], Iterable[str]]) -> Iterator[tuple[str, Off]]:
        """The names that other values of a switch would give to `start$(SWITCH)end`."""
        match = _CHOSEN_BY_VARIABLE.fullmatch(written.strip())
        if not match or self._make.off or not self._is_option(match[2]):
            return
        start, value = known(self.expand(match[1])), known(self.lookup(match[2]))
        for name in matching(f"{start}*{match[3]}") if start and value is not None else ():
            if (choice := name[len(start or "") : len(name) - len(match[3])]) and choice != value:
                self._declare(match[2], [choice])
                yield name, (Reason(match[2], choice, self._make.file, self._make.line),)

    def _counted(self, words: Iterable[Word]) -> Iterator[Word]:
        for word in words:
            self._make.spend(1 + len(word.text) // 32)
            yield word

    # Functions

    def _function(self, call: Reference, place: Word) -> Text:
        match call:
            case "if", (test, *arms):
                return self._if(test, [*arms, "", ""], place)
            case "and" | "or", operands:
                return self._logical(call.function, operands, place)
            case "foreach", (name, items, body):
                return self._foreach(name.strip(), words_of(self.expand(items, place)), body, place)
        return self._applied(call.function, [self.expand(argument, place) for argument in call.arguments])

    def _applied(self, function: str, given: list[Text]) -> Text:
        if len(given) < ARGUMENTS.get(function, 0):
            return [Word(UNKNOWN)]
        if function in LIST_FUNCTIONS:
            return spaced(self._counted(LIST_FUNCTIONS[function](*given)))
        if function in TEXT_FUNCTIONS:
            return list(self._counted(TEXT_FUNCTIONS[function](*given)))
        make, text = self._make, given[0]
        match function:
            case "call":
                return self._call(text, given[1:])
            case "wildcard":
                return spaced(path for word in words_of(text) for path in self._wildcard(word))
            case "abspath" | "realpath":
                absolute = partial(make.files.absolute, make.folder)
                return spaced(word._replace(text=absolute(word.text)) for word in words_of(text))
            case "value" | "origin" | "flavor" if (name := known(text)) is not None:
                return self._about(name, function)
            case "shell":
                return self._shell(text)
            case "eval" | "error" | "info" | "warning":
                self._take_effect(function, text)
                return []
        return [Word(UNKNOWN)]

    def _take_effect(self, function: str, text: Text) -> None:
        if self._has_effects and function == "eval":
            self.evaluate(text)
        elif self._has_effects and function == "error" and "@" not in self.locals:
            self._make.refuse()

    def _about(self, name: str, question: str) -> Text:
        if question == "value":
            value = self.stored(name) or []
            is_simple = name in self.locals or any("simple" in kind.text for kind in self._kinds(name))
            return self.expand_all(value if is_simple else escaped(value))
        kinds = self._kinds(name)
        if self._given(name) is not None and self._is_overridden(name) is False:
            kinds = [Word("command line recursive")]
        if not kinds:
            self._undefined.append(name)
            return [Word("undefined")]
        origin, _, flavour = kinds[0].text.rpartition(" ")
        return split(Word(origin if question == "origin" else flavour)) if known(kinds) else [Word(UNKNOWN)]

    def _if(self, test: str, arms: Sequence[str], place: Word) -> Text:
        """The arm that is not taken is expanded only if a switch decides, or a recursion would never end."""
        value = has_text(self.expand(test.strip(), place))
        if value is None:
            return [w for arm in arms[:2] for w in self.under(PERHAPS, partial(self.expand, arm, place))]
        taken, other = arms[:2] if value else (arms[1], arms[0])
        text = self.expand(taken, place)
        names = [name for name in _names_in(test) if self._is_option(name) and name.isupper()]
        if names and other and "$(call" not in other and (flips := self._equal(test, "").flips):
            off = (Reason(*flips[0], self._make.file, self._make.line),)
            text += self.under(Word("", off=off), partial(self.expand, other, place))
        return text

    def _logical(self, function: str, operands: Sequence[str], place: Word) -> Text:
        for number, operand in enumerate(operands, 1):
            text = self.expand(operand.strip(), place)
            value = has_text(text)
            if number == len(operands) or value == (function == "or"):
                return text
            if value is None:
                rest = self.under(PERHAPS, partial(self._logical, function, operands[number:], place))
                return [*marked(text, (), False), *rest] if function == "or" else rest
        return []

    def _foreach(self, name: str, items: list[Word], body: str, place: Word) -> Text:
        text: Text = []
        is_first = True
        for item in items:
            blank = [] if is_first or item.off else marked([SPACE], (), item.sure)
            with self.bound({name: [item._replace(off=(), sure=True)]}):
                step = partial(self.expand, body, place)
                text += [*blank, *self.under(item, step)]
            is_first &= bool(item.off)
        return text

    def _call(self, function: Text, arguments: list[Text]) -> Text:
        name = (known(function) or UNKNOWN).strip()
        if name in LIST_FUNCTIONS or name in TEXT_FUNCTIONS:
            return self._applied(name, arguments[: ARGUMENTS[name]])
        # A recursion whose end hangs on what is not known would not end.
        is_endless = (self._make.off or not self._make.sure) and self._expanding.count(f"call {name}") > 8
        if UNKNOWN in name or not self._has_effects or is_endless:
            return [Word(UNKNOWN)]
        hidden = {key: list[Word]() for key in self.locals if key.isdecimal()}
        numbered = {str(number): value for number, value in enumerate([function, *arguments])}
        self._expanding.append(f"call {name}")
        with self.bound(hidden | numbered):
            body = self.stored(name)
            text = self.expand_all(body) if body else self.lookup(name)
        self._expanding.pop()
        return text

    def evaluate(self, text: Text) -> None:
        """Reads text as statements."""
        make, sure = self._make, all(word.sure for word in live(text))
        source = "".join(word.text if word.sure else f"{word.text} " for word in live(text))
        if not sure or source.strip() == UNKNOWN:
            make.does_not_follow("the text that it evaluates cannot be known")
        line = make.line
        try:
            commands = _placed(make_statements(source), line)
        except BuildSyntaxError:
            make.does_not_follow("the text that it evaluates cannot be parsed")
            return
        self.under(Word("", sure=sure), partial(make.run, commands))
        make.line = line

    def _wildcard(self, word: Word) -> list[Word]:
        """What the scan lacks may well be there when it is built, unless it is source code."""
        make, files = self._make, self._make.files
        pattern = files.scan_path(make.folder, word.text)
        found = [] if word.text.endswith("/") else make.paths(word)
        if not word.text.endswith(files.code_endings):
            inside = make.paths(word._replace(text=f"{word.text}/**")) if pattern != "." else []
            folders = {"/".join(path.text.split("/")[: pattern.count("/") + 1]) for path in inside}
            found = sorted([*found, *(word._replace(text=folder) for folder in folders)])
        if re.search(r"[?\[]", pattern) and not pattern.startswith("../"):
            found = [path for path in found if fnmatchcase(path.text, pattern)]
        if not found:
            self.probed.add(word.text)
            return [] if word.text.endswith(files.code_endings) else [word._replace(sure=False)]
        return [path._replace(text=self.as_written(path.text, word.text)) for path in found]

    def as_written(self, path: str, pattern: str) -> str:
        """A path of the scan, with the start that a pattern gave it."""
        files, folder = self._make.files, self._make.folder
        start = re.split(r"[*?\[]", pattern)[0]
        start = start[: start.rfind("/") + 1]
        rest = posixpath.relpath(files.absolute(path), files.absolute(folder, start))
        return start + rest + ("/" if pattern.endswith("/") else "") if rest != "." else start

    def _shell(self, command: Text) -> Text:
        """Nothing is run. The system is Linux, and the files that `find` or `ls` may list are the scan's."""
        make = self._make
        match [word.text.strip("'\"").replace("\\", "") for word in words_of(command) if not word.off]:
            case ["uname"] | ["uname", "-s"]:
                return [make.word(self._words.platform["CMAKE_SYSTEM_NAME"])]
            case ["pwd"]:
                return [make.word(make.files.absolute(make.folder))]
            case ["echo", text, "|", "tr", "A-Z" | "[:upper:]", "a-z" | "[:lower:]"] if known(command):
                return [make.word(text.lower())]
            case ["which", program, *_] | ["command", "-v", program, *_]:
                return [make.word(f"{UNKNOWN}/{posixpath.basename(program)}")]
            case [program, *_] if program.endswith("config"):
                return [make.word(f"-{UNKNOWN}")]
            case ["find", *rest] if "-name" in rest and "|" not in rest:
                folders = rest[: next(n for n, text in enumerate(rest) if text.startswith(("-", "(", "!")))]
                names = [text for before, text in pairwise(rest) if before == "-name"]
                patterns = [f"{folder.rstrip('/')}/**/{name}" for folder in folders or "." for name in names]
            case ["ls", *patterns] if all(re.fullmatch(r"[\w./*][\w./*-]*", each) for each in patterns):
                pass
            case _:
                return [make.word(UNKNOWN)]
        found = (path for pattern in patterns for path in self._wildcard(make.word(pattern, sure=False)))
        return spaced(found) or [PERHAPS]

    # Tests

    def test(self, directive: str, *operands: str) -> Truth:
        if not operands:
            return UNDECIDED
        truth = self._defined(*operands) if directive.endswith("def") else self._equal(*operands)
        return truth.negated() if directive.startswith("ifn") else truth

    def _defined(self, written: str) -> Truth:
        """`ifdef` asks whether there is any text, and does not expand it."""
        name = (known(self.expand(written)) or UNKNOWN).strip()
        if name in self._words.platform and self._is_unset(name):
            return Truth(bool(self._words.platform[name]))
        value = self.stored(name) or []
        is_set = has_text(value) and self._make.context.switch(name) != "OFF"
        if UNKNOWN in name or is_set is None or (self._is_unset(name) and not self._is_switch(name, "")):
            return UNDECIDED
        return self._flips(name, value, "", is_set)

    def _equal(self, left: str, right: str) -> Truth:
        left, right = (right, left) if "$" not in left else (left, right)
        self._undefined = []
        value, other = self.expand(left), self.expand(right)
        text, wanted = known(value), known(other)
        variable = _ONE_VARIABLE.fullmatch(left)
        names = [name for name in _names_in(left) if name not in self.locals]
        choices = re.findall(r"(?<=[\s,])[\w.+-]+(?=[\s,)}])", left)
        choices = [wanted] if variable and wanted else choices
        is_open = not all(self._is_switch(name, *choices) for name in self._undefined)
        if wanted == "" and has_text(value):
            text = text or UNKNOWN
        elif text is None or wanted is None or is_open:
            if names and text is not None and choices:
                self._declare(names[0], choices)
            return UNDECIDED
        is_same = text == wanted
        if variable and self._make.context.switch(variable[1]) in ("ON", "OFF"):
            is_same |= self._words.is_same(text or "OFF", wanted or "OFF")
        if variable and wanted:
            return self._flips(variable[1], value, wanted, is_same)
        if variable:
            return self._flips(variable[1], value, "", not is_same).negated()
        dormant = [(word.off[0].switch, word.off[0].value) for word in words_of(value) if word.off][:1]
        for name in names[:1]:
            self._declare(name, choices)
            is_chosen = known(self.lookup(name)) in choices or not self._is_option(name)
            dormant.append((name, "" if is_chosen else next(iter(choices), "")))
        return Truth(is_same, tuple(dormant))

    def _flips(self, name: str, value: Text, wanted: str, holds: bool) -> Truth:
        """Adds the switches that would change a test for `wanted`, or for any text if that is empty."""
        if name in self.locals or name in self._words.platform:
            return Truth(holds)
        self._declare(name, [wanted])
        words = [Word(UNKNOWN[0]), *(word for word in words_of(value) if word.off)]
        return self._make.truth(
            name, words, lambda text: holds if text == UNKNOWN[0] else text == wanted or not wanted, wanted
        )

    def _is_switch(self, name: str, *choices: str) -> bool:
        """Whether a variable that is not set is there to be set on the command line, and so is off."""
        words = self._words
        if name in words.platform or not name[:1].isalpha():
            return True
        if not self._make.is_whole:
            return False
        if name == "MAKECMDGOALS" or not name.isupper() or name in self._variables:
            return True  # the environment does not give it
        if not any(choices):
            return not words.is_found(name) and not name.startswith("MAKE")
        return words.is_switch(name) or any(
            words.opposite(c) or words.turns_cuda_on(name, c) for c in choices
        )

    def _is_option(self, name: str) -> bool:
        """Whether its value is written out, and so is a default that whoever builds may replace."""
        value = self._variables.get(name) or []
        is_plain = not any("$" in word.text or word.off or not word.sure for word in value)
        return is_plain and name not in self.locals and name not in self._words.platform

    def _declare(self, name: str, choices: Sequence[str]) -> None:
        if not self._is_option(name):
            return
        written = self._variables.get(name) or []
        is_new = name not in self._make.build.options
        option = self._make.declare(name, "".join(word.text for word in written).strip())
        if is_new and written and written[0].file:
            option.file, option.line = written[0].file, written[0].line
        option.choices = [*dict.fromkeys(filter(None, [*option.choices, *choices]))][:_MOST_CHOICES]


def _names_in(text: str) -> list[str]:
    return re.findall(r"\$[({](\w+)[)}]", text)


def _placed(commands: Iterable[Command], line: int) -> tuple[Command, ...]:
    """On the line of the `eval`. Their arms span no lines of the file."""
    return tuple(replace(each, line=line, end_line=0, body=_placed(each.body, line)) for each in commands)
