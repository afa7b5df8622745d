"""Expands a use of a macro. The tree stays as written, and the expansion hangs below it."""

from __future__ import annotations

from collections.abc import Container, Iterator
from typing import TYPE_CHECKING, NamedTuple

from hipest.cpp.syntax.nodes import Call, Identifier, MacroDecl, Node, remembered
from hipest.cpp.syntax.parse import parse_replacement
from hipest.cpp.syntax.tokens import CLOSING, OPENING, PADDING, TokenRun
from hipest.model.project import State

if TYPE_CHECKING:
    from hipest.cpp.file import CppFile

_MOST_MEANINGS = 4
_MOST_EXPANSIONS = 200
_LONGEST_EXPANSION = 4000
MOST_FILES = 40
"""Of those that declare one name. With more, a look-up would cost as much as the project is large."""


class _Token(NamedTuple):
    word: str
    in_macro: int
    """Its position in the definition, or that of the parameter which it replaces; 0 if it has none."""
    in_use: int
    """For an argument's token, its position at the use; else 0."""


class Expansion(TokenRun):
    def __init__(self, use: Node, macro: MacroDecl, tokens: list[_Token]) -> None:
        padding = [_Token(";", 0, 0)] * PADDING
        self.use, self.macro, self.file, self.tokens = use, macro, use.file, [*padding, *tokens, *padding]
        self.text = [token.word for token in self.tokens]
        self.partner = partner = list(range(len(self.text)))
        self.brought_in = [(at, token.word) for at, token in enumerate(tokens, PADDING) if not token.in_use]
        """The tokens that are the macro's own, and no argument's."""
        self.outermost: Expansion = use.run.outermost if isinstance(use.run, Expansion) else self
        self.count = 0
        self.outermost.count += 1
        stack: list[int] = []
        for at, word in enumerate(self.text):
            if word in OPENING:
                stack.append(at)
            elif stack and CLOSING.get(word) == self.text[stack[-1]]:
                partner[at] = opening = stack.pop()
                partner[opening] = at

    def is_same(self, other: object) -> bool:
        return other is self

    def are_joined(self, first: int, stop: int) -> bool:
        return True  # spacing is judged where it is written


def position(node: Node) -> int:
    """The token of `node.file` at which a node takes effect: its own first, or that of the macro's use."""
    return node.run.outermost.use.first if isinstance(node.run, Expansion) else node.first


def written(run: CppFile | Expansion, first: int, last: int) -> tuple[CppFile, int, int]:
    """Where some tokens are written, and so where an edit goes: in a macro, or in an argument of its use."""
    while isinstance(run, Expansion):
        start, end = run.tokens[first], run.tokens[last]
        if start.in_use and end.in_use and start.in_macro == end.in_macro:
            run, first, last = run.use.run, start.in_use, end.in_use
        elif start.in_macro and end.in_macro and run.macro.file.unit.sized:
            return run.macro.file, start.in_macro, end.in_macro
        else:
            first, last, run = run.use.first, run.use.stop - 1, run.use.run
    return run, first, last


def macros_named(name: Identifier) -> list[MacroDecl]:
    """The definitions that may hold here in the AMD build. There are several where an `#if` is undecided."""
    file = name.file
    if name.scope or name.name not in file.program.defined or _is_hidden(name):
        return []
    at = position(name)
    offset = (
        file.start[at] if at < file.code.code_end else file.start[file.code.code_end - 1] + file.start[at]
    )
    own = [
        m for m in file.macros(name.name) if m.place and m.place.offset < offset and not 0 < m.until < offset
    ]
    if found := _latest(own):
        return found
    holders, visible = file.program.defined[name.name], file.program.project.possible
    for ring in (visible.closure, visible.sometimes):
        numbers = (holders & ring[file.unit.number])[:MOST_FILES]
        others = (file.program.file(n) for n in numbers if n != file.unit.number)
        if found := [
            m for other in others for m in _latest([m for m in other.macros(name.name) if not m.until])
        ]:
            return found
    return []


def _latest(macros: list[MacroDecl]) -> list[MacroDecl]:
    found = []
    for macro in reversed(macros):
        state = macro.file.unit.state(macro.place.branch if macro.place else 0)
        found += [macro] if state < State.BYPASSED else []
        if state == State.ON:
            break
    return found


def _is_hidden(name: Identifier) -> bool:
    """A macro does not expand inside itself, and its parameters hide other macros."""
    run, at = name.run, name.at
    while isinstance(run, Expansion):
        token = run.tokens[at]
        if not token.in_use and run.macro.name == name.name:
            return True
        at, run = token.in_use or run.use.first, run.use.run
    macro = run.macro_at(at) if at >= run.code.code_end else None
    return macro is not None and name.name in (macro.name, *(p.name for p in macro.parameters or ()))


@remembered(list[Node]())
def expansions(use: Node) -> list[Node]:
    """What a name or call stands for, once for each definition; empty if it is no use of a macro."""
    name = use.callee if isinstance(use, Call) else use
    if not isinstance(name, Identifier):
        return []
    if isinstance(use.run, Expansion) and use.run.outermost.count > _MOST_EXPANSIONS:
        return []
    found = []
    for macro in macros_named(name)[:_MOST_MEANINGS]:
        if macro.parameters is None or isinstance(use, Call):
            run = Expansion(use, macro, _replaced(use, name, macro)[:_LONGEST_EXPANSION])
            found.append(parse_replacement(run, PADDING, len(run.text) - PADDING))
            found[-1].parent = use
    return found


def _replaced(use: Node, name: Identifier, macro: MacroDecl) -> list[_Token]:
    text, arguments = use.run.text, _arguments(use, name, macro)
    tokens: list[_Token] = []
    for number, word in enumerate(macro.replacement):
        at = macro.body_at and macro.body_at + number
        new = (
            [_Token(text[n], at, n) for n in arguments[word]] if word in arguments else [_Token(word, at, 0)]
        )
        if number and macro.replacement[number - 1] == "#":
            new = [tokens.pop()._replace(word='""')]
        elif number > 1 and macro.replacement[number - 1] == "##":
            tokens.pop()
            if tokens and new and tokens[-1].word != ",":
                new[0] = _Token(tokens[-1].word + new[0].word, tokens.pop().in_macro, 0)
        tokens += new
        if len(tokens) > _LONGEST_EXPANSION:
            break
    rest = range(name.at + 1, use.stop) if macro.parameters is None else ()
    return tokens + [_Token(text[n], 0, n) for n in rest]


def _arguments(use: Node, name: Identifier, macro: MacroDecl) -> dict[str, range]:
    """The preprocessor splits at every comma outside parentheses, also between template arguments."""
    if macro.parameters is None:
        return {}
    run, spans = use.run, []
    first = at = name.stop + 1
    while at < use.stop - 1:
        if run.text[at] == ",":
            spans.append(range(first, at))
            first = at + 1
        at = run.skip(at) if run.text[at] == "(" else at + 1
    spans.append(range(first, use.stop - 1))
    names = [parameter.name for parameter in macro.parameters]
    found = dict(zip(names, spans, strict=False))
    if names[-1:] == ["..."]:
        rest = spans[len(names) - 1 :]
        found.pop("...", None)
        found["__VA_ARGS__"] = range(rest[0].start, rest[-1].stop) if rest else range(0)
    return found


def nodes_in_expansions(name: Identifier, words: Container[str], macros: Container[str]) -> Iterator[Node]:
    """The nodes of `words` that a macro brings in, itself or through one of `macros`."""
    use = name.parent if isinstance(name.parent, Call) and name.parent.callee is name else name
    for root in expansions(use):
        assert isinstance(root.run, Expansion)
        for at, word in root.run.brought_in:
            if word in words:
                yield root.node_at(at)
            if word in macros and isinstance(inner := root.node_at(at), Identifier):
                yield from nodes_in_expansions(inner, words, macros)


def meanings(node: Node) -> list[Node]:
    """What a node stands for after all expansion: itself, unless it is a use of a macro."""
    return [meaning for each in expansions(node) for meaning in meanings(each)] or [node]


def as_written(node: Node) -> Node:
    """The use of the macro, if a node is all that the macro stands for; else the node."""
    while node.parent and node.parent.run is not node.run:
        node = node.parent
    return node
