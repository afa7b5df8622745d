"""The source edits of one file."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from hipest.cpp.ptx import translate
from hipest.extract.cpp.lexer import lex
from hipest.fix.text import LINE_END, Change, FileLayout, StoredText
from hipest.model import Site
from hipest.rules.fixes import Edit
from hipest.rules.ruleset import RuleSet
from hipest.util.files import extension_of


class FileEdits:
    def __init__(self, data: bytes, rules: RuleSet) -> None:
        self._file, self._rules = StoredText(data), rules
        self._changes: list[Change] = []
        self._added: dict[int, list[str]] = {}
        """Whole lines, by the line that they go before."""
        self._renumbered: set[int] = set()
        self._split: set[int] = set()
        """The lines that got directives in their middle."""
        self._preambles: set[str] = set()
        self._twins: list[tuple[range, Change]] = []
        """The C++ for each PTX statement, with the text that is copied for it."""

    @cached_property
    def _layout(self) -> FileLayout:
        return FileLayout(self._file)

    def add(self, site: Site, edit: Edit) -> None:
        """A site that is not as the edit expects is left, and the scan after the fix still finds it."""
        if edit.within == "statement":
            self._translate(site)
            return
        changes = list(self._substitutions(site, edit))
        self._changes += changes
        if (changes or not edit.changes) and edit.preamble and edit.preamble not in self._preambles:
            self._add_preamble(
                edit, is_header=extension_of(site.file) in self._rules.data.extensions["header"]
            )

    def result(self) -> bytes:
        file = self._file
        added = [file.insertion(line, "".join(texts)) for line, texts in self._added.items()]
        guards = list(self._guards())
        renumbering = self._layout.renumbering(self._renumbered, self._split) if added or guards else []
        # At one place, a guard ends first, and the next starts after the line has its number.
        return file.changed([*guards[1::2], *added, *renumbering, *guards[::2], *self._changes])

    def _add_preamble(self, edit: Edit, *, is_header: bool) -> None:
        """`#line` makes messages name the wrong lines, so only a source with assertions gets it."""
        file = self._file
        self._preambles.add(edit.preamble)
        if edit.preamble.strip().partition("\n")[0] in file.text:
            return
        self._add_lines(top := self._layout.top(), edit.preamble)
        if not is_header and re.search(r"\b(assert|__LINE__)\b", file.text):
            self._renumbered.add(top)
        if edit.closing:
            is_unfinished = (bottom := self._layout.bottom()) > len(file.lines) and file.lines[-1]
            self._add_lines(bottom, f"\n{edit.closing}" if is_unfinished else edit.closing)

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

    def _translate(self, site: Site) -> None:
        start, stop = map(self._file.offset, site.span or (0, 0))
        tokens = lex(self._file.text[start:stop]).text
        inside = tokens[tokens.index("(") + 1 : -1] if "(" in tokens else []
        if twin := translate(inside, self._rules.fixes, self._rules.rules[site.rule]):
            macro = self._layout.macro_around(start)
            indent = re.sub(r"\S.*", "", self._file.lines[site.line - 1])
            text = (" \\" * bool(macro) + self._file.newline + indent).join(twin.lines)
            self._twins.append((macro or self._layout.statement(start, stop), Change(start, stop, text)))

    def _guards(self) -> Iterator[Change]:
        """Each twin goes in a copy of its statement or macro. Neighbours share one `#ifdef`."""
        file, groups = self._file, list[tuple[range, list[Change]]]()
        for extent, twin in sorted(self._twins, key=lambda each: each[1]):
            if groups and not file.text[groups[-1][0].stop : extent.start].strip():
                groups[-1] = range(groups[-1][0].start, extent.stop), groups[-1][1]
            else:
                groups.append((extent, []))
            groups[-1][1].append(twin)
        for extent, twins in groups:
            first, last = file.line_of(extent.start), file.line_of(extent.stop - 1)
            opening = "" if self._layout.starts_line(extent.start) else "\n"
            ends_line = extent.stop == file.start(last + 1) and file.text[extent.stop - 1] in "\r\n"
            closing = "" if ends_line else "\n"
            renumbering = "" if ends_line else f"#line {self._layout.number(last)}\n"
            (self._renumbered if ends_line else self._split).add(last + 1 if ends_line else first)
            copy = LINE_END.sub("\n", file.with_changes(twins, extent))
            yield file.inserted(extent.start, f"{opening}#ifdef __HIP__\n{copy}{closing}#else\n")
            yield file.inserted(extent.stop, f"{closing}#endif\n{renumbering}")


def _symbol(site: Site, edit: Edit) -> str:
    return site.cause if site.rule in edit.rules else site.symbol


def _is_free(span: tuple[int, int], taken: Iterable[range]) -> bool:
    return all(span[1] <= other.start or other.stop <= span[0] for other in taken)
