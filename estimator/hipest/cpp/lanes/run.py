"""Runs a function's syntax tree in all the threads of a block at once. `analysis.py` says what for."""

import re
from collections import defaultdict
from collections.abc import Callable
from itertools import count
from math import prod
from operator import eq
from typing import NamedTuple

from hipest.cpp.budget import LimitError
from hipest.cpp.lanes.machine import Access, Machine, Store
from hipest.cpp.lanes.paths import Path, Paths, Place, is_own, target
from hipest.cpp.lanes.threads import WAVEFRONT, depends_on_thread, usual_value, warp_words
from hipest.cpp.lanes.toolkit import Toolkit
from hipest.cpp.lanes.values import (
    LOADED,
    NO,
    OF_BLOCK,
    UNDEFINED,
    VOTED,
    YES,
    Value,
    both,
    calculated,
    chosen,
    column,
    combined,
    converted,
    moved,
    negated,
    rows,
    term,
    truth,
)
from hipest.cpp.macros import branch_of, expansions, is_live
from hipest.cpp.program import file_of
from hipest.cpp.semantics.functions import definitions, passed_values
from hipest.cpp.semantics.meaning import callees, declared_type, is_type, owner_of, type_of
from hipest.cpp.semantics.spaces import is_in_shared_memory, is_kernel
from hipest.cpp.semantics.values import bounds_of, size_of
from hipest.cpp.semantics.variables import initial_value, is_local, is_parameter, only_value, variable_of
from hipest.cpp.syntax.nodes import (
    ASSIGNMENTS,
    COMPARISONS,
    Abandoned,
    Binary,
    Block,
    Call,
    Cast,
    Conditional,
    Constant,
    Decl,
    DeclGroup,
    FunctionDecl,
    Identifier,
    If,
    InitList,
    Jump,
    Lambda,
    Loop,
    Member,
    Node,
    Subscript,
    TypeName,
    Unary,
    VarDecl,
)
from hipest.model.project import State
from hipest.util.expression import UNARY

_MOST_STEPS = 2500
_MOST_TOKENS = 1400
"""Hardly any longer function ends within those steps."""
_TOO_LONG = "too many steps"
_THREADS_IN_A_STEP = 512
_FEW_ROUNDS, _MOST_ROUNDS = 2, WAVEFRONT + 2
MISSING_OPERATION = "a warp operation whose code is not there"
_ANY_SIZE = 2**20
"""In bytes, for an element whose type is not known. No two such elements overlap."""
_ZERO = re.compile(r"(0+\.|\.0)0*[fF]?")
_BY_WAVEFRONTS = {("%", WAVEFRONT), ("/", WAVEFRONT), ("&", WAVEFRONT - 1), (">>", 6)}


class Setting(NamedTuple):
    block: tuple[int, ...]
    is_guessed: bool
    constants: tuple[tuple[Decl, int], ...]
    """The values of template parameters."""


class Run:
    """Raises `LimitError` where it cannot go on."""

    def __init__(self, setting: Setting, lanes: int, wave_size: int = 0) -> None:
        """`wave_size` is what the code reads as such, if not `lanes`."""
        self.setting, self.machine = setting, Machine(prod(setting.block), lanes)
        self._paths = Paths(self.machine)
        self.toolkit = Toolkit(self._paths, setting.block, wave_size or lanes)
        self.seen: dict[Node, list[Access]] = defaultdict(list)
        """The active threads and the value of each expression, each time. For a loop, what it loads."""
        self.entered: set[Node] = set()
        self.passed_by: set[Node] = set()
        """The blocks of code that no thread entered at some time, by a test of its number."""
        self.has_cut_loop = self.counts_wavefronts = self._is_for_results = False
        self.has_cut_serial_loop = False
        """One whose counter is the same in neighbouring lanes."""
        self._calls: list[Node] = []
        self._steps = _MOST_STEPS
        self._this, self._references = Place(None, term("this")), dict[Node, Place]()
        self._variables.update((parameter, Value((number,))) for parameter, number in setting.constants)

    def through(self, function: FunctionDecl, *, for_results: bool = False) -> "Run":
        """A run `for_results` must follow each warp operation, and gives each thread its own arguments."""
        if function.stop - function.first > _MOST_TOKENS:
            raise LimitError(_TOO_LONG)
        threads, self._is_for_results = self.machine.threads, for_results
        own = [threads] if for_results and not is_kernel(function) else []
        self._this = Place(None, term("this", *own))
        for parameter in function.parameters:
            is_index = function.rules.patterns["thread_parameter"].fullmatch(parameter.name)
            self._variables[parameter] = value = threads if is_index else term(parameter.name, *own)
            if parameter.is_reference:
                self._references[parameter] = Place(None, value)
        self.machine.store(function, Store(YES, threads, self._result(function)))
        return self

    def alone(self, expression: Node) -> Value:
        """Its value in all threads, without the code before it. Its variables are worked out as needed."""
        return self._value(expression)

    def _looked_up(self, name: Identifier, variable: VarDecl) -> Value:
        """For a variable that no statement of this run has given a value."""
        if not depends_on_thread(name):
            return _constant(name)
        self._variables[variable] = term(name.name, self.machine.threads)
        if given := only_value(variable) or next(filter(depends_on_thread, passed_values(variable)), None):
            self._variables[variable] = converted(self._value(given), declared_type(variable))
        elif is_parameter(variable):  # by its name
            self._variables[variable] = self.machine.threads
        return self._variables[variable]

    @property
    def _variables(self) -> dict[Node, Value]:
        return self._paths.now.variables

    # Statements

    def _block(self, block: Block, enter: Callable[[Node], None] | None = None) -> None:
        """`enter` lets threads in at the labels of a `switch`."""
        self.entered.add(block)
        paths, outer = self._paths, branch_of(block.parent or block)
        for statement in filter(is_live, block.children()):
            if enter:
                enter(statement)
            if paths.now.is_empty:
                continue
            if (arm := branch_of(statement)) != outer and file_of(statement).unit.state(arm) == State.MAYBE:
                before, others = paths.mark(), paths.split(term(f"#if {arm}"))
                self._statement(statement)
                paths.join([others], before)
            else:
                self._statement(statement)
        if not (block.parent and block.parent.run is not block.run):  # a macro may declare for its user
            for variable in block.declarations:
                self._variables.pop(variable, None)

    def _statement(self, node: Node) -> None:
        match node:
            case DeclGroup():
                for variable in (
                    each for each in node.declared if isinstance(each, VarDecl) and is_own(each)
                ):
                    self._bind(variable, initial_value(variable))
            case If("switch"):
                self._switch(node)
            case If(_, start, condition, then, otherwise):
                if start:
                    self._statement(start)
                self._branch(self._condition(condition), then, otherwise)
            case Loop():
                self._repeat(node)
            case Jump("goto") | Abandoned():
                raise LimitError("goto or deep nesting")
            case Jump(keyword, value) if keyword in self._paths.left:
                if value:
                    result = self._value(value)  # which may change the path at hand
                    self._variables[self._calls[-1]] = result
                self._paths.jump(keyword)
            case _ if not isinstance(node, Jump):
                self._value(node)

    def _condition(self, node: Node) -> Value:
        return truth(self._value(node)).marked(0, without=VOTED)

    def _branch(self, test: Value, then: Block, otherwise: Block | None) -> None:
        paths = self._paths
        before, other = paths.mark(), paths.split(test)
        for arm in (then, otherwise):
            if arm and not paths.now.is_empty:
                self._block(arm)
            elif (
                arm and isinstance(arm.parent, If) and any(map(self._has_varied, arm.parent.condition.parts))
            ):
                self.passed_by.add(arm)
            paths.now, other = other, paths.now
        paths.join([other], before)

    def _has_varied(self, node: Node) -> bool:
        return any(len(value.numbers) > 1 for _, value in self.seen.get(node, [])[-1:])

    def _switch(self, node: If) -> None:
        paths, value = self._paths, self._value(node.condition)
        before, outer = paths.mark(), paths.left
        waiting, paths.left = paths.split(NO), outer | {"break": []}

        def enter(label: Node) -> None:
            nonlocal waiting
            if label.run.text[label.first] in ("case", "default"):
                inside, paths.now = paths.now, waiting
                wanted = label.value if isinstance(label, Jump) else None
                waiting = paths.split(calculated("==", eq, value, self._value(wanted)) if wanted else YES)
                paths.now = inside.joined(paths.now)

        self._block(node.then, enter)
        left, paths.left = paths.left["break"], outer
        paths.join([*left, waiting], before)

    def _repeat(self, loop: Loop) -> None:
        if loop.start:
            self._statement(loop.start)
        paths, loads = self._paths, len(self.machine.loads)
        before, outer = paths.mark(), paths.left
        paths.left = outer | {"break": [], "continue": []}
        for number in count(1):
            if loop.condition and (number > 1 or loop.keyword != "do"):
                paths.left["break"].append(paths.split(self._condition(loop.condition)))
            if paths.now.is_empty:
                break
            changed, matters = self._round(loop)
            is_counted = {*paths.now.active.numbers} <= {0, *before[0].numbers}
            if number >= (_MOST_ROUNDS if is_counted and matters else _FEW_ROUNDS) and not paths.now.is_empty:
                self.has_cut_loop = True
                self.has_cut_serial_loop |= not any(map(_differs_by_lane, changed.values()))
                for variable, value in changed.items():
                    self._variables[variable] = term("later", value)._replace(region=value.region)
                break
        left, paths.left = paths.left["break"], outer
        paths.join(left, before)
        self.seen[loop] += self.machine.loads[loads:]

    def _round(self, loop: Loop) -> tuple[dict[Node, Value], bool]:
        """The variables that it changes, and whether the number of rounds may matter to the lanes."""
        paths, start, exchanges = self._paths, self._variables.copy(), self.machine.exchanges
        before = paths.mark()
        self._block(loop.body)
        skipped, paths.left["continue"] = paths.left["continue"], []
        paths.join(skipped, before)
        if loop.step and not paths.now.is_empty:
            self._value(loop.step)
        changed = {
            each: value for each, value in self._variables.items() if start.get(each, value) is not value
        }
        only_counts = len(loop.body.starts) < 2 and len(changed) > bool(loop.step)
        is_known = only_counts and all(value.is_known for value in changed.values())
        reads_votes = any(value.origins[0] & VOTED for value in changed.values())
        return changed, is_known or reads_votes or self.machine.exchanges > exchanges

    # Variables and memory

    def _bind(self, variable: VarDecl, given: Node | None) -> None:
        kind = declared_type(variable)
        self._references.pop(variable, None)
        if given and variable.is_reference and not variable.says("const"):
            self._references[variable] = self._place(given)
            return
        if kind.declaration and not kind.is_pointer and kind.name in warp_words(file_of(variable).program):
            self.toolkit.misses_operation = True  # constructors are not run
        value = self._value(given) if given else term(variable.name, self.machine.threads)
        self._variables[variable] = converted(value, kind)

    def _place(self, node: Node) -> Place:
        if found := expansions(node):
            return self._place(found[0])
        match node:
            case Identifier() if variable := variable_of(node):
                return self._references.get(variable) or self._home(variable)
            case Member(_, name):
                return self._owner(node).field(name)
            case Unary("*", pointer):
                return target(self._value(pointer))
            case Subscript(array, index):
                return self._element(array, self._value(index))
        return Place(None, term("object", self._value(node)))

    def _home(self, variable: VarDecl) -> Place:
        if is_own(variable):
            return Place(variable)
        if owner_of(variable) and not variable.says("static"):
            return self._this.field(variable.name)
        return Place(
            None, NO._replace(region=variable) if is_in_shared_memory(variable) else term(variable.name)
        )

    def _owner(self, member: Member) -> Place:
        return target(self._value(member.owner)) if member.is_through_pointer else self._place(member.owner)

    def _element(self, array: Node, index: Value) -> Place:
        kind = type_of(array)
        if (bound := next(iter(bounds_of(kind)), None)) and index.is_known and max(index.numbers) >= bound:
            origins = (each | UNDEFINED if n >= bound else each for n, each in rows(*index[:2]))
            index = index._replace(origins=column(origins))
        return target(moved(self._value(array), index, size_of(kind.pointee(), array) or _ANY_SIZE))

    # Expressions

    def _value(self, node: Node) -> Value:
        self._steps -= 1 + self.machine.size // _THREADS_IN_A_STEP
        if self._steps < 0:
            raise LimitError(_TOO_LONG)
        active = self._paths.now.active
        value = self.toolkit.named(node) if isinstance(node, Identifier | Member) else None
        if value is None and isinstance(node, Identifier | Call) and (found := expansions(node)):
            is_undecided = len(found) > 1 and isinstance(node, Identifier)
            value = _constant(node) if is_undecided else self._value(found[0])
        value = value or self._evaluated(node)
        self.seen[node].append((active, value))
        return value

    def _evaluated(self, node: Node) -> Value:
        match node:
            case Identifier():
                return self._named(node)
            case Constant() | Unary("sizeof" | "alignof") | TypeName():
                return _constant(node)
            case Binary():
                return self._binary(node)
            case Member() | Subscript() | Unary("*"):
                return self._held(node)
            case Unary():
                return self._unary(node)
            case Call():
                return self._call(node)
            case Cast(_, operand) | InitList([operand]):
                return converted(self._value(operand), type_of(node))
            case InitList(items):
                return term("list", *map(self._value, items))
            case Conditional(condition, yes, no):
                test = truth(self._value(condition))
                return chosen(test, self._value_if(test, yes), self._value_if(negated(test), no))
        return self._other(node)

    def _other(self, node: Node) -> Value:
        if isinstance(node, Lambda):
            return NO._replace(region=node)
        if isinstance(node, Block):
            self._block(node)
            return NO
        if isinstance(node, DeclGroup):
            self._statement(node)
            return self._variables.get(node.declared[-1], NO) if node.declared else NO
        # Assembly, or a macro that the project lacks. A block in it may or may not run.
        blocks = [part for part in node.parts if isinstance(part, Block)]
        heads = (each for part in node.parts if part not in blocks for each in part.walk())
        names = [each for each in heads if isinstance(each, Identifier) and variable_of(each)]
        value = self.toolkit.foreign(node, names, list(map(self._value, names))) if node.parts else NO
        for block in blocks:
            self._branch(value, block, None)
        return value

    def _value_if(self, test: Value, node: Node) -> Value:
        paths, active = self._paths, self._paths.now.active
        paths.now = Path(both(active, test), self._variables)
        value = NO if paths.now.is_empty else self._value(node)
        paths.now = Path(active, self._variables)
        return value

    def _named(self, name: Identifier) -> Value:
        variable = variable_of(name)
        if variable is None:
            return self._this.address if name.name == "this" else _constant(name)
        if variable not in self._variables and variable not in self._references:
            given = initial_value(variable)
            if variable.is_template_parameter or (variable.is_const and not given and not is_local(variable)):
                return _constant(name)
            if is_own(variable) and not variable.bounds:
                return self._looked_up(name, variable)
            if variable.is_const and given and not variable.bounds:
                return converted(self._value(given), declared_type(variable))
        return self._held(name)

    def _held(self, node: Node) -> Value:
        """An array stands for its address, but one that is a parameter holds an address."""
        place, variable = self._place(node), variable_of(node)
        is_passed = variable and isinstance(variable.parent, FunctionDecl) and not variable.is_reference
        return place.address if type_of(node).bounds and not is_passed else self._paths.read(place)

    def _binary(self, node: Binary) -> Value:
        sign = node.sign
        if sign in ASSIGNMENTS:
            value, place = self._value(node.right), self._place(node.left)
            value = value if sign == "=" else self._combined(node, sign[:-1], self._paths.read(place), value)
            self._paths.write(node, place, value := converted(value, type_of(node.left)))
            return value
        left = self._value(node.left)
        if sign in ("&&", "and"):
            return both(test := truth(left), truth(self._value_if(test, node.right)))
        if sign in ("||", "or"):
            return chosen(test := truth(left), YES, truth(self._value_if(negated(test), node.right)))
        right = self._value(node.right)
        return right if sign == "," else converted(self._combined(node, sign, left, right), type_of(node))

    def _combined(self, node: Node, sign: str, left: Value, right: Value) -> Value:
        if sign in ("+", "-") and not right.region and (left.region or type_of(node).is_pointer):
            size = size_of(type_of(node).pointee(), node) or _ANY_SIZE
            return moved(left, right, size if sign == "+" else -size)
        value = combined(sign, left, right)
        if len(right.numbers) == 1 < len(left.numbers) and left.is_known:
            self.counts_wavefronts |= (sign, right.numbers[0]) in _BY_WAVEFRONTS
            if sign in ("%", "&") and 0 < right.numbers[0] <= WAVEFRONT:
                return value.marked(0, without=OF_BLOCK)
        is_for_one_block = sign in COMPARISONS and len(value.numbers) == 1 and value.origins[0] & OF_BLOCK
        return term(node.spelling, value) if is_for_one_block else value

    def _unary(self, node: Unary) -> Value:
        sign, operand = node.sign, node.operand
        if sign == "&":
            return self._place(operand).address
        if sign in ("++", "--"):
            old = self._paths.read(place := self._place(operand))
            self._paths.write(node, place, new := self._combined(node, sign[0], old, YES))
            return old if node.run.text[node.stop - 1] == sign else new
        value = self._value(operand)
        if sign == "~":
            return converted(combined("^", value, Value((-1,))), type_of(node))
        return (
            converted(calculated(sign, UNARY[sign], value), type_of(node))
            if sign in UNARY
            else term(sign, value)
        )

    # Calls

    def _call(self, call: Call) -> Value:
        if not (is_cast := is_type(call.callee)) and (function := self._callee(call)):
            return self._inlined(function, call)
        values = list(map(self._value, call.arguments))
        if is_cast:
            return converted(values[0], type_of(call)) if len(values) == 1 else term(call.name, *values)
        value, toolkit = self.toolkit.called(call, values), self.toolkit
        if self._is_for_results and toolkit.misses_operation:
            raise LimitError(MISSING_OPERATION)
        if self._is_for_results and toolkit.reads_wave_size and self.machine.has_open_distance:
            raise LimitError("a shuffle of unknown distance")
        return value

    def _callee(self, call: Call) -> FunctionDecl | Lambda | None:
        """Of overloads, the one whose parameters fit best."""
        if variable := variable_of(call.callee):
            held = self._paths.read(self._place(call.callee)).region if is_own(variable) else None
            return held if isinstance(held, Lambda) and held not in self._calls else None
        given = [type_of(each).name for each in call.arguments]

        def fit(function: FunctionDecl) -> int:
            kinds = zip(map(declared_type, function.parameters), given, strict=False)
            return sum(2 if wanted.name == name != "" else wanted.is_dependent for wanted, name in kinds)

        found = [each for each in definitions(callees(call)) if is_live(each) and each not in self._calls]
        return max(found, key=fit, default=None)

    def _inlined(self, function: FunctionDecl | Lambda, call: Call) -> Value:
        outer, callee = self._this, call.callee
        this = self._owner(callee) if isinstance(callee, Member) else outer
        template = (function.template or []) if isinstance(function, FunctionDecl) else []
        explicit = getattr(callee, "arguments", None) or []
        for parameters, given in (template, explicit), (function.parameters, call.arguments):
            for number, parameter in enumerate(parameters):
                if isinstance(parameter, VarDecl):
                    self._bind(parameter, given[number] if number < len(given) else parameter.value)
        self._this = this
        result, self._this = self._result(function), outer
        for parameter in function.parameters:
            self._variables.pop(parameter, None)
        return converted(result, declared_type(function)) if isinstance(function, FunctionDecl) else result

    def _result(self, function: FunctionDecl | Lambda) -> Value:
        paths = self._paths
        before, outer = paths.mark(), paths.left
        paths.left = {keyword: [] for keyword in outer}
        self._calls.append(function)
        if function.body:
            self._block(function.body)
        returned, paths.left = paths.left["return"], outer
        paths.join(returned, before)
        return self._variables.pop(self._calls.pop(), NO)


def _differs_by_lane(value: Value) -> bool:
    return len({*value.numbers[:2]}) > 1 and not value.origins[0] & LOADED


def _constant(node: Node) -> Value:
    if (number := usual_value(node)) is not None:
        return Value((number,))
    return NO if _ZERO.fullmatch(node.spelling) else term(node.spelling)
