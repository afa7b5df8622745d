"""Names in templates, where nvcc and clang differ on whether `typename`, `template` or `this->` is needed."""

from collections.abc import Iterable, Iterator
from itertools import chain
from operator import attrgetter

from hipest.checks.check import Hazard, check, gpu_index, gpu_names, gpu_sources, is_gpu_source
from hipest.cpp.macros import brought_in
from hipest.cpp.outline import functions_where, names_after, outside_functions
from hipest.cpp.program import CppFile, Program, file_of, once
from hipest.cpp.semantics.meaning import declarations, named_type, owner_of, type_of
from hipest.cpp.semantics.type import Type
from hipest.cpp.syntax.keywords import CLASS_KEYS, SPECIFIERS
from hipest.cpp.syntax.nodes import (
    Block,
    ClassDecl,
    Decl,
    DeclGroup,
    FunctionDecl,
    Identifier,
    InitList,
    MacroDecl,
    Member,
    Node,
    TypedefDecl,
    TypeName,
    Unary,
    Unparsed,
    VarDecl,
    remembered,
)
from hipest.util.groups import group_by

_BEFORE_TYPE_NAME, _AFTER_TYPE_NAME = CLASS_KEYS | {"using"}, frozenset("{:=,>")
_TEMPLATE = frozenset(["template"])


@check("missing-typename", "missing-template")
def missing_keywords(file: CppFile) -> Iterator[Hazard]:
    """`Traits::Loader(storage).load()` or `walker.next<left>()`, where the owner hangs on a parameter."""
    if not file.has(_TEMPLATE) or not is_gpu_source(file):
        return
    words = gpu_names(file.program, _members_in_macros)
    expanded = brought_in(file, words, file.program.macros_using(words))
    for name in _members(chain(_doubtful_names(file), expanded)):
        if _stands_as_a_template(name) and _lacks_template(name):
            yield Hazard("missing-template", _last_part(name), name.name)
        elif isinstance(name, Identifier) and _stands_as_a_type(name) and _lacks_typename(name):
            yield Hazard("missing-typename", name, name.qualified)


def _doubtful_names(file: CppFile, first: int = 0) -> Iterator[Node]:
    """Those from a token on that stand as if they needed a keyword."""
    text, namespaces = file.text, _namespaces(file)
    scoped = (
        at + 1 for at in file.find("::") if text[at - 1] not in namespaces and _may_need_one(file, at + 1)
    )
    members = (at - 1 for at in file.find("<") if text[at - 2] in (".", "->"))
    return filter(None, (file.node_at(at) for at in chain(scoped, members) if at >= first))


def _namespaces(file: CppFile) -> set[str]:
    """Those of the project and the standard, without the names that the file also gives to something else."""
    text, names = file.text, {"std", *file.program.namespaces.in_file(file)}
    return {
        name
        for name in names
        if all(text[at + 1] == "::" or text[at - 1] in ("namespace", "::") for at in file.find(name))
    }


def _may_need_one(file: CppFile, name: int) -> bool:
    text, before = file.text, file.text[name - 3]
    name += text[name] == "template"
    after = text[name + 1]
    if after == "<" or (after == "(" and text[name + 2] in ("*", "&")):
        return True
    if after in ("(", "{", ")") or before == "sizeof":
        return text[name] in gpu_index(file.program, _type_names)
    may_be_local = before in ("{", ";") or file.body_number(name) >= 0
    return may_be_local and (after.isidentifier() or after in ("*", "&", "&&"))


def _type_names(file: CppFile) -> set[str]:
    """All that a class or alias may have."""
    heads = (names_after(file, at, _AFTER_TYPE_NAME) for at in file.find_any(_BEFORE_TYPE_NAME))
    return {file.text[at] for at in chain(*heads, *(names_after(file, at) for at in file.find("typedef")))}


def _members(nodes: Iterable[Node]) -> list[Identifier | Member]:
    return [
        each for each in nodes if isinstance(each, Member) or (isinstance(each, Identifier) and each.scope)
    ]


def _members_in_macros(file: CppFile) -> set[str]:
    """The names of those that may need a keyword."""
    names = _members(_doubtful_names(file, file.code.code_end)) if file.code.macros else []
    return {
        name.name
        for name in names
        if _stands_as_a_template(name) or (isinstance(name, Identifier) and _stands_as_a_type(name))
    }


def _last_part(name: Identifier | Member) -> Node:
    """The name without its scope, since the keyword goes between them."""
    part = Identifier(name.name, name.at)
    part.run, part.first, part.stop, part.parent = name.run, name.at, name.at + 1, name
    return part


def _stands_as_a_type(name: Identifier) -> bool:
    """Without `typename`: in a local declaration, as a temporary or under `sizeof`."""
    user = name.parent
    if isinstance(user, TypeName):
        return user.name is name and not _says_typename(name) and _declares_a_local(user)
    is_temporary = name.called or (isinstance(user, InitList) and not isinstance(user.parent, FunctionDecl))
    is_measured = isinstance(user, Unary) and user.sign == "sizeof"
    return bool(is_temporary or is_measured)


def _says_typename(name: Node) -> bool:
    return isinstance(name.parent, TypeName) and "typename" in name.parent.specifiers


def _lacks_typename(name: Identifier) -> bool:
    if not name.scope or not _is_in_a_template(name) or not _is_open(named_type(name.scope), name):
        return False
    if isinstance(name.parent, TypeName):
        return True
    if found := declarations(name):
        return all(isinstance(each, TypedefDecl | ClassDecl) for each in found)
    return _is_only_a_type(file_of(name).program, name.name)


def _declares_a_local(written: TypeName) -> bool:
    """For members and results, clang infers the keyword."""
    group = written.parent
    block = group.parent if isinstance(group, DeclGroup) and group.written is written else None
    is_plain = all(
        word in SPECIFIERS or word in written.rules.words["shared_qualifiers"] for word in written.specifiers
    )
    return isinstance(block, Block) and block.kind == "code" and is_plain


@once
def _is_only_a_type(program: Program, name: str) -> bool:
    """Whether some class has a type of this name, and none a function or a constant."""
    is_type = False
    for file in map(program.file, program.words[name] & gpu_sources(program)):
        for member in filter(None, (file.root.declared_at(at, members=True) for at in file.declaring(name))):
            owner = member.enclosing(ClassDecl)
            if owner and isinstance(member, TypedefDecl | ClassDecl):
                is_type = True
            elif owner and owner.name != name and (isinstance(member, FunctionDecl) or member.says("static")):
                return False
    return is_type


def _stands_as_a_template(name: Identifier | Member) -> bool:
    """Without `template`."""
    if name.arguments is None or name.says_template or name.name.startswith("~"):
        return False
    return name.called is not None if isinstance(name, Member) else _takes_arguments(name)


def _lacks_template(name: Identifier | Member) -> bool:
    if not _is_in_a_template(name):
        return False
    if isinstance(name, Member):
        owner = type_of(name.owner)
        is_inherited = name.owner.words == ["this"] and _has_open_base(owner) and not declarations(name)
        return (is_inherited or _is_open(owner, name)) and not _is_a_class_template(name)
    return name.scope is not None and _is_open(named_type(name.scope), name)


def _is_in_a_template(use: Node) -> bool:
    return any(isinstance(each, Decl) and each.template for each in use.ancestors())


def _has_open_base(owner: Type) -> bool:
    bases = owner.declaration.bases if owner.declaration and owner.declaration.template else []
    return bool(bases) and all(named_type(base).is_dependent for base in bases)


def _is_a_class_template(member: Member) -> bool:
    """Then clang takes the `<` for the start of arguments."""
    program = file_of(member).program
    files = map(program.file, program.declared[member.name])
    return any(isinstance(d, ClassDecl) and d.template for file in files for d in file.declared(member.name))


def _takes_arguments(name: Identifier) -> bool:
    """Tells it from `Traits::size < n`, and from a base class, before which no keyword is needed."""
    whole: Node = name
    while isinstance(whole.parent, Identifier) and whole.parent.scope is whole:
        whole = whole.parent
    is_declared = isinstance(whole.parent, Decl) and whole.parent.qualifier is whole
    return not is_declared and bool(name.called or whole is not name or _says_typename(name))


def _is_open(owner: Type, use: Node) -> bool:
    """Whether a class's members are unknown until instantiation. Those of the class at hand are known."""
    if not owner.is_dependent:
        return False
    around = [each for each in use.ancestors() if isinstance(each, Decl)]
    own_classes = {each.qualifier.name if each.qualifier else each.name for each in around}
    return owner.parameter is not None or (bool(owner.arguments) and owner.name not in own_classes)


@check("stray-template", "stray-typename")
def stray_keywords(file: CppFile) -> Iterator[Hazard]:
    if not is_gpu_source(file):
        return
    text = file.text
    places = [at for at in file.find("template") if text[at + 2] == "(" and text[at + 1] != "<"]
    places += (at for at in file.find("typename") if _is_before_plain_type(file, at))
    for node in map(file.node_at, places):
        if isinstance(node, Identifier | Member):
            is_stray = node.says_template and node.arguments is None and node.called
            if is_stray and not node.name.startswith("operator") and not _is_replaced(node):
                yield Hazard("stray-template", file.place(node.at - 1), node.name)
        elif isinstance(node, TypeName) and (name := node.name) and _has_stray_typename(node, name):
            yield Hazard("stray-typename", file.place(node.first + node.words.index("typename")), name.name)


def _is_before_plain_type(file: CppFile, keyword: int) -> bool:
    """Unlike a template's parameter, or a name with a scope."""
    before, after = file.text[keyword - 1], file.text[file.after_template(keyword + 2)]
    is_parameter = before in ("<", ",") and after in (">", ">>", ",", "=")
    return file.text[keyword + 1].isidentifier() and after != "::" and not is_parameter


def _is_replaced(name: Identifier | Member) -> bool:
    """A macro, or its parameter, may bring the missing part."""
    macro = name.enclosing(MacroDecl)
    parameters = [parameter.name for parameter in macro.parameters or ()] if macro else []
    return (
        name.name in file_of(name).program.defined
        or name.name in ("__VA_ARGS__", *parameters)
        or "##" in name.name
    )


def _has_stray_typename(written: TypeName, name: Identifier) -> bool:
    """Before a name without a scope, in a declaration."""
    user = written.parent
    declared = next(iter(user.declared), None) if isinstance(user, DeclGroup) else user
    return (
        isinstance(declared, VarDecl | TypedefDecl | FunctionDecl)
        and bool(declared.name)
        and _says_typename(name)
        and not (name.scope or name.is_global or written.of or written.enclosing(MacroDecl))
        and SPECIFIERS.union(name.rules.words["shared_qualifiers"]).issuperset(written.specifiers)
        and not _is_replaced(name)
    )


@check("missing-this")
def missing_this(file: CppFile) -> Iterator[Hazard]:
    """clang finds the members of a base class that hangs on a template parameter only through `this->`."""
    if not file.has(_TEMPLATE) or not is_gpu_source(file):
        return
    text = file.text
    colons = (at for at in file.find(":") if text[at - 1] not in ("public", "protected", "private"))
    for derived in map(file.node_at, outside_functions(file, colons)):
        if isinstance(derived, ClassDecl) and derived.body:
            yield from _unqualified_uses(derived.body, derived)
    for function in functions_where(file, lambda at: text[at - 1 - (text[at - 1] == "~")] == "::"):
        if function.template and (owner := owner_of(function)):
            yield from _unqualified_uses(function, owner)


@remembered(dict[str, list[Decl]]())
def _inherited(derived: ClassDecl) -> dict[str, list[Decl]]:
    """The members that only its dependent bases declare."""
    bases = [named_type(base) for base in derived.bases] if derived.template else []
    if not bases or derived.body is None or not all(base.is_dependent for base in bases):
        return {}
    found: dict[str, list[Decl]] = {}
    seen = {derived}
    while known := [base.declaration for base in bases if base.declaration and base.declaration not in seen]:
        seen.update(known)
        found = dict(chain(*(_by_name(base).items() for base in known))) | found
        derived.run.budget.spend(len(found))
        bases = [named_type(written) for base in known for written in base.bases]
    taken = (
        _by_name(derived).keys() | derived.rules.words["standard_functions"] | {each.name for each in seen}
    )
    taken |= {each.used.name for each in derived.groups() if each.used}
    return {name: members for name, members in found.items() if name not in taken}


def _by_name(owner: ClassDecl) -> dict[str, list[Decl]]:
    return group_by(attrgetter("plain_name"), owner.body.declarations if owner.body else ())


def _unqualified_uses(part: Node, derived: ClassDecl) -> Iterator[Hazard]:
    if not (inherited := _inherited(derived)):
        return
    program = file_of(part).program
    found = [part.node_at(at) for at in part.run.positions(inherited, part.first, part.stop)]
    names = [each for each in found if isinstance(each, Identifier) and not (each.scope or each.is_global)]
    # In a macro's arguments, the parser may not see that a name is declared.
    own = {each.name for each in found if isinstance(each, Decl)}
    own |= {name.name for name in names if isinstance(name.parent, Unparsed)}
    for name in names:
        if name.name not in inherited or name.name in own or name.name in program.declared:
            continue
        if (
            _is_in_a_member(name)
            and not declarations(name)
            and any(_fits(name, member) for member in inherited[name.name])
            and not _may_come_from_a_macro(name, derived)
        ):
            yield Hazard("missing-this", name, name.name)


def _may_come_from_a_macro(name: Identifier, derived: ClassDecl) -> bool:
    """A macro in the class's body may declare a member of the same name."""
    return not file_of(name).program.macros_using(frozenset([name.name])).isdisjoint(derived.words)


def _is_in_a_member(name: Identifier) -> bool:
    function = name.enclosing(FunctionDecl)
    is_initialised = isinstance(name.parent, InitList) and name.parent.written is name
    return function is not None and not function.says("static", "friend") and not is_initialised


def _fits(name: Identifier, member: Decl) -> bool:
    """A friend is no member: its arguments find it. What has no type is a constructor or a macro."""
    if isinstance(member, FunctionDecl) and not member.says("friend"):
        has_type = member.written and (member.written.name or member.written.built_in)
        return (
            bool(has_type)
            and name.called is not None
            and len(name.called.arguments) <= len(member.parameters)
        )
    return isinstance(member, VarDecl)
