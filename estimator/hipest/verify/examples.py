"""`hipest rules test`: scans each example, and says where its entry did not do what the example claims."""

import copy
import posixpath
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from hipest.classify.judge import Judge
from hipest.errors import HipestError, NothingToScanError, UnreadableError
from hipest.model import Result
from hipest.model.tree import Listing
from hipest.pipeline import Scanner
from hipest.rules.ecosystem import Advice, Package
from hipest.rules.examples import Case, Entry, id_of
from hipest.rules.schema import Rule
from hipest.util.boundary import Boundary
from hipest.util.words import some

_MOST_SHOWN = 4


class _ExampleTree:
    """An example's files, which are never written to a disk."""

    root, prefix, is_past = Path("/example"), "", False

    def __init__(self, files: Mapping[str, str]) -> None:
        self._files = {posixpath.normpath(path): text for path, text in files.items()}
        self.starts, self.boundary = [""], Boundary([self.root])

    def revision(self) -> None:
        return None

    def listing(self) -> Listing:
        return Listing(sorted(self._files))

    def has(self, path: str) -> bool:
        return path in self._files

    def name_today(self, path: str) -> str:
        return path

    def read(self, path: str) -> bytes:
        if path not in self._files:
            raise UnreadableError("no such file in the example")
        return f"{self._files[path]}\n".encode()


class ExampleRunner:
    """Scans examples for any target, release and route with the rules and workers of one scanner."""

    def __init__(self, scanner: Scanner) -> None:
        self._scanner, self._rules = scanner, scanner.rules
        self._judge = cache(self._new_judge)

    def failures(self, cases: Iterable[Case], own: Collection[str] = ()) -> Iterator[tuple[Case, str]]:
        """`own` holds the ids of the user's entries, which may take over the examples of shipped ones."""
        for case in cases:
            try:
                result = self.scan(case)
            except HipestError as error:
                yield case, str(error)
                continue
            taken_over = id_of(case.entry) not in own and any(site.rule in own for site in result.sites)
            if not taken_over and (problem := _problem(case, result)):
                yield case, problem

    def scan(self, case: Case) -> Result:
        if case.example.rules:
            return self._scan_with_own_rules(case)
        scanner, judge = copy.copy(self._scanner), self.judge_for(case)
        scanner.judge, scanner.settings = judge, replace(scanner.settings, route=case.example.route)
        tree = _ExampleTree(case.files)
        try:
            return scanner.scan(tree, what_if=False)
        except NothingToScanError:
            if any(map(self._rules.ecosystem.kind_of, case.files)):
                return scanner.empty(tree)  # a build file with nothing to report
            raise HipestError(f"a scan reads no file named {some(case.files, _MOST_SHOWN)}") from None

    def _scan_with_own_rules(self, case: Case) -> Result:
        settings = self._scanner.settings
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "example.toml")
            path.write_text(case.example.rules, encoding="utf-8")
            with Scanner(replace(settings, rules=(*settings.rules, str(path))), Path.cwd()) as scanner:
                return ExampleRunner(scanner).scan(case._replace(example=replace(case.example, rules="")))

    def judge_for(self, case: Case) -> Judge:
        """What the example asks for. Otherwise the defaults, or else the first on which its entry holds."""
        rules, example = self._rules, case.example
        known = [None, *rules.data.typical_targets, *(target.name for target in rules.data.target)]
        targets = [example.target] if example.target else known
        releases = [example.rocm] if example.rocm else [None, *reversed(rules.releases)]
        judges = (self._judge(target, release) for release in releases for target in targets)
        holding = (judge for judge in judges if _holds(case.entry, judge))
        return next(holding, self._judge(example.target, example.rocm))

    def _new_judge(self, target: str | None, release: str | None) -> Judge:
        return Judge(self._rules, self._rules.target(target), self._rules.release(release))


def _holds(entry: Entry, judge: Judge) -> bool:
    if isinstance(entry, Advice):
        target = judge.target
        return all(getattr(target, key) in on for key, on in entry.when.items() if hasattr(target, key))
    return isinstance(entry, Package) or judge.holds(entry)


def _problem(case: Case, result: Result) -> str | None:
    entry, wanted = case.entry, id_of(case.entry)
    if result.skipped:
        return f"{result.skipped[0].file} was not read: {result.skipped[0].reason}"
    found = [(item.rule, item.line) for items in (result.sites, result.advisories) for item in items]
    if isinstance(entry, Package):
        found += [
            (wanted, used.line) for used in result.libraries if used.name == entry.name and used.missing
        ]
    lines = [line for rule, line in found if rule == wanted]
    where = f"{result.yardstick.target}, ROCm {result.yardstick.rocm}"
    if isinstance(entry, Rule) and entry.verdict == "same":  # it decides that there is no site
        return f"there is a site of {found[0][0]} ({where})" if found and case.role == "bad" else None
    if case.role == "bad" and case.replacement and lines:
        causes = [site.cause for site in result.sites if site.rule == wanted]
        chosen = isinstance(entry, Rule) and case.replacement in map(entry.replacement_for, causes)
        return None if chosen else f"the replacement is not for {some(causes, _MOST_SHOWN)} ({where})"
    if case.role == "bad":
        others = some((rule for rule, _ in found), _MOST_SHOWN) or "nothing"
        return None if lines else f"the rule does not match; the scan found {others} ({where})"
    if lines:
        return f"the rule matches on line {lines[0]} ({where})"
    manual = (site for site in result.sites if site.verdict == "manual" and case.role == "fixed")
    return next((f"line {site.line} is still manual, by {site.rule} ({where})" for site in manual), None)
