"""Which words are worth recording, so that the rest of a file costs nothing later."""

from collections.abc import Callable, Set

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
        self.fields = {name[1:] for name in rules.rule_names() if name.startswith(".")}
        patterns = rules.patterns
        runtime = rules.rules["dynamic-parallelism"].library
        self._tests: dict[str, Callable[[str], object]] = {
            "suspect": lambda word: word in self.members or self._suspect(word),
            "runtime": lambda word: rules.is_renamed(word) and rules.names[word].library == runtime,
            **{key: patterns[key].match for key in ("hip_name", "warp_word", "warp_constant")},
            **{key: patterns[key].fullmatch for key in ("integer_type", "vector_type")},
        }
        self.kinds: dict[str, set[str]] = {kind: set() for kind in self._tests}
        """The words met so far that pass each test. Files share most words, so each is tested once."""
        self._seen: set[str] = set()

    def learn(self, tokens: Set[str]) -> None:
        if len(self._seen) > _MOST_WORDS:
            self._seen.clear()
        new = list(filter(str.isidentifier, tokens - self._seen))
        self._seen.update(new)
        for kind, test in self._tests.items():
            self.kinds[kind].update(filter(test, new))

    def _suspect(self, word: str) -> bool:
        """Whether an unqualified word could be a site under any target or release."""
        rules = self.rules
        if word in self.roots:
            return False
        if rules.for_name(word) or word in rules.overloaded:
            return True
        if row := rules.names.get(word):
            return row.hip != word or release_key(row.since) > release_key(rules.releases[0])
        return bool(
            word in rules.later or rules.libraries.of_name(word) or rules.patterns["lookalike"].match(word)
        )

    def could_be_namespace(self, root: str, second: str) -> bool:
        """Any short or lower-case qualifier may be an alias that some header sets up."""
        if root in self.roots or second in self.members or second in self.namespace_parts:
            return root != "std"
        return root != "std" and (root[0].islower() or 1 < len(root) <= 4)
