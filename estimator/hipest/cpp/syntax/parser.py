"""Parses types, expressions and declarations, by recursive descent and precedence climbing.

No name is looked up, so what follows a name decides what it is. What makes no sense becomes `Unparsed`.
"""

from collections.abc import Callable
from typing import TypeVar

from hipest.cpp.budget import TOO_DEEP, LimitError
from hipest.cpp.syntax.keywords import (
    BUILT_IN_TYPES,
    CLASS_KEYS,
    NOT_A_TYPE,
    OF_EXPRESSION,
    SPECIFIERS,
    STARTS_TYPE,
    is_attribute,
)
from hipest.cpp.syntax.nodes import (
    ASSIGNMENTS,
    Binary,
    Block,
    BlockKind,
    Call,
    Cast,
    Chevrons,
    ClassDecl,
    Conditional,
    Constant,
    Decl,
    DeclGroup,
    FunctionDecl,
    Identifier,
    InitList,
    Lambda,
    Member,
    Node,
    Subscript,
    TypedefDecl,
    TypeName,
    TypeParameter,
    Unary,
    Unparsed,
    VarDecl,
)
from hipest.cpp.syntax.tokens import ANGLES, CLOSING, TokenRun

_Kind = TypeVar("_Kind", bound=Node)
_AFTER_TEMPLATE = frozenset([*"(){},;>=?:.*/+|", "::", ">>", "<<", "&&", "||", "==", "!=", "...", "<"])
_CONTINUES_NAME = frozenset(["::", "<", "##"])
_DEEPEST_BRACKET = 50
_STEPS_FOR_EACH_TOKEN = 100
"""What may be a type or an expression is read twice, and such things nest."""
_LEVELS = ["|| or", "&& and", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %", ".* ->*"]
_PRECEDENCE = {sign: level for level, signs in enumerate(_LEVELS, 1) for sign in signs.split()}
_PREFIXES = frozenset([*"+-!~*&", "++", "--", "not", "sizeof", "alignof", "throw", "delete", "co_await"])
_POSTFIXES = frozenset([*"([.{<", "->", "++", "--", "<<"])
_CASTS = frozenset(["static_cast", "reinterpret_cast", "const_cast", "dynamic_cast"])
_CONSTANTS = frozenset(["true", "false", "nullptr"])
_NO_PLAIN_NAME = _PREFIXES | STARTS_TYPE | _CASTS | _CONSTANTS | {"new", "operator"}
_AFTER_DECLARATOR = frozenset([*"=;,[({:", ""])
_NOT_A_NAME = NOT_A_TYPE - {"operator"}


class Parser:
    """Reads the tokens from `first` to `stop`. `block` makes the node for statements in braces."""

    def __init__(
        self, run: TokenRun, first: int, stop: int, block: Callable[[int, int, BlockKind], Block]
    ) -> None:
        self.run, self.text, self.at, self.stop, self.block = run, run.text, first, stop, block
        self._nesting = 0
        self._steps_left = _STEPS_FOR_EACH_TOKEN * (stop - first + 1)

    def _spend(self) -> None:
        self._steps_left -= 1
        if self._steps_left < 0 or self._nesting > _DEEPEST_BRACKET:
            raise LimitError(TOO_DEEP)

    def peek(self) -> str:
        return self.text[self.at] if self.at < self.stop else ""

    def take(self, word: str) -> bool:
        if self.at < self.stop and self.text[self.at] == word:
            self.at += 1
            return True
        return False

    def pass_group(self) -> int:
        """Steps over the brackets at hand, and gives the closing one."""
        close = self.run.closing(self.at, self.stop)
        self.at = close + 1 if close < self.stop else self.stop
        return close

    def made(self, node: _Kind, first: int, *parts: Node | None, stop: int = 0) -> _Kind:
        node.run, node.first, node.stop = self.run, first, stop or self.at
        if parts:
            node.parts = present = tuple(filter(None, parts))
            for part in present:
                part.parent = node
        return node

    # Names and types

    def name(self) -> str:
        first = self.at
        self.take("~")
        if self.take("operator"):
            self.at += 2 * (self.peek() in ("(", "["))
            while self.peek() not in ("(", ";", ""):
                self.at += 1
        elif self.peek().isidentifier():
            self.at += 1
        while self.peek() == "##":
            self.at = min(self.at + 2, self.stop)
        return "".join(self.text[first : self.at])

    def identifier(self, *, is_type: bool = False) -> Identifier:
        first, scope = self.at, None
        word = self.text[first]
        if (
            first < self.stop
            and self.text[first + 1] not in _CONTINUES_NAME
            and word.isidentifier()
            and word != "operator"
        ):
            self.at += 1
            return self.made(Identifier(word, first), first)
        is_global = self.take("::")
        while True:
            says_template = scope is not None and self.take("template")
            at, name = self.at, self.name()
            arguments = self.template_arguments(is_type=is_type or says_template)
            node = Identifier(name, at, scope, arguments, is_global, says_template)
            scope = self.made(node, first, scope, *arguments) if arguments else self.made(node, first, scope)
            if not self.take("::"):
                return scope

    def template_arguments(self, *, is_type: bool) -> list[Node] | None:
        if self.peek() != "<" or (close := self.closing_angle(is_type=is_type)) is None:
            return None
        first, self.at = self.at + 1, min(close + 1, self.stop)
        return self.listed(first, close, self.type_or_expression)

    def closing_angle(self, *, is_type: bool) -> int | None:
        """A `>>` closes two lists, so the inner one ends where the outer one's arguments stop."""
        text, depth, at, is_logic = self.text, 0, self.at, False
        while at <= self.stop and text[at] != ";" and text[at] not in CLOSING:
            self._spend()
            depth += ANGLES.get(text[at], 0)
            if at == self.stop:
                return at if depth < 0 else None
            if depth <= 0:
                after = text[at + 1]
                is_sure = is_type or after == "::" or at + 1 == self.stop
                return at if depth == 0 and (is_sure or (after in _AFTER_TEMPLATE and not is_logic)) else None
            is_logic = is_logic or text[at] in ("&&", "||", "?", "<<")
            at = self.run.skip(at)
        return None

    def type_or_expression(self) -> Node:
        """A lone name is left an expression, though it may turn out to be a type."""
        first, node = self.at, self.expression()
        if self.text[self.at - 1] not in ("*", "&", "&&") and self.peek() not in SPECIFIERS:
            return node
        end, self.at = self.at, first
        if written := self.abstract_type():
            return written
        self.at = end
        return node

    def abstract_type(self) -> TypeName | None:
        """A type with its `*` and `&`, as in a cast."""
        if written := self.type_name():
            written.pointers, _ = self.pointers()
            written.stop = self.at
        return written

    def pointers(self) -> tuple[int, bool]:
        count, is_reference = 0, False
        while (word := self.peek()) in ("*", "&", "&&", "...") or word in SPECIFIERS:
            count, is_reference = count + (word == "*"), is_reference or word[0] == "&"
            self.at += 1
        return count, is_reference

    def type_name(self) -> TypeName | None:
        """All that stands before a declarator."""
        first, written = self.at, TypeName([], [])
        parts: list[Node] = []
        while word := self.peek():
            if word in CLASS_KEYS and (defined := self.class_definition()):
                written.defined = defined
                parts.append(defined)
            elif word in BUILT_IN_TYPES:
                written.built_in.append(word)
                self.at += 1
            elif word in SPECIFIERS or word in ('"C"', '"C++"'):
                written.specifiers.append(word)
                self.at += 1
            elif word in OF_EXPRESSION and self.text[self.at + 1] == "(":
                self.at += 1
                operands = self.listed(self.at + 1, self.pass_group())
                written.of, parts = next(iter(operands), None), parts + operands
            elif word == "[" == self.text[self.at + 1]:
                self.pass_group()
            elif (not word.isidentifier() and word != "::") or not (
                found := self._attribute(written) or self._type_or_macro(written)
            ):
                break
            else:
                parts.append(found)
        if written.name and (written.built_in or written.defined):
            written.specifiers.append(written.name.name)
            written.name = None
        return self.made(written, first, *parts) if self.at > first else None

    def _attribute(self, written: TypeName) -> Node | None:
        if not is_attribute(word := self.peek()):
            return None
        written.specifiers.append(word)
        return self.attribute()

    def _type_or_macro(self, written: TypeName) -> Identifier | None:
        """Of several names in a row the last is declared, and all but one of the rest are macros."""
        first, word = self.at, self.peek()
        if word in NOT_A_TYPE:
            return None
        has_type = written.name or written.built_in or written.defined or written.of
        if has_type and self.text[first + 1] in ("=", ";", ",", ")", "[", "(", "__attribute__"):
            return None
        name = self.identifier(is_type=True)
        if has_type and not (self.peek().isidentifier() or self.peek() in ("*", "&", "&&")):
            self.at = first
            return None
        macro, written.name = written.name, name
        if macro and not macro.name.isupper() and name.name.isupper() and len(name.name) > 1:
            macro, written.name = name, macro
        written.specifiers += [macro.name] if macro else []
        return name

    # Expressions

    def whole(self, first: int, stop: int) -> Node:
        """The tokens from `first` to `stop` as one expression."""
        items = self.listed(first, stop)
        node = items[0] if items else self.made(Unparsed(), first, stop=first)
        for item in items[1:]:
            node = self.made(Binary(",", node, item), first, node, item, stop=item.stop)
        return node

    def listed(self, first: int, stop: int, parse: Callable[[], Node] | None = None) -> list[Node]:
        """The items between commas."""
        outer, items, parse = (self.at, self.stop), [], parse or self.expression
        self.at, self.stop = first, stop
        self._nesting += 1
        while (first := self.at) < stop:
            self._spend()
            item = parse()
            items.append(
                item if self.at >= stop or self.text[self.at] == "," else self._rest_of_item(first, item)
            )
            self.at += 1
        self._nesting -= 1
        self.at, self.stop = outer
        return items

    def _rest_of_item(self, first: int, start: Node) -> Unparsed:
        pieces = [start]
        while self.peek() not in (",", ""):
            before = self.at
            pieces.append(self.expression())
            self.at = max(self.at, before + 1)
        return self.made(Unparsed(), first, *pieces)

    def group(self) -> list[Node]:
        """The items in the brackets at hand."""
        first, close = self.at + 1, self.pass_group()
        return self.listed(first, close)

    def expression(self) -> Node:
        first, node = self.at, self._unary()
        if self.at >= self.stop or self.text[self.at] == ",":
            return node
        node = self._binary(first, node, 1)
        sign = self.peek()
        if sign in ASSIGNMENTS:
            self.at += 1
            right = self.expression()
            return self.made(Binary(sign, node, right), first, node, right)
        if sign == "?":
            self.at += 1
            yes = self.expression()
            self.take(":")
            no = self.expression()
            return self.made(Conditional(node, yes, no), first, node, yes, no)
        return node

    def _binary(self, first: int, left: Node, lowest: int) -> Node:
        """Goes on from an operand, over the operators of at least this precedence."""
        while (level := _PRECEDENCE.get(sign := self.peek(), 0)) >= lowest:
            self.at += 1
            right = self._binary(self.at, self._unary(), level + 1)
            left = self.made(Binary(sign, left, right), first, left, right)
        return left

    def _unary(self) -> Node:
        first = self.at
        word = self.text[first] if first < self.stop else ""
        if word.isidentifier() and word not in _NO_PLAIN_NAME and self.text[first + 1] not in _CONTINUES_NAME:
            # Most operands start with a plain name, so this spares them three calls.
            name = Identifier(word, first)
            name.run, name.first, name.stop = self.run, first, first + 1
            self.at += 1
            return self._postfixes(first, name) if self.text[first + 1] in _POSTFIXES else name
        if word in _PREFIXES or word == "new":
            self.at += 1
            operand = self._operand_of(word)
            return self.made(Unary(word, operand), first, operand)
        if word == "(" and (to := self._cast_type()):
            operand = self._unary()
            return self.made(Cast(to, operand), first, to, operand)
        return self.postfix()

    def _operand_of(self, word: str) -> Node:
        if (word, self.peek()) in (("delete", "["), ("new", "("), ("sizeof", "...")):
            self.at = self.run.skip(self.at)
        if word in ("sizeof", "alignof") and self.peek() == "(":
            first, close = self.at + 1, self.pass_group()
            return (self.listed(first, close, self.type_or_expression) or [self.whole(first, close)])[0]
        return self._unary()

    def _cast_type(self) -> TypeName | None:
        """`(a) * b` is a product unless `a` can only be a type."""
        opening, close = self.at, self.run.closing(self.at, self.stop)
        if close + 1 >= self.stop:
            return None
        after, last = self.text[close + 1], self.text[close - 1]
        is_surely_type = self.text[opening + 1] in STARTS_TYPE or last in ("*", "&") or last.endswith("_t")
        starts_operand = after in ("(", "~", "!", "{", "::") or after[0].isalnum() or after[0] in "_'\""
        if after in _PRECEDENCE if not is_surely_type else after not in _PREFIXES and not starts_operand:
            return None
        self.at += 1
        if (is_surely_type or starts_operand) and (to := self.abstract_type()) and self.at == close:
            self.at += 1
            return to
        self.at = opening
        return None

    def postfix(self) -> Node:
        return self._postfixes(self.at, self._primary())

    def _postfixes(self, first: int, node: Node) -> Node:
        while (word := self.peek()) in _POSTFIXES:
            if word == "(":
                arguments = self.group()
                node = self.made(Call(node, arguments), first, node, *arguments)
            elif word == "[":
                index = self.whole(self.at + 1, self.pass_group())
                node = self.made(Subscript(node, index), first, node, index)
            elif word in (".", "->"):
                node = self._member(node, first)
            elif word in ("++", "--"):
                self.at += 1
                node = self.made(Unary(word, node), first, node)
            elif word == "{" and isinstance(node, Identifier | TypeName):
                items = self.group()
                node = self.made(InitList(items, node), first, node, *items)
            elif self.run.opens_launch(self.at) and (chevrons := self._chevrons(node, first)):
                node = chevrons
            else:
                break
        return node

    def _member(self, owner: Node, first: int) -> Node:
        self.at += 1
        says_template = self.take("template")
        at, name = self.at, self.name()
        arguments = self.template_arguments(is_type=says_template)
        member = Member(owner, name, at, arguments, says_template)
        return self.made(member, first, owner, *arguments or ())

    def _chevrons(self, kernel: Node, first: int) -> Node | None:
        text, opening = self.text, self.at
        inside = at = opening + (3 if text[opening : opening + 2] == ["<", "<"] else 2)
        while at < self.stop and text[at] != ";":
            self._spend()
            end = at
            while end < self.stop and text[end] in (">", ">>"):
                end += 1
            if "".join(text[at:end]).endswith(">>>"):
                close = end - (3 if "".join(text[end - 2 : end]) == ">>" else 2)
                is_spaced = not (self.run.are_joined(opening, inside) and self.run.are_joined(close, end))
                configuration, self.at = self.listed(inside, close), end
                chevrons = Chevrons(kernel, configuration, is_spaced)
                return self.made(chevrons, first, kernel, *configuration)
            at = max(end, self.run.skip(at))
        return None

    def _primary(self) -> Node:
        first, word = self.at, self.peek()
        if word in STARTS_TYPE or word in _CASTS:
            return self._conversion()
        if (word.isidentifier() and word not in _CONSTANTS) or word == "::":
            return self.identifier()
        if word == "(":
            return self.whole(first + 1, self.pass_group())
        if word == "{":
            return self._braces()
        if word == "[" and (function := self._lambda()):
            return function
        if word[:1].isalnum() or word[-1:] in ("'", '"') or word[1:2].isdigit():
            self.at += 1
            while word[-1] == '"' and self.peek().endswith('"'):
                self.at += 1
            return self.made(Constant(word), first)
        return self.made(Unparsed(), first)

    def _conversion(self) -> Node:
        first = self.at
        if self.peek() in _CASTS:
            self.at += 1
            to = next(iter(self.template_arguments(is_type=True) or ()), None)
        else:
            to = self.abstract_type()
            self.at = max(self.at, first + 1)
        if to and self.peek() == "(":
            operand = self.whole(self.at + 1, self.pass_group())
            return self.made(Cast(to, operand), first, to, operand)
        return to or self.made(Unparsed(), first)

    def _braces(self) -> Node:
        """A macro's argument may be a block."""
        first = self.at
        close = self.run.closing(first, self.stop)
        if self.text[close - 1] in (";", "}") and ";" in self.text[first:close]:
            return self.block(first + 1, self.pass_group(), "code")
        items = self.group()
        return self.made(InitList(items), first, *items)

    def _lambda(self) -> Node | None:
        first, specifiers, has_result = self.at, [], False
        parameters: list[VarDecl] = []
        at = self.run.after_template(self.run.skip(first))
        while at < self.stop and self.text[at] not in ("{", ";", "=", "["):
            self._spend()
            if self.text[at] == "(" and not parameters:
                parameters = self.parameters(at)
            has_result = has_result or self.text[at] == "->"
            if not has_result and self.text[at] != "noexcept":
                specifiers.append(self.text[at])
            at = self.run.skip(at)
        if at >= self.stop or self.text[at] != "{":
            return None
        self.at = at
        body = self.block(at + 1, self.pass_group(), "code")
        return self.made(Lambda(parameters, specifiers, body), first, *parameters, body)

    # Declarations

    def attribute(self) -> Node:
        first, name = self.at, self.name()
        node = self.made(Identifier(name, first), first)
        if self.peek() != "(":
            return node
        arguments = self.group()
        return self.made(Call(node, arguments), first, node, *arguments)

    def declaration(self, *, in_code: bool) -> DeclGroup | None:
        """None, with nothing consumed, if the tokens at hand are no declaration."""
        first, template, is_explicit = self.at, None, False
        while self.take("template"):
            in_code = False  # no function holds a template, so this is in a macro
            is_explicit = is_explicit or self.peek() != "<" or self.text[self.at + 1] == ">"
            template = self._template_parameters(template)
        if self.take("using"):
            return self._using(first, template)
        written = self.type_name()
        declared = self._declarators(written, in_code)
        if not declared and not (
            written and (written.defined or written.built_in) and self.peek() in (";", "")
        ):
            self.at = first
            return None
        group = DeclGroup(template, written, declared, is_explicit)
        return self.made(group, first, *template or (), written, *declared)

    def _template_parameters(self, outer: list[Decl] | None) -> list[Decl] | None:
        if self.peek() != "<" or (close := self.closing_angle(is_type=True)) is None:
            return outer
        first, self.at = self.at + 1, min(close + 1, self.stop)
        found = self.listed(first, close, self._template_parameter)
        return [*(outer or ()), *(node for node in found if isinstance(node, Decl))]

    def _template_parameter(self) -> Node:
        first = self.at
        if self.take("template"):
            self._template_parameters(None)
        if self.peek() not in ("class", "typename") or self.text[self.at + 2] in ("::", "<"):
            return self._parameter()
        self.at += 1
        self.take("...")
        at, name = self.at, self.name()
        default = self.abstract_type() if self.take("=") else None
        return self.made(TypeParameter(name, at, default), first, default)

    def _using(self, first: int, template: list[Decl] | None) -> DeclGroup:
        at, declared, used = self.at, list[Decl](), None
        if self.text[at + 1] == "=":
            name = self.name()
            self.take("=")
            written = self.abstract_type()
            bounds = self._bounds()
            alias = TypedefDecl(name, at, written if self.peek() in (";", "") else None, bounds=bounds)
            declared.append(self.made(alias, at, written, *bounds))
        else:
            self.take("namespace")
            self.take("typename")
            used = self.identifier(is_type=True)
        self.at = self.stop
        return self.made(DeclGroup(template, None, declared, used=used), first, *template or (), *declared)

    def _declarators(self, written: TypeName | None, in_code: bool) -> list[Decl]:
        if not in_code and self.peek() == "(" and self.text[self.at + 1] != "*" and written and written.name:
            self.at, written.name = written.name.first, None  # a constructor has no type
            written.stop, written.parts = self.at, [p for p in written.parts if p.stop <= self.at]
        elif written is None and (in_code or self.peek() not in ("~", "operator")):
            return []
        declared = []
        while found := self._declarator(written, in_code):
            declared.append(found)
            if not self.take(","):
                break
        return declared

    def _declarator(self, written: TypeName | None, in_code: bool) -> Decl | None:
        first, (pointers, is_reference) = self.at, self.pointers()
        if self.peek() == "(" and self.text[self.at + 1] in ("*", "&"):
            return self._nested(written, first)
        attributes = []
        while (word := self.peek()).isidentifier() and word != "operator" and self._is_before_name():
            attributes.append(word)
            self.at = self.run.skip(self.at + 1) if self.text[self.at + 1] == "(" else self.at + 1
        if not (word.isidentifier() or (word == "~" and not in_code)) or word in _NOT_A_NAME:
            return None
        name = self.identifier(is_type=True)
        common = (name.name, name.at, written, pointers, is_reference)
        parts = [name.scope, *(name.arguments or ())]
        if self.peek() == "(" and self._opens_parameters(in_code):
            return self._function(
                FunctionDecl(*common, [], name.scope, name.arguments, attributes=attributes), first, parts
            )
        if self.peek() not in _AFTER_DECLARATOR and not is_attribute(self.peek()):
            return None
        bounds = self._bounds()
        if written and "typedef" in written.specifiers:
            return self.made(TypedefDecl(*common, bounds), first, *bounds)
        value = self._initialiser()
        variable = VarDecl(*common, bounds, name.scope, name.arguments, value, attributes=attributes)
        return self.made(variable, first, *parts, *bounds, value)

    def _is_before_name(self) -> bool:
        """Whether the word at hand is an attribute or a macro such as RESTRICT, with the name to come."""
        after = self.at + 1
        if is_attribute(self.text[self.at]):
            after = self.run.skip(after) if self.text[after] == "(" else after
            return after < self.stop and self.text[after].isidentifier()
        following = self.text[after]
        return after < self.stop and following.isidentifier() and not is_attribute(following)

    def _nested(self, written: TypeName | None, first: int) -> Decl | None:
        """A pointer to a function or to an array, whose type is left unknown."""
        opening, close = self.at, self.run.closing(self.at, self.stop)
        if close != opening + 3 or self.text[close + 1] not in ("(", "["):
            return None
        self.at = min(self.run.skip(close + 1), self.stop)
        kind = TypedefDecl if written and "typedef" in written.specifiers else VarDecl
        value = self._initialiser()
        return self.made(kind(self.text[close - 1], close - 1), first, value)

    def _bounds(self) -> list[Node | None]:
        bounds: list[Node | None] = []
        while self.peek() == "[":
            bounds.append(next(iter(self.group()), None))
        return bounds

    def _initialiser(self) -> Node | None:
        while is_attribute(self.peek()):
            self.attribute()
        first, word = self.at, self.peek()
        if word in ("(", "{"):
            items = self.group()
            return self.made(InitList(items, None, word == "{"), first, *items)
        if word in ("=", ":"):  # the latter is a bit field's width, or the range of a `for`
            self.at += 1
            value = self.expression()
            return value if word == "=" else self.made(Unparsed(), first, value)
        return None

    def _opens_parameters(self, in_code: bool) -> bool:
        """Tells `T f(U u)` from `T x(1, N)`."""
        close = self.run.closing(self.at, self.stop)
        if in_code:
            return close + 1 < self.stop and self.text[close + 1] in ("{", "const")
        word, after = self.text[self.at + 1 : self.at + 3]
        is_constant = (
            word.isupper() and len(word) > 1 and not after.isidentifier() and after not in ("*", "&")
        )
        is_value = is_constant or not (word.isidentifier() or word in (")", "::", "...", "["))
        return not is_value or self.text[close + 1] != ";"

    def _function(self, function: FunctionDecl, first: int, parts: list[Node | None]) -> FunctionDecl:
        function.parameters = self.parameters(self.at)
        parts += function.parameters
        self.pass_group()
        after, is_initialising = self.at, False
        while (word := self.peek()) not in (";", "") and (word != "," or is_initialising):
            if word == "{" and not self._opens_requirements(after):
                function.body = self.block(self.at + 1, self.pass_group(), "code")
                break
            # Template arguments may follow in a constraint, or in the head that another `#if` arm has.
            self.at = min(max(self.run.skip(self.at), self.run.after_template(self.at)), self.stop)
            is_initialising = is_initialising or word == ":"
            if word == "->" and (result := self.abstract_type()):
                function.written = result
                parts.append(result)
            elif is_initialising and word in (":", ","):
                parts.append(self._member_initialiser())
        function.trailing = self.text[after : function.body.first - 1 if function.body else self.at]
        return self.made(function, first, *parts, function.body)

    def _opens_requirements(self, first: int) -> bool:
        """Tells the braces of `requires requires (T t) { t.x; }` from the body after them."""
        after = self.run.skip(self.at)
        return (
            after < self.stop
            and self.text[after] in ("{", "&&", "||")
            and "requires" in self.text[first : self.at]
        )

    def _member_initialiser(self) -> Node:
        first, name, has_braces = self.at, self.identifier(is_type=True), self.peek() == "{"
        items = self.group() if self.peek() in ("(", "{") else []
        return self.made(InitList(items, name, has_braces), first, name, *items)

    def parameters(self, opening: int) -> list[VarDecl]:
        found = self.listed(opening + 1, self.run.closing(opening, self.stop), self._parameter)
        named = [n if isinstance(n, VarDecl) else self._unnamed(n) for n in found]
        return [] if self.text[opening + 1 : opening + 3] == ["void", ")"] else named

    def _unnamed(self, node: Node) -> VarDecl:
        return self.made(VarDecl("", node.first), node.first, node, stop=node.stop)

    def _parameter(self) -> Node:
        first, written = self.at, self.type_name()
        after = self.at
        found = self._declarator(written, in_code=True)
        if not isinstance(found, VarDecl):
            self.at = after
            found = VarDecl("", first, written, *self.pointers(), self._bounds())
            found.value = self._initialiser()
            return self.made(found, first, written, *found.bounds, found.value)
        return self.made(found, first, written, *found.parts)

    def class_definition(self) -> ClassDecl | None:
        """None, with nothing consumed, if the key only refers to a class."""
        first, key = self.at, self.peek()
        name, parts = self._class_head()
        if self.peek() not in ("{", ":"):
            self.at = first
            return None
        found = ClassDecl(name.name if name else "", name.at if name else first, key=key)
        found.is_scoped = key == "enum" and self.text[first + 1] in CLASS_KEYS
        if name:
            found.qualifier, found.specialised = name.scope, name.arguments
        while self.take(":") or self.take(","):
            while self.peek() in ("public", "private", "protected", "virtual"):
                self.at += 1
            found.bases += filter(None, [self.abstract_type()])
        parts += found.bases
        if self.peek() == "{" and key == "enum":
            items = self.listed(self.at + 1, self.pass_group(), self._enumerator)
            found.enumerators = [item for item in items if isinstance(item, VarDecl)]
            found.written, found.bases, parts = next(iter(found.bases), None), [], parts + items
        elif self.peek() == "{":
            found.body = self.block(self.at + 1, self.pass_group(), "class")
        return self.made(found, first, *parts, found.body)

    def _class_head(self) -> tuple[Identifier | None, list[Node]]:
        name, parts = None, list[Node]()
        while (word := self.peek()).isidentifier():
            if word in CLASS_KEYS or word == "final":
                self.at += 1
            elif self.text[self.at + 1] == "(" and name is None:
                parts.append(self.attribute())
            elif name is None or name.name.isupper() or name.name.startswith("__"):
                name = self.identifier(is_type=True)
            else:
                return None, []  # struct Point origin{};
        return name, [*parts, *filter(None, [name and name.scope, *((name and name.arguments) or ())])]

    def _enumerator(self) -> Node:
        first, name = self.at, self.name()
        value = self._initialiser()
        return self.made(VarDecl(name, first, value=value), first, value)
