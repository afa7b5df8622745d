"""The commands of CMake that make targets and give them sources, links and flags."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal

from hipest.builds.cmake.lists import CMakeLists
from hipest.builds.interpreter import Context
from hipest.builds.record import BuildTarget, Reason, Word
from hipest.model.notes import UNKNOWN

FLAG_COMMANDS = {
    "add_definitions": "",
    "add_compile_definitions": "-D",
    "add_compile_options": "",
    "include_directories": "-I",
    "target_compile_definitions": "-D",
    "target_compile_options": "",
    "target_include_directories": "-I",
}
"""Each with what a compiler needs before its arguments."""
_KEYWORDS = {"PUBLIC", "PRIVATE", "INTERFACE", "SYSTEM", "BEFORE", "AFTER", ""}
_SWITCHED = re.compile(r'"?\$<\$<BOOL:\$\{(\w+)\}>:(.*)>')
_VALUE = re.compile(r'"?((?:-D)?\w+)=(?:\$<BOOL:)?\$\{(\w+)\}>?')
_GENERATOR = re.compile(r"\$<(?:\$<.*>|\w+):(?=[^<]*$)|>+$|^SHELL:")


class CMakeTargets(CMakeLists):
    def __init__(self, context: Context, top: str) -> None:
        super().__init__(context, top)
        self._targets: dict[str, BuildTarget] = {}
        self.by_default = True
        """False under `EXCLUDE_FROM_ALL`."""
        self.caller: tuple[str, int] | None = None
        """The line of the present folder's files that called the function being evaluated."""

    def switched(self, arguments: Sequence[str]) -> list[Word]:
        """Expands the arguments, and decides those that hang on a variable being true."""
        words = []
        for argument in arguments:
            match = _SWITCHED.fullmatch(argument)
            if match and (truth := self.test([match[1]])).flips:
                off = () if truth.value else (Reason(*truth.flips[0], self.file, self.line),)
                words += [word._replace(off=off + word.off) for word in self.expand([match[2]])]
            elif (
                (match := _VALUE.fullmatch(argument))
                and (truth := self.test([match[2]])).flips
                and not truth.value
            ):
                off = (Reason(*truth.flips[0], self.file, self.line),)
                words += [self.word(f"{match[1]}=0"), self.word(f"{match[1]}=1")._replace(off=off)]
            else:
                words += self.expand([argument])
        return words

    def foreign(self, name: str, words: list[Word]) -> None:
        """A command from a module that the scan lacks. It may build the sources given, or set a variable."""
        sources = [word for word in words if word.text.endswith(self.files.source_endings)]
        if sources and re.search(self.words.target_command, name):
            is_program = re.search(self.words.program_command, name)
            self._add_target("program" if is_program else "library", words[words[0].text == "NAME"], words)
            return
        self.build.named += self.here(path for word in sources for path in self.paths(word))
        self.forget(*(word.text for before, word in pairwise(words) if before.text.endswith("VARIABLE")))
        if not name.startswith(("set_", "add_", "target_")):
            self.forget(*(word.text for word in (words[0], words[-1]) if self.lookup(word.text) is None))

    def do_add_executable(self, name: Word, *words: Word) -> None:
        self._add_target("program", name, words)

    def do_add_library(self, name: Word, *words: Word) -> None:
        if words[1:] and words[0].text == "ALIAS":
            self.do_target_link_libraries(self._add_target("library", name, ()), words[1])
        elif all(word.text != "IMPORTED" for word in words):
            self._add_target("library", name, words)

    def _add_target(self, kind: Literal["library", "program"], name: Word, words: Sequence[Word]) -> Word:
        target = self._targets.get(name.text)
        place = self.caller or (self.file, self.line)
        if target is None or UNKNOWN in name.text:
            target = self._targets[name.text] = BuildTarget(name.text, kind, *place, self.top, self.off)
            self.build.targets.append(target)
        elif target.off and not self.off:
            target.off, (target.file, target.line) = (), place
        target.default = self.by_default and all(word.text != "EXCLUDE_FROM_ALL" for word in words)
        self.do_target_sources(name, *words)
        return name

    def do_target_sources(self, name: Word, *words: Word) -> None:
        target = self._targets.get(name.text)
        for word in self.here(_without_generators(words)):
            if re.fullmatch(r"[*/.]*\*\*(?:\.\w+)?", word.text):
                if target:
                    target.opaque |= not word.off
            elif "." in word.text:
                (target.sources if target else self.build.named).extend(self._sources(word))
        self.do_target_link_libraries(name, *(word for word in words if "TARGET_OBJECTS" in word.text))

    def _sources(self, word: Word) -> list[Word]:
        """An absent `a.cu` is a link to the `a.cpp` beside it, or a copy: the listing has the real name."""
        found = self.paths(word)
        if found or not word.text.endswith(".cu") or "*" in word.text:
            return found
        others = (word.text.removesuffix(".cu") + ending for ending in self.files.source_endings)
        return [path for other in others for path in self.paths(word._replace(text=other))]

    def do_target_link_libraries(self, name: Word, *words: Word) -> None:
        if target := self._targets.get(name.text):
            target.links += self.here(_without_generators(words))

    do_add_dependencies = do_target_link_libraries

    def add_flags(self, name: str, words: list[Word]) -> None:
        prefix, is_targeted = FLAG_COMMANDS[name], name.startswith("target_")
        flags = [
            word._replace(text=prefix + flag.removeprefix(prefix))
            for word in _without_generators(words[is_targeted:])
            for flag in ([word.text] if prefix else word.text.split())
        ]
        target = self._targets.get(words[0].text) if is_targeted and words else None
        (target.flags if target else self.build.flags).extend(self.compiler_flags(flags))


def _without_generators(words: Sequence[Word]) -> Iterator[Word]:
    """What a generator expression may give counts as undecided."""
    for word in words:
        text = _GENERATOR.sub("", word.text) if ">" in word.text or ":" in word.text else word.text
        if text not in _KEYWORDS:
            is_sure = word.sure and word.text.removeprefix("SHELL:") == text
            yield word._replace(text=text, sure=is_sure)
