"""Tells what `hipest fix` wrote in `hip_compat/` from what its users added, which is code like any other."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import pairwise

from hipest.errors import UnreadableError
from hipest.model.compat import FOLDER, HEADING, Compat, blocks_of, is_generated
from hipest.model.tree import Listing, Tree
from hipest.rules.fixes import MAIN_HEADER
from hipest.rules.ruleset import RuleSet, alias
from hipest.util.files import decode, extension_of

_ALIAS = re.compile(r"#define (\w+) (\w+)")
_OPCODE = re.compile(r"HIP_PTX\((\w+),")
_INCLUDE = re.compile(r'#include (?:<(.+)>|"(?:\.\./)*(.+)")')
_PLUMBING = re.compile(r"#include_next <.*>|#pragma (?:once|GCC system_header)|#define __HIP_PLATFORM_AMD__")
_NO_CODE = re.compile(r"\s*(?://.*|#\s*(?:if|el|endif).*|&& \(defined.*)?")


def take_compat(tree: Tree, listing: Listing, rules: RuleSet) -> tuple[dict[str, Compat], dict[str, bytes]]:
    """Takes what `hipest fix` wrote out of the listing: it is not sized, and what it cures is credited.

    Gives what each fixed folder holds, and the headers that users added to, with all other lines blank.
    """
    found, texts = defaultdict[str, Compat](Compat), dict[str, tuple[str, Compat]]()
    for path in listing.files:
        above, marker, inside = f"/{path}".partition(f"/{FOLDER}/")
        if marker and _may_be_written(inside, rules):
            with suppress(UnreadableError):  # extraction will say why
                if is_generated(text := decode(tree.read(path))):
                    compat = found[f"{above}/"[1:]]
                    compat.add(inside, text)
                    compat.shims -= _faulty(text, rules)
                    texts[path] = text, compat
    if texts:
        listing.files = [path for path in listing.files if path not in texts]
    headers = (path for path in texts if extension_of(path) in ("", *rules.c_extensions))
    additions = {path: added for path in headers if (added := _additions(*texts[path], rules))}
    return {folder: compat for folder, compat in found.items() if MAIN_HEADER in compat.files}, additions


def _faulty(text: str, rules: RuleSet) -> set[str]:
    bodies = dict(blocks_of(text.replace("\r\n", "\n")))
    known = (each for each in rules.fixes.earlier if each.faulty_text)
    return {each.id for each in known if each.faulty_text in bodies.get(each.id, "")}


def _may_be_written(name: str, rules: RuleSet) -> bool:
    """Whether `hipest fix` writes a file of this name. Any file can have its first line."""
    if any(language.is_whole(name) for language in rules.data.languages.values()):
        return False
    if name == MAIN_HEADER or extension_of(name) not in rules.c_extensions:
        return True
    is_shims = any(shim.file == name or shim.supplies(name) for shim in rules.fixes.shim)
    return is_shims or name in rules.headers or rules.libraries.of_header(name) is not None


def _additions(text: str, compat: Compat, rules: RuleSet) -> bytes | None:
    """Each line keeps its length, so that places are those of the file."""
    written = text.split("\n")
    lines = [line.rstrip() for line in written]
    ours = {
        *_shim_lines(lines, rules),
        *(n for n, line in enumerate(lines) if _is_listed(line, compat, rules)),
    }
    if all(number in ours or _NO_CODE.fullmatch(line) for number, line in enumerate(lines)):
        return None
    kept = (line.encode(errors="replace") for line in written)
    return b"\n".join(b" " * len(line) if number in ours else line for number, line in enumerate(kept))


def _shim_lines(lines: list[str], rules: RuleSet) -> Iterator[int]:
    """The numbers of those that stand in a shim's block as they were written."""
    starts = [number for number, line in enumerate(lines) if HEADING.match(line)]
    for start, end in pairwise([*starts, len(lines)]):
        name, fixes = HEADING.findall(lines[start])[0], rules.fixes
        for form in filter(None, [fixes.shims.get(name), *(old for old in fixes.earlier if old.id == name)]):
            code = [line.rstrip() for line in form.code.strip("\n").split("\n")]
            for at, _, size in SequenceMatcher(None, lines[start:end], code, False).get_matching_blocks():
                yield from range(start + at, start + at + size)


def _is_listed(line: str, compat: Compat, rules: RuleSet) -> bool:
    """An alias by HIPIFY's tables, a PTX instruction, or the include of HIP's or a generated header."""
    if macro := _ALIAS.fullmatch(line):
        return alias(rules, macro[1]) == macro[2]
    if opcode := _OPCODE.match(line):
        instruction = rules.fixes.instruction_for(opcode[1])
        return instruction is not None and instruction.definition().rstrip() == line
    if include := _INCLUDE.fullmatch(line):
        if include[1]:
            return include[1] in compat.files or bool(rules.patterns["hip_header"].match(include[1]))
        return any(f"/{name}".endswith(f"/{include[2]}") for name in compat.files)
    return bool(_PLUMBING.fullmatch(line))
