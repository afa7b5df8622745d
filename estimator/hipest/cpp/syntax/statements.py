"""Cuts a block into statements, and parses each.

The ends are found first, from brackets and semicolons. So what cannot be parsed costs one statement.
"""

from contextlib import suppress
from functools import partial

from hipest.cpp.budget import TOO_DEEP, LimitError
from hipest.cpp.syntax.keywords import CLASS_KEYS, OF_EXPRESSION, is_attribute
from hipest.cpp.syntax.nodes import Abandoned, Block, BlockKind, If, Jump, Loop, NamespaceDecl, Node, Unparsed
from hipest.cpp.syntax.parser import Parser
from hipest.cpp.syntax.tokens import OPENING, TokenRun

_WITH_CONDITION = frozenset(["if", "for", "while", "switch"])
_STARTS_STATEMENT = _WITH_CONDITION | {"do", "return", "template", "namespace", "typedef", "using", "else"}
_BEFORE_KEYWORD = frozenset(["using", "inline", "extern", "export"])
_GOES_ON = frozenset([*";,.{()=?:+-*/<>|^", "==", "!=", "<<", ">>", "&&", "||", "->", "..."])
_COMPOUND = _WITH_CONDITION | {"do", "else"}
_SHAPES_DECLARATION = OPENING | CLASS_KEYS | {";", "template"}
_DEEPEST_BLOCK = 256  # as for clang
_JUMPS = frozenset(["return", "co_return", "break", "continue", "goto", "case"])
_ONLY_IN_STATEMENTS = _WITH_CONDITION | {";", "{", "do", "return", "="}
_AFTER_NO_TYPE = frozenset([*"=.[,)+-/%|^?", "->", "+=", "-=", "*=", "|=", "++", "--", "<<", "==", "!="])


def parse_block(run: TokenRun, first: int, stop: int, kind: BlockKind, depth: int = 0) -> Block:
    block = Block(kind, depth, _statement_starts, _parse_statement)
    block.run, block.first, block.stop = run, first, stop
    return block


def parse_replacement(run: TokenRun, first: int, stop: int) -> Node:
    """What a macro stands for: an expression or type if it can be one, and else statements."""
    at = first
    while at < stop and run.text[at] not in _ONLY_IN_STATEMENTS:
        at = run.skip(at)
    if at >= stop:
        parser = _parser(run, first, stop)
        with suppress(LimitError, RecursionError):  # as a statement it meets the limit again, and shows that
            items = parser.listed(first, stop, parser.type_or_expression)
            return items[0] if len(items) == 1 else parser.made(Unparsed(), first, *items, stop=stop)
    return parse_block(run, first, stop, "code")


def parse_operand(around: Node, at: int) -> Node:
    """The operand that starts at a token, where the statement around it could not be parsed."""
    node = _parser(around.run, at, around.stop).postfix()
    around.run.budget.spend(node.stop - at)
    node.parent = around
    return node


def _parser(run: TokenRun, first: int, stop: int, depth: int = 0) -> Parser:
    return Parser(run, first, stop, partial(parse_block, run, depth=depth))


def _parse_statement(block: Block, first: int, stop: int) -> Node:
    is_else_if = block.run.text[first - 1] == "else"
    parser = _parser(block.run, first, stop, block.depth if is_else_if else block.depth + 1)
    try:
        if block.depth > _DEEPEST_BLOCK:
            raise LimitError(TOO_DEEP)
        node = _statement(parser, in_code=block.kind == "code")
    except (LimitError, RecursionError):
        node = parser.made(Abandoned(), first, stop=stop)
    node.parent = block
    return node


def _statement_starts(block: Block) -> list[int]:
    starts, at = [], block.first
    while at < block.stop:
        starts.append(at)
        at = _statement_end(block.run, at, block.stop)
    return starts


def _statement_end(run: TokenRun, at: int, stop: int) -> int:
    text = run.text
    pending: list[str] = []
    while at < stop:
        word = text[at]
        if word in _COMPOUND:
            pending.append(word)
            at = run.skip(at + 1 + (text[at + 1] == "constexpr")) if word in _WITH_CONDITION else at + 1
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
    if word.isidentifier() and word not in _BEFORE_KEYWORD:  # macros that need no semicolon
        after = run.skip(at + 1) if text[at + 1] == "(" else at + 1
        is_whole = after > at + 1 and word.isupper() and text[after].isidentifier()
        while not is_whole and word.isupper() and after < stop and text[after].isupper():
            after += 1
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
            is_class = has_class_key and not _follows_parameters(run, at)
            at = run.closing(at, stop) + 1 if word == "{" else run.skip(at)
            if word == "{" and not is_class and (at >= stop or text[at] not in _GOES_ON):
                return at
        elif word == "template":
            at = run.after_template(at + 1)
        else:
            has_class_key = True
            at += 1
    return stop


def _follows_parameters(run: TokenRun, brace: int) -> bool:
    """Tells `struct S f(int) {` from `struct alignas(8) {`."""
    if run.text[brace - 1] == ")":
        return run.text[run.partner[brace - 1] - 2] not in CLASS_KEYS
    return run.text[brace - 1] == "const"


def _statement(parser: Parser, *, in_code: bool) -> Node:
    first, word, text = parser.at, parser.peek(), parser.text
    end = parser.stop - (text[parser.stop - 1] == ";")
    if word == "{":
        return _body(parser, first, parser.stop)
    if word in ("if", "switch"):
        return _choice(parser, word)
    if word in ("for", "while", "do"):
        return _loop(parser, word)
    if word in _JUMPS:
        end -= text[end - 1] == ":"
        value = parser.whole(first + 1, end) if first + 1 < end else None
        return parser.made(Jump(word, value), first, value, stop=parser.stop)
    if ("namespace" in (word, text[first + 1]) and word != "using") or (
        word == "extern" and text[first + 2] == "{"
    ):
        return _namespace(parser)
    opening = parser.run.skip(first + 1) if text[first + 1] == "(" else first + 1
    if in_code and (word == "else" or (text[first + 1] == "(" and text[opening] == "{")):
        head = parser.whole(first, opening)  # a macro that stands for a loop's head, or a stray `else`
        body = _body(parser, opening, parser.stop)
        return parser.made(Unparsed(), first, head, body, stop=parser.stop)
    return _simple(parser, first, end, in_code=in_code)


def _simple(parser: Parser, first: int, stop: int, *, in_code: bool = True) -> Node:
    """A declaration or an expression."""
    word, second, third = parser.text[first : first + 3]
    is_call = (
        in_code
        and second == "("
        and third not in ("*", "&")
        and word not in OF_EXPRESSION
        and not is_attribute(word)
    )
    if is_call or (second in _AFTER_NO_TYPE and word not in ("operator", "[") and not second == third == "["):
        return parser.whole(first, stop)
    parser = Parser(parser.run, first, stop, parser.block)
    if not (group := parser.declaration(in_code=in_code)):
        return parser.whole(first, stop)
    if parser.at >= stop:
        return group
    rest = parser.whole(parser.at, stop)
    return parser.made(Unparsed(), first, group, rest, stop=stop)


def _body(parser: Parser, first: int, stop: int) -> Block:
    if first < stop and parser.text[first] == "{":
        return parser.block(first + 1, parser.run.closing(first, stop), "code")
    body = parser.block(min(first, stop), stop, "code")
    body.starts = [first] if first < stop else []
    return body


def _head(parser: Parser, opening: int) -> tuple[list[Node | None], int]:
    """The parts between the semicolons of a head in parentheses, and the token after it."""
    if parser.text[opening] != "(":
        return [], min(opening + 1, parser.stop)
    close, parts = parser.run.closing(opening, parser.stop), list[Node | None]()
    first = at = opening + 1
    while at <= close:
        if at == close or parser.text[at] == ";":
            may_declare = not {"=", ":", "{"}.isdisjoint(parser.text[first:at])
            parts.append(
                None
                if at == first
                else _simple(parser, first, at)
                if may_declare
                else parser.whole(first, at)
            )
            first = at + 1
        at = min(parser.run.skip(at), max(close, at + 1))
    return parts, min(close + 1, parser.stop)


def _choice(parser: Parser, keyword: str) -> Node:
    first = parser.at
    head, after = _head(parser, first + 1 + (parser.text[first + 1] == "constexpr"))
    start, condition = [None, None, *head][-2:]
    end = _statement_end(parser.run, after, parser.stop)
    then = _body(parser, after, end)
    otherwise = _body(parser, end + 1, parser.stop) if end < parser.stop else None
    node = If(keyword, start, condition, then, otherwise) if condition else Unparsed()
    return parser.made(node, first, start, condition, then, otherwise, stop=parser.stop)


def _loop(parser: Parser, keyword: str) -> Node:
    first = parser.at
    if keyword == "do":
        end = _statement_end(parser.run, first + 1, parser.stop)
        body, head = _body(parser, first + 1, end), _head(parser, end + 1)[0] if end < parser.stop else []
        condition = next(iter(head), None)
        return parser.made(
            Loop(keyword, None, condition, None, body), first, body, condition, stop=parser.stop
        )
    head, after = _head(parser, first + 1)
    start, condition, step = [*([None] if keyword == "while" else []), *head, None, None, None][:3]
    body = _body(parser, after, parser.stop)
    loop = Loop(keyword, start, condition, step, body)
    return parser.made(loop, first, start, condition, step, body, stop=parser.stop)


def _namespace(parser: Parser) -> Node:
    first = opening = parser.at
    while opening < parser.stop and parser.text[opening] != "{":
        opening += 1
    if opening == parser.stop:
        return parser.made(Unparsed(), first, stop=parser.stop)
    head = parser.text[first:opening]
    name = "".join(head[head.index("namespace") + 1 :]) if head[0] == "namespace" else ""
    body = parser.block(opening + 1, parser.run.closing(opening, parser.stop), "namespace")
    return parser.made(NamespaceDecl(name, first), first, body, stop=parser.stop)
