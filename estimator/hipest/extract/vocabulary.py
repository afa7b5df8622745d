"""Which words are worth recording, so that the rest of a file costs nothing later."""

from functools import cache

from hipest.rules.ruleset import RuleSet, release_key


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
        self.suspect = cache(self._suspect)

    def _suspect(self, word: str) -> bool:
        """Whether an unqualified word could be a site under any target or release."""
        rules = self.rules
        if not word.isidentifier() or word in self.roots:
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
