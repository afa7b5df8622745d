"""Where statements end and which names they may declare, found without parsing them."""

from hipest.cpp.syntax.keywords import CLASS_KEYS
from hipest.cpp.syntax.tokens import OPENING, TokenRun

WITH_CONDITION = frozenset(["if", "for", "while", "switch"])
_STARTS_STATEMENT = WITH_CONDITION | {"do", "return", "template", "namespace", "typedef", "using", "else"}
_BEFORE_KEYWORD = frozenset(["using", "inline", "extern", "export"])
_GOES_ON = frozenset([*";,.{()=?:+-*/<>|^", "==", "!=", "<<", "&&", "||", "->", "..."])
_AFTER_NAME = frozenset([*"=;,[({:)}<", "final", "__attribute__"])
_BEFORE_NAME = frozenset([*"*&>,}{)]~", "&&", ">>", "::"])
_COMPOUND = WITH_CONDITION | {"do", "else"}
_SHAPES_DECLARATION = OPENING | CLASS_KEYS | {";", "template"}
_TRANSPARENT = frozenset(["namespace", "enum", "extern"])


def statement_starts(run: TokenRun, first: int, stop: int) -> list[int]:
    starts = []
    while first < stop:
        starts.append(first)
        first = statement_end(run, first, stop)
    return starts


def statement_end(run: TokenRun, at: int, stop: int) -> int:
    text = run.text
    pending: list[str] = []
    while at < stop:
        word = text[at]
        if word in _COMPOUND:
            pending.append(word)
            at = run.skip(at + 1 + (text[at + 1] == "constexpr")) if word in WITH_CONDITION else at + 1
            continue
        at = _simple_end(run, at, stop)
        while pending and at < stop:
            word = pending.pop()
            if word == "if" and text[at] == "else":
                break
            if word == "do" and text[at] == "while":
                at = run.skip(at + 1)
                at += text[at] == ";"
        else:
            break
    return at if at < stop else stop


def _simple_end(run: TokenRun, at: int, stop: int) -> int:
    text, word = run.text, run.text[at]
    if word == "{":
        return run.closing(at, stop) + 1
    if word == "case" or (text[at + 1] == ":" and word not in CLASS_KEYS):
        while at < stop and text[at] not in (":", ";"):
            at = run.skip(at)
        return at + 1
    if word == "try":
        return at + 1
    if word.isidentifier() and word not in _BEFORE_KEYWORD:  # a macro that needs no semicolon
        after = run.skip(at + 1) if text[at + 1] == "(" else at + 1
        is_whole = after > at + 1 and word.isupper() and text[after].isidentifier()
        if text[after] in _STARTS_STATEMENT or (is_whole and text[after] != "const"):
            return after
    return _declaration_end(run, at, stop)


def _declaration_end(run: TokenRun, at: int, stop: int) -> int:
    """At a `;`, or at a closing brace that nothing can follow: a function's, but not a class's."""
    text, has_class_key = run.text, False
    while at < stop:
        word = text[at]
        if word not in _SHAPES_DECLARATION:
            at += 1
        elif word == ";":
            return at + 1
        elif word in OPENING:
            is_class = has_class_key and text[at - 1] not in (")", "const")
            at = run.closing(at, stop) + 1 if word == "{" else run.skip(at)
            if word == "{" and not is_class and (at >= stop or text[at] not in _GOES_ON):
                return at
        elif word == "template":
            at = run.after_template(at + 1)
        else:
            has_class_key = True
            at += 1
    return stop


def declared_names(run: TokenRun, at: int, stop: int) -> dict[str, list[int]]:
    """Each name that stands as a declared one would. Namespaces and enumerations are entered."""
    text, found = run.text, dict[str, list[int]]()
    while at < stop:
        word = text[at]
        if word in OPENING:
            is_entered = _is_transparent(text, at) if word == "{" else text[at + 1] == "*"
            at = at + 1 if is_entered else run.skip(at)
            continue
        if word == "operator" or (
            text[at + 1] in _AFTER_NAME
            and word.isidentifier()
            and (text[at - 1] in _BEFORE_NAME or text[at - 1].isidentifier())
        ):
            found.setdefault(word, []).append(at)
        at += 1
    return found


def _is_transparent(text: list[str], at: int) -> bool:
    """Whether what the braces declare is seen outside them."""
    at -= 1
    if text[at] in ("union", "struct"):
        return True
    while text[at] not in _TRANSPARENT and (
        text[at].isidentifier() or text[at] in ("::", ":", '"C"', '"C++"')
    ):
        at -= 1
    return text[at] in _TRANSPARENT and not (text[at] == "enum" and text[at + 1] in CLASS_KEYS)
