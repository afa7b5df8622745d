"""The project's C++ files, each with its syntax tree, and an index of which file holds which word."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence, Set
from contextlib import AbstractContextManager
from functools import cache, cached_property
from operator import attrgetter
from typing import TypeVar, cast

from pyroaring import BitMap

from hipest.cpp.budget import Budget, LimitError
from hipest.cpp.syntax.nodes import (
    Block,
    Call,
    Chevrons,
    ClassDecl,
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
from hipest.model.units import NO_UNITS, Units, union

_FIRST = attrgetter("first")
_Answer = TypeVar("_Answer")


class WordIndex:
    def __init__(self, texts: Iterable[str]) -> None:
        """One text of words for each unit."""
        self.lists: dict[str, list[int]] = defaultdict(list)
        self._sets: dict[str, Units] = {}
        lists = self.lists
        for number, text in enumerate(texts):
            for word in text.split(SEPARATOR):
                lists[word].append(number)

    def __contains__(self, word: object) -> bool:
        return word in self.lists

    def __getitem__(self, word: str) -> Units:
        if word not in self._sets and word in self.lists:
            self._sets[word] = BitMap(self.lists[word])
        return self._sets.get(word, NO_UNITS)

    def with_any(self, words: Iterable[str]) -> Units:
        return union(self[word] for word in words if word in self.lists)


class Program:
    """`words`, `declared` and `defined` give the files that hold a word, may declare it, or `#define` it."""

    def __init__(self, project: Project, *, has_warp_layer: bool = False) -> None:
        self.project, self.rules = project, project.rules
        self.has_warp_layer = has_warp_layer
        """`hipest fix` has written the shim under which `warpSize` is 32."""
        codes = [unit.facts.code for unit in project.units]
        self.words = WordIndex(code.words if code else "" for code in codes)
        self.declared = WordIndex(code.declared if code else "" for code in codes)
        self.defined = WordIndex(code.defined if code else "" for code in codes)
        self.file = cache(lambda number: CppFile(self, project.units[number]))
        self.budget = Budget()
        self._tokens = sum(len(code.tokens) for code in codes if code)
        self._shared: dict[object, object] = {}
        self.holders, self.matching = cache(self.words.with_any), cache(self._matching)
        self.with_hip_names = cache(self._with_hip_names)

    def budgeted(self) -> AbstractContextManager[Budget]:
        """The budget for one question about all the files."""
        return self.budget.opened(self._tokens)

    def shared(self, work: Callable[..., _Answer], *arguments: Hashable) -> _Answer:
        """What is worked out once for the whole project, at no file's cost. It is never None."""
        key = (work, *arguments)
        if key not in self._shared:
            answer = None
            with self.budgeted() as budget, budget.attempt():
                answer = work(*arguments)
            self._shared[key] = answer
        if (known := self._shared[key]) is None:
            raise LimitError("a question about the whole project goes beyond the limits")
        return cast(_Answer, known)

    def macros_using(self, words: frozenset[str]) -> frozenset[str]:
        """The names of the macros whose expansions may hold one of the words."""
        return self.shared(self._macros_using, words)

    def _macros_using(self, words: frozenset[str]) -> frozenset[str]:
        found: set[str] = set()
        fresh: Set[str] = words
        while fresh:
            files = (file for file in map(self.file, self.words.with_any(fresh)) if file.code.macros)
            fresh = {name for file in files for name in file.macros_with(fresh)} - found
            found |= fresh
        return frozenset(found)

    def _matching(self, pattern: str) -> frozenset[str]:
        """The project's words that match a pattern of `rules/syntax.toml` whose matches speak of warps."""
        return frozenset(filter(self.rules.patterns[pattern].match, self._warp_words))

    @cached_property
    def _warp_words(self) -> list[str]:
        text = f" {' '.join(filter(str.isidentifier, self.words.lists))} "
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

    @cached_property
    def definers(self) -> WordIndex:
        """The files that hold the body of a function, by its unqualified name."""
        functions = (unit.facts.functions for unit in self.project.units)
        return WordIndex(SEPARATOR.join({f.name.rpartition("::")[2] for f in each}) for each in functions)

    @cached_property
    def opened_namespaces(self) -> set[str]:
        """Every word of a `using` or a namespace alias, anywhere in the project."""
        targets = {alias.target for unit in self.project.units for alias in unit.facts.aliases}
        return {part for target in targets for part in target.split("::")}


class CppFile(FileTokens):
    """One file's tokens and syntax tree. Nothing is unpacked or parsed until something is asked."""

    def __init__(self, program: Program, unit: Unit) -> None:
        super().__init__(program.budget)
        assert unit.facts.code
        self.program, self.unit, self.rules = program, unit, program.rules
        self.code = code = unit.facts.code
        self.start, self.heads, self.closes = unpack(code.offsets), unpack(code.heads), unpack(code.closes)
        self.borders, self.owners = unpack(code.borders), unpack(code.owners)
        self.characters, self.partner = code.tokens, unpack(code.partners)
        self.lookups: dict[object, tuple[list[Decl], int]] = {}
        """What names mean outside functions and classes, each with the steps that it took to find."""
        self._macros: dict[str, list[MacroDecl]] = {}

    @cached_property
    def words(self) -> dict[str, str]:  # type: ignore[override]
        return dict(zip(self.code.words.split(SEPARATOR), alphabet(), strict=False))

    @cached_property
    def text(self) -> list[str]:  # type: ignore[override]
        return spelt(self.code.tokens, list(self.words))

    @cached_property
    def lines(self) -> Lines:  # type: ignore[override]
        return Lines(self.code.lines)

    def budgeted(self) -> AbstractContextManager[Budget]:
        """The budget for one round of questions about the file."""
        return self.budget.opened(len(self.characters))

    def is_live(self, at: int) -> bool:
        """Whether the AMD build may compile a token."""
        return self.unit.state(self.branch(at)) < State.BYPASSED

    @property
    def visible(self) -> Units:
        """The files that may be compiled with this one."""
        return self.program.project.possible.sometimes[self.unit.number]

    def has(self, words: frozenset[str]) -> bool:
        return self.unit.number in self.program.holders(words)

    def sees(self, words: frozenset[str]) -> bool:
        """Whether the words are in any file that this one may see."""
        return self.program.holders(words).intersect(self.visible)

    def find_any(self, words: Set[str]) -> list[int]:
        return [] if isinstance(words, frozenset) and not self.has(words) else super().find_any(words)

    def token_at(self, place: Place) -> int:
        """The token of code at a place, or else the next one."""
        return bisect_left(self.start, place.offset, lo=PADDING, hi=self.code.code_end)

    # The syntax tree

    @cached_property
    def root(self) -> Block:
        return parse_block(self, PADDING, self.code.code_end, "namespace")

    @cached_property
    def outer_declarations(self) -> list[Decl]:
        """Those outside functions, with the members of classes. No function's body is parsed for them."""
        found: list[Decl] = []
        pending = [self.root]
        while pending:
            declared = [each for named in pending.pop().names.values() for each in named]
            pending += [each.body for each in declared if isinstance(each, ClassDecl) and each.body]
            found += declared
        return sorted(found, key=lambda each: each.at)

    def node_at(self, at: int) -> Node | None:
        """None in the condition of an `#if`."""
        if at < self.code.code_end:
            node = self.root.node_at(at)
        elif macro := self.macro_at(at):
            node = self._parsed(macro).node_at(at)
        else:
            return None
        if isinstance(node, Unparsed) and self.text[at].isidentifier() and node.first <= at < node.stop:
            return parse_operand(node, at).node_at(at)
        return node

    def nodes(self, words: Set[str]) -> Iterator[Node]:
        """The node of each token that is one of the words: a name, member, operator or declaration."""
        return filter(None, map(self.node_at, self.find_any(words)))

    def outer_nodes(self, words: Set[str]) -> Iterator[Node]:
        """Like `nodes`, outside functions and macros."""
        return filter(None, (self.node_at(at) for at in self.find_any(words) if self.body_number(at) < 0))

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
        """Braces that hold a `;` are no list, which spares the parser the heads of loops and functions."""
        search, semicolon = self.characters.find, self.words[";"]
        openings = (at for at in self.find("{") if search(semicolon, at, self.partner[at]) < 0)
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
        macro.run, macro.first, macro.stop = self, at, end
        if at and self.text[at + 1] == "(":
            named = (n for n in range(at + 2, body - 2) if self.text[n] != ",")
            macro.parameters = [VarDecl(self.text[n], n) for n in named]
            for parameter in macro.parameters:
                parameter.run, parameter.parent = self, macro
                parameter.first, parameter.stop = parameter.at, parameter.at + 1
        return macro

    @cached_property
    def _macros_with_tokens(self) -> list[MacroDecl]:
        names = {self.text[at] for at, _, _ in self._macro_extents.values()}
        return sorted((macro for name in names for macro in self.macros(name) if macro.at), key=_FIRST)

    @property
    def parsed_macros(self) -> list[MacroDecl]:
        """The definitions that are more than a number."""
        return [self._parsed(macro) for macro in self._macros_with_tokens]

    def macro_at(self, at: int) -> MacroDecl | None:
        macros = self._macros_with_tokens if at >= self.code.code_end else []
        number = bisect_right(macros, at, key=_FIRST) - 1
        return macros[number] if number >= 0 and at < macros[number].stop else None

    def _parsed(self, macro: MacroDecl) -> MacroDecl:
        if not macro.parts:
            macro.parts = [parse_replacement(self, macro.body_at, macro.stop)]
            macro.parts[0].parent = macro
        return macro

    def macros_with(self, words: Set[str]) -> Iterator[str]:
        for at in self.find_any(words):
            if at >= self.code.code_end and (macro := self.macro_at(at)) and at >= macro.body_at:
                yield macro.name


def file_of(node: Node) -> CppFile:
    """For a node in the expansion of a macro, the file that uses the macro."""
    return cast(CppFile, node.run.file)


def global_calls(names: Iterable[Node]) -> Iterator[Call]:
    return (name.called for name in names if isinstance(name, Identifier) and not name.scope and name.called)
