"""Make's variables, functions and conditions."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise, product

from hipest.builds.interpreter import Context, Interpreter
from hipest.builds.make.text import pieces_of, split_outside_references, substituted, text_function
from hipest.builds.record import Word
from hipest.builds.truth import UNDECIDED, Truth
from hipest.model.notes import UNKNOWN

_DEEPEST = 25
_ONE_VARIABLE = re.compile(r"\s*(?:\$[({]strip\s+)?\$[({](\w+)[)}]+\s*")


class MakeValues(Interpreter):
    """The words of a variable that is set with `=` are kept as written, and expanded when it is used."""

    def __init__(self, context: Context, top: str) -> None:
        super().__init__(context, top)
        self._expanding: list[str] = []

    def written(self, text: str) -> list[Word]:
        parts = split_outside_references(text, r"\s") if "$" in text else text.split()
        return [Word(part, self.file, self.line) for part in parts if part]

    def lookup(self, name: str) -> list[Word] | None:
        if (switched := self.context.switch(name)) is not None:
            return [self.word(switched)]
        words = self.variables.get(name)
        if words is None:
            return None if name not in self.words.platform else self.written(self.words.platform[name])
        if name in self._expanding or len(self._expanding) > _DEEPEST:
            return []
        self._expanding.append(name)
        expanded = [part for word in words for part in self._expanded(word)]
        self._expanding.pop()
        return expanded

    def expand(self, text: str) -> list[Word]:
        return [part for word in self.written(text) for part in self._expanded(word)]

    def _expanded(self, word: Word) -> list[Word]:
        self.spend(1 + len(word.text) // 50)
        if "$" not in word.text:
            return [word]
        pieces = [piece for piece in pieces_of(word.text) if piece[1]]
        whole = len(pieces) == 1
        parts = [
            self._reference(text, whole) if is_reference else [Word(text)] for is_reference, text in pieces
        ]
        if not whole:  # text that is joined to a list goes with each of its words
            parts = [
                [w for w in part if not w.off] or (part[:1] if self.off else []) or [Word("")]
                for part in parts
            ]
        words = []
        for choice in product(*parts):
            self.spend(1)
            origin = choice[0] if whole and choice[0].file else word
            text = self.word("".join(part.text for part in choice).replace("$", "")).text
            off = word.off + (choice[0].off if whole else ())
            words.append(Word(text, origin.file, origin.line, off, word.sure and all(p.sure for p in choice)))
        return words

    def _reference(self, inside: str, whole: bool) -> list[Word]:
        if call := re.fullmatch(r"(?s)([a-z-]+)\s+(.*)", inside):
            return self._function(call[1], split_outside_references(call[2], ","))
        name, *change = split_outside_references(inside, ":", 1) if ":" in inside else [inside]
        words = self.lookup(self._text(name) if "$" in name else name)
        if words is None:
            return [] if whole and self.is_whole else [Word(UNKNOWN)]
        if change:
            old, _, new = map(self._text, change[0].partition("="))
            return substituted(words, *((old, new) if "%" in old else (f"%{old}", f"%{new}")))
        return words

    def _text(self, text: str) -> str:
        return " ".join(word.text for word in self.expand(text) if not word.off)

    def _function(self, name: str, arguments: list[str]) -> list[Word]:
        match name, arguments:
            case "foreach", [variable, items, body]:
                return [
                    word for item in self.expand(items) for word in self._with(variable.strip(), item, body)
                ]
            case "if" | "or", _:
                return [
                    w._replace(sure=False) for text in arguments[name == "if" :] for w in self.expand(text)
                ]
            case "shell", _:
                return self._shell(",".join(arguments))
            case "wildcard", [patterns]:
                return [path for word in self.expand(patterns) for path in self._wildcard(word)]
            case "abspath" | "realpath", [paths]:
                return [w._replace(text=self.files.absolute(self.folder, w.text)) for w in self.expand(paths)]
            case "firstword" | "lastword", [items]:
                return self.expand(items)[:1] if name == "firstword" else self.expand(items)[-1:]
        return text_function(name, [self._text(text) for text in arguments[:-1]], self.expand(arguments[-1]))

    def _with(self, variable: str, item: Word, body: str) -> list[Word]:
        with self.variables.apart():
            self.variables.set(variable, [item._replace(off=())])
            return [word._replace(off=item.off + word.off) for word in self.expand(body)]

    def _wildcard(self, word: Word) -> list[Word]:
        """What the scan lacks may well be there when it is built, unless it is source code."""
        is_absolute = word.text.startswith("/")
        found = [
            path._replace(
                text=self.files.absolute(path.text)
                if is_absolute
                else self.files.relative(path.text, self.folder)
            )
            for path in self.paths(word)
        ]
        return found or ([] if word.text.endswith(self.files.code_endings) else [word._replace(sure=False)])

    def _shell(self, command: str) -> list[Word]:
        """Only `uname`, `pwd` and a search for files are followed."""
        match [word.text.strip("'\"").replace("\\", "") for word in self.expand(command) if not word.off]:
            case ["uname"] | ["uname", "-s"]:
                return [Word(self.words.platform["CMAKE_SYSTEM_NAME"])]
            case ["pwd"]:
                return [Word(self.files.absolute(self.folder))]
            case ["find", *rest] if "-name" in rest:
                folders = rest[: next(n for n, text in enumerate(rest) if text.startswith(("-", "(")))]
                names = [text for before, text in pairwise(rest) if before == "-name"]
                return [
                    path
                    for f in folders
                    for name in names
                    for path in self._wildcard(self.word(f"{f}/**/{name}"))
                ]
        return [Word(UNKNOWN)]

    def test(self, arguments: Sequence[str]) -> Truth:
        directive, text = arguments[0], "".join(arguments[1:]).strip()
        if directive in ("ifdef", "ifndef"):
            name = self._text(text)
            if (
                self.is_whole
                and name.isupper()
                and not self.words.is_found(name)
                and self.lookup(name) is None
            ):
                self.variables.set(name, [])  # it is there to be set on the command line
            truth = self._variable(name, bool, "")
        else:
            sides = (
                split_outside_references(text[1:-1], ",", 1)
                if text.startswith("(")
                else re.findall(r"""["']([^"']*)["']""", text)
            )
            truth = self._equal(*sides) if len(sides) == 2 else UNDECIDED
        return truth.negated() if directive.startswith("ifn") else truth

    def _equal(self, left: str, right: str) -> Truth:
        left, right = (right, left) if "$" not in left else (left, right)
        other = self.expand(right)
        if any(UNKNOWN in word.text or not word.sure for word in other):
            return UNDECIDED
        wanted = ";".join(word.text for word in other if not word.off)
        variable = _ONE_VARIABLE.fullmatch(left)
        if variable and not wanted:
            return self._variable(variable[1], bool, "").negated()
        if variable:
            return self._variable(variable[1], lambda text: self.words.is_same(text, wanted), wanted)
        names = re.findall(r"\$[({](\w+)[)}]", left)
        if any(self.lookup(name) is None for name in names):
            return UNDECIDED
        truth = self.truth("", self.expand(left), wanted.__eq__)
        return Truth(truth.value, tuple((name, "") for name in names[:1]))

    def _variable(self, name: str, holds: Callable[[str], bool], wanted: str) -> Truth:
        words = self.lookup(name)
        is_switch = (
            self.words.is_switch(name)
            or self.words.opposite(wanted)
            or self.words.turns_cuda_on(name, wanted)
        )
        if words is None and not (self.is_whole and is_switch):
            return UNDECIDED
        written = self.variables.get(name) or []
        if name not in self.words.platform and not any("$" in word.text or word.off for word in written):
            option = self.declare(name, " ".join(word.text for word in written))
            option.file, option.line = (
                (written[0].file, written[0].line) if written else (option.file, option.line)
            )
        return self.truth(name, words or [], holds, wanted)
