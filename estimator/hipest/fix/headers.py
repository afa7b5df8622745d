"""Writes the compatibility header and its shadows. What is in them already is never touched."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from hipest.fix.contents import Contents
from hipest.fix.text import line_end
from hipest.model.compat import ALIASES, FOLDER, HEADING, SIGNATURE, Compat
from hipest.rules.fixes import MAIN_HEADER, RUNTIME, Fixes, Shim

_MAIN_TOP = f"""\
// {SIGNATURE}. Lets the CUDA sources build for AMD GPUs as they are:
//   hipcc -x hip -I{FOLDER} -include {FOLDER}/{MAIN_HEADER} FILE.cu
// This folder is yours to edit. A later run adds what new code needs, and changes nothing that is here.
// Keep the lines that start with a name in brackets: by them hipest knows what is cured.
#pragma once

#ifndef __HIP_PLATFORM_AMD__
#define __HIP_PLATFORM_AMD__
#endif
"""
_SHADOW_TOP = f"// {SIGNATURE}. Stands in for CUDA's header of this name in the AMD build.\n#pragma once\n"
# A CUDA build that passes every folder to -I finds the shadow headers too. The host compiler has no macro to
# tell the two builds apart, so hip_compat.mk puts ROCm's own folder on its path.
_LEAD_ON = """\
#if !defined(__HIP__) && !defined(__HIP_PLATFORM_AMD__) && !__has_include(<include/hip/hip_runtime.h>) \\
    && __has_include_next(<{path}>)
#pragma GCC system_header
#include_next <{path}>
#else // the AMD build
"""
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


def headers(contents: Contents, fixes: Fixes, existing: Mapping[str, str]) -> dict[str, str]:
    """The text of each header, by its path in the folder. `existing` has what is there now."""
    shadows = (path for path, text in existing.items() if text.startswith(_SHADOW_TOP.partition("\n")[0]))
    files: dict[str, list[_Block]] = defaultdict(list, {path: [] for path in shadows})
    for shim in contents.shims:
        files[shim.file] += [_shim_block(shim, fixes)] if shim.code else []
        if shim.id == RUNTIME and contents.aliases:
            lines = {name: f"#define {name} {hip}\n" for name, hip in contents.aliases.items()}
            files[MAIN_HEADER].append(_list(ALIASES, "HIP's names for the CUDA names in use.", lines))
    if contents.forced:
        lines = {path: _include(path, MAIN_HEADER) for path in contents.forced}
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
    return {path: _merged(_leading_on(existing.get(path) or _top(path), path), files[path]) for path in files}


def _leading_on(text: str, path: str) -> str:
    """A shadow header that gives the CUDA build the real one. One that lacks these lines gains them."""
    if path == MAIN_HEADER or "#include_next" in text:
        return text
    newline = line_end(text)
    first, _, rest = text.partition(newline)
    rest += "" if rest.endswith(newline) else newline
    return first + newline + _LEAD_ON.format(path=path).replace("\n", newline) + rest + _END + newline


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
