"""The syntax tree of expressions, statements and declarations. Parentheses leave no node."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, wraps
from operator import attrgetter
from typing import Literal, TypeGuard, TypeVar

from hipest.cpp.budget import LEVELS_IN_A_STEP, TOKENS_IN_A_STEP, TOO_DEEP
from hipest.cpp.syntax.tokens import TokenRun
from hipest.model.place import Place
from hipest.rules.ruleset import RuleSet

_Kind = TypeVar("_Kind", bound="Node")
_Answer = TypeVar("_Answer")
_FIRST = attrgetter("first")
BlockKind = Literal["code", "class", "namespace"]
ASSIGNMENTS = frozenset(["=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="])
COMPARISONS = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
"""Each with its mirror image."""


class Node:
    run: TokenRun
    first: int
    stop: int
    parent: Node | None = None
    """For the whole of a macro's expansion, the use of the macro."""
    parts: Sequence[Node] = ()

    @property
    def rules(self) -> RuleSet:
        return self.run.rules

    @property
    def words(self) -> list[str]:
        self.run.budget.spend(1 + (self.stop - self.first) // TOKENS_IN_A_STEP)
        return self.run.text[self.first : self.stop]

    @property
    def spelling(self) -> str:
        return "".join(self.words)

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

    @property
    def is_expanded(self) -> bool:
        """Whether a macro brings it in."""
        return self.run is not self.run.file

    @property
    def namespace(self) -> tuple[str, ...]:
        """The names of the namespaces around it."""
        names, node = list[str](), self.parent
        while node:
            if isinstance(node, NamespaceDecl) and node.name:
                names[:0] = node.name.split("::")
            node = node.parent
        return tuple(names)

    def children(self) -> Sequence[Node]:
        return self.parts

    def child_at(self, at: int) -> Node | None:
        parts = self.parts
        number = bisect_right(parts, at, key=_FIRST) - 1
        return parts[number] if number >= 0 and at < parts[number].stop else None

    def node_at(self, at: int) -> Node:
        """The innermost node that holds a token. Only the statements on the way to it are parsed."""
        node, depth = self, 1
        while child := node.child_at(at):
            node, depth = child, depth + 1
        self.run.budget.spend(1 + depth // LEVELS_IN_A_STEP)
        return node

    def walk(self) -> Iterator[Node]:
        """This node and all below it, in the order of the source. That parses every statement in it."""
        pending, spend = [self], self.run.budget.spend
        while pending:
            spend(1)
            yield (node := pending.pop())
            pending += reversed(node.children())

    def ancestors(self) -> Iterator[Node]:
        node, spend = self.parent, self.run.budget.spend
        while node:
            spend(1)
            yield node
            node = node.parent

    def enclosing(self, kind: type[_Kind]) -> _Kind | None:
        node, height = self.parent, 1
        while node and not isinstance(node, kind):
            node, height = node.parent, height + 1
        self.run.budget.spend(1 + height // LEVELS_IN_A_STEP)
        return node if isinstance(node, kind) else None

    def holds(self, other: Node) -> bool:
        return other is self or self in other.ancestors()


def remembered(unknown: _Answer) -> Callable[[Callable[[_Kind], _Answer]], Callable[[_Kind], _Answer]]:
    """Asks a question once of each node. To one that depends on itself, its own answer is `unknown`."""

    def decorate(ask: Callable[[_Kind], _Answer]) -> Callable[[_Kind], _Answer]:
        @wraps(ask)
        def answer(node: _Kind) -> _Answer:
            return node.run.budget.answer(ask, node, unknown)

        return answer

    return decorate


class Unparsed(Node):
    """Tokens that made no sense as a whole. Its parts are the pieces that did."""


class Abandoned(Unparsed):
    """A statement on which the parser met one of its limits. Whoever asks for it gets a partial answer."""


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

    @property
    def is_through_pointer(self) -> bool:
        return self.run.text[self.at - 1 - self.says_template] == "->"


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
    """Statements, each parsed once. The body of a loop or `if` is a block, braces or not.

    A statement is parsed when it is first asked for, so that host code and headers cost only what is read.
    """

    kind: BlockKind
    depth: int
    """How many blocks lie around it. An `else if` adds none."""
    split: Callable[[Block], list[int]]
    parse: Callable[[Block, int, int], Node]

    @cached_property
    def starts(self) -> list[int]:
        return self.split(self)

    @cached_property
    def _parsed(self) -> list[Node | None]:
        return [None] * len(self.starts)

    def _parse(self, number: int) -> Node:
        stop = self.starts[number + 1] if number + 1 < len(self.starts) else self.stop
        node = self._parsed[number] = self.parse(self, self.starts[number], stop)
        return node

    def statements(self) -> list[Node]:
        """All of them at no cost in steps, for an index that is made once."""
        return [node or self._parse(number) for number, node in enumerate(self._parsed)]

    def statement(self, number: int) -> Node:
        node = self._parsed[number] or self._parse(number)
        if type(node) is Abandoned:
            self.run.budget.fall_short(TOO_DEEP)
        return node

    def last_statement(self) -> Node | None:
        return self.statement(len(self.starts) - 1) if self.starts else None

    def children(self) -> Sequence[Node]:
        self.run.budget.spend(len(self.starts))
        return [self.statement(number) for number in range(len(self.starts))]

    def child_at(self, at: int) -> Node | None:
        number = bisect_right(self.starts, at) - 1
        return self.statement(number) if number >= 0 else None

    @cached_property
    def declarations(self) -> list[Decl]:
        """All that it declares, also in its namespaces and unnamed classes."""
        found: list[Decl] = []
        pending: list[Node] = [self]
        while pending:
            if _is_named(node := pending.pop()):
                found.append(node)
            pending += reversed(node.statements() if self._shows(node) else _visible_parts(node))
        return found

    def _shows(self, node: Node) -> TypeGuard[Block]:
        """A block of code hides its names from the blocks around it."""
        return isinstance(node, Block) and (node is self or node.kind != "code")

    def declared(self, name: str) -> list[Decl]:
        """Those of one name, for which few statements are parsed. Each operator is an `operator`."""
        places = self.run.declaring(name)
        first, stop = bisect_left(places, self.first), bisect_left(places, self.stop)
        if first == stop:
            return []
        if name not in self._declared:
            found = filter(None, map(self.declared_at, places[first:stop]))
            self._declared[name] = [each for each in found if each.plain_name == name]
        return self._declared[name]

    @cached_property
    def _declared(self) -> dict[str, list[Decl]]:
        return {}

    def declared_at(self, at: int, *, members: bool = False) -> Decl | None:
        """The one whose name is this token. With `members`, it may be that of a class with a name."""
        node: Node = self
        start = at - (self.run.text[at - 1] == "~")
        while not (_is_named(node) and node.at == start):
            if self._shows(node):
                if (number := bisect_right(node.starts, at) - 1) < 0:
                    return None
                node = node._parsed[number] or node._parse(number)
            else:
                parts = _visible_parts(node, members=members)
                number = bisect_right(parts, at, key=_FIRST) - 1
                if number < 0 or at >= parts[number].stop:
                    return None
                node = parts[number]
        return node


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
    is_explicit: bool = False
    """It is an explicit specialisation or instantiation."""
    used: Identifier | None = None
    """The name or namespace that a `using` brings in."""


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
    attributes: Sequence[str] = field(default=(), kw_only=True)
    """The attributes and macros between its `*` and its name."""

    @property
    def plain_name(self) -> str:
        """The token that names it: `operator` for each operator, and the class for a destructor."""
        return "operator" if self.run.text[self.at] == "operator" else self.name.lstrip("~")

    @property
    def template(self) -> list[Decl] | None:
        """Its own template parameters: empty for `template <>`, and None if it is no template."""
        group = self.parent.parent if isinstance(self.parent, TypeName) else self.parent
        return group.template if isinstance(group, DeclGroup) and self not in (group.template or ()) else None

    @property
    def is_template_parameter(self) -> bool:
        return isinstance(self.parent, DeclGroup) and self in (self.parent.template or ())

    def says(self, *specifiers: str) -> bool:
        """Whether one of these words is written before it. `specifiers_of` sees through macros."""
        return self.written is not None and any(word in self.written.specifiers for word in specifiers)


@dataclass(eq=False)
class VarDecl(Decl):
    """A variable, field, parameter or enumerator, or a parameter of a template or macro."""

    value: Node | None = None
    """The initialiser, or a parameter's default."""

    @property
    def is_direct(self) -> bool:
        """Whether it is initialised without `=`."""
        return self.value is not None and self.run.text[self.value.first - 1] != "="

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
    is_scoped: bool = False
    """It is an `enum class`."""

    def groups(self) -> list[DeclGroup]:
        """The declarations in its body, in every branch."""
        return [each for each in self.body.children() if isinstance(each, DeclGroup)] if self.body else []

    def fields(self) -> list[VarDecl]:
        declared = (each for group in self.groups() for each in group.declared)
        return [each for each in declared if isinstance(each, VarDecl) and not each.says("static")]


@dataclass(eq=False)
class NamespaceDecl(Decl):
    """An `extern "C"` block is one without a name."""


@dataclass(eq=False)
class MacroDecl(Decl):
    place: Place = field(kw_only=True)
    parameters: list[VarDecl] | None = None
    replacement: list[str] = field(default_factory=list)
    body_at: int = 0
    """Where the replacement starts among the file's tokens; 0 for a plain number, which is not among them."""
    until: int = 0
    """The offset of its `#undef`, if it has one."""
    parse: Callable[[TokenRun, int, int], Node] = field(init=False)

    @cached_property
    def parts(self) -> Sequence[Node]:  # type: ignore[override]
        if not self.at:
            return ()
        replacement = self.parse(self.run, self.body_at, self.stop)
        replacement.parent = self
        return [replacement]


def _is_named(node: Node) -> TypeGuard[Decl]:
    return isinstance(node, Decl) and bool(node.name) and not isinstance(node, NamespaceDecl)


def _visible_parts(node: Node, *, members: bool = False) -> Sequence[Node]:
    """Those whose declarations are seen beside the node, or else as its `members`."""
    if isinstance(node, DeclGroup):
        defined = node.written and node.written.defined
        return [defined, *node.declared] if defined else node.declared
    if isinstance(node, ClassDecl):
        if node.body:
            return [node.body] if members or not node.name else ()
        return () if node.is_scoped else node.enumerators
    return node.parts if isinstance(node, NamespaceDecl | Unparsed) else ()
