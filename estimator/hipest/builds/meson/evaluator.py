"""Evaluates a Meson project: its options, its folders, and the targets that its functions make."""

import ast
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from typing import Literal, NamedTuple

from hipest.builds.commands import Call, Steps, is_open
from hipest.builds.interpreter import Context, Interpreter, Jump, Truth
from hipest.builds.meson.syntax import expression, python_name
from hipest.builds.meson.values import (
    ARRAY,
    OPEN,
    Arguments,
    Value,
    Values,
    items,
    plain,
    shown,
    truth_of,
    word_of,
)
from hipest.builds.record import BuildTarget, Reason, Word
from hipest.builds.variables import under, unsure
from hipest.model.notes import UNKNOWN, Command

_OPTION_FILES = ("meson.options", "meson_options.txt")
_SWITCHES = {"boolean": {"true": "ON", "false": "OFF"}, "feature": {"enabled": "ON", "disabled": "OFF"}}
"""By the type of an option: each of its values, and the switch that gives it."""


class _Part(NamedTuple):
    """A dependency, a target, a program or other object: what it brings to a target that uses it."""

    found: Sequence[Word] = (word_of(True),)
    sources: Sequence[Word] = ()
    flags: Sequence[Word] = ()
    links: Sequence[Word] = ()
    command: Sequence[Word] = ()


class Meson(Interpreter):
    def __init__(self, context: Context, top: str) -> None:
        super().__init__(context, top)
        self._root = self.folder
        self._values, self._steps = Values(self, self._call, self._method), Steps(self)
        self._options: dict[str, Value] = {}
        self._defaults: dict[str, str] = {}
        self._project_flags: dict[str, list[Word]] = defaultdict(list)
        """By language."""

    def evaluate(self) -> None:
        self.run_file(self.top)

    def test(self, arguments: Sequence[str]) -> Truth:
        return truth_of(self._values.of(expression(arguments[0])))

    def execute(self, command: Command) -> None:
        *names, code = command.arguments
        value = self._values.of(expression(code))
        match command.name, names:
            case "break" | "continue", _:
                self.jump = Jump(frozenset([command.name]), True)
            case "foreach", [_, *_]:
                self._foreach(names, value, command.body)
            case "=", [name]:
                self.variables.set(name, value)
            case "+=", [name]:
                before = self._values.variable(name)
                if before[0] == ARRAY and self.variables.is_filled(name):
                    self.variables.append(name, items(value))
                else:
                    self.variables.set(name, self._values.operation(ast.Add, before, value))

    def _foreach(self, names: Sequence[str], over: Value, body: Sequence[Command]) -> None:
        each_item = ((item, self._values.unboxed(item)) for item in items(over))
        with ExitStack() as rest:
            for word, value in self._values.entries(over).values() if names[1:] else each_item:
                is_sure = word.sure and UNKNOWN not in word.text
                with self.branch(word.off, is_sure):
                    self.variables.set(names[0], [word._replace(off=(), sure=True)])
                    own = [w._replace(off=w.off[len(word.off) :], sure=w.sure or not is_sure) for w in value]
                    self.variables.set(names[-1], own)
                    self.run(body)
                jump, self.jump = self.jump, None
                if jump and jump.happens is not False and not word.off and jump.kinds - {"continue"}:
                    if jump.happens and is_sure:
                        break
                    rest.enter_context(self.branch((), False))

    def _call(self, name: str, arguments: Arguments) -> Value:
        words = self._values.flat(*arguments.given)
        match name:
            case "get_option":
                found = (under(key, w) for key in words for w in self._options.get(key.text, [OPEN]))
                return [word._replace(file=self.file, line=self.line) for word in found] or [OPEN]
            case "add_languages":
                self._note_toolkits(words)
                return self._found(arguments)
            case "files":
                if not self.build.projects:  # the targets may be in a file above the scan
                    self.build.named += self.here(path for word in words for path in self.paths(word))
                return [ARRAY, *self._absolute(words)]
            case "join_paths":
                return self._values.applied(posixpath.join, arguments.given)
        self._take_effect(name, words, arguments)
        part = self._object(name, words, arguments)
        return [self._values.boxed(part) if part else OPEN]

    def _take_effect(self, function: str, words: list[Word], arguments: Arguments) -> None:
        match function:
            case "project":
                self._project(words, arguments.named.get("default_options", []))
            case "option" if words:
                self._option(words[0].text, arguments)
            case "subdir":
                for word in words:
                    self._enter(unsure(word) if "if_found" in arguments.named else word)
            case "subdir_done":
                self.jump = Jump(frozenset(["return"]), True)
            case "error":
                self.refuse()
            case "set_variable" if arguments.given[1:]:
                for name in arguments.given[0]:
                    with self.branch(name.off, name.sure):
                        self.variables.set(python_name(name.text), arguments.given[1])
            case "add_project_arguments" | "add_global_arguments" | "add_project_dependencies":
                flags = self.compiler_flags([*_strings(words), *self._brought("flags", words)])
                for language in self._named(arguments, "language"):
                    self._project_flags[language.text] += [under(language, flag) for flag in flags]
            case "add_project_link_arguments" | "add_global_link_arguments":
                self.build.links += self.here(word for word in words if word.text.startswith("-l"))

    def _object(self, function: str, words: list[Word], arguments: Arguments) -> _Part | None:
        match function:
            case "dependency":
                return self._dependency(words, arguments)
            case "declare_dependency":
                part = self._needs(arguments, [])
                return part._replace(flags=[*part.flags, *self._named(arguments, "compile_args")])
            case "include_directories":
                return _Part(flags=self._absolute(words, "-I"))
            case "find_program":
                names = list({posixpath.basename(word.text): word for word in words}.values())
                return _Part(self._found(arguments), command=[*map(unsure, names)] if names[1:] else names)
            case "generator":
                return _Part(command=[*words, *self._named(arguments, "arguments")])
            case "custom_target":
                return self._generated(self._named(arguments, "command"), self._named(arguments, "input"))
            case "executable":
                return self._target("program", arguments)
            case _ if function.endswith(("library", "libraries", "_module", "build_target")):
                return self._target("library", arguments)
        return None

    def _method(self, owner: Word, name: str, arguments: Arguments) -> Value:
        part, words = self._values.objects.get(owner.text), self._values.flat(*arguments.given)
        match name, part:
            case "found", _Part(found=found):
                return [*found]
            case "process", _Part(command=command):
                return [self._values.boxed(self._generated(command, words))]
            case "full_path" | "path" | "extract_all_objects" | "partial_dependency" | "as_system", _Part():
                return [owner._replace(off=(), sure=True)]
            case "set" | "set10" | "set_quoted", _ if arguments.given[1:] and words:
                self._configure(name, words[0], arguments.given[1])
            case "system", _:
                return [Word(self.words.platform["CMAKE_SYSTEM_NAME"].lower())]
            case "current_source_dir" | "project_source_root" | "source_root" | "global_source_root", _:
                return [self.word(self.files.absolute(self.folder if "current" in name else self._root))]
            case "find_library", _:
                return self._call("dependency", arguments._replace(given=[_libraries(words)]))
            case "get_supported_arguments", _:
                return [ARRAY, *map(unsure, words)]
            case "extension_module", _:
                return self._call(name, arguments)
        return [OPEN]

    def _named(self, arguments: Arguments, *keys: str) -> list[Word]:
        return self._values.flat(*(arguments.named.get(key, []) for key in keys))

    def _listed(self, value: Value) -> str:
        """As an option's value is written on the command line."""
        return ",".join(shown(plain(word)) for word in self._values.flat(value))

    def _absolute(self, words: Iterable[Word], prefix: str = "") -> list[Word]:
        return [w._replace(text=prefix + self.files.absolute(self.folder, w.text)) for w in _strings(words)]

    def _configure(self, method: str, name: Word, value: Value) -> None:
        """What goes into a generated header counts as a definition for all targets."""
        for word in items(value):
            if (setting := plain(word)) is not False or method == "set10":
                text = (
                    f"-D{name.text}"
                    if setting is True
                    else f"-D{name.text}={0 if setting is False else setting}"
                )
                self.build.flags += self.here([under(word, name._replace(text=text, sure=False))])

    # Options and folders

    def _project(self, words: list[Word], defaults: Value) -> None:
        self.build.projects += [word.text for word in words[:1]]
        self._note_toolkits(words[1:])
        self._defaults = dict(word.text.partition("=")[::2] for word in self._values.flat(defaults))
        self._defaults |= {
            key.text: self._listed(value) for key, value in self._values.entries(defaults).values()
        }
        for path in [path for name in _OPTION_FILES for path in self.scripts(Word(name))][:1]:
            self.run_file(path.text)

    def _note_toolkits(self, words: Iterable[Word]) -> None:
        toolkits = ((word, self.words.meson.toolkits.get(word.text.lower())) for word in words)
        self.build.languages += self.here(word._replace(text=name) for word, name in toolkits if name)

    def _option(self, name: str, arguments: Arguments) -> None:
        written = {key: self._listed(value) for key, value in arguments.named.items()}
        kind, choices = written.get("type", ""), [word.text for word in self._named(arguments, "choices")]
        usual = {"boolean": ["true"], "feature": ["auto"], "combo": choices[:1]}.get(kind, choices)
        default = self._defaults.get(name, written.get("value", ",".join(usual)))
        as_switch = (
            {"enabled": "true", "disabled": "false"}.get(default, default) if kind == "feature" else default
        )
        self.declare(name, as_switch).choices += choices
        self.build.variables.add(name)

        switches = _SWITCHES.get(kind) or {choice: choice for choice in choices} or {UNKNOWN: ""}
        given = self.context.switch(name)
        text = default if given is None else next((v for v in switches if switches[v] == given), given)
        live = [*filter(None, text.split(","))] if kind == "array" else [text]
        others = (each for each in switches if each not in live)
        value = [*map(Word, live)]
        value += [Word(each, off=(Reason(name, switches[each], self.file, self.line),)) for each in others]
        if kind in ("boolean", "integer"):
            value = self._values.applied(int if kind == "integer" else "true".__eq__, [value])
        self._options[name] = [ARRAY, *value] if kind == "array" else value

    def _enter(self, folder: Word) -> None:
        outer, paths = self.folder, self.scripts(folder._replace(text=f"{folder.text}/meson.build"))
        for path in paths:
            with self.branch(path.off, path.sure):
                self.folder = path.text.removesuffix("meson.build")
                self.run_file(path.text)
            self.folder, self.jump = outer, None
        if not (paths or folder.off):
            self.does_not_follow(f"it enters {folder.text}, which the scan lacks")

    # Dependencies and targets

    def _found(self, arguments: Arguments) -> Value:
        """What is required is there, or the build stops. What is disabled is not looked for."""
        known = {True: True, "enabled": True, "disabled": False}
        required = arguments.named.get("required", [word_of(True)])
        return self._values.applied(lambda value: known.get(value, UNKNOWN), [required])

    def _dependency(self, names: list[Word], arguments: Arguments) -> _Part:
        found = [word_of(False)] if [word.text for word in names] == [""] else self._found(arguments)
        test, modules = self._values.if_true(truth_of(found)), _libraries(self._named(arguments, "modules"))
        links = [under(test, word) for word in (*names, *modules) if word.text]
        self._note_toolkits(links)
        return _Part(found, links=links)

    def _brought(self, field: str, words: Iterable[Word]) -> list[Word]:
        """One field of all the parts among these words."""
        parts = ((word, self._values.objects.get(word.text)) for word in words)
        brought = [under(word, each) for word, part in parts for each in getattr(part, field, ())]
        self.spend(len(brought))
        return brought

    def _needs(self, arguments: Arguments, sources: list[Word]) -> _Part:
        """All that a target or a dependency is given."""
        sources = [*sources, *self._named(arguments, "sources")]
        folders = self._named(arguments, "include_directories")
        others = self._named(arguments, "dependencies", "link_with", "link_whole", "objects")
        parts = [*sources, *folders, *others]
        flags = [*self._brought("flags", parts), *self._absolute(folders, "-I")]
        if any(word.text == UNKNOWN and not word.off for word in others) or UNKNOWN in arguments.named:
            flags.append(OPEN)
        links = self._brought("links", parts)
        links += [word for word in self._named(arguments, "link_args") if word.text.startswith("-l")]
        return _Part(
            sources=self._brought("sources", parts) + self._absolute(sources), flags=flags, links=links
        )

    def _generated(self, command: Iterable[Word], inputs: list[Word]) -> _Part:
        """A target that takes what a command makes has that command's inputs among its sources."""
        sources, words = self._brought("sources", inputs) + self._absolute(inputs), []
        for word in command:
            if word.text == "@INPUT@":
                words += sources
            elif not word.text.startswith("@"):
                words += self._brought("command", [word]) if word.text in self._values.objects else [word]
        step = self._steps.read(Call(self.folder, words))._replace(place=self.word(""))
        self._steps.note(step, Word(""))
        if step.kind == "compile":
            self.build.flags += self.here(word for option in step.options for word in option)
        return _Part(sources=sources)

    def _target(self, kind: Literal["library", "program"], arguments: Arguments) -> _Part:
        name = next((word for word in self._values.flat(*arguments.given[:1]) if not word.off), OPEN)
        needs = self._needs(arguments, self._values.flat(*arguments.given[1:]))
        target = BuildTarget(name.text, kind, self.file, self.line, self.top, self.off)
        target.default = truth_of(arguments.named.get("build_by_default", [])).value is not False
        target.flags, target.links = self.compiler_flags(needs.flags), self.here(needs.links)
        for word in self.here(needs.sources):
            if is_open(word.text):
                target.opaque |= not word.off
            elif word.text.endswith(self.files.code_endings):
                target.sources += self.sources(word)
        for ending, language in self.words.meson.languages.items():
            flags = self._project_flags[language] + self.compiler_flags(
                self._named(arguments, f"{language}_args")
            )
            self.spend(len(flags))
            target.source_flags |= {
                w.text: flags for w in target.sources if flags and w.text.endswith(ending)
            }
        self.build.targets.append(target)
        return _Part(links=[name])


def _strings(words: Iterable[Word]) -> list[Word]:
    return [word for word in words if not word.text.startswith("\0")]


def _libraries(words: Iterable[Word]) -> list[Word]:
    return [word._replace(text=f"-l{word.text}") for word in words]
