"""Extraction of a Python, build or container file, with the CUDA code that stands in its strings."""

from collections.abc import Sequence

from msgspec.structs import replace

from hipest.ecosystem.notes import Notes, Piece
from hipest.ecosystem.read import read_notes
from hipest.extract.file import extract_embedded
from hipest.extract.source import Source
from hipest.extract.vocabulary import Vocabulary
from hipest.facts import Facts


def extract_notes(text: str, kind: str, vocabulary: Vocabulary, use_parser: bool = True) -> Notes:
    def embed(pieces: Sequence[Piece], lines: Sequence[str], certain: bool) -> Facts:
        texts, numbers, columns = zip(*pieces, pieces[-1]._replace(text="\n"), strict=True)
        facts = extract_embedded(Source(texts, numbers, columns, lines), vocabulary, use_parser)
        return replace(facts, doubtful=False) if certain else facts

    return read_notes(text, kind, vocabulary.rules, embed)
