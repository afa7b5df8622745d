"""The words that a project's code uses, which say what its headers must hold."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from hipest.errors import UnreadableError
from hipest.extract.cpp.lexer import lex
from hipest.model import Result
from hipest.model.tree import Tree
from hipest.rules.ruleset import RuleSet
from hipest.util.files import decode

_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*[<"]([^>"\n]+)', re.MULTILINE)


@dataclass
class UsedNames:
    words: set[str] = field(default_factory=set)
    """Each name, and again as `name(` where it is called. Members and names in `std` are left out."""
    not_renamed: set[str] = field(default_factory=set)
    """Those that reach the compiler as they are, since PyTorch does not convert them."""
    macros: set[str] = field(default_factory=set)
    """Those that the project defines itself."""
    other_includes: set[str] = field(default_factory=set)
    """What headers outside the folder include, and nobody has. No site stands for these."""


def by_pytorch(result: Result) -> set[str]:
    """The files of an extension."""
    return {site.file for site in result.sites if site.rule.startswith("pytorch")}


def read_usage(
    result: Result, files: Iterable[str], tree: Tree, include_dirs: Sequence[str], rules: RuleSet
) -> UsedNames:
    """Of `files`, and of the headers outside the folder that they include."""
    usage = UsedNames()
    converted = {
        site.file for site in result.sites if site.rule.startswith("pytorch") and site.verdict == "auto"
    }
    scanned = {file.path for file in result.files}
    names = {posixpath.basename(path) for path in scanned}
    waiting = [path for path in files if not rules.ecosystem.is_python(path)]
    waiting += [gap.path for gap in result.not_sized if gap.kind == "context"]
    seen = scanned.union(waiting)
    while waiting:
        path = waiting.pop()
        try:
            text = decode(tree.read(path))
        except UnreadableError:
            continue  # the scan has reported it
        words = set(_words(text, usage.macros))
        usage.words |= words
        usage.not_renamed |= {w for w in words if path not in converted or not rules.pytorch.rewritten(w)}
        for include in _INCLUDE.findall(text):
            # With a toolkit on the include path, its own headers would bring in every name there is.
            folders = [posixpath.dirname(path), *(() if rules.libraries.of_header(include) else include_dirs)]
            candidates = (posixpath.normpath(posixpath.join(folder, include)) for folder in folders)
            found = next(filter(tree.has, candidates), None)
            if found and found not in seen:
                seen.add(found)
                waiting.append(found)
            elif not found and path not in scanned and posixpath.basename(include) not in names:
                usage.other_includes.add(include)
    return usage


def _words(text: str, macros: set[str]) -> Iterator[str]:
    """Adds the names that the text defines to `macros`."""
    tokens = ["", "", *lex(text).text, ""]
    for earlier, before, word, after in zip(tokens, tokens[1:], tokens[2:], tokens[3:], strict=False):
        if word.isidentifier() and before not in (".", "->") and (earlier, before) != ("std", "::"):
            yield from [word, f"{word}("] if after == "(" else [word]
            if (earlier, before) == ("#", "define"):
                macros.add(word)
