"""Reads a Jupyter notebook as one Python file, with each line tied to its line of the JSON."""

import json
import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from hipest.errors import UnreadableError
from hipest.extract.build import scripts
from hipest.extract.python.reader import PythonReader, imports_by_line, parse
from hipest.model.facts import Facts, SuppressionComment
from hipest.model.notes import Embed, Notes, Piece
from hipest.rules.ecosystem import Ecosystem
from hipest.rules.ruleset import RuleSet

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_SOURCE = re.compile(rf'"(?:source|input)"\s*:\s*({_STRING}|\[(?:\s*{_STRING}\s*,?)*+\s*\])')
_MAGIC = re.compile(r"(\s*)(?:\w+\s*=\s*)?(?:!(?!=)|%(?=[A-Za-z%]))(.*)")

Line = tuple[str, int]


def read_notebook(text: str, notes: Notes, rules: RuleSet, embed: Embed) -> None:
    cells, words = list(_code_cells(text)), rules.ecosystem.notebook
    shown = [""] * (text.count("\n") + 1)  # the snippets, without JSON's quoting
    for line, number in (pair for cell in cells for pair in cell):
        shown[number - 1] = shown[number - 1] or line
    python: list[Line] = []
    shell: list[Line] = []
    for cell in cells:
        if re.match(words.cuda_cell, cell[0][0]):
            notes.embedded.append(embed([Piece(f"{line}\n", n, 1) for line, n in cell], shown, True))
            continue
        notes.suppressions += _suppressions(cell)
        if re.match(words.shell_cell, cell[0][0]):
            shell += cell
        else:
            shell += [(magic[2], n) for line, n in cell if (magic := _MAGIC.match(line))]
            if (code := _as_python(cell)) is None:
                code = _imports(cell)
                telling = (rules.patterns["kernel_text"], rules.ecosystem.trigger_words)
                notes.unparsed |= any(pattern.search(_text(cell)) for pattern in telling)
            python += code

    def relocated(pieces: Sequence[Piece], _: Sequence[str], certain: bool) -> Facts:
        return embed([p._replace(line=python[p.line - 1][1]) for p in pieces], shown, certain)

    PythonReader(_text(python), notes, rules, relocated).read()
    _relocate(notes, python)
    _read_commands(shell, notes, rules.ecosystem)


def _text(lines: list[Line]) -> str:
    return "\n".join(line for line, _ in lines)


def _suppressions(cell: list[Line]) -> Iterator[SuppressionComment]:
    for each in scripts.suppressions(_text(cell)):
        places = each.line, each.comment_line, each.last_line
        yield SuppressionComment(each.text, *(cell[number - 1][1] for number in places))


def _read_commands(shell: list[Line], notes: Notes, known: Ecosystem) -> None:
    commands, text = Notes(), _text(shell)
    scripts.read_script(text, "shell", commands, known)
    _relocate(commands, shell)
    notes.marks += [mark for mark in commands.marks if mark.rule not in known.notebook.habits]
    notes.more_requirements += commands.more_requirements
    notes.links += commands.links
    notes.requirements += commands.requirements
    scripts.note_indexes(text, notes, known)


def _relocate(notes: Notes, lines: list[Line]) -> None:
    notes.marks = [replace(mark, line=lines[mark.line - 1][1]) for mark in notes.marks]
    notes.kernel_faults = [replace(fault, line=lines[fault.line - 1][1]) for fault in notes.kernel_faults]
    notes.imports = [replace(use, line=lines[use.line - 1][1]) for use in notes.imports]
    notes.modules = [replace(use, line=lines[use.line - 1][1]) for use in notes.modules]
    notes.links = [replace(use, line=lines[use.line - 1][1]) for use in notes.links]
    notes.requirements = [replace(entry, line=lines[entry.line - 1][1]) for entry in notes.requirements]


def _as_python(cell: list[Line]) -> list[Line] | None:
    """The cell as it is, or else without its magics. None if it does not parse."""
    without_magics = [(f"{m[1]}pass" if (m := _MAGIC.match(line)) else line, n) for line, n in cell]
    for attempt in (cell, without_magics):
        if parse(_text(attempt)):
            return attempt
    return None


def _imports(cell: list[Line]) -> list[Line]:
    imports = imports_by_line(_text(cell))
    statements = [(f"import {name.removesuffix('.*')}", cell[number - 1][1]) for name, number in imports]
    return [(statement, number) for statement, number in statements if parse(statement)]


def _code_cells(text: str) -> Iterator[list[Line]]:
    try:
        notebook = json.loads(text) if text.strip() else {}
        sheets = notebook.get("worksheets", [notebook])  # format 3 has several
        cells = [cell for sheet in sheets for cell in sheet.get("cells", [])]
        sources = [(cell.get("cell_type"), cell.get("source", cell.get("input"))) for cell in cells]
    except (ValueError, RecursionError) as error:
        raise UnreadableError(f"it is not valid JSON: {error}") from error
    except (AttributeError, TypeError) as error:
        raise UnreadableError("it is JSON, but not a notebook") from error
    # The JSON parser gives no positions, so each source is looked for in the text, after the one before.
    line_at, position = scripts.line_finder(text), 0
    for kind, source in sources:
        places = _SOURCE.finditer(text, position) if source else ()
        if place := next((p for p in places if json.loads(p[1]) == source), None):
            position = place.end()
            strings = re.compile(_STRING).finditer(text, *place.span(1))
            lines = _lines([(json.loads(string[0]), line_at(string.start())) for string in strings])
            if kind == "code" and lines:
                yield lines


def _lines(strings: list[Line]) -> list[Line]:
    lines: list[Line] = []
    unfinished = False
    for string, number in strings:
        string = re.sub("[\0\ud800-\udfff]", " ", re.sub(r"\r\n?", "\n", string))
        for part in re.findall(r".*\n|.+", string):
            before, start = lines.pop() if unfinished else ("", number)
            lines.append((before + part.removesuffix("\n"), start))
            unfinished = not part.endswith("\n")
    return lines
