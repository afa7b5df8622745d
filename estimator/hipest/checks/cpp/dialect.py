"""C++ that nvcc accepts and clang refuses."""

from bisect import bisect_left
from collections.abc import Iterator

from hipest.checks.cpp.check import Hazard, check
from hipest.cpp.file import CppFile
from hipest.model.place import Place

_LOOPS = frozenset(["for", "while", "do"])


@check("stray-unroll")
def stray_unrolls(file: CppFile) -> Iterator[Hazard]:
    for place, following in file.code.unrolls:
        if following not in (*_LOOPS, "#", "") and not _may_loop(file, place):
            yield Hazard("stray-unroll", place, "#pragma unroll")


def _may_loop(file: CppFile, pragma: Place) -> bool:
    """A macro may bring the loop, and nvcc looks past a label. A call before a statement is a macro."""
    at = bisect_left(file.start, pragma.offset, hi=file.code.code_end)
    word, following = file.text[at : at + 2]
    if word.isupper() or word in file.program.macros_using(_LOOPS) or following == ":":
        return True
    after_call = file.text[file.skip(at + 1)] if following == "(" and word not in ("if", "switch") else ""
    return word.isidentifier() and (after_call == "{" or after_call.isidentifier())
