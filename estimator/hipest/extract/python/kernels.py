"""Finds PTX and 32-lane logic in Triton and Numba kernels."""

import ast
import re
from collections.abc import Iterator, Sequence

from hipest.model.notes import KernelFault
from hipest.python.flow import Flow, Function
from hipest.python.module import arguments, last_name
from hipest.python.values import Evaluator
from hipest.rules.ecosystem import KernelWords

_Found = Iterator[tuple[str, str, ast.expr]]
"""Rules, each with its symbol and place."""
_BY_32 = {ast.Mod: 32, ast.FloorDiv: 32, ast.BitAnd: 31, ast.RShift: 5}


def find_kernel_faults(flow: Flow, lines: Sequence[str], words: KernelWords) -> Iterator[KernelFault]:
    finder = _Finder(flow, words)
    for rule, symbol, node in (*finder.by_name(), *finder.assembly(), *finder.options(), *finder.lanes()):
        if flow.runs_on_rocm(node):
            function, line = flow.function_of(node), lines[node.lineno - 1]
            column = len(line.encode()[: node.col_offset].decode(errors="replace")) + 1
            name, code = function.name if function else "", ast.unparse(node)
            yield KernelFault(rule, symbol, node.lineno, column, name, line.strip()[:200], code[:200])


class _Finder:
    def __init__(self, flow: Flow, words: KernelWords) -> None:
        self._flow, self._module, self._words = flow, flow.module, words
        self._evaluator = Evaluator(flow.module)

    def by_name(self) -> _Found:
        """The names that only NVIDIA's back end has."""
        for rule, pattern in self._words.names.items():
            for name, node in self._flow.named(pattern):
                if not isinstance(self._flow.parents[node], ast.Attribute):
                    yield rule, name, node

    def assembly(self) -> _Found:
        for name, node in self._flow.named("|".join(map(re.escape, self._words.assembly))):
            if isinstance(call := self._flow.parents[node], ast.Call):
                given = arguments(call, *self._words.assembly[name])
                code = "\n".join(text for part in given for text in self._evaluator.value(part).strings)
                if code.strip() and not re.search(self._words.amd_assembly, code):
                    instruction = re.search(r"(?<![.\w])[a-z]\w*(?:\.\w+)+", code)
                    yield "python-inline-ptx", f"asm {instruction[0]}" if instruction else "asm", call

    def options(self) -> _Found:
        """Of a Triton launch or tuning configuration."""
        warps, most = self._words.warps_option, self._words.most_warps
        if not any(name.partition(".")[0] == self._words.triton for name, _ in self._module.imports):
            return
        options = {warps, *self._words.nvidia_options}
        for node in self._module.nodes:
            if (
                isinstance(node, ast.keyword)
                and node.arg in options
                and self._is_tritons(self._flow.parents[node])
            ):
                values = self._evaluator.value(node.value).strings
                wrong = self._words.nvidia_options.get(node.arg)
                if wrong and any(re.fullmatch(wrong, value) for value in values):
                    yield "triton-nvidia-only", node.arg, node.value
                if node.arg == warps and any(v.isdecimal() and int(v) > most for v in values):
                    # The autotuner skips a configuration that is too large.
                    is_launch = isinstance(getattr(self._flow.parents[node], "func", None), ast.Subscript)
                    yield "triton-too-many-warps" if is_launch else "triton-warp-size", node.arg, node.value
            elif isinstance(node, ast.BinOp) and self._counts_threads(node):
                yield "triton-warp-size", f"{warps} * 32", node
            elif isinstance(node, ast.Assign):
                name = last_name(node.targets[0])
                if re.search(self._words.warp_size, name) and self._is(node.value, 32):
                    yield "triton-warp-size", name, node.value

    def _is_tritons(self, call: ast.AST) -> bool:
        return isinstance(call, ast.Call) and (
            isinstance(call.func, ast.Subscript)
            or self._module.resolve(call.func).startswith(f"{self._words.triton}.")
        )

    def _counts_threads(self, node: ast.BinOp) -> bool:
        """A number of warps times 32, or one that is worked out by dividing by 32."""

        def is_warps(other: ast.AST) -> bool:
            return (
                re.search(self._words.warp_count, getattr(other, "arg", None) or last_name(other)) is not None
            )

        if isinstance(node.op, ast.Mult):
            return any(
                is_warps(a) and self._is(b, 32) for a, b in ((node.left, node.right), (node.right, node.left))
            )
        parent = self._flow.parents[node]
        divides = isinstance(node.op, ast.FloorDiv) and self._is(node.right, 32)
        return divides and any(map(is_warps, getattr(parent, "targets", [parent])))

    def lanes(self) -> _Found:
        """Groups of 32 are a fault only in a function that also uses the real warp."""
        uses = (node for _, node in self._flow.named(self._words.numba_warp))
        functions: dict[Function | None, None] = dict.fromkeys(map(self._flow.function_of, uses))
        for node in (node for function in functions if function for node in ast.walk(function)):
            match node:
                case ast.BinOp(left, operator, right) if type(operator) in _BY_32:
                    if self._is(right, _BY_32[type(operator)]) and self._is_thread(left):
                        yield "numba-lanes", "lane arithmetic", node
                case ast.Compare(left, [ast.Eq() | ast.NotEq()], [right]):
                    for a, b in ((left, right), (right, left)):
                        name = self._flow.dotted(a).rpartition(".")[2]
                        if name in self._words.numba_limits and self._is(b, self._words.numba_limits[name]):
                            yield "numba-lanes", name, node

    def _is(self, node: ast.expr, number: int) -> bool:
        return self._evaluator.value(node).strings == (str(number),)

    def _is_thread(self, node: ast.expr) -> bool:
        parts = [
            value for n in ast.walk(node) if isinstance(n, ast.Name) for value in self._module.assigned(n)
        ]
        names = (
            self._flow.dotted(n) for part in (node, *parts) for n in ast.walk(part) if isinstance(n, ast.expr)
        )
        return any(re.fullmatch(self._words.numba_thread, name) for name in names)
