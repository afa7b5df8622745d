"""Host or device: the execution space of a function, and so of the code in it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Set

from pyroaring import BitMap

from hipest.cpp.macros import branch_of, macros_named, position
from hipest.cpp.program import CppFile, Program, file_of, once
from hipest.cpp.semantics.meaning import owner_of
from hipest.cpp.syntax.keywords import KEYWORDS, space_from
from hipest.cpp.syntax.nodes import (
    Decl,
    DeclGroup,
    FunctionDecl,
    Identifier,
    Lambda,
    MacroDecl,
    Node,
    VarDecl,
    remembered,
)
from hipest.model.facts import Space
from hipest.model.project import State
from hipest.model.units import Units

_UNKNOWN: Space = "unknown"


def written_specifiers(declared: Decl) -> list[str]:
    """The specifiers, attributes and names before a declaration. Any of them may be a macro."""
    group = declared.parent if isinstance(declared.parent, DeclGroup) else None
    written = group.written if group else declared.written
    if written is None:
        return []
    words = [*written.specifiers, *declared.attributes]
    if name := written.name:
        words.append(name.name)
        start = name.run.text[name.first]
        if name.scope and start in file_of(name).program.defined:
            words.append(start)  # `API ::std::size_t` is parsed as one name
    return words + _before_its_if(group) if group else words


@remembered(frozenset[str]())
def specifiers_of(declared: Decl) -> frozenset[str]:
    """Those, with what the project's macros stand for."""
    return frozenset(_expanded(written_specifiers(declared), declared))


def _before_its_if(group: DeclGroup) -> list[str]:
    """Specifiers before an `#if` are parsed with the first declaration in it.

    They belong to that of each arm, and to the one after the `#if` if no arm is taken.
    """
    file, arm = file_of(group), branch_of(group)
    if (
        group.is_expanded
        or not (group.parent and group.first)
        or arm == (above := file.branch(group.first - 1))
    ):
        return []
    chain = file.unit.conditional_of[arm]
    if arm == chain.numbers[0]:
        chain = file.unit.conditional_of[above]
        if above == 0 or chain.has_else or State.ON in map(file.unit.state, chain.numbers):
            return []
    start = file.token_at(chain.arms[0].place)
    first = group.parent.child_at(start)
    if first is group or not (isinstance(first, DeclGroup) and first.written):
        return []
    return [word for word in first.written.specifiers if word in file.text[first.first : start]]


def _expanded(words: list[str], near: Node) -> Iterator[str]:
    """A project's own `#define __device__` is for compilers that lack the word, so it is passed over."""
    pending, seen = [*words], set(words)
    qualifiers = near.rules.words["device_qualifiers"] | near.rules.words["host_qualifiers"]
    while pending:
        name = Identifier(pending.pop(), near.first)
        name.run, name.first = near.run, near.first
        found = [] if name.name in qualifiers else macros_named(name)
        if not found:
            yield name.name
        fresh = {word for macro in found for word in macro.replacement} - seen
        near.run.budget.spend(1 + len(fresh))
        seen |= fresh
        pending += fresh


@remembered(_UNKNOWN)
def space_of(function: FunctionDecl | Lambda) -> Space:
    """From this declaration's own attributes; `unknown` behind a macro that the project lacks."""
    if isinstance(function, Lambda):
        words = frozenset(_expanded(function.specifiers, function))
        space = space_from(words - KEYWORDS, function.rules)
        return space_at(function) or "host" if space == "host" else space
    words, result = specifiers_of(function), function.written and function.written.name
    if result and function.plain_name != getattr(owner_of(function), "name", None):
        words -= {result.name}  # before a constructor, that name is a macro too
    return space_from(words, function.rules)


def space_at(node: Node) -> Space | None:
    """Where the code around a node runs. None outside functions; `unknown` in a macro's definition."""
    inner = node
    for around in node.ancestors():
        if isinstance(around, MacroDecl):
            return "unknown"
        if isinstance(around, FunctionDecl) or (isinstance(around, Lambda) and inner is around.body):
            return space_of(around)
        inner = around
    # A function whose head the parser could not read still has the space of the words in that head.
    number = node.run.file.body_number(position(node))
    return file_of(node).unit.facts.functions[number].space if number >= 0 else None


def side_of(node: Node) -> Space:
    """Like `space_at`, but for which side it is compiled. An `#if` may keep code for both sides to one."""
    space, function = space_at(node) or "host", node.enclosing(FunctionDecl)
    return "unknown" if space == "both" and function and branch_of(node) != branch_of(function) else space


def is_kernel(function: FunctionDecl) -> bool:
    return not function.rules.words["kernel_qualifiers"].isdisjoint(specifiers_of(function))


def is_in_shared_memory(variable: VarDecl) -> bool:
    return not variable.rules.words["shared_qualifiers"].isdisjoint(specifiers_of(variable))


def device_functions_with(file: CppFile, words: Set[str]) -> Iterator[FunctionDecl | MacroDecl]:
    """The functions and macros that hold one of the words and are not for the host alone."""
    return (
        each for each in file.functions_with(words) if isinstance(each, MacroDecl) or space_of(each) != "host"
    )


def device_functions_using(program: Program, words: Set[str], *, kernels: bool = False) -> frozenset[str]:
    """The names of all those in the project, with or without the kernels."""
    files = map(program.file, program.words.with_any(words))
    return frozenset().union(*(_names_using(file, frozenset(file.among(words)), kernels) for file in files))


@once
def _names_using(file: CppFile, words: frozenset[str], kernels: bool) -> frozenset[str]:
    found = device_functions_with(file, words)
    wanted = (each for each in found if kernels or isinstance(each, MacroDecl) or not is_kernel(each))
    return frozenset(each.name for each in wanted if each.name.isidentifier())


@once
def names_leading_to(program: Program, words: frozenset[str]) -> frozenset[str]:
    """The words, with the macros and device functions that use one, through any number of others."""
    found, fresh = set(words), set(words)
    homes = defaultdict[str, BitMap](BitMap)  # of the functions that lead there
    anywhere = set(words)  # with the macros
    while fresh:
        names, fresh = fresh, set()
        for file in map(program.file, program.words.with_any(names)):
            fresh |= (macros := set(file.macros_with(names & anywhere)) - anywhere)
            anywhere |= macros
            places = (
                at for at in file.find_any(names) if file.text[at] in anywhere or _is_call(file, at, homes)
            )
            for user in filter(
                None, map(file.function_at, {file.body_number(at): at for at in places}.values())
            ):
                if user.name in anywhere or file.unit.number in homes[user.name] or not _can_be_used(user):
                    continue
                fresh.add(user.name)
                if isinstance(user, MacroDecl):
                    anywhere.add(user.name)
                else:
                    homes[user.name].add(file.unit.number)
        found |= fresh
    return frozenset(found)


def _is_call(file: CppFile, at: int, homes: Mapping[str, Units]) -> bool:
    """Whether a name may call a function of its `homes`. A file that includes a namesake means that."""
    name, after = file.text[at : at + 2]
    may_construct, is_in_macro = after == "{" or after.isidentifier(), at >= file.code.code_end
    if not (after in ("(", "<") or may_construct or is_in_macro):
        return False
    return homes[name].intersect(file.closure) or not file.program.definers[name].intersect(file.closure)


def _can_be_used(user: FunctionDecl | MacroDecl) -> bool:
    """By other device code. What seems a function in `TEST(a) { }` is the use of a macro."""
    if isinstance(user, MacroDecl):
        return True
    is_macro_use = user.name.isupper() and user.name in file_of(user).program.defined
    return user.name.isidentifier() and not (is_macro_use or space_of(user) == "host" or is_kernel(user))
