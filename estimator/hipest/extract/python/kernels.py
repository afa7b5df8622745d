"""Finds PTX and 32-lane logic in Triton and Numba kernels."""

import ast
import re
from collections.abc import Iterator, Sequence
from itertools import permutations

from hipest.extract.python.flow import Flow, Function
from hipest.extract.python.module import arguments, last_name
from hipest.model.notes import KernelFault
from hipest.rules.ecosystem import KernelWords

_Found = Iterator[tuple[str, str, ast.expr]]
"""Rules, each with its symbol and place."""
_HALF_BYTES = 2
_BY_32 = {ast.Mod: 32, ast.FloorDiv: 32, ast.BitAnd: 31, ast.RShift: 5}


def find_kernel_faults(flow: Flow, lines: Sequence[str], words: KernelWords) -> Iterator[KernelFault]:
    finder = _Finder(flow, words)
    in_triton = [*finder.options(), *finder.warp_sizes()] if words.triton in flow.module.packages else []
    sizes = dict(finder.staged_products()) if words.triton in flow.module.packages else {}
    in_triton += [("triton-stages", words.stages_option, node) for node in sizes]
    for rule, symbol, node in (*finder.by_name(), *finder.assembly(), *in_triton, *finder.lanes()):
        if flow.runs_on_rocm(node):
            function, line = flow.function_of(node), lines[node.lineno - 1]
            column = len(line.encode()[: node.col_offset].decode(errors="replace")) + 1
            name, code = function.name if function else "", ast.unparse(node)
            yield KernelFault(
                rule, symbol, node.lineno, column, name, line.strip()[:200], code[:200], sizes.get(node, 0)
            )


class _Finder:
    def __init__(self, flow: Flow, words: KernelWords) -> None:
        self._flow, self._module, self._words = flow, flow.module, words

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
                code = "\n".join(text for part in given for text in self._module.value(part).strings)
                if code.strip() and not re.search(self._words.amd_assembly, code):
                    instruction = re.search(r"(?<![.\w])[a-z]\w*(?:\.\w+)+", code)
                    yield "python-inline-ptx", f"asm {instruction[0]}" if instruction else "asm", call

    def options(self) -> _Found:
        """Of a Triton launch or tuning configuration."""
        words = self._words
        for call in self._module.calls:
            is_launch = isinstance(call.func, ast.Subscript)
            if not (is_launch or self._module.resolve(call.func).startswith(f"{words.triton}.")):
                continue
            for option, wrong in words.nvidia_options.items():
                for node in arguments(call, option):
                    if any(re.fullmatch(wrong, value) for value in self._module.value(node).strings):
                        yield "triton-nvidia-only", option, node
            for node in arguments(call, words.warps_option):
                if any(v.isdecimal() and int(v) > words.most_warps for v in self._module.value(node).strings):
                    # The autotuner skips a configuration that is too large.
                    yield (
                        "triton-too-many-warps" if is_launch else "triton-warp-size",
                        words.warps_option,
                        node,
                    )

    def staged_products(self) -> Iterator[tuple[ast.expr, int]]:
        """The stages of each launch that gives the sides of its tiles, with the bytes that they need."""
        for call in (call for call in self._module.calls if isinstance(call.func, ast.Subscript)):
            named = ((re.fullmatch(self._words.tile_side, each.arg or ""), each) for each in call.keywords)
            sides = {side[1].lower(): self._largest(each.value) for side, each in named if side}
            m, n, k = (sides.get(side, 0) for side in "mnk")
            for stages in arguments(call, self._words.stages_option):
                if (size := (self._largest(stages) - 1) * (m + n) * k * _HALF_BYTES) > 0:
                    yield stages, size

    def _largest(self, node: ast.expr) -> int:
        return max((int(v) for v in self._module.value(node).strings if v.isdecimal()), default=0)

    def warp_sizes(self) -> _Found:
        for node in self._module.nodes:
            match node:
                case ast.BinOp() if self._counts_threads(node):
                    yield "triton-warp-size", f"{self._words.warps_option} * 32", node
                case ast.Assign([target, *_], value):
                    if re.search(self._words.warp_size, last_name(target)) and self._is(value, 32):
                        yield "triton-warp-size", last_name(target), value

    def _counts_threads(self, node: ast.BinOp) -> bool:
        """A number of warps times 32, or one that is worked out by dividing by 32."""
        if isinstance(node.op, ast.Mult):
            return any(
                self._is_warps(a) and self._is(b, 32) for a, b in permutations([node.left, node.right])
            )
        parent = self._flow.parents[node]
        divides = isinstance(node.op, ast.FloorDiv) and self._is(node.right, 32)
        return divides and any(map(self._is_warps, getattr(parent, "targets", [parent])))

    def _is_warps(self, node: ast.AST) -> bool:
        return bool(re.search(self._words.warp_count, getattr(node, "arg", None) or last_name(node)))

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
                    for a, b in permutations([left, right]):
                        name = self._flow.dotted(a).rpartition(".")[2]
                        if name in self._words.numba_limits and self._is(b, self._words.numba_limits[name]):
                            yield "numba-lanes", name, node

    def _is(self, node: ast.expr, number: int) -> bool:
        return self._module.value(node).strings == (str(number),)

    def _is_thread(self, node: ast.expr) -> bool:
        values = (v for n in ast.walk(node) if isinstance(n, ast.Name) for v in self._module.assigned(n))
        parts = (part for whole in (node, *values) for part in ast.walk(whole) if isinstance(part, ast.expr))
        return any(re.fullmatch(self._words.numba_thread, self._flow.dotted(part)) for part in parts)
