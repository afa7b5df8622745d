"""Breaks the detectors in `hipest/checks` on purpose, and counts the faults that the tests catch.

    python benchmarks/broken_checks.py [--sample N] [--survivors]

The tests are the rules' examples, `tests/checks` and `tests/test_cases.py`. Each detector is switched off,
and a seeded sample of small changes is made to the modules' functions. Such a change is tried on at most
`MOST_TESTS` of the tests that reach its line, so the shares are lower bounds.
"""

import argparse
import ast
import copy
import inspect
import random
import signal
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from types import CodeType, FrameType, FunctionType
from typing import Any, NamedTuple
from unittest import mock

import pytest
from _pytest.runner import runtestprotocol

from hipest import checks
from hipest.checks.check import CHECKS
from hipest.checks.hazards import FAMILIES, check_files
from hipest.config import load_settings
from hipest.pipeline import Scanner
from hipest.rules.examples import Case, cases
from hipest.verify.examples import ExampleRunner

ROOT = Path(__file__).parents[1]
FOLDER = str(Path(checks.__file__).parent)
MOST_TESTS = 30
SECONDS_PER_TEST = 30
OPPOSITES = {
    ast.Eq: ast.NotEq, ast.In: ast.NotIn, ast.Is: ast.IsNot, ast.Lt: ast.GtE, ast.Gt: ast.LtE,
    ast.And: ast.Or,
}  # fmt: skip
OPPOSITES |= {new: old for old, new in OPPOSITES.items()}
Test = Callable[[], bool]
"""Says whether it passed."""


class Fault(NamedTuple):
    kind: str
    function: FunctionType
    lines: range
    tree: ast.FunctionDef


def changes(node: ast.AST) -> Iterator[tuple[str, str, Any]]:
    """The kind of fault, a field of the node, and a wrong value for it."""
    match node:
        case ast.Compare(ops=[first, *rest]) if type(first) in OPPOSITES:
            yield "a comparison reversed", "ops", [OPPOSITES[type(first)](), *rest]
        case ast.BoolOp(op=operator, values=values):
            yield "`and` and `or` swapped", "op", OPPOSITES[type(operator)]()
            yield "the last operand of a condition dropped", "values", [values[0], *values[:-1]]
        case ast.If(test=test):
            yield "an `if` negated", "test", ast.UnaryOp(ast.Not(), test)
        case ast.Constant(value=int(number)) if not isinstance(number, bool):
            yield "a number raised by one", "value", number + 1


def faults() -> Iterator[Fault]:
    families = tuple(family.__name__ for family in FAMILIES)
    modules = [module for name, module in sys.modules.items() if name.startswith(families)]
    for module in sorted(modules, key=lambda module: module.__name__):
        for tree in ast.parse(inspect.getsource(module)).body:
            if not isinstance(tree, ast.FunctionDef):
                continue
            function = inspect.unwrap(getattr(module, tree.name))
            if function in map(inspect.unwrap, CHECKS):
                empty = copy.copy(tree)
                empty.body = ast.parse("return ()").body
                yield Fault("a detector switched off", function, _lines(tree), empty)
            for number, node in enumerate(ast.walk(tree)):
                for kind, field, value in changes(node):
                    broken = copy.deepcopy(tree)
                    setattr(list(ast.walk(broken))[number], field, value)
                    yield Fault(kind, function, _lines(node), broken)


def _lines(node: Any) -> range:
    return range(node.lineno, node.end_lineno + 1)


def lines_reached(test: Test) -> set[tuple[str, int]]:
    """Empty for a test that fails as things are."""
    reached = set()

    def trace(frame: FrameType, *_: object) -> Any:
        if not frame.f_code.co_filename.startswith(FOLDER):
            return None
        reached.add((frame.f_code.co_filename, frame.f_lineno))
        return trace

    def traced(*arguments: Any) -> Any:
        sys.settrace(trace)
        try:
            return check_files(*arguments)
        finally:
            sys.settrace(None)

    with mock.patch("hipest.checks.hazards.check_files", traced):
        return reached if test() else set()


def is_caught(fault: Fault, tests: list[Test]) -> bool:
    original = fault.function.__code__
    module = ast.fix_missing_locations(ast.Module([fault.tree], []))
    constants = compile(module, original.co_filename, "exec").co_consts
    fault.function.__code__ = next(
        c for c in constants if isinstance(c, CodeType) and c.co_name == original.co_name
    )
    try:
        for test in tests:
            signal.alarm(SECONDS_PER_TEST)
            if not test():
                return True
    except Exception:
        return True
    finally:
        signal.alarm(0)
        fault.function.__code__ = original
    return False


class Benchmark:
    """A pytest plugin that takes over the loop over the tests."""

    def __init__(self, options: argparse.Namespace, runner: ExampleRunner, examples: list[Case]) -> None:
        self.options, self.runner, self.examples = options, runner, examples

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        tests: list[Test] = [partial(self._example_passes, case) for case in self.examples]
        tests += [partial(self._item_passes, item) for item in session.items]
        everything = list(faults())
        reaching = defaultdict(set)
        for number, test in enumerate(tests):
            for place in lines_reached(test):
                reaching[place].add(number)
        chance = random.Random(0)
        small = [fault for fault in everything if fault.kind != "a detector switched off"]
        chosen = [fault for fault in everything if fault not in small]
        chosen += chance.sample(small, min(self.options.sample, len(small)))
        made, caught = Counter[str](), Counter[str]()
        for fault in chosen:
            file = fault.function.__code__.co_filename
            # The tests that reach the rarest lines of the function are the ones written for it.
            rarity = [reaching[file, line] for line in _lines(fault.tree) if reaching[file, line]]
            near = set().union(*(reaching[file, line] for line in fault.lines))
            order = dict.fromkeys(n for group in sorted(rarity, key=len) for n in sorted(group & near)[::-1])
            made[fault.kind] += 1
            print(f"{made.total()} of {len(chosen)}", end="\r", file=sys.stderr, flush=True)
            tried = list(order)[:MOST_TESTS] + ([] if fault in small else sorted(near))
            if is_caught(fault, [tests[number] for number in tried]):
                caught[fault.kind] += 1
            elif self.options.survivors:
                print(f"survived: {Path(file).name}:{fault.lines[0]}: {fault.kind}", flush=True)
        print(f"{len(small)} small changes are possible.\n| Fault | Made | Caught |\n|---|---|---|")
        for kind, total in [*made.items(), ("all", made.total())]:
            found = caught.get(kind, caught.total() * (kind == "all"))
            print(f"| {kind} | {total} | {found} ({found / total:.0%}) |")
        return True

    def _example_passes(self, case: Case) -> bool:
        return not any(self.runner.failures([case]))

    def _item_passes(self, item: Any) -> bool:
        # With the session as the next item, its scanners live on, and with them what they extracted.
        return not any(report.failed for report in runtestprotocol(item, log=False, nextitem=item.session))


def _too_slow(*_: object) -> None:
    raise TimeoutError


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sample", type=int, default=300, help="how many small changes to try")
    parser.add_argument("--survivors", action="store_true", help="list the faults that were not caught")
    signal.signal(signal.SIGALRM, _too_slow)
    with Scanner(load_settings(None, {"jobs": 1, "cache": False}), ROOT) as scanner:
        named = {rule for rules in CHECKS.values() for rule in rules}
        detected = [
            rule
            for rule in scanner.rules.data.rule
            if rule.id in named or rule.argument or rule.usage or rule.strings or rule.definitions
        ]
        examples = [case for rule in detected for case in cases(rule) if not case.replacement]
        benchmark = Benchmark(parser.parse_args(), ExampleRunner(scanner), examples)
        paths = [str(ROOT / "tests/checks"), str(ROOT / "tests/test_cases.py")]
        pytest.main(["-n0", "-q", "-s", "--tb=no", "-p", "no:cacheprovider", *paths], plugins=[benchmark])


if __name__ == "__main__":
    main()
