"""The commands that a build gives to the shell, and what they compile, convert and link."""

import posixpath
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple

from hipest.builds.interpreter import Interpreter
from hipest.builds.record import BuildTarget, ConverterRun, Word
from hipest.builds.variables import holds, under, unsure
from hipest.model.notes import UNKNOWN

_QUOTED = r"""\\.|'[^']*'|"(?:[^"\\]|\\.)*+"|`[^`]*`|\$\([^()]*\)?"""
_TOKEN = re.compile(rf"(?s)#[^\n]*|(?P<operator>&&|\|\||\d?>>?&?|[;&|()<\n])|(?:{_QUOTED}|[^\s;&|()<>])++")
_PART = re.compile(rf"(?s){_QUOTED}")
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)\}|\{[^{}]*\})")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=.*", re.DOTALL)
_KEYWORDS = {"if", "then", "else", "elif", "fi", "do", "while", "until", "{", "}", "!", "exec"}
_BRANCHING = {"if", "case", "while", "until"}


class Call(NamedTuple):
    """One program with its arguments."""

    folder: str
    """Where it runs, as a path of the scan."""
    words: list[Word]
    output: str = ""
    """The file that `>` names."""

    @property
    def program(self) -> str:
        return posixpath.basename(next((word for word in self.words if not word.off), self.words[0]).text)


def calls_in(text: Sequence[Word], folder: str, build: Interpreter) -> Iterator[Call]:
    """`text` has the words and blanks of one line of a recipe. `cd` and `for` are followed."""
    commands = _commands(_shell_words(text))
    is_branching = any(words[0].text in _BRANCHING for words, _ in commands if words)
    folders = [folder]
    for words, end in _unrolled(commands, {}, build):
        output = next((after.text for word, after in pairwise(words) if word.text in (">", "1>")), "")
        words = _without_preamble(words, build.words.tools.wrapper)
        if words[1:] and words[0].text == "cd":
            folders[-1] = build.files.folder_path(build.files.absolute(folders[-1], words[1].text))
        elif words:
            yield Call(folders[-1], [*map(unsure, words)] if is_branching else words, output)
        is_branching |= end == "||"
        if end == "(":
            folders.append(folders[-1])
        elif end == ")" and folders[1:]:
            folders.pop()


def _shell_words(text: Sequence[Word]) -> Iterator[tuple[Word, bool]]:
    """Without their quotes, and each with whether it is an operator. Words that are off keep their places."""
    strings = ["" if word.off else word.text if word.sure else f" {word.text} " for word in text]
    starts, given = [*accumulate(map(len, strings), initial=0)], 0
    for token in _TOKEN.finditer("".join(strings)):
        first, last = (bisect_right(starts, at) - 1 for at in (token.start(), token.end() - 1))
        yield from _words_that_are_off(text[given:first])
        given = last + 1
        if not token[0].startswith("#"):
            plain = _PART.sub(_unquoted, token[0])
            is_exact = first == last or all(word.sure for word in text[first:given] if not word.off)
            yield text[first]._replace(text=plain if is_exact else plain + UNKNOWN), bool(token["operator"])
    yield from _words_that_are_off(text[given:])


def _words_that_are_off(text: Sequence[Word]) -> Iterator[tuple[Word, bool]]:
    words = (word._replace(text=_PART.sub(_unquoted, word.text).strip()) for word in text if word.off)
    return ((word, False) for word in words if word.text)


def _unquoted(part: re.Match[str]) -> str:
    text = part[0]
    if text[0] in "`$":
        return f"-{UNKNOWN}" if re.match(r"\W*\S*config\s", text) else UNKNOWN
    return text[1] if text[0] == "\\" else re.sub(r'\\(["\\])', r"\1", text[1:-1])


_Command = tuple[list[Word], str]
"""Its words, and the operator after it."""


def _commands(words: Iterable[tuple[Word, bool]]) -> list[_Command]:
    commands: list[_Command] = []
    present, has_program = list[Word](), False
    for word, is_operator in words:
        if is_operator and not re.search("[<>]", word.text):
            commands.append((present, word.text))
            present, has_program = [], False
        elif has_program:
            present.append(word)
        elif (text := word.text.lstrip("@+" if present else "@+-")) not in ("", "do"):
            present.append(word._replace(text=text))
            has_program = holds(word)
    return [*commands, (present, "")]


def _unrolled(commands: list[_Command], values: Mapping[str, Word], build: Interpreter) -> Iterator[_Command]:
    """With the body of a `for` once for each item, and the shell's variables filled in."""

    def filled(word: Word) -> Word:
        used = [values[name] for found in _VARIABLE.findall(word.text) if (name := "".join(found)) in values]
        text = _VARIABLE.sub(lambda match: values.get(match[1] or match[2], Word(UNKNOWN)).text, word.text)
        return under(used[0] if used else Word(""), word._replace(text=text))

    rest = iter(commands)
    for words, end in rest:
        build.spend(1 + sum(1 + len(word.text) // 32 for word in words) // 2)
        words = [filled(word) if "$" in word.text else word for word in words]
        if not (words[2:] and words[0].text == "for"):
            yield words, end
            continue
        body, depth = [], 1
        for inner in rest:
            first = inner[0][0].text if inner[0] else ""
            if not (depth := depth + (first in ("for", "while", "until")) - (first == "done")):
                break
            body.append(inner)
        for item in words[3:]:
            for inner_words, inner_end in _unrolled(body, {**values, words[1].text: item}, build):
                yield [under(item, word) for word in inner_words], inner_end


def _without_preamble(words: list[Word], wrapper: str) -> list[Word]:
    """From the program on, and without redirections."""
    signs = [at for at, word in enumerate(words) if re.fullmatch(r"\d?[<>]+&?", word.text)]
    redirected = {*signs, *(at + 1 for at in signs)}
    words = [word for at, word in enumerate(words) if at not in redirected]
    for at, word in enumerate(words):
        if word.text in _KEYWORDS or _ASSIGNMENT.fullmatch(word.text) or re.search(wrapper, word.text):
            words[at] = word._replace(text="")
        elif holds(word):
            break
    return [word for word in words if word.text]


_Option = tuple[Word, ...]
"""With its value, if that is a word of its own."""


class Step(NamedTuple):
    """What one call does. Its files are paths of the scan, or where they would be in it."""

    kind: Literal["compile", "convert", "copy", "other"]
    tools: list[Word]
    """The program. There are several where it hangs on a test."""
    options: list[_Option]
    """Steps that differ only in their files share this list."""
    inputs: list[Word]
    output: str
    place: Word = Word("")
    """Where it is written, and under which tests."""


class Steps:
    """Reads the calls of one build, and adds what they do to its record."""

    def __init__(self, interpreter: Interpreter) -> None:
        self._reader, self._build, self._files = interpreter, interpreter.build, interpreter.files
        self._tools = interpreter.words.tools
        self._input_endings = (*self._files.code_endings, *self._tools.objects)
        self._noted: set[tuple[int, Word]] = set()
        self._makers: dict[str, list[Step]] = {}
        """The steps that write each generated file."""

    def read(self, call: Call) -> Step:
        tools, rest = self._programs(call.words)
        options, inputs, output = [], [], call.output
        for option in self._options(rest):
            word = option[0]
            if word.text == "-o" or word.text.startswith("-o="):
                output = output if option[-1].off else option[-1].text.removeprefix("-o=")
            elif word.text.startswith("-"):
                options.append(self._with_scan_paths(option, call.folder))
            elif word.text == UNKNOWN:
                options.append(option)
                inputs.append(word)
            elif not (UNKNOWN in word.text and _ASSIGNMENT.fullmatch(word.text)):  # as in `mex LIBS="$LIBS"`
                inputs.append(word._replace(text=self._files.scan_path(call.folder, word.text)))
        kind = self._kind(tools, {option[0].text for option in options})
        if kind == "copy" and inputs:
            return Step(kind, tools, options, inputs[:-1], inputs[-1].text)
        return Step(kind, tools, options, inputs, output and self._files.scan_path(call.folder, output))

    def add(self, step: Step) -> Step:
        if step.output and step.kind != "compile":
            self._makers.setdefault(step.output, []).append(step)
        return step

    def _programs(self, words: list[Word]) -> tuple[list[Word], list[Word]]:
        """The words that may be the program, and the arguments. A variable that is not set leaves none."""
        tools, rest, is_settled = list[Word](), list[Word](), False
        for word in words:
            is_value = bool(rest) and rest[-1].text in self._tools.with_value
            is_argument = is_value or word.text.startswith("-") or word.text.endswith(self._input_endings)
            if is_argument or (is_settled and (rest or not word.off)):
                rest.append(word)
            else:
                tools.append(word._replace(text=posixpath.basename(word.text)))
            is_settled |= not word.off and (word.sure or is_argument)
        return tools, rest

    def _options(self, words: Iterable[Word]) -> Iterator[_Option]:
        """An option whose value is the next word is paired with each word that may come next."""
        waiting: Word | None = None
        takes_options = ("-X", *self._tools.passing_on)
        for word in words:
            name, _, value = word.text.partition("=")
            if name in self._tools.passing_on and value:
                yield from self._with_value(word._replace(text=name), word._replace(text=value))
            elif waiting and (not word.text.startswith("-") or waiting.text.startswith(takes_options)):
                yield from self._with_value(under(word, waiting), under(waiting, word))
                is_served = holds(word) or (word.off, word.sure) == (waiting.off, waiting.sure)
                waiting = None if is_served else waiting
            elif word.text in self._tools.with_value:
                waiting = word
            else:
                waiting = waiting if word.off and waiting and not waiting.off else None
                yield (word,)

    def _with_value(self, option: Word, value: Word) -> list[_Option]:
        """A value that holds options for the host's compiler is taken apart."""
        if option.text not in self._tools.passing_on:
            return [(option, value)]
        return [(option, value._replace(text=text)) for text in value.text.replace(",", " ").split()]

    def _with_scan_paths(self, option: _Option, folder: str) -> _Option:
        if option[1:] and option[0].text in ("-D", "-U", "-I", "-l", "-L"):
            option = (option[1]._replace(text=option[0].text + option[1].text),)
        name, path = option[0].text, option[-1].text
        if name.startswith("-I"):
            return (option[0]._replace(text="-I" + self._files.scan_path(folder, name[2:])),)
        if option[1:] and name in ("-include", "--pre-include", "-isystem"):
            name = "-isystem" if name == "-isystem" else "-include"
            return option[0]._replace(text=name), option[1]._replace(text=self._files.scan_path(folder, path))
        return (option[0]._replace(text=UNKNOWN),) if name == f"-{UNKNOWN}" else option

    def _kind(self, tools: list[Word], options: set[str]) -> Literal["compile", "convert", "copy", "other"]:
        names = [word.text for word in tools]
        if any(re.search(self._tools.converter, name) for name in names):
            return "convert"
        if names[:1] in (["cp"], ["ln"]):
            return "copy"
        is_compiler = any(re.search(self._tools.compiler, name) for name in names)
        is_nameless = all(word.off or word.text == UNKNOWN for word in tools)
        is_idle = any(re.search(self._tools.idle, name) for name in names)
        may_compile = is_compiler or ((is_nameless or "-c" in options) and not is_idle)
        return "compile" if may_compile and options.isdisjoint(self._tools.not_compiling) else "other"

    def sources(self, word: Word, chain: tuple[str, ...] = ()) -> list[Word]:
        """The files of the scan that an input is, or is converted or copied from."""
        absolute = word._replace(text=self._files.absolute(word.text))
        if word.text not in self._makers:
            return self._reader.sources(absolute)
        if (found := self._reader.paths(absolute)) or word.text in chain:
            return found
        return [
            source
            for step in self._makers.get(word.text, ())
            for origin in self._code(step.inputs)
            for source in self.sources(under(word, under(step.place, origin)), (*chain, word.text))
        ] or self._reader.sources(absolute)

    def _code(self, words: Iterable[Word], endings: tuple[str, ...] = ()) -> list[Word]:
        named = (word for word in words if word.text.endswith(endings or self._files.code_endings))
        return [word for word in named if not is_open(word.text)]

    def note(self, step: Step, way_in: Word) -> None:
        """Records the toolkits that a step uses, what it converts, and the files that it names."""
        place, here = under(way_in, step.place), self._reader.here
        files = [source for word in self._code(step.inputs) for source in self.sources(under(place, word))]
        self._build.named += here(word for word in files if word.text.endswith(self._files.source_endings))
        if step.kind == "compile" and step.inputs and (id(step.options), place) not in self._noted:
            self._noted.add((id(step.options), place))
            options = (each[0]._replace(text=" ".join(word.text for word in each)) for each in step.options)
            found = ((word, self._tools.language_of(word.text)) for word in (*step.tools, *options))
            self._build.languages += here(under(place, w._replace(text=name)) for w, name in found if name)
        elif step.kind == "convert":
            given = [word for word in step.inputs if not word.off]
            is_listed = all(self._code([word]) and self.sources(word) for word in given)
            for tool in (word for word in step.tools if re.search(self._tools.converter, word.text)):
                run = here([under(place, tool)._replace(text="hipify")])[0]
                if step.inputs or re.search("inplace", tool.text):
                    self._build.converters.append(ConverterRun(run, tuple(here(files)) if is_listed else ()))

    def note_unused(self, words: Iterable[Word]) -> None:
        """Records words that may or may not reach a compiler."""
        step = self.read(Call(self._reader.folder, [Word("true"), *map(unsure, words)]))
        self.note(step, Word(""))
        for word in self._code(step.inputs, self._tools.objects):
            self._build.named += self.guessed_sources(word)
        self._build.flags += self._reader.here(word for option in step.options for word in option)

    def guessed_sources(self, object_file: Word) -> list[Word]:
        """The files that an object file may be compiled from, where no rule says."""
        if is_open(object_file.text):
            return []
        paths = self._files.sources_of(self._reader.folder, object_file.text)
        self._reader.spend(1 + len(paths))
        return self._reader.here(object_file._replace(text=path, sure=False) for path in paths)

    def target(
        self, name: Word, kind: Literal["library", "program"], steps: Iterable[tuple[Step, Word]]
    ) -> BuildTarget:
        """Each of its steps comes with a word that carries the tests on the way to that step."""
        reader = self._reader
        target = BuildTarget(name.text, kind, name.file, name.line, reader.top, reader.here([name])[0].off)
        settings: dict[tuple[int, Word], dict[_Option, None]] = {}
        by_source: dict[str, dict[_Option, None]] = {}
        for step, way_in in (pair for pair in steps if pair[0].kind == "compile"):
            place = under(Word("", sure=name.sure), under(way_in, step.place))
            if (key := (id(step.options), place)) not in settings:
                reader.spend(len(step.options))
                settings[key] = {tuple(reader.here(under(place, w) for w in o)): None for o in step.options}
            inputs = self._code(step.inputs, self._files.source_endings)
            target.opaque |= not place.off and any(is_open(w.text) and not w.off for w in step.inputs)
            for source in (source for word in inputs for source in self.sources(under(place, word))):
                reader.spend(len(step.options) // 8)
                target.sources += reader.here([source])
                target.compilers.setdefault(source.text, []).extend(under(place, tool) for tool in step.tools)
                by_source.setdefault(source.text, {}).update(settings[key])
        given = dict.fromkeys(option[0] for options in settings.values() for option in options)
        target.links = [word for word in given if re.match(self._tools.library, word.text)]
        first, *others = [*by_source.values()] or [{}]
        shared = set(first).intersection(*map(set, others))
        target.flags = [word for option in first if option in shared for word in option]
        for path, own in by_source.items():
            if len(own) > len(shared):
                target.source_flags[path] = [word for each in own if each not in shared for word in each]
        return target


def is_open(path: str) -> bool:
    """Whether it may stand for a file of any name."""
    return posixpath.splitext(path)[0].endswith(UNKNOWN)
