"""A worker process: pickled requests in, pickled replies out."""

import faulthandler
import pickle
import sys
from typing import IO

import msgspec

from hipest.errors import UnreadableError
from hipest.extract import languages
from hipest.extract.build import unparsed
from hipest.extract.cpp.file import extract
from hipest.extract.cpp.vocabulary import Vocabulary
from hipest.model.packed import Storage
from hipest.rules.ruleset import RuleSet
from hipest.util.files import decode_with_encoding
from hipest.util.garbage import rare_collections

_STDERR = 2


def _extract(data: bytes, kind: str, vocabulary: Vocabulary) -> msgspec.Struct:
    text, encoding = decode_with_encoding(data)
    storage = Storage.of(data, encoding)
    if kind == "c++":
        return extract(text, vocabulary, storage)
    if kind.startswith(languages.KIND):
        return languages.read_other_language(text, kind, vocabulary.rules)
    if kind == unparsed.KIND:
        return unparsed.search_build(text, vocabulary.rules)
    from hipest.extract.notes import extract_notes  # a scan of C++ alone does not pay for the import

    return extract_notes(text, kind, vocabulary, storage)


def _reply(data: bytes, kind: str, vocabulary: Vocabulary) -> bytes | str:
    try:
        return msgspec.msgpack.encode(_extract(data, kind, vocabulary))
    except UnreadableError as error:
        return str(error)
    except Exception as error:
        return f"hipest failed on it ({error!r}); please report this"


def serve(rules: RuleSet, requests: IO[bytes], replies: IO[bytes]) -> None:
    vocabulary = Vocabulary(rules)
    while True:
        try:
            files, seconds = pickle.load(requests)
        except EOFError:
            return
        # This ends the process even from inside libclang, and even if the parent is gone.
        faulthandler.dump_traceback_later(seconds, file=_STDERR, exit=True)
        found = [_reply(data, kind, vocabulary) for data, kind in files]
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(found, replies)
        replies.flush()


if __name__ == "__main__":
    with rare_collections():
        serve(pickle.load(sys.stdin.buffer), sys.stdin.buffer, sys.stdout.buffer)
