"""Extracts what little is known of a tree's files in other languages: their size, and their GPU lines."""

import posixpath
import re
from collections.abc import Iterable

from msgspec.structs import replace

from hipest.extract.languages import KIND
from hipest.extract.pool import Extractor
from hipest.model import Skipped
from hipest.model.facts import Facts
from hipest.model.tree import Tree
from hipest.rules.ruleset import RuleSet


def extract_other_files(
    tree: Tree, files: Iterable[str], extractor: Extractor, rules: RuleSet
) -> tuple[dict[str, Facts], list[Skipped]]:
    """Those with GPU code, and those that are sure to have some and could not be read."""
    languages = rules.data.languages
    any_language = re.compile("|".join(f"(?:{each.files})" for each in languages.values()), re.IGNORECASE)
    wanted = {
        path: [key for key, each in languages.items() if each.has(path)]
        for path in files
        if any_language.fullmatch(posixpath.basename(path))
    }
    found, skipped = {}, []
    for path, keys in list(wanted.items()):
        if languages[keys[0]].compiled:
            found[path] = Facts(languages=dict.fromkeys(wanted.pop(path), 0))
    for path, facts in extractor.read(tree, {p: KIND + "+".join(keys) for p, keys in wanted.items()}, Facts):
        whole = [key for key in wanted[path] if languages[key].is_whole(path)]
        if isinstance(facts, str):
            skipped += [Skipped(path, facts)] * bool(whole)
        elif facts.lines and (whole or facts.languages):
            found[path] = replace(facts, languages=dict.fromkeys(whole, 0) | dict(facts.languages))
    return found, skipped
