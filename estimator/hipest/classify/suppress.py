"""Suppressions: `// hipest: ignore[RULE] reason` in the code, and `[[ignore]]` tables in the config file."""

import re
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from hipest.config import Ignore
from hipest.model import Hint
from hipest.model.facts import Facts
from hipest.model.findings import NO_REASON
from hipest.util.paths import exclusions

# A slip in the list of rules must not read as a bare `ignore`, which would hide every rule.
_COMMENT = re.compile(r"ignore(?:\s*\[([\s,]*[^\]\s,][^\]]*)\]|(?![\w-]|\W*[\[({<=]))[\s:-]*(.*)", re.DOTALL)


@dataclass
class _Suppression:
    rules: list[str]
    """Empty for every rule."""
    reason: str
    label: str
    file: str | None = None
    line: int | None = None
    used: bool = False


def _reason(text: str) -> str:
    return " ".join(text.split()) if any(map(str.isalnum, text)) else NO_REASON


def _starts_with_rule(reason: str, rule_ids: Container[str]) -> bool:
    """`ignore inline-ptx` has lost its brackets. Ids that are plain words may well begin a reason."""
    word = re.split(r"[\s,:]", reason)[0]
    return "-" in word and word in rule_ids


class Suppressions:
    def __init__(
        self, ignores: Sequence[Ignore], files: Mapping[str, Facts], rule_ids: Container[str]
    ) -> None:
        self._configured = [
            (
                exclusions([each.path or "*"]),
                _Suppression([each.rule] if each.rule else [], _reason(each.reason), str(each)),
            )
            for each in ignores
        ]
        self._configured_for = cache(
            lambda file: [e for paths, e in self._configured if paths.match_file(file)]
        )
        self._written: list[_Suppression] = []
        self._by_line: dict[tuple[str, int], list[_Suppression]] = defaultdict(list)
        self._malformed: list[Hint] = []
        for path, facts in files.items():
            # A string that two calls compile is embedded twice.
            for comment in dict.fromkeys(r for code in (facts, *facts.embedded) for r in code.suppressions):
                match = _COMMENT.match(comment.text)
                if match and (match[1] or not _starts_with_rule(match[2], rule_ids)):
                    rules = sorted(set(re.findall(r"[^,\s]+", match[1] or "")))
                    label = f"ignore[{', '.join(rules)}]" if rules else "ignore"
                    entry = _Suppression(rules, _reason(match[2]), label, path, comment.comment_line)
                    self._written.append(entry)
                    for line in range(comment.line, comment.last_line + 1):
                        self._by_line[path, line].append(entry)
                else:
                    message = "This comment is not understood. Write: // hipest: ignore[RULE] reason"
                    self._malformed.append(Hint("suppression", path, comment.comment_line, message))

    def __bool__(self) -> bool:
        return bool(self._configured or self._written)

    def reason(self, rule: str, file: str, first: int, last: int | None = None) -> str | None:
        """Why a finding on these lines is ignored, if it is."""
        lines = range(first, (last or first) + 1)
        entries = [entry for line in lines for entry in self._by_line.get((file, line), ())]
        entries += self._configured_for(file)
        matching = [entry for entry in entries if not entry.rules or rule in entry.rules]
        for entry in matching:
            entry.used = True
        return min((entry.reason for entry in matching), key=NO_REASON.__eq__, default=None)

    def problems(self) -> Iterator[Hint]:
        yield from self._malformed
        for entry in (*self._written, *(entry for _, entry in self._configured)):
            if not entry.used:
                message = f"The suppression {entry.label} matches nothing."
                yield Hint("suppression", entry.file, entry.line, message)
