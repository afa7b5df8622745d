"""Evaluates a Meson project: its options, its folders, and the targets that its functions make."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import ExitStack

from hipest.builds.commands import Call, Steps
from hipest.builds.interpreter import Context, Interpreter, Jump, Truth
from hipest.builds.meson.values import (
    ARRAY,
    OPEN,
    Arguments,
    Part,
    Value,
    Values,
    plain,
    shown,
    truth_of,
    word_of,
)
from hipest.builds.record import BuildTarget, Reason, Word
from hipest.builds.variables import under, unsure
from hipest.model.notes import UNKNOWN, Command

_OPTION_FILES = ("meson.options", "meson_options.txt")
_LIBRARIES = (
    "library",
    "static_library",
    "shared_library",
    "both_libraries",
    "shared_module",
    "extension_module",
)
_STATES = {"enabled": "true", "disabled": "false"}
"""What each state of a feature is as a switch."""


class Meson(Interpreter):
    def __init__(self, context: Context, top: str) -> None:
        super().__init__(context, top)
        self._root = self.folder
        self._values, self._steps = Values(self, self._call, self._method), Steps(self)
        self._tests: dict[tuple[str, str], Command] = {}
        self._options: dict[str, Value] = {}
        self._defaults: dict[str, str] = {}
        self._project_flags: dict[str, list[Word]] = defaultdict(list)
        """By language."""

    def evaluate(self) -> None:
        self.run_file(self.top)

    def test(self, arguments: Sequence[str]) -> Truth:
        return truth_of(self._values.of(self._tests[self.file, arguments[0]]))

    def execute(self, command: Command) -> None:
        match command.name, command.arguments:
            case "<test>", _:
                self._tests[self.file, str(command.line)] = command.body[0]
            case "<name>", ("break" | "continue" as kind,):
                self.jump = Jump(frozenset([kind]), True)
            case "foreach", names:
                self._foreach(names, self._values.of(command.body[0]), command.body[1:])
            case "=", (name,):
                self.variables.set(name, self._values.of(command.body[0]))
            case "+=", (name,):
                self._add(name, self._values.of(command.body[0]))
            case _:
                self._values.of(command)

    def _add(self, name: str, more: Value) -> None:
        before = self._values.variable(name)
        if before[0] == ARRAY and self.variables.is_filled(name):
            self.variables.append(name, self._values.items(more))
        else:
            self.variables.set(name, self._values.operation("+", before, more))

    def _foreach(self, names: Sequence[str], over: Value, body: Sequence[Command]) -> None:
        values = self._values
        turns = (
            values.entries(over)
            if names[1:]
            else ((item, values.unboxed(item)) for item in values.items(over))
        )
        with ExitStack() as rest:
            for word, value in turns:
                is_sure = word.sure and UNKNOWN not in word.text
                with self.branch(word.off, is_sure):
                    self.variables.set(names[0], [word._replace(off=(), sure=True)])
                    own = [
                        each._replace(off=each.off[len(word.off) :], sure=each.sure or not is_sure)
                        for each in value
                    ]
                    self.variables.set(names[-1], own)
                    self.run(body)
                jump, self.jump = self.jump, None
                if jump and jump.happens is not False and not word.off and jump.kinds - {"continue"}:
                    if jump.happens and is_sure:
                        break
                    rest.enter_context(self.branch((), False))

    def _call(self, name: str, arguments: Arguments) -> Value:
        words = self._values.flat(*arguments.given)
        if name == "executable" or name in _LIBRARIES or name == "build_target":
            return self._target(name, arguments)
        if function := getattr(self, f"_do_{name}", None):
            return function(words, arguments) or [OPEN]
        if name in ("add_project_arguments", "add_global_arguments", "add_project_dependencies"):
            flags = [*_strings(words), *self._gathered(words).flags]
            for language in self._named(arguments, "language"):
                self._project_flags[language.text] += self.compiler_flags(
                    under(language, flag) for flag in flags
                )
        elif name in ("add_project_link_arguments", "add_global_link_arguments"):
            self.build.links += self.here(word for word in words if word.text.startswith("-l"))
        return [OPEN]

    def _named(self, arguments: Arguments, *keys: str) -> list[Word]:
        return self._values.flat(*(arguments.named.get(key, []) for key in keys))

    def _method(self, owner: Word, name: str, arguments: Arguments) -> Value:
        part, words = self._values.part(owner), self._values.flat(*arguments.given)
        match name:
            case "found" if part:
                return part.found
            case "process" if part:
                return self._generated(part.command, [*words, *self._named(arguments, "input")])
            case "full_path" | "path" | "extract_all_objects" | "partial_dependency" | "as_system" if part:
                return [owner._replace(off=(), sure=True)]
            case "set" | "set10" | "set_quoted" if arguments.given[1:]:
                self._configure(name, *arguments.given[:2])
            case "system":
                return [Word(self.words.platform["CMAKE_SYSTEM_NAME"].lower())]
            case "current_source_dir" | "project_source_root" | "source_root" | "global_source_root":
                return [self.word(self.files.absolute(self.folder if "current" in name else self._root))]
            case "find_library":
                return self._do_dependency(
                    [word._replace(text=f"-l{word.text}") for word in words], arguments
                )
            case "get_supported_arguments":
                return [ARRAY, *map(unsure, words)]
            case "extension_module":
                return self._target(name, arguments)
        return [OPEN]

    def _configure(self, method: str, names: Value, value: Value) -> None:
        """What goes into a generated header counts as a definition for all targets."""
        for name, word in ((name, word) for name in names[:1] for word in self._values.items(value)):
            setting = plain(word)
            if setting is not False or method == "set10":
                text = "" if setting is True else f"={shown(word) if setting is not False else 0}"
                self.build.flags += self.here(
                    [under(word, name._replace(text=f"-D{name.text}{text}", sure=False))]
                )

    # Options and folders

    def _do_project(self, words: list[Word], arguments: Arguments) -> None:
        self.build.projects += [word.text for word in words[:1]]
        self._do_add_languages(words[1:], arguments)
        defaults = arguments.named.get("default_options", [])
        self._defaults = dict(word.text.partition("=")[::2] for word in self._values.flat(defaults))
        self._defaults |= {
            key.text: ",".join(map(shown, self._values.flat(each)))
            for key, each in self._values.entries(defaults)
        }
        for path in [path for name in _OPTION_FILES for path in self.scripts(Word(name))][:1]:
            self.run_file(path.text)

    def _do_add_languages(self, words: list[Word], arguments: Arguments) -> Value:
        self._note_toolkits(words)
        return self._found(arguments)

    def _note_toolkits(self, words: Iterable[Word]) -> None:
        toolkits = ((word, self.words.meson.toolkits.get(word.text.lower())) for word in words)
        self.build.languages += self.here(word._replace(text=name) for word, name in toolkits if name)

    def _do_option(self, words: list[Word], arguments: Arguments) -> None:
        name, kind = (each[0].text if each else "" for each in (words, self._named(arguments, "type")))
        choices = [word.text for word in self._named(arguments, "choices")]
        usual = {
            "boolean": "true",
            "feature": "auto",
            "combo": "".join(choices[:1]),
            "array": ",".join(choices),
        }
        written = (
            ",".join(map(shown, self._named(arguments, "value"))) if "value" in arguments.named else None
        )
        default = self._defaults.get(name, usual.get(kind, "") if written is None else written)
        self.declare(name, _STATES.get(default, default) if kind == "feature" else default).choices += choices
        self.build.variables.add(name)
        given = self.context.switch(name)
        # Each other value, with how the switch is spelt that gives it.
        others = {
            "boolean": {"true": "ON", "false": "OFF"},
            "feature": {"enabled": "ON", "disabled": "OFF"},
        }.get(kind, {choice: choice for choice in choices} or {UNKNOWN: ""})
        text = default if given is None else next((v for v, spelt in others.items() if spelt == given), given)
        live = text.split(",") if kind == "array" else [text]
        value = [Word(each) for each in live if each or kind != "array"]
        value += [
            Word(v, off=(Reason(name, spelt, self.file, self.line),))
            for v, spelt in others.items()
            if v not in live
        ]
        if kind in ("boolean", "integer"):
            value = self._values.applied(
                int if kind == "integer" else lambda text: text == "true", [value], keeps_open=False
            )
        self._options[name] = [ARRAY, *value] if kind == "array" else value

    def _do_get_option(self, words: list[Word], _: Arguments) -> Value:
        values = ((word, self._options.get(word.text, [OPEN])) for word in words)
        return [
            under(name, w._replace(file=self.file, line=self.line)) for name, value in values for w in value
        ]

    def _do_subdir(self, words: list[Word], arguments: Arguments) -> None:
        outer = self.folder
        for word in words:
            paths = self.scripts(word._replace(text=f"{word.text}/meson.build"))
            for path in paths:
                with self.branch(path.off, path.sure and "if_found" not in arguments.named):
                    self.folder = path.text[: path.text.rfind("/") + 1]
                    self.run_file(path.text)
                self.folder, self.jump = outer, None
            if not (paths or word.off):
                self.does_not_follow(f"it enters {word.text}, which the scan lacks")

    def _do_subdir_done(self, *_: object) -> None:
        self.jump = Jump(frozenset(["return"]), True)

    def _do_error(self, *_: object) -> None:
        self.refuse()

    def _do_set_variable(self, _: list[Word], arguments: Arguments) -> None:
        for name in arguments.given[0] if arguments.given[1:] else ():
            with self.branch(name.off, name.sure):
                self.variables.set(name.text, arguments.given[1])

    def _do_get_variable(self, _: list[Word], arguments: Arguments) -> Value:
        names = self._values.items(arguments.given[0]) if arguments.given else []
        return [under(name, word) for name in names for word in self._values.variable(name.text)]

    def _do_files(self, words: list[Word], _: Arguments) -> Value:
        if not self.build.projects:  # the targets may be in a file above the scan
            self.build.named += self.here(path for word in words for path in self.paths(word))
        return [ARRAY, *(word._replace(text=self.files.absolute(self.folder, word.text)) for word in words)]

    def _do_join_paths(self, _: list[Word], arguments: Arguments) -> Value:
        return self._values.applied(posixpath.join, arguments.given)

    # Dependencies and targets

    def _found(self, arguments: Arguments) -> Value:
        """What is required is there, or the build stops. What is disabled is not looked for."""
        known = {True: True, "enabled": True, "disabled": False}
        required = arguments.named.get("required", [word_of(True)])
        return self._values.applied(lambda value: known.get(value, UNKNOWN), [required])

    def _do_dependency(self, words: list[Word], arguments: Arguments) -> Value:
        found = [word_of(False)] if [word.text for word in words] == [""] else self._found(arguments)
        truth = truth_of(found)
        off = (Reason(*(*truth.flips, ("", ""))[0], self.file, self.line),) if truth.value is False else ()
        test = Word("", off=off, sure=truth.value is not None)
        modules = (word._replace(text=f"-l{word.text}") for word in self._named(arguments, "modules"))
        links = [under(test, word) for word in (*words, *modules) if word.text]
        self._note_toolkits(links)
        return self._values.boxed(Part(found, links=links))

    def _do_find_program(self, words: list[Word], arguments: Arguments) -> Value:
        names = list({posixpath.basename(word.text): word for word in words}.values())
        return self._values.boxed(
            Part(self._found(arguments), command=[*map(unsure, names)] if names[1:] else names)
        )

    def _do_include_directories(self, words: list[Word], _: Arguments) -> Value:
        return self._values.boxed(Part(flags=self._folders(words)))

    def _folders(self, words: Iterable[Word]) -> list[Word]:
        return [
            word._replace(text="-I" + self.files.absolute(self.folder, word.text)) for word in _strings(words)
        ]

    def _do_declare_dependency(self, _: list[Word], arguments: Arguments) -> Value:
        part = self._needs(arguments, self._named(arguments, "sources"))
        part.flags += self._named(arguments, "compile_args")
        return self._values.boxed(part)

    def _needs(self, arguments: Arguments, sources: list[Word]) -> Part:
        """All that a target or a dependency is given."""
        folders = self._named(arguments, "include_directories")
        others = self._named(arguments, "dependencies", "link_with", "link_whole", "objects")
        part = self._gathered([*sources, *folders, *others])
        part.sources += [w._replace(text=self.files.absolute(self.folder, w.text)) for w in _strings(sources)]
        part.flags += self._folders(folders)
        part.links += [word for word in self._named(arguments, "link_args") if word.text.startswith("-l")]
        if any(word.text == UNKNOWN and not word.off for word in others) or UNKNOWN in arguments.named:
            part.flags.append(OPEN)
        return part

    def _gathered(self, words: Iterable[Word]) -> Part:
        whole = Part()
        for word in words:
            if part := self._values.part(word):
                self.spend(len(part.sources) + len(part.flags) + len(part.links))
                whole.sources += [under(word, each) for each in part.sources]
                whole.flags += [under(word, each) for each in part.flags]
                whole.links += [under(word, each) for each in part.links]
        return whole

    def _command(self, words: Iterable[Word]) -> list[Word]:
        parts = ((word, self._values.part(word)) for word in words)
        return [under(word, each) for word, part in parts for each in (part.command if part else [word])]

    def _do_generator(self, words: list[Word], arguments: Arguments) -> Value:
        return self._values.boxed(Part(command=self._command([*words, *self._named(arguments, "arguments")])))

    def _do_custom_target(self, _: list[Word], arguments: Arguments) -> Value:
        return self._generated(
            self._command(self._named(arguments, "command")), self._named(arguments, "input")
        )

    def _generated(self, command: list[Word], inputs: list[Word]) -> Value:
        """A target that takes what a command makes has that command's inputs among its sources."""
        part = self._needs(Arguments([], {}), inputs)
        words = [each for word in command for each in (part.sources if word.text == "@INPUT@" else [word])]
        words = [word for word in words if not word.text.startswith("@")]
        if words:
            step = self._steps.read(Call(self.folder, words))._replace(place=self.word(""))
            self._steps.note(step, Word(""))
            self.build.flags += self.here(
                w for option in step.options for w in option if step.kind == "compile"
            )
        return self._values.boxed(Part(sources=part.sources))

    def _target(self, function: str, arguments: Arguments) -> Value:
        names = [word for word in self._values.flat(*arguments.given[:1]) if not word.off] or [OPEN]
        needs = self._needs(
            arguments, [*self._values.flat(*arguments.given[1:]), *self._named(arguments, "sources")]
        )
        target = BuildTarget(
            names[0].text,
            "program" if function == "executable" else "library",
            self.file,
            self.line,
            self.top,
            self.off,
        )
        target.default = truth_of(arguments.named.get("build_by_default", [])).value is not False
        target.flags, target.links = self.compiler_flags(needs.flags), self.here(needs.links)
        for word in self.here(needs.sources):
            if posixpath.splitext(word.text)[0].endswith(UNKNOWN):
                target.opaque |= not word.off
            elif word.text.endswith(self.files.code_endings):
                target.sources += self.sources(word)
        languages = self.words.meson.languages
        own = {
            language: self._project_flags[language]
            + self.compiler_flags(self._named(arguments, f"{language}_args"))
            for language in dict.fromkeys(languages.values())
        }
        self.spend(sum(map(len, own.values())))
        for word in target.sources:
            if flags := own.get(languages.get(posixpath.splitext(word.text)[1], "")):
                target.source_flags[word.text] = flags
        self.build.targets.append(target)
        return self._values.boxed(Part(links=[names[0]]))


def _strings(words: Iterable[Word]) -> list[Word]:
    return [word for word in words if not word.text.startswith("\0")]
