"""The project's own definitions of what HIP already defines."""

from collections.abc import Iterator

from hipest.extract.code import SPECIFIERS, Code
from hipest.extract.scopes import Body
from hipest.facts import Finding


def _parameter_types(code: Code, opening: int) -> list[str]:
    """Each parameter's type without qualifiers or name, such as `unsigned int*`."""
    types = []
    for parameter in code.split(opening + 1, code.partner.get(opening, opening)):
        words = [word for word in code.words(parameter) if word not in SPECIFIERS and word != "&"]
        if len(words) > 1 and code.declared_type(parameter.stop - 1) and words[-1] not in ("int", "long"):
            words.pop()
        types.append(" ".join(words).replace(" *", "*"))
    return types


def _is_free_function(code: Code, body: Body) -> bool:
    return (
        "::" not in body.name
        and body.head < code.code_end
        and "template" not in code.text[body.head : body.name_at]
    )


def operator_clashes(code: Code) -> Iterator[Finding]:
    is_vector, is_scalar = (code.rules.patterns[key].fullmatch for key in ("vector_type", "scalar_type"))
    for at in code.where("operator"):
        body = code.body_at(at)
        if (
            body is None
            or code.text[at + 2] != "("
            or (body.name_at == at and not _is_free_function(code, body))
        ):
            continue
        types = _parameter_types(code, at + 2)
        if any(map(is_vector, types)) and all(is_vector(t) or is_scalar(t.split(" ")[-1]) for t in types):
            yield Finding(
                "operator-clash", f"operator{code.text[at + 1]}({', '.join(types)})", code.place(at)
            )


def redefinitions(code: Code) -> Iterator[Finding]:
    rules = [rule for rule in code.rules.data.rule if rule.definitions]
    names = {signature.partition("(")[0] for rule in rules for signature in rule.definitions}
    for at in code.where_any(names):
        body = code.body_at(at)
        if body and body.name_at == at and _is_free_function(code, body) and code.scope_at(at) is None:
            signature = f"{code.text[at]}({', '.join(_parameter_types(code, at + 1))})"
            for rule in rules:
                if signature in rule.definitions:
                    yield Finding(rule.id, signature, code.place(at))
