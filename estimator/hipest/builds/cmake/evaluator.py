"""Evaluates a CMake project: its folders, modules, functions and loops."""

import posixpath
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from inspect import Parameter, signature
from typing import NamedTuple

from hipest.builds.cmake.targets import FLAG_COMMANDS, CMakeTargets
from hipest.builds.cmake.values import CACHE, PARENT
from hipest.builds.interpreter import Context
from hipest.builds.record import Off, Reason, Word, is_whole_project
from hipest.model.notes import UNKNOWN, Command

_DEEPEST_CALL = 12
_STEPS_PER_CALL = 30
_MOST_IDLE_CALLS = 3


class _Function(NamedTuple):
    file: str
    definition: Command
    takes_more: bool
    """It looks at the arguments after those that it names."""


def _names_more_arguments(command: Command) -> bool:
    return any("ARG" in text for text in command.arguments) or any(map(_names_more_arguments, command.body))


@cache
def _fewest_arguments(method: Callable[..., None]) -> int:
    return sum(p.kind == Parameter.POSITIONAL_OR_KEYWORD for p in signature(method).parameters.values()) - 1


class CMake(CMakeTargets):
    """A command `name` is evaluated by the method `do_name`, if it has arguments enough."""

    def __init__(self, context: Context, top: str) -> None:
        super().__init__(context, top)
        self._functions: dict[str, _Function] = {}
        self._idle_calls = Counter[tuple[str, Off]]()
        self._depth = 0

    def evaluate(self) -> None:
        self.is_whole = is_whole_project(self.context.scripts.get(self.top))
        here = self.files.absolute(self.folder)
        self._set_path("CMAKE_SOURCE_DIR", "PROJECT_SOURCE_DIR", path=here if self.is_whole else UNKNOWN)
        self._set_path("CMAKE_CURRENT_SOURCE_DIR", "CMAKE_CURRENT_LIST_DIR", path=here)
        self._set_path("CMAKE_BINARY_DIR", "CMAKE_CURRENT_BINARY_DIR", "PROJECT_BINARY_DIR", path="/@build")
        if not (self.is_whole or self.top.endswith(".py")):
            self.build.fragments.add(self.top)
        self.run_file(self.top)
        off = {
            (o.file, o.line, o.default): o
            for o in self.build.options.values()
            if not self.words.is_true(o.default)
        }
        for name in self.variables.names():
            words = self.variables.get(name) or []
            copied = off.get((words[0].file, words[0].line, words[0].text)) if len(words) == 1 else None
            if copied and copied.name not in self.build.switches:
                self.build.unset.setdefault(name, Reason(copied.name, "ON", copied.file, copied.line))
            if words and words[-1].off and not any(self.words.is_true(w.text) for w in words if not w.off):
                self.build.unset.setdefault(name.removeprefix(CACHE), words[-1].off[0])

    def _set_path(self, *names: str, path: str) -> None:
        for name in names:
            self.variables.set(name, [self.word(path)])

    def execute(self, command: Command) -> None:
        name, arguments = command.name, command.arguments
        if not arguments and name not in self._functions:
            self.run(command.body)
        elif name == "set":
            self.assign(command)
        elif name == "cmake_parse_arguments" and len(arguments) > 3:
            self.parse_arguments(arguments)
        elif name in ("function", "macro"):
            self.spend(command.end_line - command.line)
            self._functions[arguments[0].lower()] = _Function(
                self.file, command, _names_more_arguments(command)
            )
        elif name == "foreach":
            self._loop(command)
        elif name in ("while", "block"):
            with self.under((), name == "block"):
                self.run(command.body)
        elif name not in self.words.idle_commands:
            self._call(name, self.switched(arguments))

    def _call(self, name: str, words: list[Word]) -> None:
        self.spend(len(words))
        method = getattr(type(self), f"do_{name}", None)
        if method:
            if len(words) >= _fewest_arguments(method):
                method(self, *words)
        elif name in self._functions:
            self._invoke(self._functions[name], words)
        elif name in FLAG_COMMANDS:
            self.add_flags(name, words)
        elif words:
            self.foreign(name, words)

    @contextmanager
    def _scope(self) -> Iterator[None]:
        with self.variables.apart() as changes:
            yield
        for name, value in changes.items():
            if name.startswith(CACHE):
                self.variables.put(name, value)
            elif name.startswith(PARENT):
                self.variables.hand_up(name.removeprefix(PARENT), value)

    def _invoke(self, function: _Function, words: list[Word]) -> None:
        self.spend(_STEPS_PER_CALL)
        file, definition, _ = function
        # Calls that are off, and name no file, soon have nothing new to tell.
        is_idle = bool(self.off) and not any("." in word.text for word in words)
        call = definition.arguments[0], self.off[:1]
        self._idle_calls[call] += is_idle
        if self._depth > _DEEPEST_CALL or (is_idle and self._idle_calls[call] > _MOST_IDLE_CALLS):
            return
        names = [name.removeprefix('"') for name in definition.arguments[1:]]
        bound = {"ARGV": words, "ARGN": words[len(names) :], "ARGC": [self.word(str(len(words)))]}
        bound |= {f"ARGV{number}": [word] for number, word in enumerate(words[:10])}
        bound |= {name: words[number : number + 1] for number, name in enumerate(names)}
        if len(words) > len(names) > 0 and not function.takes_more:  # it was given a quoted list
            bound[names[-1]] = words[len(names) - 1 :]
        outer = self.file, self.line, self.caller
        self.caller = self.caller or (self.file, self.line)
        self._depth += 1
        with self._scope() if definition.name == "function" else self.under(()):
            for name, value in bound.items():
                self.variables.set(name, value)
            self.file = file
            self.run(definition.body)
        self._depth -= 1
        self.file, self.line, self.caller = outer

    def _loop(self, command: Command) -> None:
        name, *rest = command.arguments
        words = self.expand(rest)
        if rest[:1] == ["RANGE"] or "ZIP_LISTS" in rest:
            words = [self.word(UNKNOWN)]
        elif rest[:2] == ["IN", "LISTS"]:
            words = [item for word in words[2:] for item in self.lookup(word.text) or ()]
        elif rest[:2] == ["IN", "ITEMS"]:
            words = words[2:]
        for word in (word for word in words if word.text):
            self.spend(3)
            with self.under(word.off, word.sure), self.variables.apart() as changes:
                self.variables.set(name, [word._replace(off=(), sure=True)])
                self.run(command.body)
            del changes[name]
            self.variables.merge([(changes, word.off, word.sure and not word.off)])

    def do_project(self, name: Word, *words: Word) -> None:
        self.build.projects.append(name.text)
        self.variables.set("PROJECT_NAME", [name])
        self._set_path(
            "PROJECT_SOURCE_DIR", f"{CACHE}{name.text}_SOURCE_DIR", path=self.files.absolute(self.folder)
        )
        self.do_enable_language(*words)

    def do_enable_language(self, *words: Word) -> None:
        self.build.languages += self.here(word for word in words if word.text in ("CUDA", "HIP"))

    def do_find_package(self, name: Word, *_: Word) -> None:
        self.do_enable_language(name._replace(text=name.text.upper().removesuffix("TOOLKIT")))
        self.forget(f"{name.text}_FOUND", f"{name.text.upper()}_FOUND")

    def do_include(self, name: Word, *_: Word) -> None:
        folders = [word.text for word in self.lookup("CMAKE_MODULE_PATH") or ()]
        for path in (name.text, *(f"{folder}/{name.text}.cmake" for folder in folders)):
            if self.context.scripts.get(path := self.files.scan_path(self.folder, path)):
                outer = self.lookup("CMAKE_CURRENT_LIST_DIR") or []
                self._set_path("CMAKE_CURRENT_LIST_DIR", path=self.files.absolute(posixpath.dirname(path)))
                self.run_file(path)
                self.variables.set("CMAKE_CURRENT_LIST_DIR", outer)
                return

    def do_add_subdirectory(self, folder: Word, *words: Word) -> None:
        for script in self.scripts(
            folder._replace(text=posixpath.join(folder.text.replace(UNKNOWN, "*"), "CMakeLists.txt"))
        ):
            outer = self.folder, self.by_default, self.caller
            self.caller = None
            self.folder = script.text.removesuffix("CMakeLists.txt")
            self.by_default &= all(word.text != "EXCLUDE_FROM_ALL" for word in words)
            with self.under(script.off, script.sure), self._scope():
                here = self.files.absolute(self.folder)
                self._set_path("CMAKE_CURRENT_SOURCE_DIR", "CMAKE_CURRENT_LIST_DIR", path=here)
                self.run_file(script.text)
            self.folder, self.by_default, self.caller = outer
