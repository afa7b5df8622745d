"""Turns the text of a Python, build or container file into notes. This runs in the workers."""

from collections.abc import Sequence

from msgspec.structs import replace

from hipest.builds.parse import PARSERS, parse_commands
from hipest.extract.build import locks, manifests, scripts
from hipest.extract.cpp.file import extract_embedded
from hipest.extract.cpp.source import Source
from hipest.extract.cpp.vocabulary import Vocabulary
from hipest.extract.python.notebook import read_notebook
from hipest.extract.python.reader import PythonReader
from hipest.model.facts import Facts
from hipest.model.notes import Embed, Notes, Piece
from hipest.model.packed import Storage
from hipest.rules.ruleset import RuleSet

_MANIFESTS = {
    "toml": manifests.read_toml,
    "cfg": manifests.read_cfg,
    "conda": manifests.read_conda,
}


def read_notes(text: str, kind: str, rules: RuleSet, embed: Embed) -> Notes:
    """Raises `UnreadableError` if the text is not of its kind."""
    text, known = text.removeprefix("\ufeff"), rules.ecosystem
    notes = Notes(lines=text.count("\n") + (not text.endswith("\n") and text != ""))
    if kind == "notebook":
        read_notebook(text, notes, rules, embed)
        return notes
    if kind == "guide":
        scripts.read_guide(text, notes, known)
        return notes
    if "hipest:" in text:
        notes.suppressions = list(scripts.suppressions(text))
    if kind in ("python", "setup"):
        PythonReader(text, notes, rules, embed).read(is_setup=kind == "setup")
        if ("pip" in text and "install" in text) or "# /// script" in text:
            scripts.read_python_installs(text, notes, known)
    elif kind == "requirements":
        manifests.read_requirements(text, notes, known)
    elif kind.endswith("_lock"):
        notes.resolved = locks.read_lock(text, kind)
    elif kind in _MANIFESTS:
        _MANIFESTS[kind](text, notes)
    elif kind not in ("make_part", "meson"):
        scripts.read_script(text, kind, notes, known)
    if kind in PARSERS:
        notes.commands = parse_commands(text, kind)
    notes.requirements = [entry for entry in notes.requirements if entry.name]
    if notes.requirements:
        scripts.note_indexes(scripts.without_comments(text), notes, known)
    return notes


def extract_notes(text: str, kind: str, vocabulary: Vocabulary, storage: Storage | None = None) -> Notes:
    """With the facts of the CUDA code that stands in the file's strings."""
    written = None if kind == "notebook" else storage  # a cell's lines are not the file's

    def embed(pieces: Sequence[Piece], lines: Sequence[str], certain: bool) -> Facts:
        texts, numbers, columns = zip(*pieces, pieces[-1]._replace(text="\n"), strict=True)
        facts = extract_embedded(Source.of_pieces(texts, numbers, columns, lines, written), vocabulary)
        return replace(facts, doubtful=False) if certain else facts

    return read_notes(text, kind, vocabulary.rules, embed)
