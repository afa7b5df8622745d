"""The NVIDIA libraries that build files link."""

import re
from collections.abc import Mapping

from hipest.checks.setup.advice import for_build, listed
from hipest.model import Advisory, Library
from hipest.model.findings import library_record
from hipest.model.notes import Notes
from hipest.rules.ruleset import RuleSet


def linked(notes: Mapping[str, Notes], rules: RuleSet) -> tuple[list[Library], list[Advisory]]:
    known = rules.ecosystem
    # Backwards, so that -lcublas is cuBLAS and not the later entry for cuBLASXt, which it also holds.
    by_link = {link.lower(): library for library in reversed(rules.data.library) for link in library.links}
    by_link |= {
        new: by_link[old.lower()] for new, old in known.link_aliases.items() if old.lower() in by_link
    }
    own = {name.lower() for file in notes.values() for name in file.provides}
    libraries, advisories = [], []
    for path, file in notes.items():
        # find_package(CUDA) is the toolkit, not the driver's library.
        links = (use for use in file.links if use.name != "CUDA" and use.name.lower() not in own)
        uses = [(use, by_link[use.name.lower()]) for use in links if use.name.lower() in by_link]
        uses.sort(key=lambda pair: pair[0].line)
        if not uses:
            continue
        # A find module only looks libraries up. Code or a link line shows which of them are used.
        if not (file.rocm_branch or re.search(rules.data.components.find_module, path)):
            libraries += [library_record(library, path, use.line) for use, library in uses]
        values = {
            "found": listed(use.name for use, _ in uses),
            "counterparts": listed(f"{lib.counterpart or 'nothing'} for {lib.name}" for _, lib in uses),
        }
        advisories.append(
            for_build(known.advice_for("cuda-link", ""), path, file, uses[0][0].line, values, known)
        )
    return libraries, advisories
