"""The source edits of one file."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from hipest.fix.text import Change, FileLayout, StoredText
from hipest.model import Site
from hipest.rules.fixes import Edit
from hipest.rules.ruleset import RuleSet
from hipest.util.ptx import as_statement


class FileEdits:
    def __init__(self, data: bytes, rules: RuleSet) -> None:
        self._file, self._rules = StoredText(data), rules
        self._changes: list[Change] = []
        self._added: dict[int, list[str]] = {}
        """Whole lines, by the line that they go before."""
        self._renumbered: set[int] = set()
        self._preambles: set[str] = set()

    @cached_property
    def _layout(self) -> FileLayout:
        return FileLayout(self._file)

    def add(self, site: Site, edit: Edit) -> None:
        """A site that is not as the edit expects is left, and the scan after the fix still finds it."""
        if edit.within == "statement":
            self._guard(site)
            return
        changes = list(self._substitutions(site, edit))
        self._changes += changes
        if changes and edit.preamble and edit.preamble not in self._preambles:
            self._add_preamble(edit.preamble)

    def result(self) -> bytes:
        file = self._file
        added = [file.insertion(line, "".join(texts)) for line, texts in self._added.items()]
        return file.changed(
            [*added, *(self._layout.renumbering(self._renumbered) if added else ()), *self._changes]
        )

    def _add_preamble(self, preamble: str) -> None:
        self._preambles.add(preamble)
        if preamble.strip().partition("\n")[0] not in self._file.text:
            self._add_lines(top := self._layout.top(), preamble)
            self._renumbered.add(top)

    def _add_lines(self, before: int, text: str) -> None:
        self._added.setdefault(before, []).append(text)

    def _substitutions(self, site: Site, edit: Edit) -> Iterator[Change]:
        file = self._file
        if edit.within == "line":
            start, text = file.start(site.line), file.lines[site.line - 1]
        else:
            start, stop = map(file.offset, site.span or (0, 0))
            text = file.text[start:stop]
        taken: list[range] = []
        for find, new in edit.changes_for(_symbol(site, edit)):
            for match in find.finditer(text):
                if _is_free(match.span(), taken):
                    taken.append(range(*match.span()))
                    yield Change(start + match.start(), start + match.end(), match.expand(new))

    def _guard(self, site: Site) -> None:
        lines = self._file.lines
        line, in_macro = lines[site.line - 1], site.line > 1 and lines[site.line - 2].rstrip().endswith("\\")
        replacement = self._rules.rules[site.rule].replacement_for(site.cause)
        statement = replacement and as_statement(line, replacement.code)
        if in_macro or not statement:
            return
        indent = line[: len(line) - len(line.lstrip())]
        self._add_lines(site.line, f"#ifdef __HIP__\n{indent}{statement}\n#else\n")
        self._add_lines(site.line + 1, "#endif\n")
        self._renumbered.add(site.line + 1)


def _symbol(site: Site, edit: Edit) -> str:
    return site.cause if site.rule in edit.rules else site.symbol


def _is_free(span: tuple[int, int], taken: Iterable[range]) -> bool:
    return all(span[1] <= other.start or other.stop <= span[0] for other in taken)
