"""Breaks each shipped rule on purpose, in several ways, and counts the faults that its own examples catch.

    python benchmarks/broken_rules.py [--sample N] [--survivors]

Other rules' examples and the other tests are not run, so the shares are lower bounds.
"""

import argparse
import random
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Any
from unittest import mock

import msgspec
from msgspec.structs import replace

from hipest.config import load_settings
from hipest.extract import worker
from hipest.extract.cpp.vocabulary import Vocabulary
from hipest.extract.pool import Extractor
from hipest.pipeline import Scanner
from hipest.rules.ecosystem import Package
from hipest.rules.examples import Entry, cases, entries, id_of
from hipest.rules.load import load_rules
from hipest.rules.ruleset import RuleSet
from hipest.rules.schema import Rule
from hipest.verify.examples import ExampleRunner

CONDITIONS = ("when", "since", "cured_in", "only", "except_extensions", "in_files_with", "argument", "usage")
LISTS = ("names", "patterns", "headers", "strings", "definitions", "distributions", "cuda_only", "imports")
vocabulary = lru_cache(1)(Vocabulary)
_ONE_LEXER = Lock()  # the extractor's threads would write on one slate


def faults(entry: Entry) -> Iterator[tuple[str, str, Entry | None]]:
    """The kind of fault, where it is, and the entry with it. None is no entry at all."""
    if isinstance(entry, Rule):
        yield "switched off", "", replace(entry, verdict="same")
    elif isinstance(entry, Package) or entry.names or entry.patterns:
        yield "switched off", "", None
    defaults = {field.name: field for field in msgspec.structs.fields(entry)}
    for name in (name for name in CONDITIONS if getattr(entry, name, None)):
        default = {} if name == "when" else defaults[name].default
        yield "a condition dropped", name, replace(entry, **{name: default})
    if isinstance(entry, Rule) and (argument := entry.argument):
        moved = (
            {"fewer_than": argument.fewer_than + 2} if argument.fewer_than else {"index": argument.index + 1}
        )
        yield "another argument tested", "", replace(entry, argument=replace(argument, **moved))
    for name in (name for name in LISTS if getattr(entry, name, None)):
        yield "a list of matches emptied", name, replace(entry, **{name: ()})
        if len(listed := getattr(entry, name)) > 1:
            yield "the last of a list dropped", name, replace(entry, **{name: listed[:-1]})
    if isinstance(entry, Rule):
        for number, dropped in enumerate(entry.replacement):
            changed = (
                *entry.replacement[:number],
                replace(dropped, names=()),
                *entry.replacement[number + 1 :],
            )
            yield "a replacement switched off", dropped.names[0], replace(entry, replacement=changed)


def with_fault(arguments: tuple[Any, ...], entry: Entry, broken: Entry | None) -> RuleSet:
    def swapped(old: tuple[Entry, ...]) -> tuple[Entry, ...]:
        return tuple(filter(None, (broken if each is entry else each for each in old)))

    data, known, *rest = arguments
    known = replace(
        known, advice=swapped(known.advice), trap=swapped(known.trap), package=swapped(known.package)
    )
    return RuleSet(replace(data, rule=swapped(data.rule)), known, *rest)


def extract_here(extractor: Extractor, files: list[tuple[bytes, str]]) -> list[bytes]:
    """Starting a worker for each fault would take ten times as long as its examples."""
    with _ONE_LEXER:
        words = vocabulary(extractor._rules)
        return [msgspec.msgpack.encode(worker._extract(*file, words)) for file in files]


def is_caught(rules: RuleSet, entry: Entry, broken: Entry | None) -> bool:
    # An entry that is gone, or says `same`, would take its claims with it.
    claimant = entry if broken is None or getattr(broken, "verdict", "") == "same" else broken
    changed = [each for each in getattr(claimant, "replacement", ()) if not each.names]
    own = [case for case in cases(claimant) if not changed or case.replacement in changed]
    with (
        mock.patch("hipest.pipeline.load_rules", return_value=rules),
        mock.patch.object(Extractor, "_ask", extract_here),
        Scanner(load_settings(None, {"jobs": 1, "cache": False}), Path.cwd()) as scanner,
    ):
        return any(ExampleRunner(scanner).failures(own))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--survivors", action="store_true", help="list the faults that were not caught")
    parser.add_argument("--sample", type=int, help="how many rules to break, if not all")
    options = parser.parse_args()
    with mock.patch("hipest.rules.load.RuleSet", wraps=RuleSet) as constructor:
        shipped = load_rules()
    made, caught = Counter[str](), Counter[str]()
    costly = [e for e in entries(shipped) if not isinstance(e, Rule) or e.verdict in ("manual", "review")]
    for entry in random.Random(0).sample(costly, min(options.sample or len(costly), len(costly))):
        if is_caught(shipped, entry, entry):
            print(f"left out, because its examples fail as it is: {id_of(entry)}")
            continue
        for kind, where, broken in faults(entry):
            made[kind] += 1
            if is_caught(with_fault(constructor.call_args.args, entry, broken), entry, broken):
                caught[kind] += 1
            elif options.survivors:
                print(f"survived: {id_of(entry)}: {kind} {where}", flush=True)
    print("| Fault | Made | Caught |\n|---|---|---|")
    for kind, total, found in [
        *((k, made[k], caught[k]) for k in made),
        ("all", made.total(), caught.total()),
    ]:
        print(f"| {kind} | {total} | {found} ({found / total:.0%}) |")


if __name__ == "__main__":
    main()
