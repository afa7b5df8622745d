"""The nodes that declare a name."""

from __future__ import annotations

from dataclasses import dataclass, field

from hipest.model.cpp.nodes import Block, Identifier, Node, TypeName
from hipest.model.place import Place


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
