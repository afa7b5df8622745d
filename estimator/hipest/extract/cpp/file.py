"""Extraction of one file, from its text to its facts, with those of the code in its strings."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import chain

from msgspec import msgpack
from msgspec.structs import astuple, replace

from hipest.cpp.syntax.keywords import CLASS_KEYS
from hipest.cpp.syntax.tokens import (
    AFTER_DECLARED,
    BEFORE_DECLARED,
    OPENING,
    PADDING,
    RAW_STRING,
    string_content,
)
from hipest.extract.cpp.branches import describe_branches
from hipest.extract.cpp.code import Code
from hipest.extract.cpp.names import NameFinder
from hipest.extract.cpp.source import Source
from hipest.extract.cpp.vocabulary import Vocabulary
from hipest.extract.languages import directives_in_c
from hipest.extract.suppressions import in_cpp
from hipest.model.facts import Facts, Function
from hipest.model.packed import SEPARATOR, PackedCode, Storage, pack

_HEADER_LINES = 60
_PIECE = re.compile(r"[^\\]+|\\.")
_BY_MACRO = re.compile(r"#[ \t]*include[ \t]+[A-Z_]")
_COMMENTED_OUT = re.compile(r"/[/*][ \t]*#[ \t]*define[ \t]+(\w+)")
_TRANSPARENT = frozenset(["namespace", "enum", "extern"])


def extract(text: str, vocabulary: Vocabulary, storage: Storage | None = None) -> Facts:
    """The facts of a C, C++, CUDA or HIP file, and of the kernels in its strings."""
    code = Code(Source.of_file(text, storage), vocabulary)
    comments = code.lexed.comments[:_HEADER_LINES]
    top = comments[: bisect_right(comments, _HEADER_LINES, key=lambda comment: code.source.line(comment[0]))]
    marked = set(code.find_any(set(filter(code.rules.patterns["kernel_text"].search, code.literals))))
    kernels = [run for run in _literal_runs(code) if not marked.isdisjoint(run)] if marked else []
    facts = _facts(code)
    return replace(
        facts,
        lines=text.count("\n") + (not text.endswith("\n") and text != ""),
        languages=directives_in_c(text, code.rules),
        incomplete=_hidden_rest(code) or facts.incomplete,
        includes_by_macro=bool(_BY_MACRO.search(text)),
        commented_out=tuple(_COMMENTED_OUT.findall(text)),
        generated=any(code.rules.patterns["generated"].search(body.lower()) for _, body in top),
        embedded=tuple(extract_embedded(_as_source(code, run), vocabulary) for run in kernels),
    )


def extract_embedded(source: Source, vocabulary: Vocabulary) -> Facts:
    """The facts of code that stands in a string of some file."""
    code = Code(source, vocabulary)
    whole = any(body.space in ("device", "both") and code.is_paired(body.open) for body in code.bodies)
    return replace(_facts(code), doubtful=not whole)


def _facts(code: Code) -> Facts:
    finder, words = NameFinder(code), code.rules.words
    gpu_words = words["device_qualifiers"] | words["masked"] | words["votes"] | words["shuffles"]
    return Facts(
        branches=tuple(describe_branches(code)),
        functions=tuple(_functions(code)),
        includes=tuple(code.layout.includes),
        definitions=tuple(code.layout.definitions),
        pushed=tuple(code.layout.pushed),
        declarations=tuple(sorted(finder.declarations, key=astuple)),
        namespaces=tuple(sorted({scope.name for scope in code.scopes if scope.kind == "namespace"})),
        aliases=tuple(finder.aliases),
        names={name: msgpack.encode(places) for name, places in finder.names.items()},
        code=_packed(code),
        has_gpu_code=bool(code.chevrons or code.among(gpu_words)),
        suppressions=tuple(in_cpp(code.source.text, *code.lexed, code.source.line)),
        incomplete=finder.incomplete or None,
    )


def _functions(code: Code) -> Iterator[Function]:
    plain = code.rules.words["kernel_qualifiers"]
    kernel = plain.union(
        each.name for each in code.layout.definitions if plain.intersection(each.value or ())
    )
    for body in code.bodies:
        is_kernel = not kernel.isdisjoint(code.text[body.head : body.name_at])
        yield Function(body.name, body.space, is_kernel, code.layout.branch_at(code.start[body.name_at]))


def _hidden_rest(code: Code) -> str | None:
    """A comment or `#if 0` that is never closed hides the rest of the file, which may not be meant."""
    lexed, source = code.lexed, code.source
    ends = [*zip(lexed.start[-1:], lexed.text[-1:], strict=True), *lexed.comments[-1:]]
    end = max((start + len(text) for start, text in ends), default=0)
    if "\n" in (rest := source.text[end:].strip()) and rest.startswith("/*"):
        return f"the comment at line {source.line(source.text.index('/*', end))} is never closed"
    hidden = [lexed.text[at] for at in code.layout.unclosed]
    return "an #if 0 is never closed" if hidden and _may_be_cuda(hidden, code.vocabulary) else None


def _may_be_cuda(tokens: list[str], vocabulary: Vocabulary) -> bool:
    rules = vocabulary.rules
    telling = chain(
        vocabulary.roots, rules.words["device_qualifiers"], rules.words["asm"], ["include", "pragma"]
    )
    names = filter(rules.patterns["distinctive"].match, vocabulary.suspects_among(tokens))
    return any(names) or not set(tokens).isdisjoint(telling) or "<<<" in "".join(tokens)


def _literal_runs(code: Code) -> Iterator[range]:
    """Each group of adjacent literals, which the compiler joins into one."""
    strings, first = code.find_any(code.literals), 0
    for number, at in enumerate(strings, 1):
        if number == len(strings) or strings[number] != at + 1:
            yield range(strings[first], at + 1)
            first = number


def _as_source(code: Code, run: range) -> Source:
    """The joined text of the literals, with each piece tied to the line that it is written on."""
    pieces: list[str] = []
    places: list[tuple[int, int]] = []
    for at in run:
        literal = code.text[at]
        raw = RAW_STRING.fullmatch(literal)
        first = raw.start(2) if raw else literal.find('"') + 1
        offset = code.start[at] + first
        lines = re.findall(r".*\n|.+", raw[2]) if raw else _PIECE.findall(literal, first, len(literal) - 1)
        for piece in lines:
            pieces.append(piece if raw else string_content(f'"{piece}"'))
            places.append(code.source.locate(offset))
            offset += len(piece)
    pieces[-1] += "\n"
    numbers, columns = zip(*places, strict=True)
    return Source.of_pieces(pieces, numbers, columns, code.source.lines, code.source.storage)


def _packed(code: Code) -> PackedCode:
    """The tokens for the checks, with indexes that spare them a search of every file."""
    named = {literal for literal in code.literals if code.rules.any_string.search(string_content(literal))}
    return PackedCode(
        words=SEPARATOR.join(code.words),
        declared=SEPARATOR.join(_declared_names(code)),
        defined=SEPARATOR.join({definition.name: 0 for definition in code.layout.definitions}),
        tokens=code.characters,
        offsets=pack(code.start),
        partners=pack(code.partner),
        heads=pack(code.heads),
        closes=pack(code.closes),
        macros=pack(chain.from_iterable(code.macros)),
        chevrons=pack(code.chevrons),
        strings=pack(code.find_any(named)),
        unrolls=tuple(code.layout.unrolls),
        diagnostics=tuple(code.layout.diagnostics),
        borders=pack(code.borders),
        owners=pack(code.owners),
        code_end=code.code_end,
        lines=code.source.packed,
    )


def _declared_names(code: Code) -> list[str]:
    """Each name that stands as a declared one would. This tells a look-up which files to parse."""
    text, at, stop, found = code.text, PADDING, code.code_end, list[str]()
    while at < stop:
        word = text[at]
        if word in OPENING:
            is_entered = _is_transparent(text, at) if word == "{" else text[at + 1] == "*"
            at = at + 1 if is_entered else code.skip(at)
            continue
        if word == "operator" or (
            text[at + 1] in AFTER_DECLARED
            and word.isidentifier()
            and (text[at - 1] in BEFORE_DECLARED or text[at - 1].isidentifier())
        ):
            found.append(word)
        at += 1
    return list(dict.fromkeys(found))


def _is_transparent(text: list[str], at: int) -> bool:
    """Whether what the braces declare is seen outside them."""
    at -= 1
    if text[at] in ("union", "struct"):
        return True
    while text[at] not in _TRANSPARENT and (
        text[at].isidentifier() or text[at] in ("::", ":", '"C"', '"C++"')
    ):
        at -= 1
    return text[at] in _TRANSPARENT and not (text[at] == "enum" and text[at + 1] in CLASS_KEYS)
