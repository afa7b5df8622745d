"""The project's C++ files, each with its syntax tree, and an index of which file holds which word."""

from __future__ import annotations

import gc
import hashlib
import os
import weakref
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, KeysView, Sequence, Set
from contextlib import AbstractContextManager
from functools import cache, cached_property, lru_cache, partial, wraps
from itertools import chain
from operator import attrgetter
from sys import intern
from typing import Any, ParamSpec, TypeVar, cast

from msgspec import msgpack
from msgspec.structs import replace
from pyroaring import BitMap

from hipest.cpp.budget import Budget, LimitError
from hipest.cpp.memory import Memory, Subject
from hipest.cpp.syntax.nodes import (
    Block,
    Call,
    Chevrons,
    Decl,
    FunctionDecl,
    Identifier,
    InitList,
    MacroDecl,
    Member,
    Node,
    Unparsed,
    VarDecl,
)
from hipest.cpp.syntax.statements import parse_block, parse_operand, parse_replacement
from hipest.cpp.syntax.tokens import PADDING, FileTokens
from hipest.model.facts import Definition
from hipest.model.packed import SEPARATOR, Lines, alphabet, spelt, unpack
from hipest.model.place import Place
from hipest.model.project import Project, State, Unit
from hipest.model.units import NO_UNITS, Units

FILE_TOKENS = 1000
"""Checking a file costs as much as so many more tokens in it."""
_MANY_TOKENS = 6_000_000
_FILES_IN_A_SWEEP, _FILES_IN_A_COLLECTION = 1200, 100
_UNPACKED = [
    "words",
    "text",
    "lines",
    "start",
    "partner",
    "heads",
    "closes",
    "borders",
    "owners",
    "_declaring",
    "_definitions",
]
_FIRST = attrgetter("first")
_Answer = TypeVar("_Answer")
_Arguments = ParamSpec("_Arguments")


class WordIndex(Subject):
    """Which units have a word. It is made when it is first asked, from `gather(program, *arguments)`."""

    def __init__(self, program: Program, label: tuple[Any, ...]) -> None:
        self._program, self._look, self.label = program, program.memory.look, label

    @cached_property
    def _lists(self) -> dict[str, list[int]]:
        lists, (gather, *arguments) = defaultdict[str, list[int]](list), self.label
        with self._program.memory.apart():  # a later scan makes it anew, and compares what was looked up
            for number, words in gather(self._program, *arguments):
                for word in words:
                    lists[word].append(number)
        return lists

    def __contains__(self, word: object) -> bool:
        return cast(bool, self._look(_is_indexed, self, word))

    def __getitem__(self, word: str) -> Units:
        return cast(Units, self._look(_with_word, self, word))

    def with_any(self, words: Iterable[str]) -> Units:
        return cast(Units, self._look(_with_any, self, frozenset(words)))

    def in_file(self, file: CppFile) -> frozenset[str]:
        """Its words that a file holds."""
        return frozenset(self._program.memory.glance(_in_file, file, self))


class Program(Subject):
    """The one way from a file to the rest of the project. `memory` notes what each question reads here.

    `words`, `declared` and `defined` give the files that hold a word, may declare it, or `#define` it.
    """

    label = ()

    def __init__(self, project: Project, *, has_warp_layer: bool = False) -> None:
        self._project, self.rules, self._has_warp_layer = project, project.rules, has_warp_layer
        self._names = [
            f"{unit.number - project.numbers.get(unit.path, 0)} {unit.path}" for unit in project.units
        ]
        self._files: dict[int, CppFile] = {}
        self._tokens = sum(len(unit.facts.code.tokens) for unit in project.units if unit.facts.code)
        self.is_large = self._tokens + FILE_TOKENS * len(project.units) > _MANY_TOKENS
        """Then memory is freed as the checks go, which takes a tenth more time."""
        self._released, self._next_sweep = 0, _FILES_IN_A_SWEEP
        self._indexes: dict[tuple[Any, ...], WordIndex] = {}
        self.budget, self.memory = Budget(), Memory(self._names, self._subject)
        self.words, self.declared, self.defined = (
            self.index(_packed_words, field) for field in ("words", "declared", "defined")
        )
        self.definers = self.index(_function_names)
        """The files that hold the body of a function, by its unqualified name."""
        self.namespaces = self.index(_namespace_names)
        self.opened_namespaces = self.index(_opened_names)
        """Every word of a `using` or a namespace alias."""
        self.holders = self.words.with_any
        self._holders = cache(partial(_with_any, self.words))
        self.with_hip_names = cache(self._with_hip_names)

    @property
    def project(self) -> Project:
        """A question that reads this is answered anew in every scan. Keep it to cheap ones under `@once`."""
        self.memory.read_everything()
        return self._project

    @property
    def has_warp_layer(self) -> bool:
        """`hipest fix` has written the shim under which `warpSize` is 32."""
        return cast(bool, self.memory.look(_has_warp_layer, self))

    def file(self, number: int) -> CppFile:
        self.memory.look(_content, file := self._file(number))
        return file

    def _file(self, number: int) -> CppFile:
        if number not in self._files:
            self._files[number] = CppFile(self, self._project.units[number])
        return self._files[number]

    def _subject(self, label: int | tuple[Any, ...]) -> Subject | None:
        if isinstance(label, int):
            return self._file(label) if self._project.units[label].facts.code else None
        return self.index(*label) if label else self

    def path(self, number: int) -> str:
        return self._project.units[number].path

    def sight(self, number: int, extent: str = "sometimes", includes: str = "possible") -> Units:
        """A field of the `Visibility` of a file with code."""
        return cast(Units, self.memory.look(_sight, self._file(number), extent, includes))

    def index(self, *label: Any) -> WordIndex:
        """`label` is a function that gives the number and words of each unit, and its further arguments."""
        if label not in self._indexes:
            self._indexes[label] = WordIndex(self, label)
        return self._indexes[label]

    def budgeted(self) -> AbstractContextManager[Budget]:
        """The budget for one question about all the files."""
        return self.budget.opened(int(self.memory.look(_size, self)))

    def shared(self, work: Callable[..., _Answer], *arguments: Hashable) -> _Answer:
        """What is worked out once, under a budget of its own and so at no file's cost. It is never None."""
        if (known := self.memory.ask(_within_budget, self, work, *arguments)) is None:
            raise LimitError("a question about the whole project goes beyond the limits")
        return cast(_Answer, known)

    def of_each(
        self, work: Callable[..., _Answer], numbers: Iterable[int], *arguments: Hashable
    ) -> Iterator[tuple[int, _Answer]]:
        """A shared answer about each of some files with code. A later scan asks only about changed ones."""
        for file in map(self._file, numbers):
            was_packed = "words" not in vars(file)
            yield file.unit.number, self.shared(work, file, *arguments)
            if was_packed and self.is_large:
                file.pack()

    def recalled(self, work: Callable[[CppFile], _Answer], number: int) -> _Answer | None:
        """What `of_each` gave in an earlier scan, if it still holds."""
        return cast("_Answer | None", self.memory.recalled(_within_budget, self, work, self._file(number)))

    def release(self, number: int) -> None:
        """Frees a checked file's tokens and tree, and now and then those that others have read since."""
        file = self._file(number)
        self.memory.forget(lambda each: (each.run.file if isinstance(each, Node) else each) is file)
        file.release()
        self._released += 1
        if self._released == self._next_sweep:
            self._next_sweep += max(_FILES_IN_A_SWEEP, self._released // 2)  # each takes longer than the last
            for file in self._files.values():
                file.release()
            gc.collect()  # trees are cycles
        elif self._released % _FILES_IN_A_COLLECTION == 0:
            gc.collect(0)

    def macros_using(self, words: frozenset[str]) -> frozenset[str]:
        """The names of the macros whose expansions may hold one of the words."""
        return self.shared(_macros_using, self, words)

    def matching(self, pattern: str) -> frozenset[str]:
        """The project's words that match a pattern of `rules/syntax.toml` whose matches speak of warps."""
        return cast(frozenset[str], self.memory.look(_matching, self, pattern))

    @cached_property
    def _warp_words(self) -> list[str]:
        text = f" {' '.join(filter(str.isidentifier, self.words._lists))} "
        hints = (hint.start() for hint in self.rules.patterns["warp_hint"].finditer(text))
        return [text[text.rfind(" ", 0, at) + 1 : text.find(" ", at)] for at in hints]

    def _with_hip_names(self, names: Iterable[str]) -> frozenset[str]:
        """CUDA's names together with what HIPIFY makes of them."""
        return frozenset(names) | {
            self.rules.names[name].hip for name in filter(self.rules.is_renamed, names)
        }

    def cuda_name(self, word: str) -> str:
        return self._cuda_names.get(word, word) if word[:3].lower() == "hip" else word

    @cached_property
    def _cuda_names(self) -> dict[str, str]:
        return {row.hip: name for name, row in self.rules.names.items()}


def once(work: Callable[_Arguments, _Answer]) -> Callable[_Arguments, _Answer]:
    """Makes a shared question of a function whose first argument is the program or a file."""

    @wraps(work)
    def answer(subject: Program | CppFile, *others: Hashable) -> _Answer:
        return (subject if isinstance(subject, Program) else subject.program).shared(work, subject, *others)

    return cast("Callable[_Arguments, _Answer]", answer)


def _within_budget(program: Program, work: Callable[..., _Answer], *arguments: Hashable) -> _Answer | None:
    files = [program.file(each.unit.number) for each in arguments if isinstance(each, CppFile)]
    with (files[0] if files else program).budgeted() as budget, budget.attempt():
        return work(*arguments)
    return None


def _macros_using(program: Program, words: frozenset[str]) -> frozenset[str]:
    found: set[str] = set()
    fresh: Set[str] = words
    while fresh:
        files = (file for file in map(program.file, program.words.with_any(fresh)) if file.code.macros)
        wanted = frozenset(fresh)
        fresh = {name for file in files for name in _macros_with(file, wanted)} - found
        found |= fresh
    return frozenset(found)


@once
def _macros_with(file: CppFile, words: frozenset[str]) -> set[str]:
    return set(file.macros_with(words))


def _packed_words(program: Program, field: str) -> Iterator[tuple[int, list[str]]]:
    units = (unit for unit in program.project.units if unit.facts.code)
    return ((unit.number, getattr(unit.facts.code, field).split(SEPARATOR)) for unit in units)


def _function_names(program: Program) -> Iterator[tuple[int, set[str]]]:
    return (
        (u.number, {f.name.rpartition("::")[2] for f in u.facts.functions}) for u in program.project.units
    )


def _namespace_names(program: Program) -> Iterator[tuple[int, list[str]]]:
    return ((u.number, name.split("::")) for u in program.project.units for name in u.facts.namespaces)


def _opened_names(program: Program) -> Iterator[tuple[int, list[str]]]:
    return ((u.number, alias.target.split("::")) for u in program.project.units for alias in u.facts.aliases)


# The looks


def _content(file: CppFile) -> bytes:
    """A digest of all that its unit holds, with names in the place of numbers."""
    unit, names = file.unit, file.program._names
    included = [None if number is None else names[number] for number in (*unit.targets, *unit.forced)]
    # `conditional_of` follows from the facts.
    rest = replace(unit, number=0, targets=(), forced=(), conditional_of=())
    try:
        return hashlib.sha256(msgpack.encode((rest, included), enc_hook=_layers)).digest()
    except UnicodeError:  # a name that is not UTF-8
        return os.urandom(16)


def _layers(macros: Any) -> Any:
    return macros.copy().maps


def _has_warp_layer(program: Program) -> bool:
    return program._has_warp_layer


def _size(program: Program) -> str:
    """Its tokens, rounded up so that few edits change a budget."""
    return str(1 << program._tokens.bit_length())


def _sight(file: CppFile, extent: str, includes: str) -> Units:
    return cast(Units, getattr(getattr(file.program._project, includes), extent)[file.unit.number])


def _sees(file: CppFile, words: frozenset[str]) -> bool:
    return file.program._holders(words).intersect(file.program._project.possible.sometimes[file.unit.number])


def _matching(program: Program, pattern: str) -> frozenset[str]:
    return frozenset(filter(program.rules.patterns[pattern].match, program._warp_words))


def _is_indexed(index: WordIndex, word: str) -> bool:
    return word in index._lists


def _with_word(index: WordIndex, word: str) -> Units:
    return BitMap(index._lists[word]) if word in index._lists else NO_UNITS


def _with_any(index: WordIndex, words: frozenset[str]) -> Units:
    return BitMap(chain.from_iterable(filter(None, map(index._lists.get, words))))


def _in_file(file: CppFile, index: WordIndex) -> tuple[str, ...]:
    return tuple(sorted(map(intern, index._lists.keys() & _word_set(file.code.words))))


@lru_cache(maxsize=1)
def _word_set(words: str) -> KeysView[str]:
    """Of two such views, `&` goes through the smaller."""
    return dict.fromkeys(words.split(SEPARATOR)).keys()


def _unpacked(field: str) -> Any:
    return cached_property(lambda file: unpack(getattr(file.code, field)))


class CppFile(FileTokens, Subject):
    """One file's tokens and syntax tree. Nothing is unpacked or parsed until something is asked."""

    start, partner = _unpacked("offsets"), _unpacked("partners")
    heads, closes, borders, owners = map(_unpacked, ["heads", "closes", "borders", "owners"])
    _last_root: Callable[[], Block | None] = staticmethod(lambda: None)
    """Its tree, for as long as any node of that is in use. So a file never has two."""

    def __init__(self, program: Program, unit: Unit) -> None:
        super().__init__(program.budget)
        assert unit.facts.code
        self.program, self.unit, self.rules, self.label = program, unit, program.rules, unit.number
        self.code, self.characters = unit.facts.code, unit.facts.code.tokens
        self._macros: dict[str, list[MacroDecl]] = {}

    @cached_property
    def words(self) -> dict[str, str]:  # type: ignore[override]
        return dict(zip(map(intern, self.code.words.split(SEPARATOR)), alphabet(), strict=False))

    @cached_property
    def text(self) -> list[str]:  # type: ignore[override]
        return spelt(self.code.tokens, list(self.words))

    @cached_property
    def lines(self) -> Lines:  # type: ignore[override]
        return Lines(self.code.lines)

    def pack(self) -> None:
        """Frees the memory of its unpacked tokens, until they are asked for again."""
        for unpacked in _UNPACKED:
            vars(self).pop(unpacked, None)
        self._found = {}

    def release(self) -> None:
        """Its tree goes too, unless some answer holds a part of it."""
        self.pack()
        vars(self).pop("root", None)

    def budgeted(self) -> AbstractContextManager[Budget]:
        """The budget for one round of questions about the file."""
        return self.budget.opened(len(self.characters))

    def is_live(self, at: int) -> bool:
        """Whether the AMD build may compile a token."""
        return self.unit.state(self.branch(at)) < State.BYPASSED

    @property
    def visible(self) -> Units:
        """The files that may be compiled with this one."""
        return self.program.sight(self.unit.number)

    @property
    def closure(self) -> Units:
        """The file, and all that it may include."""
        return self.program.sight(self.unit.number, "closure")

    def has(self, words: frozenset[str]) -> bool:
        return self.unit.number in self.program._holders(words)

    def sees(self, words: frozenset[str]) -> bool:
        """Whether the words are in any file that this one may see."""
        return bool(self.program.memory.glance(_sees, self, words))

    def find_any(self, words: Set[str]) -> list[int]:
        return [] if isinstance(words, frozenset) and not self.has(words) else super().find_any(words)

    def token_at(self, place: Place) -> int:
        """The token of code at a place, or else the next one."""
        return bisect_left(self.start, place.offset, lo=PADDING, hi=self.code.code_end)

    # The syntax tree

    @cached_property
    def root(self) -> Block:
        root = self._last_root() or parse_block(self, PADDING, self.code.code_end, "namespace")
        self._last_root = weakref.ref(root)
        return root

    def node_at(self, at: int) -> Node | None:
        """None in the condition of an `#if`."""
        if at < self.code.code_end:
            node = self.root.node_at(at)
        elif macro := self.macro_at(at):
            node = macro.node_at(at)
        else:
            return None
        if isinstance(node, Unparsed) and self.text[at].isidentifier() and node.first <= at < node.stop:
            return parse_operand(node, at).node_at(at)
        return node

    def nodes(self, words: Set[str]) -> Iterator[Node]:
        """The node of each token that is one of the words: a name, member, operator or declaration."""
        return filter(None, map(self.node_at, self.find_any(words)))

    def members(self, names: Set[str]) -> Iterator[Member]:
        """The uses of the members of these names."""
        places = sorted(
            at + 1 for name in self.among(names) for sign in (".", "->") for at in self.find(sign, name)
        )
        return (node for node in map(self.node_at, places) if isinstance(node, Member))

    def calls(self, words: frozenset[str]) -> Iterator[Call]:
        """Calls of the global functions of these names."""
        return global_calls(self.nodes(words))

    def braced_lists(self) -> Iterator[InitList]:
        """Without empty ones. Braces that hold a `;` are no list, which spares the parser most blocks."""
        search, semicolon, partner = self.characters.find, self.words[";"], self.partner
        openings = (
            at for at in self.find("{") if partner[at] != at + 1 and search(semicolon, at, partner[at]) < 0
        )
        return (node for node in map(self.node_at, openings) if isinstance(node, InitList))

    def arrays(self) -> Iterator[VarDecl]:
        """Those whose names follow a type. That spares the parser nearly every subscript."""
        text = self.text
        names = (
            at - 1 for at in self.find("[") if text[at - 2].isidentifier() or text[at - 2] in (">", ">>")
        )
        return (node for node in map(self.node_at, names) if isinstance(node, VarDecl) and node.bounds)

    def chevrons(self) -> Iterator[Chevrons]:
        found = map(self.node_at, unpack(self.code.chevrons))
        return (node for node in found if isinstance(node, Chevrons))

    def function_at(self, at: int) -> FunctionDecl | MacroDecl | None:
        """The outermost function, or the macro, that a token is in."""
        number = self.body_number(at)
        if number < 0:
            return None
        at = self.closes[number] if at < self.code.code_end else at
        node = self.node_at(at)
        around = [node, *node.ancestors()] if node else []
        found = [each for each in around if isinstance(each, FunctionDecl | MacroDecl)]
        return found[-1] if found else None

    def functions_with(self, words: Set[str]) -> Iterator[FunctionDecl | MacroDecl]:
        """The functions and macros that hold one of the words."""
        one_in_each = {self.body_number(at): at for at in self.find_any(words)}
        return filter(None, map(self.function_at, one_in_each.values()))

    def declared(self, name: str) -> list[Decl]:
        """What the file declares by a name outside functions and classes, in every branch."""
        found = self.root.declared(name)
        self.budget.spend(1 + len(found))
        return found

    # Macros

    @cached_property
    def _definitions(self) -> dict[str, list[Definition]]:
        found: dict[str, list[Definition]] = {}
        for definition in self.unit.facts.definitions:
            found.setdefault(definition.name, []).append(definition)
        return found

    @cached_property
    def _macro_extents(self) -> dict[int, Sequence[int]]:
        numbers = unpack(self.code.macros)
        return {self.start[numbers[n]]: numbers[n : n + 3] for n in range(0, len(numbers), 3)}

    def macros(self, name: str) -> list[MacroDecl]:
        """The file's definitions of a macro, in order and in every branch."""
        if name not in self._macros:
            found: list[MacroDecl] = []
            ended = 0
            for definition in self._definitions.get(name, ()):
                if definition.value is not None:
                    found.append(self._macro(definition))
                elif self.unit.state(definition.place.branch) == State.ON:
                    for earlier in found[ended:]:
                        earlier.until = definition.place.offset
                    ended = len(found)
            self._macros[name] = found
        return self._macros[name]

    def macro(self, definition: Definition) -> MacroDecl:
        """The node of one of the file's `#define` lines."""
        macros = self.macros(definition.name)
        return macros[bisect_left(macros, definition.place.offset, key=lambda each: each.place.offset)]

    def _macro(self, definition: Definition) -> MacroDecl:
        at, body, end = self._macro_extents.get(definition.place.offset, (0, 0, 0))
        words = self.text[body:end] if at else list(definition.value or ())
        macro = MacroDecl(definition.name, at, place=definition.place, replacement=words, body_at=body)
        macro.run, macro.first, macro.stop, macro.parse = self, at, end, parse_replacement
        if at and self.text[at + 1] == "(":
            named = (n for n in range(at + 2, body - 2) if self.text[n] != ",")
            macro.parameters = [VarDecl(self.text[n], n) for n in named]
            for parameter in macro.parameters:
                parameter.run, parameter.parent = self, macro
                parameter.first, parameter.stop = parameter.at, parameter.at + 1
        return macro

    @cached_property
    def parsed_macros(self) -> list[MacroDecl]:
        """The definitions that are more than a number."""
        names = {self.text[at] for at, _, _ in self._macro_extents.values()}
        return sorted((macro for name in names for macro in self.macros(name) if macro.at), key=_FIRST)

    def macro_at(self, at: int) -> MacroDecl | None:
        macros = self.parsed_macros if at >= self.code.code_end else []
        number = bisect_right(macros, at, key=_FIRST) - 1
        return macros[number] if number >= 0 and at < macros[number].stop else None

    def macros_with(self, words: Set[str]) -> Iterator[str]:
        for at in self.find_any(words):
            if at >= self.code.code_end and (macro := self.macro_at(at)) and at >= macro.body_at:
                yield macro.name


def file_of(node: Node) -> CppFile:
    """For a node in the expansion of a macro, the file that uses the macro."""
    return cast(CppFile, node.run.file)


def global_calls(names: Iterable[Node]) -> Iterator[Call]:
    return (name.called for name in names if isinstance(name, Identifier) and not name.scope and name.called)
