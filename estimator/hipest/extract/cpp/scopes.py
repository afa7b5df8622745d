"""Finds functions, classes and namespaces, in every `#if` branch and with no header at hand."""

from typing import Literal, NamedTuple

from hipest.cpp.syntax.tokens import PADDING
from hipest.extract.cpp.stream import Stream
from hipest.model.facts import Space

_CLASS_KEYS = ("struct", "class", "union", "enum")
_NOT_A_NAME = frozenset(
    ["alignas", "decltype", "noexcept", "throw", "requires", "__declspec", "sizeof", "void"]
)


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


def read_scopes(
    stream: Stream, device: frozenset[str], host: frozenset[str]
) -> tuple[list[Body], list[Scope]]:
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
            bodies.append(Body(first, name_at, at, close, name, _space(text[first:name_at], device, host)))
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
        if word in ("=", "namespace") or (word in _CLASS_KEYS and "(" not in words[-2:]):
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
    if name is None or (name and words[name - 1] in _CLASS_KEYS):  # struct ALIGN(16) Packet {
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


def _space(specifiers: list[str], device: frozenset[str], host: frozenset[str]) -> Space:
    if not device.isdisjoint(specifiers):
        return "device" if host.isdisjoint(specifiers) else "both"
    return "unknown" if any(word.isupper() and len(word) > 1 for word in specifiers) else "host"


def _scope(head: _Head, at: int, close: int, inside: Scope | None) -> Scope | None:
    words = head.words
    if "namespace" in words:
        name = "".join(words[words.index("namespace") + 1 :])
        return Scope(
            at, close, f"{inside.name}::{name}" if inside and inside.name else name, "namespace", inside
        )
    keys = [number for number, word in enumerate(words) if word in _CLASS_KEYS]
    if not keys or "=" in words or words[keys[-1]] == "enum":
        return None
    after = words[keys[-1] + 1 :]
    names = [
        w for w in after[: after.index(":") if ":" in after else None] if w.isidentifier() and w != "final"
    ]
    return Scope(at, close, names[-1] if names else "", "class", inside)
