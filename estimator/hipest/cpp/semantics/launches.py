"""A kernel launch in any of its spellings."""

from collections.abc import Callable, Iterator
from math import prod
from typing import NamedTuple

from hipest.cpp.program import CppFile
from hipest.cpp.semantics.functions import definitions, references
from hipest.cpp.semantics.meaning import functions_named
from hipest.cpp.semantics.values import value_of
from hipest.cpp.semantics.variables import dimension
from hipest.cpp.syntax.nodes import Call, Cast, Chevrons, FunctionDecl, Node, Subscript, Unary
from hipest.util.expression import Value


class Launch(NamedTuple):
    node: Node
    kernel: Node
    grid: Node
    block: Node

    @property
    def symbol(self) -> str:
        callee = self.node.callee if isinstance(self.node, Call) else self.node
        return launch_symbol(callee) if isinstance(callee, Chevrons) else callee.spelling

    def kernels(self) -> list[FunctionDecl]:
        """The definitions that it may start."""
        return definitions(functions_named(self.kernel))

    def threads(self, evaluate: Callable[[Node], Value] = value_of) -> Value:
        """In a block."""
        parts = (dimension(self.block, axis) for axis in range(3))
        sizes = [evaluate(part) if isinstance(part, Node) else part for part in parts]
        return None if None in sizes else prod(size or 0 for size in sizes)


def as_launch(node: Node | None) -> Launch | None:
    """For `kernel<<<...>>>`, or for a call such as `cudaLaunchKernel`."""
    if isinstance(node, Chevrons) and len(node.configuration) > 1:
        whole = node.parent if isinstance(node.parent, Call) and node.parent.callee is node else node
        return Launch(whole, _bare(node.kernel), *node.configuration[:2])
    if isinstance(node, Call) and node.name in node.rules.words["launch_calls"] and len(node.arguments) > 2:
        return Launch(node, _bare(node.arguments[0]), *node.arguments[1:3])
    return None


def launch_symbol(chevrons: Chevrons) -> str:
    kernel = chevrons.kernel
    while isinstance(kernel, Unary | Subscript):
        kernel = kernel.parts[0]
    return f"{getattr(kernel, 'name', '') or kernel.spelling}<<<>>>"


def _bare(kernel: Node) -> Node:
    while isinstance(kernel, Cast | Unary):
        kernel = kernel.operand
    is_wrapped = (
        isinstance(kernel, Call) and kernel.name in kernel.rules.words["kernel_wrappers"] and kernel.arguments
    )
    return kernel.arguments[0] if isinstance(kernel, Call) and is_wrapped else kernel


def launches_in(file: CppFile) -> Iterator[Launch]:
    return filter(None, map(as_launch, [*file.chevrons(), *file.calls(file.rules.words["launch_calls"])]))


def launches_of(kernel: FunctionDecl) -> list[Launch] | None:
    """None if the kernel is also named in some other way, so that not all its launches are known."""
    found = []
    for name in references(kernel):
        launch = next(filter(None, map(as_launch, name.ancestors())), None)
        if launch is None or launch.kernel is not name:
            return None
        found.append(launch)
    return found
