"""Which libraries the project uses, and how much of each has a twin."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from hipest.classify.sites import Part
from hipest.model import Library, LibraryUnit
from hipest.rules import schema


@dataclass
class _Use:
    library: schema.Library
    file: str
    line: int
    functions: dict[str, bool] = field(default_factory=dict)
    """Each function called, and whether it has a twin."""


class LibraryUses:
    def __init__(self) -> None:
        self._uses: dict[str, _Use] = {}

    def add(self, library: schema.Library, file: str, line: int) -> _Use:
        if library.name not in self._uses:
            self._uses[library.name] = _Use(library, file, line)
        return self._uses[library.name]

    def add_parts(self, file: str, parts: Iterable[Part]) -> None:
        for place, subject, ruling, _ in parts:
            if ruling.library and ruling.rule.verdict in ("auto", "manual", "same"):
                use = self.add(ruling.library, file, place.line)
                if subject.called:
                    works = ruling.rule.verdict != "manual" or ruling.rule.id == "not-rewritten"
                    use.functions[subject.symbol] = works or (
                        ruling.library.relation == "drop-in" and not ruling.library.same_names
                    )

    def records(self, unit: LibraryUnit) -> list[Library]:
        return [_record(self._uses[name], unit) for name in sorted(self._uses, key=str.lower)]


def _record(use: _Use, unit: LibraryUnit) -> Library:
    known, twins = use.library, sum(use.functions.values())
    lacking = 0 if known.core or unit == "library" else len(use.functions) - twins
    return Library(
        name=known.name,
        relation=known.relation,
        counterpart=known.counterpart or None,
        missing=known.missing,
        file=use.file,
        line=use.line,
        note=known.note,
        fix=known.fix,
        redesign=known.redesign,
        functions=len(use.functions),
        functions_with_twin=twins,
        units=max(lacking, int(known.missing)),
    )
