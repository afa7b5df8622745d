"""Finds the headers that `hipest fix` wrote. They are not sized; what they cure is credited."""

from collections import defaultdict
from contextlib import suppress

from hipest.errors import UnreadableError
from hipest.model.compat import FOLDER, Compat, is_generated
from hipest.model.tree import Listing, Tree
from hipest.rules.fixes import MAIN_HEADER
from hipest.rules.ruleset import RuleSet
from hipest.util.files import decode, extension_of


def take_compat(tree: Tree, listing: Listing, rules: RuleSet) -> dict[str, Compat]:
    """Moves them out of the listing. Each key is a folder that was fixed: empty, or ending in `/`."""
    found: dict[str, Compat] = defaultdict(Compat)
    taken = set()
    for path in listing.files:
        above, marker, inside = f"/{path}".partition(f"/{FOLDER}/")
        if marker and extension_of(path) not in rules.data.extensions["source"]:  # it writes no source
            with suppress(UnreadableError):  # extraction will say why
                if is_generated(text := decode(tree.read(path))):
                    found[f"{above}/"[1:]].add(inside, text)
                    taken.add(path)
    if taken:
        listing.files = [path for path in listing.files if path not in taken]
    return {folder: compat for folder, compat in found.items() if MAIN_HEADER in compat.files}
