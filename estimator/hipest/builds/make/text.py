"""Make's references, and those of its functions that only change text."""

import posixpath
import re
from collections.abc import Callable, Iterator

from hipest.builds.record import Word
from hipest.model.notes import UNKNOWN

_LONGEST_REPLACEMENT = 200
_EACH: dict[str, Callable[[str], str]] = {
    "notdir": posixpath.basename,
    "dir": lambda path: (posixpath.dirname(path) or ".") + "/",
    "basename": lambda path: posixpath.splitext(path)[0],
    "strip": str,
    "sort": str,
}


def split_outside_references(text: str, separators: str, most: int = -1) -> list[str]:
    parts: list[str] = []
    depth = start = 0
    for match in re.finditer(f"[(){{}}{separators}]", text):
        depth = max(0, depth + (match[0] in "({") - (match[0] in ")}"))
        if depth == 0 and match[0] not in "(){}" and len(parts) != most:
            parts.append(text[start : match.start()])
            start = match.end()
    return [*parts, text[start:]]


def pieces_of(text: str) -> Iterator[tuple[bool, str]]:
    """Plain text, and the insides of references, each with whether it is one."""
    depth = start = 0
    for match in re.finditer(r"\$\$|\$?[({]|[)}]|\$.", text):
        mark = match[0]
        if depth:
            depth += (mark[-1] in "({") - (mark in ")}")
            if not depth:
                yield True, text[start : match.start()]
                start = match.end()
        elif mark[0] == "$" and mark != "$$":
            yield False, text[start : match.start()]
            depth, start = int(mark[1] in "({"), match.end()
            if not depth:
                yield True, mark[1]
    yield False, UNKNOWN if depth else text[start:]


def _stem_of(pattern: str, text: str) -> str | None:
    """What `%` stands for, if the pattern matches."""
    start, wild, end = pattern.partition("%")
    fits = len(text) >= len(start + end) and text.startswith(start) and text.endswith(end)
    return text[len(start) : len(text) - len(end)] if fits and (wild or text == pattern) else None


def substituted(words: list[Word], old: str, new: str) -> list[Word]:
    stems = ((word, _stem_of(old, word.text)) for word in words)
    return [word if stem is None else word._replace(text=new.replace("%", stem, 1)) for word, stem in stems]


def text_function(name: str, given: list[str], words: list[Word]) -> list[Word]:
    match name, given:
        case _, [] if name in _EACH:
            return [word._replace(text=_EACH[name](word.text)) for word in words]
        case "patsubst", [old, new]:
            return substituted(words, old, new)
        case "subst", [old, new] if old and len(new) < _LONGEST_REPLACEMENT:
            return [word._replace(text=word.text.replace(old, new)) for word in words]
        case "addprefix" | "addsuffix", [more]:
            return [
                w._replace(text=more + w.text if name == "addprefix" else w.text + more)
                for w in words
                if w.text
            ]
        case "findstring", [part]:
            return [
                w._replace(text=UNKNOWN if UNKNOWN in w.text else part)
                for w in words
                if part in w.text or UNKNOWN in w.text
            ][:1]
        case "filter" | "filter-out", [patterns]:
            exact = set(patterns.split())
            wild = [pattern for pattern in exact if "%" in pattern][:50]
            fits = (w.text in exact or any(_stem_of(p, w.text) is not None for p in wild) for w in words)
            return [
                w
                for w, fit in zip(words, fits, strict=True)
                if fit == (name == "filter") or UNKNOWN in w.text + patterns
            ]
    return [Word(UNKNOWN)]
