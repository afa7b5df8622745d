"""Version numbers read at run time, which HIP and its libraries give on scales of their own."""

from collections.abc import Iterator

from hipest.checks.cpp.check import Hazard, check
from hipest.cpp.file import CppFile
from hipest.cpp.semantics.flow import follow, reads_after
from hipest.cpp.semantics.values import value_of
from hipest.cpp.syntax.nodes import COMPARISONS, Binary, Cast, If, Node

_PARTS = ("/", "%")
_LARGEST_CUDA_VERSION = 99_999


@check("version-test", "version-scale")
def version_numbers(file: CppFile) -> Iterator[Hazard]:
    for call in file.calls(file.program.with_hip_names(file.rules.words["version_calls"]), expanded=True):
        reads = (read for output in call.arguments for read in reads_after(call, output))
        uses = list(follow(reads, _carries))
        if any(_operand(use, *COMPARISONS, *_PARTS) > _LARGEST_CUDA_VERSION for use in uses):
            continue  # written for HIP's scale
        if any(_operand(use, "==", "!=") > 0 or _is_switched_on(use) for use in uses):
            yield Hazard("version-test", call, call.name)
        elif any(_operand(use, *COMPARISONS, *_PARTS) > 0 for use in uses):
            yield Hazard("version-scale", call, call.name)


def _carries(value: Node) -> bool:
    user = value.parent
    return isinstance(user, Cast) or (isinstance(user, Binary) and user.sign in (*_PARTS, "+", "-", "*"))


def _operand(value: Node, *signs: str) -> int:
    """The constant that a value meets under one of these operators, or 0."""
    user = value.parent
    return value_of(user.other(value)) or 0 if isinstance(user, Binary) and user.sign in signs else 0


def _is_switched_on(value: Node) -> bool:
    return isinstance(value.parent, If) and value.parent.keyword == "switch"
