"""Extraction of a Python, build or container file, with the CUDA code that stands in its strings."""

from collections.abc import Sequence

from msgspec.structs import replace

from hipest.extract.cpp.file import extract_embedded
from hipest.extract.cpp.source import Source
from hipest.extract.cpp.vocabulary import Vocabulary
from hipest.extract.notes import read_notes
from hipest.model.facts import Facts
from hipest.model.notes import Notes, Piece
from hipest.model.packed import Storage


def extract_notes(
    text: str, kind: str, vocabulary: Vocabulary, use_parser: bool = True, storage: Storage | None = None
) -> Notes:
    written = None if kind == "notebook" else storage  # a cell's lines are not the file's

    def embed(pieces: Sequence[Piece], lines: Sequence[str], certain: bool) -> Facts:
        texts, numbers, columns = zip(*pieces, pieces[-1]._replace(text="\n"), strict=True)
        facts = extract_embedded(
            Source.of_pieces(texts, numbers, columns, lines, written), vocabulary, use_parser
        )
        return replace(facts, doubtful=False) if certain else facts

    return read_notes(text, kind, vocabulary.rules, embed)
