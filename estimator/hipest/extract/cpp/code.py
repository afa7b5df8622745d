"""One file as the name finder sees it."""

from bisect import bisect_right
from functools import cached_property

from hipest.cpp.syntax.keywords import BUILT_IN_TYPES, NOT_A_TYPE, SPECIFIERS
from hipest.extract.cpp.directives import read_layout
from hipest.extract.cpp.lexer import lex
from hipest.extract.cpp.scopes import Body, Scope, read_scopes
from hipest.extract.cpp.source import Source
from hipest.extract.cpp.stream import Stream
from hipest.extract.cpp.vocabulary import Vocabulary
from hipest.model.facts import Tokens

_AFTER_DECLARED_NAME = frozenset("(;=,)[{:")


class Code(Stream):
    def __init__(self, source: Source, vocabulary: Vocabulary) -> None:
        self.source = self.lines = source
        self.rules, self.vocabulary = vocabulary.rules, vocabulary
        self.lexed = lex(source.text)
        self.layout = read_layout(source, self.lexed, vocabulary.suspects_among)
        super().__init__(self.lexed, self.layout)
        vocabulary.learn(self.words)
        self.bodies, self.scopes = read_scopes(self, self._qualifiers("device"), self._qualifiers("host"))
        self.heads, self.closes = [b.head for b in self.bodies], [b.close for b in self.bodies]
        self._scope_starts = [scope.open for scope in self.scopes]

    def _qualifiers(self, side: str) -> frozenset[str]:
        """The words that put a function on that side, with the file's own macros for them."""
        words = self.rules.words[f"{side}_qualifiers"]
        return words.union(
            d.name for d in self.layout.definitions if d.value and not words.isdisjoint(d.value)
        )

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
