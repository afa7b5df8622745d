"""CMake's variables, cache and policies, and what the arguments of a command expand to."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple

from hipest.builds.interpreter import Flip, Interpreter
from hipest.builds.record import Word
from hipest.builds.variables import unsure
from hipest.model.notes import UNKNOWN

CACHE, PROPERTY, _PARENT = "$", "@", "^"
"""How the names of cache entries and properties start, and those of what is set for the parent scope."""
GLUE = "\0"
"""Starts a word that goes on from the one before it. So each part of a string of flags has its own tests."""
_POLICIES = {"CMP0054": (3, 1), "CMP0076": (3, 13), "CMP0077": (3, 13), "CMP0126": (3, 21)}
"""Those that are followed, each with the version that brought its new behaviour."""
_PIECE = re.compile(r"(?s)\$(\w*)\{|\}|\\(.)|[^$};\\]+|.")
_FLAG = re.compile(r"\s*--?[A-Za-z]")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\n": "", ";": UNKNOWN}


class _Reference(NamedTuple):
    kind: str
    """Empty, `ENV` or `CACHE`."""
    name: "_Template"


_Template = tuple[str | _Reference, ...]


@lru_cache(2**15)
def _template(text: str) -> _Template:
    stack: list[tuple[str, list[str | _Reference]]] = [("", [])]
    for piece in _PIECE.finditer(text):
        if piece[1] is not None:
            stack.append((piece[1], []))
        elif piece[0] == "}" and stack[1:]:
            kind, name = stack.pop()
            stack[-1][1].append(_Reference(kind, tuple(name)))
        else:
            stack[-1][1].append(piece[0] if piece[2] is None else _ESCAPES.get(piece[2], piece[2]))
    return (UNKNOWN,) if stack[1:] else tuple(stack[0][1])


@lru_cache(2**15)
def _list_items(text: str) -> list[_Template]:
    """The parts between the semicolons that are written out."""
    items: list[list[str | _Reference]] = [[]]
    for piece in _template(text):
        if piece == ";":
            items.append([])
        else:
            items[-1].append(piece)
    return list(map(tuple, items))


class Joined(Word):
    """One argument that holds a list, whose items each keep their tests."""

    items: Sequence[Word] = ()


def items_of(arguments: Iterable[Word]) -> list[Word]:
    items: list[Word] = []
    for argument in arguments:
        if isinstance(argument, Joined):
            items += argument.items
        else:
            items.append(argument)
    return items


def live(words: Iterable[Word]) -> list[Word]:
    return [word for word in words if not word.off]


def are_known(words: Iterable[Word]) -> bool:
    return all(word.off or (word.sure and UNKNOWN not in word.text) for word in words)


def known_text(words: Sequence[Word]) -> str:
    """The value as a string, or `UNKNOWN` if it hangs on an undecided test."""
    words = live(words)
    return ";".join(word.text for word in words) if all(word.sure for word in words) else UNKNOWN


class Call:
    """A command with its arguments expanded. Those that are off have no position, but are among the items."""

    def __init__(self, name: str, arguments: list[Word]) -> None:
        self.name, self._all = name, arguments
        self._at = [number for number, argument in enumerate(arguments) if not argument.off]
        self.arguments = [arguments[number] for number in self._at]
        self.texts = [argument.text for argument in self.arguments]

    def between(self, start: int, end: int | None = None) -> list[Word]:
        """The arguments from one position up to another, and those among them that are off."""
        if start > len(self._at):
            return []
        first = self._at[start - 1] + 1 if start else 0
        return self._all[first : self._at[end] if end is not None and end < len(self._at) else None]

    def items(self, start: int = 0, end: int | None = None) -> list[Word]:
        return items_of(self.between(start, end))

    def after(self, keyword: str) -> str | None:
        return self.texts[self.texts.index(keyword) + 1] if keyword in self.texts[:-1] else None


class Values:
    def __init__(self, state: Interpreter) -> None:
        self.state, self.variables = state, state.variables
        self.macro_arguments: Mapping[str, Sequence[Word]] = {}
        """They are no variables: only `${name}` finds them."""
        self.copies: dict[str, str] = {}
        """The variables that were set from an option, each with that option."""
        self.needs: dict[str, tuple[Flip, ...]] = {}
        """The options that are forced off, each with what would free it."""
        self._depth = 0

    def lookup(self, name: str, *, glued: bool = True) -> list[Word] | None:
        """None if nothing in the project sets it, so that a module or the user may.

        A variable hides a cache entry, and that hides what the user gave.
        """
        found = self._layered((name, CACHE + name), name)
        if not found or (len(found) == 1 and not found[0].text.startswith(GLUE)):
            return found
        found = _glued(found) if glued and any(word.text.startswith(GLUE) for word in found) else found
        return found[1:] if not found[0].text and live(found[1:]) else found  # it was added to ""

    def cached(self, name: str) -> list[Word] | None:
        return self._layered((CACHE + name,), name)

    def _layered(self, keys: Sequence[str], name: str) -> list[Word] | None:
        found: list[Word] = []
        for key in keys:
            if words := self.variables.get(key):
                found += map(unsure, words) if found and live(found) else words
                if self.variables.is_filled(key):
                    return found
        state = self.state
        given = state.context.switch(name)
        if given is None and (given := state.words.platform.get(name)) is None:
            is_own = name in state.build.options or (
                name in state.build.variables and not name.startswith("CMAKE_")
            )
            return found if found or is_own else None
        return [*found, state.word(given, not live(found))]

    def set(self, name: str, words: Sequence[Word]) -> None:
        if UNKNOWN not in name:
            self.variables.set(name, words)
        elif any(word.text.endswith(self.state.files.source_endings) for word in words):
            self.state.does_not_follow("it gives sources to a variable whose name is not known")

    def set_text(self, name: str, text: str) -> None:
        self.set(name, self.split(text))

    def split(self, text: str, sure: bool = True) -> list[Word]:
        return [self.state.word(item, sure) for item in text.split(";")]

    def append(self, name: str, words: Sequence[Word]) -> None:
        if not self.variables.is_filled(name) and (self.cached(name) or UNKNOWN in name):
            self.set(name, [*(self.lookup(name, glued=False) or ()), *words])
        else:
            self.variables.append(name, words)

    def forget(self, *names: str) -> None:
        for name in names:
            self.set_text(name, UNKNOWN)

    def set_in_parent(self, name: str, words: Sequence[Word]) -> None:
        self.set(_PARENT * (self._depth + 1) + name, words)

    def note_copy(self, name: str, written: str) -> None:
        """So that a test of the copy can say which option would change it."""
        source = self.whole_reference(written)
        if source and (source := self.copies.get(source, source)) in self.state.build.options:
            self.copies[name] = source
        else:
            self.copies.pop(name, None)

    @contextmanager
    def scope(self) -> Iterator[None]:
        """That of a function, block or folder."""
        self._depth += 1
        with self.variables.apart() as changes:
            yield
        self._depth -= 1
        for name, value in changes.items():
            if name.startswith((CACHE, PROPERTY)):
                self.variables.put(name, value)
            elif name.startswith(_PARENT):
                self.variables.hand_up(name.lstrip(_PARENT), value)

    def require_version(self, version: str) -> None:
        numbers = tuple(map(int, re.findall(r"\d{1,4}", version.rpartition("...")[2])))
        for policy, since in _POLICIES.items() if numbers else ():
            self.set_text(f"policy {policy}", "NEW" if numbers >= since else "OLD")

    def is_old(self, policy: str) -> bool:
        """Projects set a policy to NEW under a test of CMake's version, which any that knows HIP passes."""
        return {word.text for word in live(self.variables.get(f"policy {policy}") or ())} == {"OLD"}

    def call(self, name: str, written: Iterable[str]) -> Call:
        return Call(name, [argument for text in written for argument in self.expand(text)])

    def whole_reference(self, written: str) -> str | None:
        """The name of the variable, if the argument is one reference and nothing else."""
        return self._name(_template(written.removeprefix('"')))

    def _name(self, template: _Template) -> str | None:
        match template:
            case (_Reference("", name),):
                text, sure = self._filled(name, [])
                return text if sure and UNKNOWN not in text else None
        return None

    def reference(self, name: str) -> Sequence[Word] | None:
        return self.macro_arguments[name] if name in self.macro_arguments else self.lookup(name)

    def expand(self, written: str) -> list[Word]:
        """The arguments that one written argument gives."""
        is_quoted = written.startswith('"')
        text = written[is_quoted:]
        if "$" not in text and "\\" not in text:
            if ";" not in text:
                return [self.state.word(text)]
            words = self.split(text)
        else:
            first, *others = map(self._words, _list_items(text))
            for more in others:
                first += more if live(first) and live(more) else [self.state.word(""), *more]
            words = first
        self.state.spend(len(words) // 4)
        if is_quoted:
            return [self.one_argument(words if live(words) else [self.state.word(""), *words])]
        words = [word for word in words if word.text]
        is_one_of_them = not any(word.sure and not word.off for word in words)
        if is_one_of_them and (len(live(words)) > 1 or (words and self.state.off)):
            return [self.one_argument(words)]
        return words

    def one_argument(self, words: Sequence[Word]) -> Word:
        if len(words) == 1 and not words[0].off:
            return words[0]
        text, sure = self._as_text(words)
        self.state.spend(len(text) // 200)
        joined = Joined(*self.state.word(text, sure))
        joined.items = words
        return joined

    def _words(self, template: _Template) -> list[Word]:
        if (name := self._name(template)) is not None:
            return self._whole(name)
        dormant: list[Word] = []
        filled, sure = self._filled(template, dormant)
        return [*self.split(filled, sure), *dormant]

    def _whole(self, name: str) -> list[Word]:
        words = self.reference(name)
        if words is not None:
            return list(words)
        if "_LIBRAR" in name:  # its name tells which library is linked
            return [self.state.word(UNKNOWN + name)]
        return [self.state.word(UNKNOWN)] if self.state.words.is_found(name) and "FLAGS" not in name else []

    def _filled(self, template: _Template, dormant: list[Word]) -> tuple[str, bool]:
        """The text, and whether it is sure. `dormant` collects the flags in it that are off."""
        texts, sure = [], True
        for piece in template:
            if isinstance(piece, str):
                texts.append(piece)
                continue
            name, is_named = self._filled(piece.name, [])
            words = (
                self.cached(name) if piece.kind == "CACHE" else None if piece.kind else self.reference(name)
            )
            if words is None:  # flags are often set from themselves before they have a value
                texts.append("" if "FLAGS" in name else UNKNOWN)
                continue
            text, is_sure = self._as_text(words)
            dormant += (word for word in words if word.off and _FLAG.match(word.text))
            self.state.spend(1 + len(text) // 20)
            texts.append(text)
            sure &= is_sure and is_named
        return "".join(texts), sure

    def _as_text(self, words: Sequence[Word]) -> tuple[str, bool]:
        """An arm that is off sees what other such arms have set, and an undecided one likewise."""
        words = live(words) or (words[:1] if self.state.off else [])
        if all(word.sure for word in words):
            return ";".join([word.text for word in words]), True
        texts = list(dict.fromkeys(word.text for word in words if word.text))
        if any(map(_FLAG.match, texts)):  # any of these flags may be there
            return " ".join(dict.fromkeys(flag for text in texts for flag in text.split())), False
        return (texts[0], False) if len(texts) == 1 and not self.state.sure else (UNKNOWN, True)


def _glued(words: Iterable[Word]) -> list[Word]:
    runs: list[list[Word]] = []
    dormant = []
    for word in words:
        if word.off:
            dormant.append(word._replace(text=word.text.removeprefix(GLUE)))
        elif word.text.startswith(GLUE) and runs:
            runs[-1].append(word)
        else:
            runs.append([word])
    joined = (
        run[0]._replace(text="".join(w.text for w in run).replace(GLUE, ""), sure=all(w.sure for w in run))
        for run in runs
    )
    return [*joined, *dormant]
