"""What a file may declare outside functions, told from its tokens. Only what is then asked for is parsed."""

from collections.abc import Callable, Container, Iterable, Iterator
from itertools import chain

from hipest.cpp.program import CppFile, once
from hipest.cpp.syntax.nodes import FunctionDecl
from hipest.cpp.syntax.tokens import PADDING


def outside_functions(file: CppFile, places: Iterable[int]) -> Iterator[int]:
    """Those that are in no function's definition, and in no macro's."""
    return (at for at in places if at < file.code.code_end and file.body_number(at) < 0)


def names_after(file: CppFile, keyword: int, stops: Container[str] = ()) -> Iterator[int]:
    """Where a declaration may name something, up to its end, one of the `stops` or the same keyword again."""
    text, at = file.text, keyword + 1
    while text[at] not in stops and text[at] not in (";", text[keyword]):
        if file.may_declare(at):
            yield at
        is_entered = text[at + 1] in ("*", "&") or (text[at] == "{" and text[keyword] == "enum")
        at = at + 1 if is_entered else file.skip(at)


def is_in_head(file: CppFile, at: int) -> bool:
    """Whether a token of a function's definition stands before the body."""
    number = file.body_number(at) if at < file.code.code_end else -1
    return number >= 0 and at < file.partner[file.closes[number]]


@once
def function_names(file: CppFile) -> dict[str, list[int]]:
    """Where the name of a function may stand in its declaration. Each operator is an `operator`."""
    text, search, found = file.text, file.characters.find, dict[str, list[int]]()
    opening, first, end = file.words["("], PADDING, file.code.code_end
    bodies = [(file.partner[close], close) for close in file.closes if close < end]
    for stop, after in [*bodies, (end, end)]:
        while (at := search(opening, first, stop)) >= 0:
            name = _name_before(file, first, at)
            if file.may_declare(name):
                found.setdefault(text[name], []).append(name)
            first = file.skip(at)
        first = after
    return found


def _name_before(file: CppFile, first: int, opening: int) -> int:
    last = file.characters.rfind
    operator = last(file.words["operator"], first, opening) if "operator" in file.words else -1
    is_operator = operator >= 0 and last(file.words[";"], operator, opening) < 0
    return operator if is_operator else file.before_template(opening - 1)


def functions_at(file: CppFile, places: Iterable[int]) -> Iterator[FunctionDecl]:
    """Those whose names stand there."""
    for at in places:
        function = file.root.declared_at(at, members=True)
        if isinstance(function, FunctionDecl):
            yield function


def functions_where(file: CppFile, fits: Callable[[int], bool]) -> Iterator[FunctionDecl]:
    """Those whose names stand at a place that `fits`."""
    return functions_at(file, filter(fits, chain(*function_names(file).values())))
