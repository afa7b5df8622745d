"""Expands a use of a macro. The tree stays as written, and the expansion hangs below it."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Container, Iterator
from itertools import pairwise
from math import inf
from typing import NamedTuple, cast

from hipest.cpp.program import CppFile, Program, file_of, global_calls, once
from hipest.cpp.syntax.keywords import KEYWORDS
from hipest.cpp.syntax.nodes import Call, FunctionDecl, Identifier, MacroDecl, Node, Unparsed, remembered
from hipest.cpp.syntax.statements import parse_replacement
from hipest.cpp.syntax.tokens import CLOSING, OPENING, PADDING, TokenRun
from hipest.model.project import State


class _Token(NamedTuple):
    word: str
    in_macro: int
    """Its position in the definition, or that of the parameter which it replaces; 0 if it has none."""
    in_use: int
    """For an argument's token, its position at the use; else 0."""


class Expansion(TokenRun):
    def __init__(self, use: Node, macro: MacroDecl, tokens: list[_Token]) -> None:
        padding = [_Token(";", 0, 0)] * PADDING
        self.use, self.macro, self.tokens = use, macro, [*padding, *tokens, *padding]
        self.file, self.rules, self.budget = use.run.file, use.rules, use.run.budget
        self.text = [token.word for token in self.tokens]
        self.partner = partner = list(range(len(self.text)))
        self.brought_in = [(at, token.word) for at, token in enumerate(tokens, PADDING) if not token.in_use]
        """The tokens that are the macro's own, and no argument's."""
        self.outermost: Expansion = use.run.outermost if isinstance(use.run, Expansion) else self
        stack: list[int] = []
        for at, word in enumerate(self.text):
            if word in OPENING:
                stack.append(at)
            elif stack and CLOSING.get(word) == self.text[stack[-1]]:
                partner[at] = opening = stack.pop()
                partner[opening] = at


def position(node: Node) -> int:
    """The token of its file at which a node takes effect: its own first, or that of the macro's use."""
    return node.run.outermost.use.first if isinstance(node.run, Expansion) else node.first


def is_live(node: Node) -> bool:
    """Whether the AMD build may compile it."""
    return file_of(node).is_live(position(node))


def branch_of(node: Node) -> int:
    """The arm of an `#if` that it stands in."""
    return node.run.file.branch(position(node))


def written(run: TokenRun, first: int, last: int) -> tuple[CppFile, int, int]:
    """Where some tokens are written, and so where an edit goes: in a macro, or in an argument of its use."""
    while isinstance(run, Expansion):
        start, end = run.tokens[first], run.tokens[last]
        if start.in_use and end.in_use and start.in_macro == end.in_macro:
            run, first, last = run.use.run, start.in_use, end.in_use
        elif start.in_macro and end.in_macro and file_of(run.macro).unit.sized:
            return file_of(run.macro), start.in_macro, end.in_macro
        else:
            first, last, run = run.use.first, run.use.stop - 1, run.use.run
    return cast(CppFile, run), first, last


def macros_named(name: Identifier) -> list[MacroDecl]:
    """The definitions that may hold here in the AMD build. There are several where an `#if` is undecided."""
    file = file_of(name)
    if name.scope or name.name not in file.program.defined or _is_hidden(name):
        return []
    at = position(name)
    offset = (
        file.start[at] if at < file.code.code_end else file.start[file.code.code_end - 1] + file.start[at]
    )
    own = file.macros(name.name)
    before = bisect_left(own, offset, key=lambda macro: macro.place.offset)
    return _latest(own, before, offset) or file.budget.answer(_included_macros, (file, name.name), [])


def _included_macros(wanted: tuple[CppFile, str]) -> list[MacroDecl]:
    """In what a file includes, else in what its includers see."""
    file, name = wanted
    holders = file.program.defined[name]
    # A header that redefines `inline` means its own code, and not all that its includers bring in later.
    for extent in ["closure"] if name in KEYWORDS else ["closure", "sometimes"]:
        others = [
            file.program.file(n).macros(name)
            for n in holders & file.program.sight(file.unit.number, extent)
            if n != file.unit.number
        ]
        file.budget.spend(len(others))
        if found := [m for macros in others for m in _latest(macros, len(macros), inf)]:
            return found
    return []


def _latest(macros: list[MacroDecl], count: int, offset: float) -> list[MacroDecl]:
    """Of the first so many definitions in a file, those that may still hold at an offset."""
    found = []
    for macro in map(macros.__getitem__, reversed(range(count))):
        if 0 < macro.until < offset:
            break  # that `#undef` ends the earlier ones too
        macro.run.budget.spend(1)
        state = file_of(macro).unit.state(macro.place.branch)
        if state < State.BYPASSED:
            found.append(macro)
        if state == State.ON:
            break
    return found


def _is_hidden(name: Identifier) -> bool:
    """A macro does not expand inside itself, and its parameters hide other macros."""
    run, at = name.run, name.at
    while isinstance(run, Expansion):
        run.budget.spend(1)
        token = run.tokens[at]
        if not token.in_use and run.macro.name == name.name:
            return True
        at, run = token.in_use or run.use.first, run.use.run
    macro = file_of(name).macro_at(at)
    return macro is not None and name.name in (macro.name, *(p.name for p in macro.parameters or ()))


@remembered(list[Node]())
def expansions(use: Node) -> list[Node]:
    """What a name or call stands for, once for each definition; empty if it is no use of a macro."""
    name = use.callee if isinstance(use, Call) else use
    if not isinstance(name, Identifier):
        return []
    found = []
    for macro in macros_named(name):
        if macro.parameters is None or isinstance(use, Call):
            run = Expansion(use, macro, _replaced(use, name, macro))
            found.append(parse_replacement(run, PADDING, len(run.text) - PADDING))
            found[-1].parent = use
    return found


def _replaced(use: Node, name: Identifier, macro: MacroDecl) -> list[_Token]:
    text, arguments = use.run.text, arguments_of(use, name, macro)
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
        use.run.budget.spend(1 + len(new))
    rest = range(name.at + 1, use.stop) if macro.parameters is None else ()
    return tokens + [_Token(text[n], 0, n) for n in rest]


def arguments_of(use: Node, name: Identifier, macro: MacroDecl) -> dict[str, range]:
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


def _nodes_in_expansions(name: Identifier, words: Container[str], macros: Container[str]) -> Iterator[Node]:
    """The nodes of `words` that a macro brings in, itself or through one of `macros`."""
    use = name.parent if isinstance(name.parent, Call) and name.parent.callee is name else name
    for root in expansions(use):
        assert isinstance(root.run, Expansion)
        for at, word in root.run.brought_in:
            if word in words:
                yield root.node_at(at)
            if word in macros and isinstance(inner := root.node_at(at), Identifier):
                yield from _nodes_in_expansions(inner, words, macros)


def brought_in(file: CppFile, words: frozenset[str], macros: frozenset[str]) -> Iterator[Node]:
    """The nodes of the words in the expansions of some macros, without those that are written in the file."""
    for at in file.find_any(macros):
        if at < file.code.code_end and isinstance(use := file.node_at(at), Identifier):
            yield from _nodes_in_expansions(use, words, macros)


def expanded_nodes(file: CppFile, words: frozenset[str]) -> Iterator[Node]:
    """The node of each token that is one of the words, as written and in the expansions of macros."""
    yield from file.nodes(words)
    yield from brought_in(file, words, file.program.macros_using(words))


def expanded_calls(file: CppFile, words: frozenset[str]) -> Iterator[Call]:
    return global_calls(expanded_nodes(file, words))


def nodes_in(part: Node, words: frozenset[str]) -> Iterator[Node]:
    """Like `expanded_nodes`, within one function or statement."""
    yield from nodes_written_in(part, words)
    if macros := _macros_leading_to(file_of(part).program, words):
        for use in nodes_written_in(part, macros):
            if isinstance(use, Identifier):
                yield from _nodes_in_expansions(use, words, macros)


@once
def _macros_leading_to(program: Program, words: frozenset[str]) -> frozenset[str]:
    """Those whose expansions may hold one of the words, also by pasting."""
    stems = _pasted_stems(program)
    starts = (word[:length] for word in words for length in range(1, len(word)))
    return program.macros_using(words | stems.intersection(starts))


@once
def _pasted_stems(program: Program) -> frozenset[str]:
    return frozenset().union(*(stems for _, stems in program.of_each(_stems, program.words["##"])))


def _stems(file: CppFile) -> set[str]:
    """The words before a `##`, without the parameters."""
    found = ((file.text[at - 1], file.macro_at(at)) for at in file.find("##"))
    return {word for word, macro in found if macro and all(word != p.name for p in macro.parameters or ())}


def nodes_written_in(part: Node, words: Container[str]) -> Iterator[Node]:
    first = part.body.first if isinstance(part, FunctionDecl) and part.body else part.first
    for at in part.run.positions(words, first, part.stop):
        node = part.node_at(at)
        yield (
            (file_of(part).node_at(at) or node)
            if isinstance(node, Unparsed) and not node.is_expanded
            else node
        )


def meanings(node: Node) -> list[Node]:
    """What a node stands for after all expansion: itself, unless it is a use of a macro."""
    return [meaning for each in expansions(node) for meaning in meanings(each)] or [node]


def as_written(node: Node) -> Node:
    """The use of the macro, if a node is all that the macro stands for; else the node."""
    while node.parent and node.parent.run is not node.run:
        node = node.parent
    return node


def pastings(macro: MacroDecl) -> list[tuple[int, list[str]]]:
    """Each run of `a ## b ## c` in a definition: its first token and its pieces."""
    runs: list[tuple[int, list[str]]] = []
    for at, (before, word) in enumerate(pairwise(["", *macro.replacement]), macro.body_at):
        if before == "##" and runs:
            runs[-1][1].append(word)
        elif word != "##":
            runs.append((at, [word]))
    return [(at, pieces) for at, pieces in runs if len(pieces) > 1]


def quoted_spans(file: CppFile) -> list[range]:
    """The offsets of the arguments that a macro may make a string of. One that the project lacks may."""
    program, quoting = file.program, file.rules.words["quoting"]
    known = quoting | program.macros_using(quoting)
    names = {word for word in file.words if word in known or (word.isupper() and word not in program.defined)}
    openings = (at + 1 for at in file.find_any(names) if file.text[at + 1] == "(")
    spans: list[range] = []
    for first, stop in sorted((file.start[at], file.start[file.partner[at]]) for at in openings):
        if not spans or first >= spans[-1].stop:
            spans.append(range(first, stop))
    return spans
