"""Parses declarations of variables, functions, aliases and classes."""

from hipest.cpp.syntax import nodes
from hipest.cpp.syntax.keywords import CLASS_KEYS, NOT_A_TYPE, is_attribute
from hipest.cpp.syntax.nodes import (
    Block,
    Call,
    ClassDecl,
    Decl,
    DeclGroup,
    FunctionDecl,
    Identifier,
    InitList,
    Node,
    TypeName,
    Unparsed,
    VarDecl,
)
from hipest.cpp.syntax.parse_expressions import ExpressionParser

_AFTER_DECLARATOR = frozenset([*"=;,[({:", ""])
_NOT_A_NAME = NOT_A_TYPE - {"operator"}


class DeclarationParser(ExpressionParser):
    def members(self, first: int, stop: int) -> Block:
        raise NotImplementedError

    def attribute(self) -> Node:
        first, name = self.at, self.name()
        node = self.made(Identifier(name, first), first)
        if self.peek() != "(":
            return node
        arguments = self.group()
        return self.made(Call(node, arguments), first, node, *arguments)

    def declaration(self, *, in_code: bool) -> DeclGroup | None:
        """None, with nothing consumed, if the tokens at hand are no declaration."""
        first, template = self.at, None
        while self.take("template"):
            template = self._template_parameters(template)
        if self.take("using"):
            return self._alias(first, template)
        written = self.type_name()
        declared = self._declarators(written, in_code)
        if not declared and not (
            written and (written.defined or written.built_in) and self.peek() in (";", "")
        ):
            self.at = first
            return None
        group = DeclGroup(template, written, declared)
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
        return self.made(nodes.TypeParameter(name, at, default), first, default)

    def _alias(self, first: int, template: list[Decl] | None) -> DeclGroup:
        at, declared = self.at, list[Decl]()
        if self.text[at + 1] == "=":
            name = self.name()
            self.take("=")
            written = self.abstract_type()
            bounds = self._bounds()
            alias = nodes.TypedefDecl(name, at, written if self.peek() in (";", "") else None, bounds=bounds)
            declared.append(self.made(alias, at, written, *bounds))
        self.at = self.stop
        return self.made(DeclGroup(template, None, declared), first, *template or (), *declared)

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
        while self.peek().isidentifier() and self.peek() != "operator" and self._is_before_name():
            self.at += 1  # a macro such as RESTRICT
        word = self.peek()
        if not (word.isidentifier() or (word == "~" and not in_code)) or word in _NOT_A_NAME:
            return None
        name = self.identifier(is_type=True)
        common = (name.name, name.at, written, pointers, is_reference)
        parts = [name.scope, *(name.arguments or ())]
        if self.peek() == "(" and self._opens_parameters(in_code):
            return self._function(FunctionDecl(*common, [], name.scope, name.arguments), first, parts)
        if self.peek() not in _AFTER_DECLARATOR and not is_attribute(self.peek()):
            return None
        bounds = self._bounds()
        if written and "typedef" in written.specifiers:
            return self.made(nodes.TypedefDecl(*common, bounds), first, *bounds)
        value = self._initialiser()
        variable = VarDecl(*common, bounds, name.scope, name.arguments, value)
        return self.made(variable, first, *parts, *bounds, value)

    def _is_before_name(self) -> bool:
        after = self.text[self.at + 1]
        return self.at + 1 < self.stop and after.isidentifier() and not is_attribute(after)

    def _nested(self, written: TypeName | None, first: int) -> Decl | None:
        """A pointer to a function or to an array, whose type is left unknown."""
        opening, close = self.at, self.run.closing(self.at, self.stop)
        if close != opening + 3 or self.text[close + 1] not in ("(", "["):
            return None
        self.at = min(self.run.skip(close + 1), self.stop)
        kind = nodes.TypedefDecl if written and "typedef" in written.specifiers else VarDecl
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
            if word == "{":
                function.body = self.block(self.at + 1, self.pass_group())
                break
            self.at = min(self.run.skip(self.at), self.stop)
            is_initialising = is_initialising or word == ":"
            if word == "->" and (result := self.abstract_type()):
                function.written = result
                parts.append(result)
            elif is_initialising and word in (":", ","):
                parts.append(self._member_initialiser())
        function.trailing = self.text[after : function.body.first - 1 if function.body else self.at]
        return self.made(function, first, *parts, function.body)

    def _member_initialiser(self) -> Node:
        first, name, has_braces = self.at, self.identifier(is_type=True), self.peek() == "{"
        items = self.group() if self.peek() in ("(", "{") else []
        return self.made(InitList(items, name, has_braces), first, name, *items)

    def parameters(self, opening: int) -> list[VarDecl]:
        found = self.listed(opening + 1, self.run.closing(opening, self.stop), self._parameter)
        named = [n if isinstance(n, VarDecl) else self._unnamed(n) for n in found]
        return [] if len(found) == 1 and found[0].words == ["void"] else named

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
            found.body = self.members(self.at + 1, self.pass_group())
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
