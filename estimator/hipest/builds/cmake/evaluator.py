"""Evaluates a CMake project: its folders, modules, functions and loops."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import NamedTuple

from hipest.builds.cmake.computing import COMPUTING, add_to_string
from hipest.builds.cmake.conditions import Conditions, is_true
from hipest.builds.cmake.targets import Targets
from hipest.builds.cmake.values import CACHE, PROPERTY, Call, Values, are_known, items_of, known_text, live
from hipest.builds.interpreter import Context, Interpreter, Jump, Truth, all_of
from hipest.builds.record import ConverterRun, Off, Reason, Word, is_whole_project
from hipest.builds.variables import SharedList, unsure
from hipest.model.compat import CMAKE, FOLDER
from hipest.model.notes import UNKNOWN, Command

_DEEPEST_CALL = 20
_STEPS_PER_CALL = 10
_MOST_IDLE_CALLS = 3
_MOST_WASTED = 15_000
_MOST_WHILE_OFF, _MOST_FOR_A_LOOP = 20_000, 400_000
"""Steps. What is off only tells which option a source belongs to, and a large project's tests mostly are."""
_MOST_TURNS = 1_000
"""A loop that counts further is evaluated once, for any count."""
_BOOL = re.compile(r"\$<BOOL:\$\{(\w+)\}>")
_VALUE = re.compile(r'"?((?:-D)?\w+)=(?:\$<BOOL:)?\$\{(\w+)\}>?')
_RUNNING = ("add_custom_command", "add_custom_target", "execute_process")


class _Function(NamedTuple):
    file: str
    definition: Command
    parameters: list[str]
    macro_arguments: Mapping[str, Sequence[Word]]
    """Those of the macro that defined it."""
    off: Off
    sure: bool


@dataclass
class _Past:
    """Of the calls of one function."""

    useful: int = 0
    wasted: int = 0
    while_off: int = 0
    """All three count steps."""
    outputs: dict[str, None] = field(default_factory=dict)
    named: set[int] = field(default_factory=set)
    """The positions of the arguments that name an output."""


def _is_news(value: SharedList) -> bool:
    return value.is_filled and are_known(value.words)


class CMake(Interpreter):
    def __init__(self, context: Context, top: str) -> None:
        super().__init__(context, top)
        self._values = Values(self)
        self._targets = Targets(self._values)
        self._functions: dict[str, list[_Function]] = {}
        """The definitions that each may have."""
        self._conditions = Conditions(self._values, self._functions.__contains__)
        self._past = defaultdict[str, _Past](_Past)
        self._loop_steps = Counter[tuple[str, int, bool]]()
        self._calls: list[str] = []
        self._idle_calls = Counter[tuple[str, Off]]()
        self._as_written: dict[str, Callable[[Command], None]] = {
            "set": self._set,
            "function": self._define,
            "macro": self._define,
            "foreach": self._foreach,
            "while": self._while,
            "block": self._block,
            "message": self._message,
        }
        self._expanded: dict[str, Callable[[Call], None]] = {
            **self._targets.commands,
            **dict.fromkeys(("return", "break", "continue"), self._leave),
            **dict.fromkeys(("cmake_minimum_required", "cmake_policy"), self._set_policy),
            "option": self._option,
            "cmake_dependent_option": self._dependent_option,
            "unset": self._unset,
            "project": self._project,
            "enable_language": self._enable_language,
            "find_package": self._find_package,
            "include": self._include,
            "include_guard": self._include_guard,
            "add_subdirectory": self._add_subdirectory,
            "cmake_language": self._cmake_language,
        }

    def evaluate(self) -> None:
        self.is_whole = is_whole_project(self.context.scripts.get(self.top))
        for name in ("CMAKE", "PROJECT"):
            self._values.set_text(
                f"{name}_SOURCE_DIR", self.files.absolute(self.folder) if self.is_whole else UNKNOWN
            )
            self._values.set_text(f"{name}_BINARY_DIR", "/@build")
        if not self.is_whole:
            self.build.fragments.add(self.top)
        self._run_folder(self.top)
        self._note_unset()
        self._targets.generate()
        links = (link for target in self.build.targets for link in target.links)
        self._note_compilers(dict.fromkeys(chain(self.build.all_flags(), self.build.links, links)))

    def _note_unset(self) -> None:
        options = self.build.options.values()
        off = {(o.file, o.line, o.default): o for o in options if not is_true(o.default)}
        for name in (name for name in self.variables.names() if not name.startswith(PROPERTY)):
            words = self.variables.get(name) or []
            copied = off.get((words[0].file, words[0].line, words[0].text)) if len(words) == 1 else None
            if copied and copied.name not in self.build.switches:
                self.build.unset.setdefault(name, Reason(copied.name, "ON", copied.file, copied.line))
            if words and words[-1].off and not any(is_true(word.text) for word in live(words)):
                self.build.unset.setdefault(name.removeprefix(CACHE), words[-1].off[0])

    def _note_compilers(self, words: Iterable[Word]) -> None:
        """Of flags, libraries and programs, those that only AMD's toolkit has."""
        calls_for_hip = re.compile(self.context.amd.hip_word).search
        self.build.languages += self.here(
            word._replace(text="HIP") for word in words if calls_for_hip(word.text)
        )

    def test(self, arguments: Sequence[str]) -> Truth:
        self.spend(2 * len(arguments))
        return self._conditions.test(arguments)

    def execute(self, command: Command) -> None:
        name = command.name
        if name in self._as_written:
            self._as_written[name](command)
        elif name in self._functions or name not in self.words.idle_commands:
            call = self._values.call(name, command.arguments) if name in COMPUTING else self._call(command)
            if name == "string" and call.texts[:1] in (["TOUPPER"], ["TOLOWER"]) and command.arguments[1:]:
                self._values.note_copy(call.texts[-1], command.arguments[1])
            self._dispatch(call)

    def _dispatch(self, call: Call) -> None:
        self.spend(len(call.texts) // 2)
        name = call.name
        if name in self._functions:
            self._call_function(call)
            return
        call.name = name = name.removeprefix("_") if name[1:] in self._functions else name  # what it replaced
        if name in COMPUTING:
            COMPUTING[name](self._values, call)
        else:
            self._expanded.get(name, self._foreign)(call)

    def _call(self, command: Command) -> Call:
        """Where an argument hangs on an option, that is kept: the option's value alone would not tell."""
        arguments = []
        for written in command.arguments:
            marked = _BOOL.sub(self._switched, written) if "$<BOOL" in written else written
            arguments += self._values.expand(marked)
            macro = _VALUE.fullmatch(written)
            if macro and (truth := self.test([macro[2]])).flips and not truth.value:
                reason = Reason(*truth.flips[0], self.file, self.line)
                arguments.append(Word(f"{macro[1]}=1", self.file, self.line, (reason,)))
        return Call(command.name, arguments)

    def _switched(self, test: re.Match[str]) -> str:
        truth = Truth(None) if test[1] in self._values.macro_arguments else self.test([test[1]])
        if truth.flips and re.fullmatch(r"[\w-]*", "".join(truth.flips[0])):
            return f"$<SWITCH:{int(bool(truth.value))},{','.join(truth.flips[0])}>"
        return test[0]

    def _foreign(self, call: Call) -> None:
        """A command that is not followed. It may build the sources given, run a program or set a variable."""
        name, texts, words = call.name, call.texts, call.items()
        sources = [word for word in words if word.text.endswith(self.files.source_endings)]
        self._note_converters(call, words)
        self._note_compilers([self.word(name), *(words if name in _RUNNING[:2] else ())])
        self.build.links += self.here(word for word in words if name not in _RUNNING and "::" in word.text)
        if texts and sources and re.search(self.words.target_command, name):
            is_program = re.search(self.words.program_command, name)
            self._targets.add("program" if is_program else "library", call.after("NAME") or texts[0], words)
            return
        self._name_sources(sources)
        self._values.forget(*(text for before, text in pairwise(texts) if before.endswith("VARIABLE")))
        if name == "configure_file" and texts[1:] and texts[1].lower().endswith(self.files.code_endings):
            self.build.templates += self.here(self.paths(call.arguments[0]) or [self.word(UNKNOWN)])
        elif name.startswith(("get_", "try_")):
            self._values.forget(*texts[:1])
        elif not name.startswith(("set_", "add_", "target_", "configure_")):
            ends = (text for text in (*texts[:1], *texts[-1:]) if text.isidentifier())
            self._values.forget(*(text for text in ends if not self._values.lookup(text)))

    def _name_sources(self, words: Iterable[Word]) -> None:
        sources = (word for word in words if word.text.endswith(self.files.source_endings))
        self.build.named += self.here(path for word in sources for path in self.paths(word))

    def _note_converters(self, call: Call, words: Sequence[Word]) -> None:
        is_converter = re.compile(self.context.amd.converter).search
        tools = [word for word in words if call.name in _RUNNING and is_converter(word.text)]
        for tool in self.here([self.word("")] if is_converter(f"{call.name}(") else tools[:1]):
            given = [word for word in words if word.text.endswith(self.files.code_endings)]
            is_known = not any(UNKNOWN in word.text for word in words if word not in tools[:9])
            sources = self.here(path for word in given for path in self.paths(word)) if is_known else []
            if sources or not (given and is_known):
                self.build.converters.append(ConverterRun(tool._replace(text="hipify"), tuple(sources)))

    def _message(self, command: Command) -> None:
        if command.arguments[:1] == ("FATAL_ERROR",):
            self.refuse()
            self.jump = Jump(frozenset(), True)

    def _leave(self, call: Call) -> None:
        for name in call.texts[1:] if call.texts[:1] == ["PROPAGATE"] else ():
            self._values.set_in_parent(name, self._values.lookup(name) or [])
        self.jump = Jump(frozenset([call.name]), True)

    def _set_policy(self, call: Call) -> None:
        match call.texts:
            case ["VERSION", version, *_]:
                self._values.require_version(version)
            case ["SET", policy, behaviour]:
                self._values.set_text(f"policy {policy}", behaviour)
            case ["GET", _, output, *_]:
                self._values.forget(output)

    def _set(self, command: Command) -> None:
        """It is given its arguments as written, because most uses of it add to a list or a string."""
        values, written = self._values, command.arguments
        name = known_text(items_of(values.expand(written[0]))) if written else ""
        own = f"${{{name}}}"
        is_plain = written[1:] and {"CACHE", "PARENT_SCOPE"}.isdisjoint(written)
        if is_plain and name not in values.macro_arguments:
            if written[1] == own:
                values.append(name, self._call(Command("set", written[2:])).items())
                return
            if written[1].startswith(f'"{own} ') and not written[2:]:
                add_to_string(values, name, items_of(values.expand(written[1].replace(own, "", 1))))
                return
        call = self._call(Command("set", written[1:]))
        texts = call.texts
        if "CACHE" in texts[-4:]:
            at = len(texts) - texts[::-1].index("CACHE") - 1
            is_forced = "FORCE" in texts[at + 3 :] or texts[at + 1 : at + 2] == ["INTERNAL"]
            words = call.items(0, at)
            self._cache(name, words if live(words) else [self.word(""), *words], is_forced, "CMP0126")
        elif texts[-1:] == ["PARENT_SCOPE"]:
            values.set_in_parent(name, call.items(0, len(texts) - 1))
        else:
            values.set(name, call.items())
            values.note_copy(name, written[1] if len(written) == 2 else "")
        if re.fullmatch(r"CMAKE_\w+_COMPILER", name):
            self._note_compilers(call.items()[:1])

    def _cache(self, name: str, words: Sequence[Word], is_forced: bool, policy: str) -> None:
        """Under the old behaviour of the `policy`, a new entry takes the place of a variable."""
        values = self._values
        is_new = is_forced or not self.variables.is_filled(CACHE + name)
        if not is_forced:
            self.declare(name, ";".join(word.text for word in live(words)))
        if is_forced or (is_new and self.context.switch(name) is None):
            held = [] if is_forced else live(self.variables.get(CACHE + name) or ())
            is_same = {word.text for word in held} <= {"", *(word.text for word in words)}
            values.set(CACHE + name, words if is_same else [*held, *map(unsure, words)])
        if is_new and values.is_old(policy) and name in self.variables:
            values.set(name, [])

    def _option(self, call: Call) -> None:
        if not call.texts:
            return
        name, default = call.texts[0], call.items(2, 3) or [self.word("OFF")]
        if self.variables.is_filled(name) and not self._values.is_old("CMP0077"):
            return
        value = known_text(default)
        if UNKNOWN not in value:
            default = [self.word("ON" if value.upper() in ("ON", "1", "YES", "TRUE", "Y") else "OFF")]
        self._cache(name, default, False, "CMP0077")

    def _dependent_option(self, call: Call) -> None:
        if len(call.texts) < 5:
            return
        name, needs = call.texts[0], call.items(3, len(call.texts) - 1)
        tests = (re.findall(r'[()]|"[^"]*(?=")|[^\s()"]+', word.text) for word in live(needs) if word.text)
        truth = all_of(map(self.test, tests)) if are_known(needs) else Truth(None)
        self._option(Call("option", call.arguments[:3]))
        self._values.needs.pop(name, None)
        if truth.value is False and is_true(known_text(self._values.lookup(name) or [])):
            self._values.needs[name] = truth.flips
        if not truth.value:
            self._values.set(name, self._values.lookup(name) or [])
            with self.branch((), truth.value is False):
                self._values.set(name, call.items(len(call.texts) - 1))

    def _unset(self, call: Call) -> None:
        match call.texts:
            case [name, "PARENT_SCOPE"]:
                self._values.set_in_parent(name, [])
            case [name, "CACHE"]:
                self._values.set(CACHE + name, [])
            case [name]:
                self._values.set(name, [])

    def _define(self, command: Command) -> None:
        name, *parameters = self._values.call("", command.arguments).texts or [""]
        function = _Function(
            self.file, command, parameters, self._values.macro_arguments, self.off, self.sure
        )
        known = self._functions.get(name := name.lower(), [])
        if self.off and known and not known[0].off:
            return
        rivals = [other for other in known if other.definition is not command and not other.off]
        if rivals and self.sure:
            self._functions[f"_{name}"] = rivals
        self._functions[name] = [function] if self.sure else [*rivals[-3:], function]

    def _call_function(self, call: Call) -> None:
        """One that has taken many steps, to set no property and find no known value, is passed by."""
        past, definitions = self._past[call.name], self._functions[call.name]
        if past.wasted > _MOST_WASTED + 4 * past.useful or (self.off and past.while_off > _MOST_WHILE_OFF):
            self._name_sources(call.items())
            self.does_not_follow(f"{call.name} takes too many steps")
            self._values.forget(
                *past.outputs, *(text for at in past.named for text in call.texts[at : at + 1])
            )
            return
        steps = self.context.steps_left
        with self.variables.apart() as changes:
            for function in definitions:
                with self.branch((), len(definitions) == 1):
                    self._invoke(function, call)
        self.variables.merge([(changes, (), True)])
        steps -= self.context.steps_left
        past.while_off += steps if self.off else 0
        if any(name.startswith(PROPERTY) or (value and _is_news(value)) for name, value in changes.items()):
            past.useful += max(steps, 0)
        else:
            past.wasted += steps
            past.named |= {at for at, text in enumerate(call.texts) if text in changes}
            past.outputs |= dict.fromkeys(sorted(changes.keys() - set(call.texts))[:20])

    def _invoke(self, function: _Function, call: Call) -> None:
        self.spend(_STEPS_PER_CALL + len(call.texts))
        # Calls that are off, and name no file, soon have nothing new to tell.
        is_idle = bool(self.off) and not any("." in word.text for word in call.items())
        self._idle_calls[call.name, self.off[:1]] += is_idle
        if is_idle and self._idle_calls[call.name, self.off[:1]] > _MOST_IDLE_CALLS:
            return
        may_never_end = (self.off or not self.sure) and self._calls.count(call.name) > 1
        if may_never_end or len(self._calls) > _DEEPEST_CALL:
            self.does_not_follow(f"{call.name} is called too deeply")
            return
        values, count = self._values, len(function.parameters)
        bound = {f"ARGV{number}": items_of([argument]) for number, argument in enumerate(call.arguments)}
        bound |= {name: call.items(at, at + 1) for at, name in enumerate(function.parameters)}
        if (
            0 < count <= len(call.texts)
        ):  # what is off after it belongs to the rest, as in `f(name ${SOURCES})`
            bound[function.parameters[-1]] = bound[f"ARGV{count - 1}"]
        rest = call.items(count)
        bound |= {"ARGV": call.items(), "ARGN": rest if live(rest) else [self.word(""), *rest]}
        bound["ARGC"] = [self.word(str(len(call.texts)) if are_known(call.arguments) else UNKNOWN)]
        outer = self.file, self.line, self._targets.caller, values.macro_arguments
        self._targets.caller = self._targets.caller or (self.file, self.line)
        self._calls.append(call.name)
        self.file = function.file
        if function.definition.name == "macro":
            values.macro_arguments = {**bound, **function.macro_arguments}
            self.run(function.definition.body)
        else:
            values.macro_arguments = function.macro_arguments
            with values.scope():
                for name, words in bound.items():
                    values.set(name, words)
                values.set_text(
                    "CMAKE_CURRENT_FUNCTION_LIST_DIR", self.files.absolute(posixpath.dirname(self.file))
                )
                self.run(function.definition.body)
            self.jump = None
        self._calls.pop()
        self.file, self.line, self._targets.caller, values.macro_arguments = outer

    def _block(self, command: Command) -> None:
        call = self._values.call("block", command.arguments)
        has_scope = "SCOPE_FOR" not in call.texts or "VARIABLES" in call.texts
        with self._values.scope() if has_scope else nullcontext():
            self.run(command.body)
            for name in call.texts[call.texts.index("PROPAGATE") + 1 :] if "PROPAGATE" in call.texts else ():
                self._values.set_in_parent(name, self._values.lookup(name) or [])

    def _foreach(self, command: Command) -> None:
        call = self._values.call("foreach", command.arguments)
        names = call.texts[:1]
        if "ZIP_LISTS" in call.texts[2:]:
            at = call.texts.index("ZIP_LISTS", 2)
            names = (
                call.texts[: at - 1] if at > 2 else [f"{names[0]}_{n}" for n in range(len(call.texts) - 3)]
            )
        before = {name: self.variables.get(name) or [] for name in names}
        self._loop(command, names, self._while_affordable(self._turns(call)))
        for name, words in before.items():
            self._values.set(name, words)

    def _while_affordable(self, turns: list[Word]) -> Iterator[Word]:
        """Once the loop has taken its steps, one turn with an unknown value stands for the rest."""
        place, steps = (self.file, self.line, bool(self.off)), self.context.steps_left
        for number, turn in enumerate(turns):
            if number and self._loop_steps[place] > (_MOST_WHILE_OFF if place[2] else _MOST_FOR_A_LOOP):
                self.line = place[1]
                self.does_not_follow("a loop takes too many steps")
                self._name_sources(turns[number:])
                yield from () if self.off else [Word(UNKNOWN)]
                return
            yield turn
            self._loop_steps[place] += steps - (steps := self.context.steps_left)

    def _turns(self, call: Call) -> list[Word]:
        match call.texts:
            case [_, "RANGE", *limits]:
                if are_known(call.arguments) and re.fullmatch(r"(?: \d{1,9}){1,3}", " " + " ".join(limits)):
                    start, stop, step = [
                        *([] if limits[1:] else [0]),
                        *map(int, " ".join(limits).split()),
                        1,
                    ][:3]
                    if step and 0 <= stop - start <= _MOST_TURNS * step:
                        return [self.word(str(number)) for number in range(start, stop + 1, step)]
            case texts if "ZIP_LISTS" in texts[2:]:
                pass
            case [_, "IN", *_]:
                keyword, words = "", []
                for word in call.items(2):
                    if word.text in ("LISTS", "ITEMS"):
                        keyword = word.text
                    else:
                        words += [word] if keyword == "ITEMS" else self._list(word.text)
                return words
            case _:
                return call.items(1)
        return [self.word(UNKNOWN)]

    def _list(self, name: str) -> list[Word]:
        words = self._values.lookup(name)
        if words is None:
            return [self.word(UNKNOWN)] if UNKNOWN in name or self.words.is_found(name) else []
        has_several = len(live(words)) > 1
        return [word for word in words if word.text or (word.sure and has_several)]

    def _while(self, command: Command) -> None:
        def turns() -> Iterator[Word]:
            for _ in range(_MOST_TURNS):
                self.line = command.line
                if (holds := self.test(command.arguments).value) is None:
                    break
                if not holds:
                    return
                yield Word("")
            yield Word(UNKNOWN)

        self._loop(command, [], turns())

    def _loop(self, command: Command, names: Sequence[str], turns: Iterable[Word]) -> None:
        """An unknown turn stands for any number of them."""
        leaving = None
        with ExitStack() as stack:
            for word in turns:
                self.spend(3)
                is_sure = word.sure and UNKNOWN not in word.text
                with self.branch(word.off, is_sure):
                    for name in names:
                        self._values.set(name, [Word(word.text, word.file, word.line)])
                    (self._repeat if word.text == UNKNOWN and not word.off else self.run)(command.body)
                jump, self.jump = self.jump, None
                if not jump or jump.happens is False or word.off or jump.kinds <= {"continue"}:
                    continue
                is_final = bool(jump.happens) and is_sure
                if "return" in jump.kinds:
                    leaving = jump._replace(
                        kinds=frozenset(["return"]), happens=(is_final and not leaving) or None
                    )
                if is_final:
                    break
                stack.enter_context(self.branch((), False))
                if command.name == "while":  # its end is not known now
                    self._repeat(command.body)
                    break
        self.jump = leaving

    def _repeat(self, body: Sequence[Command]) -> None:
        """For any number of turns. What one turn sets, an earlier one may have set to anything."""
        with self.variables.apart() as changes:
            self.run(body)
        names = [name for name in self.variables.replaced(changes) if not name.startswith((PROPERTY, "^"))]
        has_effects = any(name.startswith(PROPERTY) for name in changes)
        self.variables.merge([(changes, (), True)])
        for name in names:
            self.variables.may_set(name, [self.word(UNKNOWN)])
        if names and has_effects:
            self.run(body)

    def _project(self, call: Call) -> None:
        for name in call.texts[:1]:
            values, here = self._values, self.files.absolute(self.folder)
            values.set_text("PROJECT_NAME", name)
            if not self.build.projects and self.is_whole:
                values.set_text("CMAKE_PROJECT_NAME", name)
            self.build.projects.append(name)
            for variable in ("PROJECT_SOURCE_DIR", f"{CACHE}{name}_SOURCE_DIR"):
                values.set_text(variable, here)
            self._enable_language(Call("enable_language", call.between(1)))

    def _enable_language(self, call: Call) -> None:
        asked = (word for word in call.items() if word.text in ("CUDA", "HIP"))
        self.build.languages += self.here(word._replace(file=self.file, line=self.line) for word in asked)

    def _find_package(self, call: Call) -> None:
        for name in call.texts[:1]:
            self._enable_language(Call("", [self.word(name.upper().removesuffix("TOOLKIT"))]))
            self.build.links += self.here(map(self.word, call.texts))
            self._values.forget(f"{name}_FOUND", f"{name.upper()}_FOUND")

    def _include(self, call: Call) -> None:
        values = self._values
        values.forget(*filter(None, [call.after("RESULT_VARIABLE")]))
        for name in call.items(0, 1):
            if name.text.endswith(f"{FOLDER}/{CMAKE}"):
                path = self.files.scan_path(self.folder, name.text)
                self.build.stand_ins += [] if self.build.languages else self.here([self.word(path)])
                continue
            is_module = not ("/" in name.text or name.text.endswith((".cmake", ".txt")))
            folders = values.lookup("CMAKE_MODULE_PATH") or [] if is_module else []
            paths = [name.text, *(f"{folder.text}/{name.text}.cmake" for folder in folders if folder.text)]
            found = (
                self.scripts(name._replace(text=path)) for path in paths if not re.fullmatch(r"[*/]*", path)
            )
            scripts = next(filter(None, found), [])
            for script in scripts if len(scripts) < 20 else ():
                with self.branch(script.off, script.sure):
                    outer = {
                        key: values.lookup(key) or []
                        for key in ("CMAKE_CURRENT_LIST_DIR", "CMAKE_CURRENT_LIST_FILE")
                    }
                    self._run_script(script.text)
                    for key, words in outer.items():
                        values.set(key, words)
            is_lost = not (0 < len(scripts) < 20 or name.off or "OPTIONAL" in call.texts)
            if is_lost and name.text and (not is_module or UNKNOWN in name.text):
                self.does_not_follow("it includes a file that was not found")

    def _run_script(self, path: str) -> None:
        values = self._values
        outer, values.macro_arguments = values.macro_arguments, {}
        values.set_text("CMAKE_CURRENT_LIST_DIR", self.files.absolute(posixpath.dirname(path)))
        values.set_text("CMAKE_CURRENT_LIST_FILE", self.files.absolute(path))
        self.run_file(path)
        values.macro_arguments, self.jump = outer, None

    def _include_guard(self, call: Call) -> None:
        name = f"{PROPERTY if 'GLOBAL' in call.texts else ''}guard {self.file}"
        if self.variables.is_filled(name):
            self.jump = Jump(frozenset(["return"]), True, is_silent=True)
        self._values.set_text(name, "ON")

    def _add_subdirectory(self, call: Call) -> None:
        for folder in call.items(0, 1):
            if re.fullmatch(r"[*/.]*\*\*[*/.]*", folder.text):  # mostly that of a download
                self.does_not_follow("it adds a folder whose name is not known")
                continue
            path = posixpath.join(folder.text.replace(UNKNOWN, "*"), "CMakeLists.txt")
            scripts = self.scripts(
                Word(path, self.file, self.line, folder.off, folder.sure and UNKNOWN not in folder.text)
            )
            for script in (script for script in scripts if folder.text and not self.is_open(script.text)):
                outer, inner = (self.folder, self._targets.caller), script.text.removesuffix("CMakeLists.txt")
                with self.branch(script.off, script.sure):
                    self._targets.enter_folder(inner, is_default="EXCLUDE_FROM_ALL" not in call.texts)
                    self.folder, self._targets.caller = inner, None
                    with self._values.scope():
                        self._run_folder(script.text)
                self.folder, self._targets.caller = outer

    def _run_folder(self, path: str) -> None:
        self._values.set_text("CMAKE_CURRENT_SOURCE_DIR", self.files.absolute(self.folder))
        inside = self.files.relative(self.folder, self.top[: self.top.rfind("/") + 1])
        self._values.set_text("CMAKE_CURRENT_BINARY_DIR", f"/@build/{inside}".rstrip("/"))
        self._run_script(path)
        self._targets.leave_folder()

    def _cmake_language(self, call: Call) -> None:
        self.does_not_follow("it runs code that it computes or defers")
        self._foreign(call)
