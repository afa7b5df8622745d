"""`typename` and `template`, where nvcc and clang differ on whether they are needed."""

from collections.abc import Iterator

from hipest.checks.cpp.check import Hazard, check, once
from hipest.checks.cpp.sources import brought_in, gpu_files, is_gpu_source
from hipest.cpp.file import CppFile
from hipest.cpp.macros import MOST_FILES
from hipest.cpp.program import Program
from hipest.cpp.semantics.lookup import declarations, owner_of
from hipest.cpp.semantics.type import Type
from hipest.cpp.semantics.types import named_type, type_of
from hipest.cpp.syntax.keywords import NOT_A_TYPE, SPECIFIERS
from hipest.cpp.syntax.nodes import (
    Block,
    ClassDecl,
    Decl,
    DeclGroup,
    FunctionDecl,
    Identifier,
    InitList,
    Member,
    Node,
    TypedefDecl,
    TypeName,
    Unary,
    VarDecl,
)

_SELECTORS = (".", "->", "::")
_BEFORE_A_TYPE = frozenset([*";{}(=", "const", "typedef", "static", "__shared__"])
_TEMPLATE = frozenset(["template"])


@once
def _type_names(program: Program) -> set[str]:
    """Of the project's aliases, classes and template parameters, by their tokens."""
    found = set[str]()
    for file in gpu_files(program, "using", "typedef", "struct", "class", "typename"):
        text = file.text
        keys = file.find_any({"using", "struct", "class", "typename"})
        found.update(text[at + 1] for at in keys if text[at + 2] != "::" and text[at + 1] != "namespace")
        found.update(text[text.index(";", at) - 1] for at in file.find("typedef"))
    return found


def _suspects(file: CppFile, first: int = 0) -> Iterator[int]:
    """By their tokens, the members that may need a keyword: templates, and what is used as a type."""
    text, types = file.text, _type_names(file.program)
    for at in file.find("::"):
        if at >= first and (text[at - 1] in types or text[at - 1] in (">", ">>")):
            name, after = text[at + 1 : at + 3]
            is_type = (name in types and after in ("(", ")", "{")) or (
                after.isidentifier() and after not in NOT_A_TYPE
            )
            if name != "template" and (after == "<" or (is_type and not _follows_typename(file, at))):
                yield at + 1
    for at in file.find("<"):
        if text[at - 2] in (".", "->") and at >= first and file.call_opening(at - 1):
            yield at - 1


def _follows_typename(file: CppFile, at: int) -> bool:
    while file.text[at] == "::":
        at -= 2
    return file.text[at] == "typename"


@once
def _suspects_in_macros(program: Program) -> frozenset[str]:
    files = (file for file in gpu_files(program, "::", "<") if file.code.macros)
    return frozenset(file.text[at] for file in files for at in _suspects(file, file.code.code_end))


@check("missing-typename", "missing-template")
def missing_keywords(file: CppFile) -> Iterator[Hazard]:
    """`Traits::Loader(storage).load()` or `walker.next<left>()`, where the owner hangs on a parameter."""
    if not file.has(_TEMPLATE) or not is_gpu_source(file):
        return
    words = _suspects_in_macros(file.program)
    for name in (
        *map(file.node_at, _suspects(file)),
        *brought_in(file, words, file.program.macros_using(words)),
    ):
        if isinstance(name, Identifier | Member) and name.arguments is not None and _lacks_template(name):
            yield Hazard("missing-template", _last_part(name), name.name)
        elif isinstance(name, Identifier) and name.scope and _lacks_typename(name, name.scope):
            yield Hazard("missing-typename", name, name.qualified)


def _last_part(name: Identifier | Member) -> Node:
    """The name without its scope, since the keyword goes between them."""
    part = Identifier(name.name, name.at)
    part.run, part.first, part.stop, part.parent = name.run, name.at, name.at + 1, name
    return part


def _lacks_typename(name: Identifier, scope: Identifier) -> bool:
    user = name.parent
    if name.run.text[name.first - 1] == "typename" or not _is_open(named_type(scope), name):
        return False
    if isinstance(user, TypeName):
        return user.name is name and "typename" not in user.specifiers and _declares_a_local(user)
    is_temporary = name.called or (isinstance(user, InitList) and not isinstance(user.parent, FunctionDecl))
    is_measured = isinstance(user, Unary) and user.sign == "sizeof"
    return bool(is_temporary or is_measured) and _is_a_member_type(name)


def _declares_a_local(written: TypeName) -> bool:
    """For members and results, clang infers the keyword."""
    group = written.parent
    block = group.parent if isinstance(group, DeclGroup) and group.written is written else None
    is_plain = all(word in SPECIFIERS or word == "__shared__" for word in written.specifiers)
    return isinstance(block, Block) and block.kind == "code" and is_plain


def _is_a_member_type(name: Identifier) -> bool:
    """For a template parameter's member, the project's classes must have only types by the name."""
    found = declarations(name) or _members_named(name.file.program, name.name)
    return bool(found) and all(isinstance(each, TypedefDecl | ClassDecl) for each in found)


@once
def _known_members(_: Program) -> dict[str, list[Decl]]:
    return {}


def _members_named(program: Program, name: str) -> list[Decl]:
    known = _known_members(program)
    if name not in known:
        files = map(program.file, program.words[name][:MOST_FILES])
        nodes = (f.node_at(at) for f in files for at in f.find(name) if f.text[at - 1] not in _SELECTORS)
        named = (node for node in nodes if isinstance(node, Decl) and node.name == name)
        known[name] = [each for each in named if _is_a_member(each)]
    return known[name]


def _is_a_member(declared: Decl) -> bool:
    if declared.is_template_parameter:
        return False
    if isinstance(declared, ClassDecl):
        return declared.enclosing(ClassDecl) is not None
    owner = owner_of(declared)
    is_field = isinstance(declared, VarDecl) and not declared.says("static")
    return owner is not None and owner.name != declared.name and not is_field


def _lacks_template(name: Identifier | Member) -> bool:
    if name.says_template:
        return False
    if isinstance(name, Member):
        owner = type_of(name.owner)
        is_inherited = name.owner.words == ["this"] and _has_open_base(owner) and not declarations(name)
        return (
            bool(name.called) and (is_inherited or _is_open(owner, name)) and not _is_a_class_template(name)
        )
    return name.scope is not None and _is_open(named_type(name.scope), name) and _takes_arguments(name)


def _has_open_base(owner: Type) -> bool:
    bases = owner.declaration.bases if owner.declaration and owner.declaration.template else []
    return bool(bases) and all(named_type(base).is_dependent for base in bases)


def _is_a_class_template(member: Member) -> bool:
    """Then clang takes the `<` for the start of arguments."""
    program = member.file.program
    files = map(program.file, program.declared[member.name][:MOST_FILES])
    return any(isinstance(d, ClassDecl) and d.template for file in files for d in file.declared(member.name))


def _takes_arguments(name: Identifier) -> bool:
    """Tells it from `Traits::size < n`, and from a base class, before which no keyword is needed."""
    whole: Node = name
    while isinstance(whole.parent, Identifier) and whole.parent.scope is whole:
        whole = whole.parent
    is_declared = isinstance(whole.parent, Decl) and whole.parent.qualifier is whole
    return not is_declared and bool(
        name.called or whole is not name or name.run.text[name.first - 1] == "typename"
    )


def _is_open(owner: Type, use: Node) -> bool:
    """Whether a class's members are unknown until instantiation. Those of the class at hand are known."""
    around = [each for each in use.ancestors() if isinstance(each, Decl)]
    if not owner.is_dependent or not any(each.template for each in around):
        return False
    own_classes = {each.qualifier.name if each.qualifier else each.name for each in around}
    return owner.parameter is not None or (bool(owner.arguments) and owner.name not in own_classes)


@check("stray-template", "stray-typename")
def stray_keywords(file: CppFile) -> Iterator[Hazard]:
    if not is_gpu_source(file):
        return
    for at in file.find("template"):
        before, _, name, after = file.text[at - 1 : at + 3]
        if before in _SELECTORS and after == "(" and name != "operator" and not _is_replaced(file, at + 1):
            yield Hazard("stray-template", file.place(at), name)
    for at in file.find("typename"):
        before, _, name = file.text[at - 1 : at + 2]
        is_type = name.isidentifier() and name not in SPECIFIERS and name not in file.program.defined
        if before in _BEFORE_A_TYPE and is_type and at < file.code.code_end:
            after = file.text[file.after_template(at + 2)]
            if after.isidentifier() or after in (";", "*", "&"):
                yield Hazard("stray-typename", file.place(at), name)


def _is_replaced(file: CppFile, at: int) -> bool:
    """A macro, or its parameter, may bring the missing part."""
    macro = file.macro_at(at) if at >= file.code.code_end else None
    parameters = [parameter.name for parameter in macro.parameters or ()] if macro else []
    return file.text[at] in file.program.defined or file.text[at] in ("__VA_ARGS__", *parameters)
