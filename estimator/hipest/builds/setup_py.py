"""What a `setup.py`, or another Python file that builds an extension, compiles.

Extraction turns it into commands. `Setup` evaluates those, and `find_extensions` takes them all as built.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial

from hipest.builds.files import nested
from hipest.builds.interpreter import UNDECIDED, Context, Interpreter, Truth, all_of, any_of
from hipest.builds.record import BuildTarget, ConverterRun, Reason, Word
from hipest.model.notes import UNKNOWN, Command, Extension, Notes
from hipest.model.tree import Tree
from hipest.util.paths import folders_above, glob_pattern

BUILT, LOADED, INLINE, PLAIN = "built", "loaded", "inline", "plain"
"""The kinds of extension: three that PyTorch converts, and all others."""
Condition = tuple[str, ...]
"""A test, with each operator before its operands:

    yes    no    ?    not A    and A B    or A B    set NAME    is NAME VALUE    rocm A

A name is that of an environment variable or a command-line flag. `rocm A` is true on ROCm by its name, as
`IS_ROCM` is, and A is what the file itself sets it to.
"""


def decided(
    condition: Iterator[str], switch: Callable[[str, str | None], Truth], rocm: Callable[[Truth], Truth]
) -> Truth:
    """`switch` answers `set` and `is`. `rocm` is given the outcome of its operand."""
    operand = partial(decided, condition, switch, rocm)
    match operator := next(condition):
        case "and" | "or":
            return (all_of if operator == "and" else any_of)([operand(), operand()])
        case "not":
            return operand().negated()
        case "rocm":
            return rocm(operand())
        case "set" | "is":
            return switch(next(condition), next(condition) if operator == "is" else None)
    return UNDECIDED if operator == "?" else Truth(operator == "yes")


class Setup(Interpreter):
    def __init__(self, context: Context, top: str) -> None:
        super().__init__(context, top)
        (self._rocm_switch,) = self.words.python_on_rocm
        self._rocm_line = 0
        self._target: BuildTarget | None = None

    def evaluate(self) -> None:
        self.run_file(self.top)

    def execute(self, command: Command) -> None:
        words, target = [self.word(text) for text in command.arguments], self._target
        match command.name:
            case "option":
                self.declare(*command.arguments)
                self.build.variables.add(command.arguments[0])
            case "rocm":
                self._rocm_line = command.line
            case "stand-in":
                self.build.stand_ins.append(self.word(self.files.scan_path(self.folder, words[0].text)))
            case "refuse":
                self.refuse()
            case "extension":
                self._extension(command)
            case "sources" if target:
                self._add_sources(target, words)
            case "-l" if target:
                target.links += self.here(word._replace(text=f"-l{word.text}") for word in words)
            case "" if target:
                target.flags += self.compiler_flags(map(self.word, " ".join(command.arguments).split()))
            case prefix if target:
                target.flags += self.compiler_flags(w._replace(text=prefix + w.text) for w in words)

    def _add_sources(self, target: BuildTarget, words: Iterable[Word]) -> None:
        for word in self.here(words):
            if re.fullmatch(r"[*/.]*\*\*(?:\.\w+)?", word.text):
                target.opaque |= not word.off
            else:
                is_inside = not (self.folder.startswith("../") or word.text.startswith("../"))
                places = map(self.files.absolute, _places(self.folder, word.text) if is_inside else [])
                found = (self.paths(word._replace(text=path)) for path in (word.text, *places))
                target.sources += next(filter(None, found), []) or self.sources(word)

    def _extension(self, command: Command) -> None:
        name, kind = command.arguments
        target = self._target = BuildTarget(name, "library", self.file, self.line, self.top, self.off)
        self.run(command.body)
        self.line = command.line
        self.build.targets += [target] if kind != INLINE else []
        for flag in target.flags:
            if language := self.words.tools.language_of(flag.text):
                self.build.languages.append(flag._replace(text=language))
        if kind != PLAIN and self._rocm_line:
            rocm = self._switch(self._rocm_switch, None)
            off = (Reason(*rocm.flips[0], self.file, self._rocm_line),) if rocm.value is False else ()
            place = self.here([Word("HIP", self.file, self._rocm_line, off, rocm.value is not None)])[0]
            sources = [Word(self.file)] if kind == INLINE else [] if target.opaque else target.sources
            self.build.languages.append(place)
            if sources or target.opaque:
                self.build.converters.append(ConverterRun(place._replace(text="pytorch"), tuple(sources)))

    def test(self, arguments: Sequence[str]) -> Truth:
        return decided(iter(arguments), self._switch, self._on_rocm)

    def _on_rocm(self, own: Truth) -> Truth:
        """What the file itself works out goes before what the name says."""
        if own.value is None:
            return self._switch(self._rocm_switch, None)
        return Truth(own.value, tuple(sorted(own.flips, key=lambda flip: flip[0] != self._rocm_switch)))

    def _switch(self, name: str, wanted: str | None) -> Truth:
        given, option = self.context.switch(name), self.build.options.get(name)
        value = [Word(given if given is not None else option.default if option else "")]
        if wanted is None:
            return self.truth(name, value, self.words.is_true)
        return self.truth(name, value, lambda text: self.words.is_same(text, wanted), wanted)


def _places(folder: str, pattern: str) -> list[str]:
    """Relative paths start from the current folder, which may be the script's or one above it."""
    pattern = re.sub(r"\*\*(?:/\.\.)+", UNKNOWN, pattern)
    return [posixpath.normpath(start + pattern.lstrip("/")) for start in folders_above(f"{folder}x")]


def has_extension_script(tree: Tree, notes: Mapping[str, Notes], read: Callable[[str], Notes | None]) -> bool:
    """Looks for a `setup.py` as far up as the top of the checkout. `read` is for files outside the scan."""
    paths = ("../" * depth + "setup.py" for depth in range(max(tree.prefix.count("/"), 1) + 1))
    scripts = (notes.get(path) or read(path) for path in paths if tree.has(path))
    return any(script and script.builds_with_pytorch for script in scripts)


def find_extensions(notes: Mapping[str, Notes], candidates: Iterable[str]) -> list[Extension]:
    """Those that PyTorch converts, under any switches. `candidates` are the scan's C++ and CUDA files."""
    files = set(candidates)
    return [
        Extension(None, frozenset([script]), False)
        if command.arguments[1] == INLINE
        else _resolved(script, command, notes, files)
        for script, file in notes.items()
        if file.builds_with_pytorch
        for command in nested(file.commands)
        if command.name == "extension" and command.arguments[1] != PLAIN
    ]


def _resolved(script: str, extension: Command, notes: Mapping[str, Notes], files: set[str]) -> Extension:
    given: dict[str, list[str]] = defaultdict(list)
    for command in nested(extension.body):
        given[command.name] += command.arguments
    starts, is_loaded = folders_above(script), extension.arguments[1] == LOADED
    home = next((start for start in starts if f"{start}setup.py" in notes), "")
    sources = {path for pattern in set(given["sources"]) for path in _matches(starts[0], pattern, files)}
    most = None if is_loaded else starts.index(home) + 1
    folders = ([each] if each[:1] == "/" else _places(starts[0], each)[:most] for each in given["-I"])
    options = (flag for flag in given[""] if re.fullmatch(r"-[DU]\w+(?:=[^*]*)?", flag))
    return Extension(
        folder=None if is_loaded else home.rstrip("/"),
        sources=frozenset(sources or _matches(starts[0], UNKNOWN, files)),
        listed=bool(sources) and not any(pattern.endswith(UNKNOWN) for pattern in given["sources"]),
        include_dirs=tuple(path for paths in folders for path in paths),
        options=tuple(dict.fromkeys(options)),
    )


def _matches(folder: str, pattern: str, files: set[str]) -> set[str]:
    for path in _places(folder, pattern):
        found = set(filter(glob_pattern(path).fullmatch, files)) if "*" in path else files & {path}
        if found or pattern == UNKNOWN:
            return found
    return set()
