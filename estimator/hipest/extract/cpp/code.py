"""Where a file's functions, classes and namespaces begin and end, in every `#if` branch.

This runs on every file, so it reads only what stands before a brace, and parses only what is in doubt.
"""

from bisect import bisect_right
from collections.abc import Callable
from functools import cache, cached_property
from typing import Literal, NamedTuple

from hipest.cpp.syntax.keywords import BUILT_IN_TYPES, CLASS_KEYS, NOT_A_TYPE, SPECIFIERS, space_from
from hipest.cpp.syntax.nodes import Block, Decl, Node
from hipest.cpp.syntax.statements import parse_block, parse_replacement
from hipest.cpp.syntax.tokens import PADDING
from hipest.extract.cpp.directives import read_layout
from hipest.extract.cpp.lexer import lex
from hipest.extract.cpp.source import Source
from hipest.extract.cpp.stream import Stream
from hipest.extract.cpp.vocabulary import Vocabulary
from hipest.model.facts import Space, Tokens

_NOT_A_NAME = frozenset(
    ["alignas", "decltype", "noexcept", "throw", "requires", "__declspec", "sizeof", "void"]
)
_AFTER_DECLARED_NAME = frozenset("(;=,)[{:")


class Body(NamedTuple):
    """A function or a macro. Positions are indexes into the stream."""

    head: int
    name_at: int
    open: int
    close: int
    name: str
    space: Space


class Scope(NamedTuple):
    open: int
    close: int
    name: str
    kind: Literal["class", "namespace"]
    outer: "Scope | None"


class _Head(NamedTuple):
    """What stands before a brace, with brackets and template arguments left out."""

    tokens: list[int]
    words: list[str]


class Code(Stream):
    """One file's tokens, with the extents of its functions and scopes."""

    def __init__(self, source: Source, vocabulary: Vocabulary) -> None:
        self.source = self.lines = source
        self.rules, self.vocabulary = vocabulary.rules, vocabulary
        self.lexed = lex(source.text)
        self.layout = read_layout(source, self.lexed, vocabulary.suspects_among)
        super().__init__(self.lexed, self.layout)
        vocabulary.learn(self.words)
        self.bodies, self.scopes = _read_scopes(self, self._space_of)
        self.heads, self.closes = [b.head for b in self.bodies], [b.close for b in self.bodies]
        self._scope_starts = [scope.open for scope in self.scopes]

    def _space_of(self, head: list[str]) -> Space:
        """As far as this file tells, where any word in capitals may be another file's macro.

        With the project's macros, the checks can settle what is `unknown` here.
        """
        specifiers = {word for word in head if word.isupper() and len(word) > 1}
        for word in self._qualifiers.keys() & head:
            specifiers |= self._qualifiers[word]
        return space_from(specifiers, self.rules)

    @cached_property
    def _qualifiers(self) -> dict[str, set[str]]:
        """Those for host and device, and the file's own macros for them, each with what it stands for."""
        words = self.rules.words["device_qualifiers"] | self.rules.words["host_qualifiers"]
        found = {word: {word} for word in words}
        for macro in self.layout.definitions:
            if meant := words.intersection(macro.value or ()):
                found.setdefault(macro.name, set()).update(meant)
        return found

    @cached_property
    def literals(self) -> set[str]:
        return {token for token in self.words if token[-1] == '"' and token.count('"') > 1}

    @cached_property
    def chevrons(self) -> list[int]:
        found = (at for first in ("<", "<<") for second in ("<", "<<") for at in self.find(first, second))
        return sorted(filter(self.opens_launch, found))

    def like(self, kind: str) -> set[str]:
        """The file's words of one of the vocabulary's kinds."""
        return self.among(self.vocabulary.kinds[kind])

    def body_at(self, at: int) -> Body | None:
        number = self.body_number(at)
        return self.bodies[number] if number >= 0 else None

    def scope_at(self, at: int) -> Scope | None:
        number = bisect_right(self._scope_starts, at) - 1
        scope = self.scopes[number] if number >= 0 else None
        while scope and scope.close < at:
            scope = scope.outer
        return scope

    @cached_property
    def _root(self) -> Block:
        return parse_block(self, PADDING, self.code_end, "namespace")

    @cached_property
    def _replacements(self) -> Callable[[Body], Node]:
        return cache(lambda macro: parse_replacement(self, macro.open + 1, macro.close))

    def is_declared_at(self, name: int) -> bool:
        """Asks the parser, which reads only the statements around the name."""
        macro = self.body_at(name) if name >= self.code_end else None
        node = (self._replacements(macro) if macro else self._root).node_at(name)
        return isinstance(node, Decl) and node.at == name

    def declared_type(self, name: int) -> Tokens | None:
        """The type that stands before a name, if this is the plain form of a declaration: `T *name`."""
        text = self.text
        if text[name + 1] not in _AFTER_DECLARED_NAME:
            return None
        at = name - 1
        while text[at] in SPECIFIERS or text[at] in ("*", "&", "&&"):
            at -= 1
        could_be_operator = text[at] in (">", ">>") or any(t in ("*", "&", "&&") for t in text[at + 1 : name])
        core = at = self.before_template(at)
        if not text[at].isidentifier() or text[at] in NOT_A_TYPE:
            return None
        while text[at - 1] == "::" or (text[at - 1].isidentifier() and text[at - 1] not in NOT_A_TYPE):
            at -= 1
        if could_be_operator and text[core] not in BUILT_IN_TYPES and not self._starts_declaration(at):
            return None
        return tuple(text[at:name])

    def _starts_declaration(self, at: int) -> bool:
        """Tells `T * p` from `a * b` by what comes before."""
        before = self.text[at - 1]
        if before in (";", "{", "}") or self.text[at] in SPECIFIERS or self.text[at - 2 : at] == ["for", "("]:
            return True
        body = self.body_at(at)
        return (body is None or at < body.open) and before in ("(", ",", ":", ">", ")", '"C"')


def _read_scopes(stream: Stream, space_of: Callable[[list[str]], Space]) -> tuple[list[Body], list[Scope]]:
    text = stream.text
    bodies: list[Body] = []
    scopes: list[Scope] = []
    inside: Scope | None = None
    first = resume = PADDING
    for at in stream.find("{"):
        if not (after := max(first, resume)) <= at < stream.code_end:
            continue
        first = max(first, stream.last_of(";", after, at) + 1, stream.last_of("}", after, at) + 1)
        while inside and inside.close < at:
            inside = inside.outer
        close = stream.partner[at] if stream.is_paired(at) else stream.code_end
        head = _read_head(stream, first, at)
        if (name_at := _function_name(stream, head)) is not None:
            if ":" in head.words[head.tokens.index(name_at) :] and text[at - 1] not in (")", "}", "..."):
                resume = close + 1  # a member initialiser in braces
                continue
            name = _qualified(stream, name_at, inside)
            bodies.append(Body(first, name_at, at, close, name, space_of(text[first:name_at])))
            first = close + 1
        elif scope := _scope(head, at, close, inside):
            scopes.append(inside := scope)
            first = at + 1
        else:
            first = at + 1 if "extern" in head.words or not stream.is_paired(at) else close + 1
    bodies += [Body(m.name, m.name, m.body - 1, m.end, text[m.name], "unknown") for m in stream.macros]
    return bodies, scopes


def _read_head(stream: Stream, first: int, stop: int) -> _Head:
    text, tokens, at = stream.text, [], first
    while at < stop:
        after = stream.after_template(at) if text[at] == "<" and text[at - 1] != "operator" else at
        if not at < after <= stop:
            if text[at] != "}":
                tokens.append(at)
            after = stream.skip(at)
        at = after
    return _Head(tokens, [text[at] for at in tokens])


def _function_name(stream: Stream, head: _Head) -> int | None:
    words = head.words
    if "operator" in words:
        return head.tokens[words.index("operator")]
    name = None
    for number, word in enumerate(words):
        if word in ("=", "namespace") or (word in CLASS_KEYS and "(" not in words[-2:]):
            return None
        if (
            word in (":", "->")
            and name is not None
            and words[number - 1] not in ("public", "private", "protected")
        ):
            break
        previous = words[number - 1] if number else ""
        is_attribute = previous in _NOT_A_NAME or (previous.startswith("__") and previous.endswith("__"))
        if word == "(" and previous.isidentifier() and not is_attribute:
            name = number - 1
    if name is None or (name and words[name - 1] in CLASS_KEYS):  # struct ALIGN(16) Packet {
        return None
    return head.tokens[name]


def _qualified(stream: Stream, name_at: int, inside: Scope | None) -> str:
    text = stream.text
    name, at = text[name_at], name_at - 1
    if name == "operator":
        name += text[name_at + 1] + {"(": ")", "[": "]"}.get(text[name_at + 1], "")
    if text[at] == "~":
        name, at = "~" + name, at - 1
    if text[at] == "::":
        return f"{text[stream.before_template(at - 1)]}::{name}"
    return f"{inside.name}::{name}" if inside and inside.kind == "class" and inside.name else name


def _scope(head: _Head, at: int, close: int, inside: Scope | None) -> Scope | None:
    words = head.words
    if "namespace" in words:
        name = "".join(words[words.index("namespace") + 1 :])
        return Scope(
            at, close, f"{inside.name}::{name}" if inside and inside.name else name, "namespace", inside
        )
    keys = [number for number, word in enumerate(words) if word in CLASS_KEYS]
    if not keys or "=" in words or words[keys[-1]] == "enum":
        return None
    after = words[keys[-1] + 1 :]
    names = [
        w for w in after[: after.index(":") if ":" in after else None] if w.isidentifier() and w != "final"
    ]
    return Scope(at, close, names[-1] if names else "", "class", inside)
