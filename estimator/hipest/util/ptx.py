"""A line that is one `asm` statement with one PTX instruction, written as C++."""

import re

_OPERAND = r'"[=+]?[a-z]"\s*\(((?:[^()"]|\((?:[^()"]|\([^()"]*\))*\))+)\)'
_STATEMENT = re.compile(
    r'(?:asm|__asm__|__asm)\s*(?:(?:volatile|__volatile__)\s*)?\(\s*"\s*[\w.]+\s*(?P<operands>[^";]*);(?:\s|\\[nt])*"'
    rf'(?P<bindings>(?:\s*[:,]\s*(?:{_OPERAND}|"memory")?)*+)\s*\)\s*;\s*(?://.*(?<!\\))?'
)
_HAS_EFFECT = re.compile(r"\+\+|--|=|\w\s*\(")
_ROLE = re.compile(r"(?<![\w.])[dabc]\b")


def as_statement(line: str, code: str) -> str | None:
    """`code` with the statement's operands for its `d`, `a`, `b` and `c`. None if it is not so plain."""
    statement = _STATEMENT.fullmatch(line.strip())
    if statement is None or not code:
        return None
    bound = [expression.strip() for expression in re.findall(_OPERAND, statement["bindings"])]
    values = {}
    for role, operand in zip("dabc", map(str.strip, statement["operands"].split(",")), strict=False):
        if re.fullmatch(r"%\d+", operand) and int(operand[1:]) < len(bound):
            expression = bound[int(operand[1:])]
            values[role] = expression if re.fullmatch(r"[\w.]+", expression) else f"({expression})"
        elif re.fullmatch(r"0|[1-9]\d*|0x[0-9a-fA-F]+", operand):
            values[role] = operand
    roles = _ROLE.findall(code)
    if set(roles) != values.keys() or any(
        roles.count(r) > 1 and _HAS_EFFECT.search(values[r]) for r in roles
    ):
        return None
    return _ROLE.sub(lambda role: values[role[0]], code) + ";"
