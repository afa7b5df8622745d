"""Translates an `asm` statement of straight-line PTX into C++.

Each instruction becomes a call of a function named for its opcode, which `rules/fixes/ptx.toml` defines and
the compatibility header supplies. Registers become variables that hold bits. Whatever is not understood
makes the whole statement untranslatable.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from hipest.cpp.program import CppFile
from hipest.cpp.syntax.tokens import CLOSING, OPENING, string_content
from hipest.rules.fixes import PTX_PREFIX, Fixes
from hipest.rules.schema import Rule

COMMENT = re.compile(r"//.*|/\*[\s\S]*?\*/")
_CONSTRAINT = re.compile(r'"([=+]?)&?([hrlqfdn])"')
_DECLARATION = re.compile(r"\.reg\s*\.(?:pred|[bsuf]\d+|f16x2)\s+(.+)", re.DOTALL)
_INSTRUCTION = re.compile(r"(?:@(!?)\s*([%\w$]+)\s+)?([a-z][\w.:]*)\s*(.*)", re.DOTALL)
_OPERAND = re.compile(r"\{[^}]*\}|[^,\s][^,]*")
_INTEGER = re.compile(r"-?(?:0[xX][\da-fA-F]+|0[bB][01]+|0[0-7]{0,21}|[1-9]\d{0,19})(?=U?$)")
_CARRY = re.compile(r"\.cc\b|(?:add|sub|mad)c\.")
_HAS_EFFECT = re.compile(r"\+\+|--|(?<![=!<>])=(?!=)")
_ROLE = re.compile(r"(?<![\w.])[dabc]\b")
_MOST_REGISTERS = 256


class Twin(NamedTuple):
    """C++ to stand in place of a statement, without the closing `;`."""

    lines: list[str]
    exact: bool


class _UntranslatableError(Exception):
    pass


def asm_statements(file: CppFile) -> Iterator[tuple[int, range]]:
    """Each `asm` keyword, with the tokens between its parentheses. They are no expression."""
    for keyword in file.find_any(file.rules.words["asm"]):
        opening = keyword + 1
        while file.text[opening] in file.rules.words["asm_qualifiers"]:
            opening += 1
        if file.text[opening] == "(" and file.is_paired(opening):
            yield keyword, range(opening + 1, file.partner[opening])


def twins(file: CppFile, rule: Rule) -> dict[int, Twin]:
    """The translations of a file's live statements, by offset."""
    found, carrying, fixes = dict[int, Twin](), set[int](), file.rules.fixes
    for keyword, inside in asm_statements(file):
        if not file.is_live(keyword):
            continue
        tokens, macro = file.text[inside.start : inside.stop], file.macro_at(keyword)
        if _CARRY.search("".join(tokens)):
            carrying.add(file.start[keyword])
        # A macro is copied whole, and lane logic in the copy would read as written for AMD's wavefronts.
        can_copy = macro is None or fixes.fix.lane_names.isdisjoint(macro.replacement)
        has_directive = any(file.branch(at) != file.branch(keyword) for at in inside)
        if can_copy and not has_directive and (twin := translate(tokens, fixes, rule)):
            found[file.start[keyword]] = twin
    if all(offset in found and found[offset].exact for offset in carrying):
        return found
    # A statement that is ported by hand would not share the carry flag of the others.
    return {offset: twin for offset, twin in found.items() if offset not in carrying}


def translate(tokens: Sequence[str], fixes: Fixes, rule: Rule) -> Twin | None:
    """`tokens` are those between the parentheses. A replacement of `rule` that has code goes first."""
    try:
        return _Statement([re.sub(r"\\\r?\n", "", token) for token in tokens], fixes).twin(rule)
    except _UntranslatableError:
        return None


def _require(holds: object) -> None:
    if not holds:
        raise _UntranslatableError


def _split(tokens: Sequence[str], sign: str) -> list[list[str]]:
    """At each `sign` outside brackets. `::` is two colons."""
    parts, depth = [list[str]()], 0
    for token in tokens:
        depth += (token in OPENING) - (token in CLOSING)
        if depth == 0 and token in (sign, sign * 2):
            parts += [[] for _ in token]
        else:
            parts[-1].append(token)
    return parts


def _spelt(tokens: Sequence[str]) -> str:
    """With a space only where two tokens would run together."""
    joins = re.compile(r"\w\w|[-+*/%&|^<>=:#]{2}").match
    return "".join(" " * bool(joins(left[-1] + right[0])) + right for left, right in pairwise(["(", *tokens]))


class _Statement:
    def __init__(self, tokens: Sequence[str], fixes: Fixes) -> None:
        _require(sum((token in OPENING) - (token in CLOSING) for token in tokens) == 0)
        template, outputs, inputs, *_ = _split([*tokens, "::"], ":")
        _require(all(token.endswith('"') for token in template) and "__LINE__" not in tokens)
        self._fixes, self._exact = fixes, True
        self._program = COMMENT.sub("", "".join(map(string_content, template)))
        self._expressions: dict[str, str] = {}
        self._registers: dict[str, str] = {}
        """The C++ for each register. An operand's is its initialiser, until it is given a variable."""
        self._unwritten: set[str] = set()
        """Outputs whose values would be undefined."""
        self._guarded_writes: set[tuple[str, str, bool]] = set()
        self._inputs: dict[str, str] = {}
        """The constraint of each."""
        for number, operand in enumerate(filter(None, _split(outputs, ",") + _split(inputs, ","))):
            self._bind(f"%{number}", operand)

    def _bind(self, register: str, operand: list[str]) -> None:
        constraint = _CONSTRAINT.fullmatch(self._fixes.fix.ptx_constraints.get(operand[0], operand[0]))
        if not (constraint and operand[1:2] == ["("] and operand[-1] == ")"):
            raise _UntranslatableError
        self._expressions[register] = expression = _spelt(operand[2:-1])
        _require(not (constraint[1] == "+" and _HAS_EFFECT.search(expression)))  # nvcc evaluates it twice
        wrappers = {"=": "hip_ptx::out({})", "+": "hip_ptx::inout({})", "": "{}"}
        self._registers[register] = wrappers[constraint[1]].format(expression)
        if constraint[1] == "=":
            self._unwritten.add(register)
        elif not constraint[1]:
            self._inputs[register] = constraint[2]

    def twin(self, rule: Rule) -> Twin:
        *statements, rest = (text.replace("%%", "%") for text in self._program.split(";"))
        _require(not rest.strip("{} \t\n") and self._program.count("{") == self._program.count("}"))
        statements = [text for text in (each.lstrip("{} \t\n").rstrip() for each in statements) if text]
        _require(any(not text.startswith(".") for text in statements))
        if len(statements) == 1 and (plain := self._as_plain_code(statements[0], rule)):
            return plain
        # Each operand is evaluated once, and before any instruction runs.
        uses, lines = Counter(re.findall(r"%\d+", self._program)), []
        is_one_call = len(statements) == 1 and not statements[0].startswith("@")
        for register, value in self._registers.items():
            if not (is_one_call and uses[register] == 1):
                self._registers[register] = name = f"ptx_{register[1:]}"
                lines.append(f"{'hip_ptx::reg' if register in self._inputs else 'auto&&'} {name} = {value}")
        for text in statements:
            declaration = _DECLARATION.fullmatch(text)
            lines.append("; ".join(self._declare(declaration[1])) if declaration else self._call(text))
        _require(not self._unwritten)
        if len(lines) > 1:
            lines = ["do {", *(f"  {line};" for line in lines), "} while (0)"]
        return Twin(lines, self._exact)

    def _as_plain_code(self, text: str, rule: Rule) -> Twin | None:
        """For a user's replacement, and a read of a special register, which the lane checks should see."""
        opcode, *operands = re.split(r"[\s,]+", text)
        source = operands.pop() if re.fullmatch(r"mov\..*,\s*%[a-z][\w.]*", text) else opcode
        replacement, special = rule.replacement_for(source), self._fixes.instruction_for(source)
        if replacement and replacement.code:
            code, exact = replacement.code, replacement.exact
        elif special and not special.signature:
            code, exact = f"d = {special.code}", special.exact
        else:
            return None
        roles = dict(zip("dabc", operands, strict=False))
        values = {r: f"({self._expressions[o]})" if o in self._expressions else o for r, o in roles.items()}
        named = _ROLE.findall(code)
        may_repeat = not re.search(rf"{_HAS_EFFECT.pattern}|\w\(", " ".join(values.values()))
        is_plain = (
            all(operand in self._expressions or _INTEGER.fullmatch(operand) for operand in operands)
            and self._expressions.keys() <= set(operands)
            and len(set(named) & roles.keys()) == len(set(named)) == len(operands)
            and (len(named) == len(set(operands)) or may_repeat)
        )
        return Twin([_ROLE.sub(lambda role: values[role[0]], code)], exact) if is_plain else None

    def _declare(self, names: str) -> Iterator[str]:
        for declarator in names.split(","):
            name, _, count = declarator.strip().removesuffix(">").partition("<")
            _require(re.fullmatch(r"[%$]?[A-Za-z_]\w*", name) and re.fullmatch(r"\d{0,3}", count))
            for register in [f"{name}{number}" for number in range(int(count))] if count else [name]:
                variable = f"ptx_{register.lstrip('%$')}"
                _require(variable not in self._registers.values() and len(self._registers) < _MOST_REGISTERS)
                self._registers[register] = variable
                yield f"hip_ptx::reg {variable}"

    def _call(self, text: str) -> str:
        parts = _INSTRUCTION.fullmatch(text)
        if not (parts and (instruction := self._fixes.instruction_for(parts[3]))):
            raise _UntranslatableError
        negated, guard, opcode, listed = parts.groups()
        result, *kinds = re.findall(r"(?:^|[(,] ?)(\w+)", instruction.signature)
        operands = [operand.strip() for operand in _OPERAND.findall(listed)]
        _require(len(operands) == len(kinds) + (result != "void"))
        self._exact &= instruction.exact
        condition = f"if ({negated}{self._read(guard, 'pred')}.is_set()) " if guard else ""
        sources = zip(operands[len(operands) - len(kinds) :], kinds, strict=True)
        arguments = ", ".join(self._source(operand, kind, opcode) for operand, kind in sources)
        call = f"{PTX_PREFIX}{instruction.opcode}({arguments})"
        if result == "void":
            return condition + call
        targets = [
            self._write(each.strip(), guard, bool(negated)) for each in operands[0].strip("{}").split(",")
        ]
        if len(targets) == 1:
            return f"{condition}{targets[0]} = {call}"
        return (
            f"{condition}hip_ptx::unpack<{_element_bits(opcode, len(targets))}>({call}, {', '.join(targets)})"
        )

    def _source(self, operand: str, kind: str, opcode: str) -> str:
        if address := re.fullmatch(r"\[([^+]+)(?:\+(.+))?\]", operand):
            return (
                f"hip_ptx::address({', '.join(self._read(each, 'u64') for each in address.groups() if each)})"
            )
        elements = operand.strip("{}").split(",")
        if len(elements) == 1:
            return self._read(elements[0], kind)
        values = ", ".join(self._read(element, opcode.rpartition(".")[2]) for element in elements)
        return f"hip_ptx::pack<{_element_bits(opcode, len(elements))}>({values})"

    def _read(self, operand: str, kind: str) -> str:
        operand, is_float = operand.strip(), kind.startswith(("f", "bf"))
        if operand in self._registers:
            _require(operand not in self._unwritten and not (is_float and self._inputs.get(operand) == "n"))
            return self._registers[operand]
        if (special := self._fixes.instruction_for(operand)) and not special.signature:
            self._exact &= special.exact
            return special.code
        if (integer := _INTEGER.match(operand)) and not is_float:
            return integer[0] if len(integer[0]) < len("0x80000000") else f"{integer[0]}ull"
        if re.fullmatch(r"[bf]32 0[fF][\da-fA-F]{8}|[bf]64 0[dD][\da-fA-F]{16}", f"{kind} {operand}"):
            return f"0x{operand[2:]}ull"
        _require(kind in ("f32", "f64") and re.fullmatch(r"-?\d+\.\d*(?:[eE][-+]?\d+)?", operand))
        return f"hip_ptx::{kind}({operand})"

    def _write(self, register: str, guard: str | None, negated: bool) -> str:
        if register == "_":
            return "hip_ptx::reg()"
        # nvcc takes a write to an input, and what that does to the variable is undefined.
        _require(register in self._registers and register not in self._inputs)
        if guard and (register, guard, not negated) not in self._guarded_writes:
            self._guarded_writes.add((register, guard, negated))
        else:
            self._unwritten.discard(register)
        return self._registers[register]


def _element_bits(opcode: str, count: int) -> int:
    """`.v4.b32` gives the size of an element, and `mov.b64` that of the whole."""
    if not (bits := re.search(r"(\.v[24])?\.[bsuf](\d+)$", opcode)):
        raise _UntranslatableError
    return int(bits[2]) // (1 if bits[1] else count)
