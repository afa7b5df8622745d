"""Extraction of one file, from bytes to facts."""

from bisect import bisect_right

from msgspec.structs import astuple, replace

from hipest.extract.cpp import literals
from hipest.extract.cpp.branches import describe_branches
from hipest.extract.cpp.code import Code
from hipest.extract.cpp.names import NameFinder
from hipest.extract.cpp.pack import pack_code
from hipest.extract.cpp.source import Source
from hipest.extract.cpp.vocabulary import Vocabulary
from hipest.extract.languages import directives_in_c
from hipest.extract.suppressions import in_cpp
from hipest.model.facts import Facts, Function
from hipest.model.packed import Storage

_HEADER_LINES = 60


def extract(
    text: str, vocabulary: Vocabulary, use_parser: bool = True, storage: Storage | None = None
) -> Facts:
    """The facts of a C, C++, CUDA or HIP file, and of the kernels in its strings."""
    code = Code(Source.of_file(text, storage), vocabulary)
    comments = code.lexed.comments[:_HEADER_LINES]
    top = comments[: bisect_right(comments, _HEADER_LINES, key=lambda comment: code.source.line(comment[0]))]
    marked = set(code.find_any(set(filter(code.rules.patterns["kernel_text"].search, code.literals))))
    kernels = [run for run in literals.runs(code) if not marked.isdisjoint(run)] if marked else []
    return replace(
        _facts(code, use_parser),
        lines=text.count("\n") + (not text.endswith("\n") and text != ""),
        languages=directives_in_c(text, code.rules),
        incomplete=_hidden_rest(code),
        generated=any(code.rules.patterns["generated"].search(body.lower()) for _, body in top),
        embedded=tuple(
            extract_embedded(literals.as_source(code, run), vocabulary, use_parser) for run in kernels
        ),
    )


def extract_embedded(source: Source, vocabulary: Vocabulary, use_parser: bool = True) -> Facts:
    """The facts of code that stands in a string of some file."""
    code = Code(source, vocabulary)
    whole = any(body.space in ("device", "both") and code.is_paired(body.open) for body in code.bodies)
    return replace(_facts(code, use_parser), doubtful=not whole)


def _facts(code: Code, use_parser: bool) -> Facts:
    finder, words = NameFinder(code, use_parser), code.rules.words
    signs = words["device_qualifiers"] | words["masked"] | words["votes"] | words["shuffles"]
    facts = Facts(
        branches=tuple(describe_branches(code)),
        functions=tuple(Function(body.name, body.space) for body in code.bodies),
        includes=tuple(code.layout.includes),
        definitions=tuple(code.layout.definitions),
        declarations=tuple(sorted(finder.declarations, key=astuple)),
        namespaces=tuple(sorted({scope.name for scope in code.scopes if scope.kind == "namespace"})),
        aliases=tuple(finder.aliases),
        names={name: tuple(places) for name, places in finder.names.items()},
        code=pack_code(code),
        has_gpu_code=bool(code.chevrons or code.among(signs)),
        suppressions=tuple(in_cpp(code.source.text, *code.lexed, code.source.line)),
    )
    kinds = (facts.branches[1:], facts.includes, facts.definitions)
    lines = {fact.place.line for kind in kinds for fact in kind}
    lines.update(place.line for places in facts.names.values() for place in places)
    return replace(facts, snippets={line: code.source.snippet(line) for line in sorted(lines)})


def _hidden_rest(code: Code) -> str | None:
    """A comment or `#if 0` that is never closed hides the rest of the file, which may not be meant."""
    lexed, source = code.lexed, code.source
    ends = [*zip(lexed.start[-1:], lexed.text[-1:], strict=True), *lexed.comments[-1:]]
    end = max((start + len(text) for start, text in ends), default=0)
    if "\n" in (rest := source.text[end:].strip()) and rest.startswith("/*"):
        return f"the comment at line {source.line(source.text.index('/*', end))} is never closed"
    return "an #if 0 is never closed" if code.layout.ends_dead else None
