"""Which words are worth recording, so that the rest of a file costs nothing later."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import filterfalse

from hipest.rules.ruleset import RuleSet, release_key

_MOST_WORDS = 500_000


class Vocabulary:
    def __init__(self, rules: RuleSet) -> None:
        self.rules = rules
        qualified = [name.split("::") for name in rules.rule_names() if "::" in name]
        namespaces = [name.split("::") for name in rules.libraries.namespaces]
        self.roots = {parts[0] for parts in (*qualified, *namespaces)}
        self.namespace_parts = {part for parts in namespaces for part in parts}
        self.members = {member for library in rules.data.library for member in library.members}
        self.members |= {parts[-1] for parts in qualified}
        self.fields = {name[1:] for name in (*rules.rule_names(), *rules.fixes.watched) if name[0] == "."}
        oldest = release_key(rules.releases[0])
        listed = {n for n, row in rules.names.items() if row.hip != n or release_key(row.since) > oldest}
        listed_or_ruled = (
            listed | {*rules.rule_names(), *rules.overloaded, *rules.later} | self.members
        ) - self.roots
        self.kinds: dict[str, set[str]] = defaultdict(set)
        """Words by kind: the tables', and those met so far. Files share most, so each is tested once."""
        self.kinds["suspect"] = listed_or_ruled | rules.fixes.watched
        self._seen: set[str] = set()

    def learn(self, tokens: Iterable[str]) -> None:
        """A suspect is an unqualified word that could be a site under some target or release."""
        if len(self._seen) > _MOST_WORDS:
            self._seen.clear()
        new = list(filter(str.isidentifier, filterfalse(self._seen.__contains__, tokens)))
        self._seen.update(new)
        rules, patterns = self.rules, self.rules.patterns
        for test in (rules.any_pattern.fullmatch, rules.libraries.prefix.match, patterns["lookalike"].match):
            self.kinds["suspect"].update(set(filter(test, new)) - self.roots)
        self.kinds["hip_name"].update(filter(patterns["hip_name"].match, new))

    def suspects_among(self, words: list[str]) -> set[str]:
        self.learn(words)
        return self.kinds["suspect"].intersection(words)

    def could_be_namespace(self, root: str, second: str) -> bool:
        """Any short or lower-case qualifier may be an alias that some header sets up."""
        if root in self.roots or second in self.members or second in self.namespace_parts:
            return root != "std"
        return root != "std" and (root[0].islower() or 1 < len(root) <= 4)
