"""Writes the compatibility header and its shadows. What the user has edited in them is never touched."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from itertools import product
from typing import NamedTuple

from hipest.fix.contents import Contents
from hipest.fix.text import line_end
from hipest.model.compat import ALIASES, FOLDER, HEADING, SIGNATURE, Compat, blocks_of, is_generated
from hipest.rules.fixes import MAIN_HEADER, RUNTIME, Fixes, Shim

_MAIN_TOP = f"""\
// {SIGNATURE}. Lets the CUDA sources build for AMD GPUs as they are:
//   hipcc -x hip -I{FOLDER} -include {FOLDER}/{MAIN_HEADER} FILE.cu
// This folder is yours to edit. A later run adds what new code needs, and renews the unedited shims.
// Keep the lines that start with a name in brackets: by them hipest knows what is cured.
#pragma once

#ifndef __HIP_PLATFORM_AMD__
#define __HIP_PLATFORM_AMD__
#endif
"""
_SHADOW_TOP = f"// {SIGNATURE}. Stands in for CUDA's header of this name in the AMD build.\n#pragma once\n"
# A CUDA build that passes every folder to -I finds the shadow headers too. A host compiler has no macro that
# tells the two builds apart, but only the AMD build gives it HIP's headers.
_LEAD_ON = """\
#{opens} !defined(__HIP__) && __has_include_next(<{path}>) \\
    && (defined(__NVCC__) || !__has_include(<hip/hip_runtime.h>))
#pragma GCC system_header
#include_next <{path}>
#else // the AMD build
"""
# With its own folder on the path, `cooperative_groups/reduce.h` is also found for another `reduce.h`.
_BY_SHORT_NAME = """\
#if __has_include(<{marker}>) && !__has_include_next(<{marker}>)
#pragma GCC system_header
#include_next <{name}>
"""
_MARKER = f"// {SIGNATURE}. Tells the headers here when this folder itself is on the include path.\n"
_END = "#endif // the AMD build"
_GUARDS = {"hip": "__HIP__", "c++": "__cplusplus"}
_FORCED = "includes"


class _Block(NamedTuple):
    id: str
    why: str
    code: str
    lines: dict[str, str] | None = None
    """For a list, which can grow: each line, by the text that shows it to be there."""

    def text(self) -> str:
        return f"\n// [{self.id}] {self.why}\n{self.code}"


def headers(
    contents: Contents, fixes: Fixes, existing: Mapping[str, str], taken: Container[str]
) -> dict[str, str]:
    """The text of each header, by its path in the folder.

    `existing` has what is there now, and `taken` the names by which the project includes other headers.
    """
    shadows = (path for path, text in existing.items() if text.startswith(_SHADOW_TOP.partition("\n")[0]))
    files: dict[str, list[_Block]] = defaultdict(list, {path: [] for path in shadows})
    existing, renewed = _renewed(existing, fixes)
    for shim in fixes.with_needs([*renewed, *(shim.id for shim in contents.shims)]):
        files[shim.file] += [_shim_block(shim, fixes)] if shim.code else []
        if shim.id == RUNTIME:
            for path, lines in contents.aliases.items():
                files[path].append(_list(ALIASES, "HIP's names for the CUDA names in use.", lines))
    if contents.instructions:
        lines = {each.opcode: each.definition() for each in contents.instructions}
        files[MAIN_HEADER].append(_list("ptx-instructions", "The PTX instructions in use.", lines))
    if contents.forced or f"// [{_FORCED}]" in existing.get(MAIN_HEADER, ""):  # new shims go before the list
        # In quotes, they would make clang warn of each shadow's `__has_include_next`.
        lines = {path: f"#include <{path}>\n" for path in contents.forced}
        files[MAIN_HEADER].append(_list(_FORCED, "Shims that no include of the sources leads to.", lines))
    for path, target in contents.shadows.items():
        if isinstance(target, str):
            files[path].insert(0, _Block("header", "HIP's counterpart.", f"#include <{target}>\n"))
        elif target.file not in (path, MAIN_HEADER):
            files[path].append(
                _Block("header", "One header serves several of CUDA's.", _include(target.file, path))
            )
        else:
            files.setdefault(path, [])
    texts = {}
    for path, blocks in files.items():
        folder, name = posixpath.split(path)
        lead = _LEAD_ON.format(opens="if", path=path)
        if folder and name in taken:
            marker = f"hip_compat_{folder.replace('/', '_')}.txt"
            lead = _BY_SHORT_NAME.format(marker=marker, name=name) + _LEAD_ON.format(opens="elif", path=path)
            texts[f"{folder}/{marker}"] = _MARKER
        text = existing.get(path) or _top(path)
        texts[path] = _merged(
            text if path == MAIN_HEADER or "#include_next" in text else _led_by(lead, text), blocks
        )
    return texts


def _renewed(existing: Mapping[str, str], fixes: Fixes) -> tuple[dict[str, str], list[str]]:
    """The texts with today's form of each unedited shim of an earlier release, and those shims' ids."""
    texts, renewed = dict(existing), []
    for (path, text), earlier in product(existing.items(), fixes.earlier):
        newline, shim = line_end(text), fixes.shims.get(earlier.id)
        code = re.escape(earlier.code.strip("\n").replace("\n", newline))
        lead = rf'({newline})?// \[{earlier.id}\].*\n(#ifdef \w+{newline})?(#include ".*\n)*'
        found = is_generated(text) and re.search(rf"{lead}{code}{newline}(?(2)#endif{newline})", texts[path])
        is_current = shim and shim.code.strip("\n") in text.replace(newline, "\n")
        if found and not is_current:
            new = _shim_block(shim, fixes).text().replace("\n", newline) if shim and shim.file == path else ""
            texts[path] = texts[path][: found.start()] + new + texts[path][found.end() :]
            renewed += [shim.id] if shim else []
    return texts, renewed


def edited_shims(texts: Mapping[str, str], fixes: Fixes) -> Iterator[str]:
    """A sentence on each shim that could not be renewed. One with lines of today's form alone is today's."""
    blocks = {
        name: (path, body) for path, text in texts.items() for name, body in blocks_of(text.replace("\r", ""))
    }
    for earlier in (each for each in fixes.earlier if each.id in blocks):
        (path, body), shim = blocks[earlier.id], fixes.shims.get(earlier.id)
        old, new = set(earlier.code.split("\n")), set(shim.code.split("\n") if shim else ())
        lines = {"", *body.splitlines()}
        if (lines & (old - new)) - {""} or not lines & (new - old):
            fault = f" {earlier.fault}" if earlier.fault and earlier.faulty_text in body else ""
            yield (
                f"The shim [{earlier.id}] in {FOLDER}/{path} is an earlier release's. It has been edited, "
                f"and stays as it is.{fault} Delete it and run hipest fix again, then redo your edit."
            )


def _led_by(lead: str, text: str) -> str:
    newline = line_end(text)
    first, _, rest = text.partition(newline)
    rest += "" if rest.endswith(newline) else newline
    return first + newline + lead.replace("\n", newline) + rest + _END + newline


def _top(path: str) -> str:
    return _MAIN_TOP if path == MAIN_HEADER else _SHADOW_TOP + _include(MAIN_HEADER, path)


def _include(path: str, includer: str) -> str:
    return f'#include "{posixpath.relpath(f"/{path}", posixpath.dirname(f"/{includer}"))}"\n'


def _list(name: str, why: str, lines: dict[str, str]) -> _Block:
    return _Block(name, why, "".join(lines.values()), lines)


def _shim_block(shim: Shim, fixes: Fixes) -> _Block:
    elsewhere = {fixes.shims[needed].file for needed in shim.needs} - {shim.file, MAIN_HEADER}
    code = "".join(_include(path, shim.file) for path in sorted(elsewhere)) + shim.code.strip("\n") + "\n"
    if guard := _GUARDS.get(shim.compiler):
        code = f"#ifdef {guard}\n{code}#endif\n"
    return _Block(shim.id, " ".join(shim.why.split()), code)


def _merged(text: str, blocks: list[_Block]) -> str:
    """Each missing block goes before the next one that is there, and each missing line into its list."""
    newline, there = line_end(text), Compat()
    there.add("", text)
    text += "" if text.endswith(("\n", "\r")) else newline
    before = end = text.rindex(_END) if _END in text else len(text)
    for block in reversed(blocks):
        heading = next((match for match in HEADING.finditer(text) if match[1] == block.id), None)
        if heading is None:
            before = before if before == end else _blank_line_before(text, before, newline)
            at, new = before, block.text()
        else:
            before = heading.start()
            at, new = heading.end() + 1, "".join(_missing(block, there, text))
        text = text[:at] + new.replace("\n", newline) + text[at:]
    return text


def _blank_line_before(text: str, at: int, newline: str) -> int:
    return at - len(newline) if text.endswith(2 * newline, 0, at) else at


def _missing(block: _Block, there: Compat, text: str) -> Iterator[str]:
    """A line that the user has commented out is not put back."""
    for key, line in (block.lines or {}).items():
        if key not in there.macros and line.strip() not in text:
            yield line
