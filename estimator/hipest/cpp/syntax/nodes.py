"""The syntax tree of expressions, statements and declarations. Parentheses leave no node."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, wraps
from operator import attrgetter
from typing import TYPE_CHECKING, Literal, TypeVar

from hipest.cpp.syntax.outline import declared_names, statement_starts
from hipest.model.place import Place

if TYPE_CHECKING:
    from hipest.cpp.file import CppFile
    from hipest.cpp.macros import Expansion

_Kind = TypeVar("_Kind", bound="Node")
_Answer = TypeVar("_Answer")
_FIRST = attrgetter("first")
ASSIGNMENTS = frozenset(["=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="])
COMPARISONS = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
"""Each with its mirror image."""


class Node:
    run: CppFile | Expansion
    first: int
    stop: int
    parent: Node | None = None
    """For the whole of a macro's expansion, the use of the macro."""
    parts: Sequence[Node] = ()

    @property
    def file(self) -> CppFile:
        return self.run.file

    @property
    def words(self) -> list[str]:
        return self.run.text[self.first : self.stop]

    @property
    def spelling(self) -> str:
        return "".join(self.words)

    @property
    def line(self) -> int:
        """In `file`: its own, or that of the macro's use."""
        node = self
        while node.run is not node.file and node.parent:
            node = node.parent
        return self.file.lines.line(self.file.start[node.first])

    @property
    def call(self) -> Call | None:
        """The call that it is an argument of."""
        return self.parent if isinstance(self.parent, Call) and self.parent.callee is not self else None

    @property
    def called(self) -> Call | None:
        """The call that it is the callee of."""
        return self.parent if isinstance(self.parent, Call) and self.parent.callee is self else None

    @property
    def is_statement(self) -> bool:
        return isinstance(self.parent, Block)

    def children(self) -> Sequence[Node]:
        return self.parts

    def child_at(self, at: int) -> Node | None:
        parts = self.parts
        number = bisect_right(parts, at, key=_FIRST) - 1
        return parts[number] if number >= 0 and at < parts[number].stop else None

    def node_at(self, at: int) -> Node:
        """The innermost node that holds a token. Only the statements on the way to it are parsed."""
        node = self
        while child := node.child_at(at):
            node = child
        return node

    def walk(self) -> Iterator[Node]:
        """This node and all below it, in the order of the source. That parses every statement in it."""
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending += reversed(node.children())

    def ancestors(self) -> Iterator[Node]:
        node = self.parent
        while node:
            yield node
            node = node.parent

    def enclosing(self, kind: type[_Kind]) -> _Kind | None:
        node = self.parent
        while node and not isinstance(node, kind):
            node = node.parent
        return node if isinstance(node, kind) else None

    def holds(self, other: Node) -> bool:
        return other is self or self in other.ancestors()


def remembered(unknown: _Answer) -> Callable[[Callable[[_Kind], _Answer]], Callable[[_Kind], _Answer]]:
    """Asks a question once of each node. One that depends on itself, or lies too deep, is `unknown`."""

    def decorate(ask: Callable[[_Kind], _Answer]) -> Callable[[_Kind], _Answer]:
        key = f"{ask.__module__}.{ask.__name__}"

        @wraps(ask)
        def answer(node: _Kind) -> _Answer:
            known: dict[str, _Answer] = node.__dict__
            if key not in known:
                known[key] = unknown
                try:
                    known[key] = ask(node)
                except RecursionError:
                    return unknown
            return known[key]

        return answer

    return decorate


class Unparsed(Node):
    """Tokens that made no sense as a whole. Its parts are the pieces that did."""


@dataclass(eq=False)
class Constant(Node):
    """A number, a character, `true`, `nullptr`, or adjacent strings."""

    word: str


@dataclass(eq=False)
class Identifier(Node):
    """`scope::name<arguments>`."""

    name: str
    at: int
    scope: Identifier | None = None
    arguments: list[Node] | None = None
    is_global: bool = False
    says_template: bool = False

    @property
    def qualified(self) -> str:
        return f"{self.scope.qualified}::{self.name}" if self.scope else self.name


@dataclass(eq=False)
class Member(Node):
    """`owner.name<arguments>`, or the same with `->`."""

    owner: Node
    name: str
    at: int
    arguments: list[Node] | None
    says_template: bool


@dataclass(eq=False)
class Call(Node):
    callee: Node
    arguments: list[Node]

    @property
    def name(self) -> str:
        """Of the function or method, without its namespace."""
        return self.callee.name if isinstance(self.callee, Identifier | Member) else ""

    def argument(self, number: int) -> Node | None:
        return self.arguments[number] if number < len(self.arguments) else None


@dataclass(eq=False)
class Chevrons(Node):
    """`kernel<<<configuration>>>`, which is the callee of a launch."""

    kernel: Node
    configuration: list[Node]
    is_spaced: bool


@dataclass(eq=False)
class Subscript(Node):
    array: Node
    index: Node


@dataclass(eq=False)
class Unary(Node):
    """Also `sizeof`, `new`, `delete`, `throw`, and `++` on either side."""

    sign: str
    operand: Node


@dataclass(eq=False)
class Binary(Node):
    """Also assignments and the comma."""

    sign: str
    left: Node
    right: Node

    def other(self, operand: Node) -> Node:
        return self.right if operand is self.left else self.left


@dataclass(eq=False)
class Conditional(Node):
    condition: Node
    yes: Node
    no: Node


@dataclass(eq=False)
class TypeName(Node):
    """A type as it is written, with the specifiers, attributes and macros around it."""

    specifiers: list[str]
    built_in: list[str]
    name: Identifier | None = None
    of: Node | None = None
    """The operand of `decltype`."""
    defined: ClassDecl | None = None
    pointers: int = 0


@dataclass(eq=False)
class Cast(Node):
    to: Node
    operand: Node


@dataclass(eq=False)
class InitList(Node):
    """`{items}`, `written{items}`, or a declaration's `(items)`."""

    items: list[Node]
    written: Node | None = None
    has_braces: bool = True


@dataclass(eq=False)
class Lambda(Node):
    parameters: list[VarDecl]
    specifiers: list[str]
    body: Block


@dataclass(eq=False)
class Block(Node):
    """Statements, each parsed when first asked for. The body of a loop or `if` is one, braces or not."""

    kind: Literal["code", "class", "namespace"]
    parse: Callable[[Block, int, int], Node]
    _parsed: dict[int, Node] = field(default_factory=dict, repr=False)

    @cached_property
    def starts(self) -> list[int]:
        return statement_starts(self.run, self.first, self.stop)

    @cached_property
    def names(self) -> dict[str, list[int]]:
        return declared_names(self.run, self.first, self.stop)

    def statement(self, number: int) -> Node:
        if number not in self._parsed:
            stop = self.starts[number + 1] if number + 1 < len(self.starts) else self.stop
            self._parsed[number] = self.parse(self, self.starts[number], stop)
        return self._parsed[number]

    def children(self) -> Sequence[Node]:
        return [self.statement(number) for number in range(len(self.starts))]

    def child_at(self, at: int) -> Node | None:
        number = bisect_right(self.starts, at) - 1
        return self.statement(number) if number >= 0 else None


@dataclass(eq=False)
class If(Node):
    """Also a `switch`."""

    keyword: str
    start: Node | None
    condition: Node
    then: Block
    otherwise: Block | None


@dataclass(eq=False)
class Loop(Node):
    keyword: str
    start: Node | None
    condition: Node | None
    step: Node | None
    body: Block


@dataclass(eq=False)
class Jump(Node):
    """`return`, `break`, `continue`, `goto`, or a `case` label."""

    keyword: str
    value: Node | None


@dataclass(eq=False)
class DeclGroup(Node):
    """One declaration statement: `template <...> written a, *b;`."""

    template: list[Decl] | None
    written: TypeName | None
    declared: list[Decl]


@dataclass(eq=False)
class Decl(Node):
    name: str
    """Empty if it has none. An operator's is `operator+=`."""
    at: int
    written: TypeName | None = None
    """A variable's or alias's type, or a function's result, without this declarator's own `*` and `[]`."""
    pointers: int = 0
    is_reference: bool = False
    bounds: list[Node | None] = field(default_factory=list)
    qualifier: Identifier | None = None
    """The `Ring<T>` of `Ring<T>::at`."""
    specialised: list[Node] | None = None
    """The `<short>` of `widen<short>`."""

    @property
    def template(self) -> list[Decl] | None:
        """Its own template parameters: empty for `template <>`, and None if it is no template."""
        group = self.parent.parent if isinstance(self.parent, TypeName) else self.parent
        return group.template if isinstance(group, DeclGroup) and self not in (group.template or ()) else None

    @property
    def is_template_parameter(self) -> bool:
        return isinstance(self.parent, DeclGroup) and self in (self.parent.template or ())

    def says(self, *specifiers: str) -> bool:
        """Whether one of these words is written before it. `functions.specifiers_of` sees through macros."""
        return self.written is not None and any(word in self.written.specifiers for word in specifiers)

    def is_same(self, other: Decl) -> bool:
        """A file may be parsed more than once in a large project, so `is` does not tell."""
        return self is other or (self.at == other.at and self.run.is_same(other.run))


@dataclass(eq=False)
class VarDecl(Decl):
    """A variable, field, parameter or enumerator, or a parameter of a template or macro."""

    value: Node | None = None
    """The initialiser, or a parameter's default."""

    @property
    def is_const(self) -> bool:
        return self.says("constexpr") or (self.says("const") and not self.pointers) or self.written is None


@dataclass(eq=False)
class TypedefDecl(Decl):
    """`typedef` or `using name =`."""


@dataclass(eq=False)
class TypeParameter(Decl):
    """`written` is its default."""


@dataclass(eq=False)
class FunctionDecl(Decl):
    parameters: list[VarDecl] = field(default_factory=list)
    trailing: list[str] = field(default_factory=list)
    """The tokens between the parameters and the body, such as `const` or `= default`."""
    body: Block | None = None


@dataclass(eq=False)
class ClassDecl(Decl):
    """A class, union or enumeration. For an enumeration, `written` is the underlying type."""

    key: str = "struct"
    bases: list[TypeName] = field(default_factory=list)
    body: Block | None = None
    enumerators: list[VarDecl] = field(default_factory=list)


@dataclass(eq=False)
class NamespaceDecl(Decl):
    """An `extern "C"` block is one without a name."""


@dataclass(eq=False)
class MacroDecl(Decl):
    place: Place | None = None
    parameters: list[VarDecl] | None = None
    replacement: list[str] = field(default_factory=list)
    body_at: int = 0
    """Where the replacement starts among the file's tokens; 0 for a plain number, which is not among them."""
    until: int = 0
    """The offset of its `#undef`, if it has one."""


def declared_in(block: Block, name: str) -> list[Decl]:
    """What the statements of a block declare by a name. All operators are found as `operator`."""
    found = ((at, block.node_at(at)) for at in block.names.get(name, ()))
    return [
        node
        for at, node in found
        if isinstance(node, Decl) and node.at == at and not node.is_template_parameter
    ]
