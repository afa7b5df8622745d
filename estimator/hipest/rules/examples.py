"""The examples that rules, advice, traps and packages carry, with their defaults filled in."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from hipest.rules.ecosystem import Advice, Package, package_rule
from hipest.rules.ruleset import RuleSet
from hipest.rules.schema import Example, Replacement, Rule

Entry = Rule | Advice | Package
Role = Literal["bad", "good", "fixed"]
ROLES: tuple[Role, ...] = ("bad", "good", "fixed")
_USUAL_NAMES = {
    "cmake": "CMakeLists.txt",
    "make": "Makefile",
    "shell": "run.sh",
    "docker": "Dockerfile",
    "compose": "compose.yaml",
    "setup": "setup.py",
}


class Case(NamedTuple):
    """One example of one entry."""

    entry: Entry
    role: Role
    number: int
    """Counted from 1 among the entry's examples in this role."""
    example: Example
    replacement: Replacement | None
    """The replacement that carries it, if the entry itself does not."""

    @property
    def label(self) -> str:
        return f"{id_of(self.entry)}, {self.role} example {self.number}"

    @property
    def files(self) -> dict[str, str]:
        example = self.example
        main = {example.file or _usual_name(self.entry): example.code}
        return (main if example.code or not example.files else {}) | example.files

    @property
    def conditions(self) -> str:
        """What it is scanned with, where the example says."""
        example = self.example
        parts = [example.target, example.rocm and f"ROCm {example.rocm}"]
        return ", ".join(filter(None, [*parts, "built by PyTorch" if example.route == "pytorch" else None]))

    @property
    def listing(self) -> str:
        """The code, under the names of its files if those matter."""
        if not (self.example.file or self.example.files):
            return self.example.code.strip("\n")
        return "\n".join(f"--- {path}\n{code.strip()}" for path, code in self.files.items())


def entries(rules: RuleSet) -> list[Entry]:
    known = rules.ecosystem
    return [*rules.data.rule, *known.advice, *known.trap, *known.package]


def id_of(entry: Entry) -> str:
    return package_rule(entry.name) if isinstance(entry, Package) else entry.id


def cases(entry: Entry) -> Iterator[Case]:
    """The entry's own examples, then those of its replacements."""
    replacements = [None, *entry.replacement] if isinstance(entry, Rule) else [None]
    for role in ROLES:
        written = ((example, each) for each in replacements for example in getattr(each or entry, role))
        for number, (example, replacement) in enumerate(written, 1):
            yield Case(entry, role, number, Example.of(example), replacement)


def _usual_name(entry: Entry) -> str:
    if isinstance(entry, Advice):
        return _USUAL_NAMES.get(entry.kinds[0], "example.py") if entry.kinds else "example.py"
    return "example.cu" if isinstance(entry, Rule) else "requirements.txt"
