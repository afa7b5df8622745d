"""Text in, text out: the one place that decodes what users wrote and writes what they asked for."""

import json
import os
import posixpath
import re
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomli

from hipest.errors import HipestError, UnreadableError

# Without this list, a table of hex constants can be taken for EBCDIC or UTF-7.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp932", "gb18030", "cp949", "big5", "cp1252", "latin_1"]


def decode(data: bytes) -> str:
    """The text of a file in any usual encoding, with `\\n` for every kind of line end."""
    return decode_with_encoding(data)[0]


def decode_with_encoding(data: bytes, steps: int = 1, chunk_size: int = 1) -> tuple[str, str]:
    """That text, and the name of its codec. `steps` samples of `chunk_size` bytes are judged as prose."""
    if data.isascii() and b"\0" not in data:
        return _with_newlines(data.decode()), "ascii"
    from charset_normalizer import from_bytes

    # Code is no prose, so judging how the text looks misleads. With next to nothing sampled, valid UTF-8 is
    # UTF-8, and then the reading that pairs the most bytes wins: no second byte is left as a backslash.
    match = from_bytes(
        data, steps, chunk_size, threshold=100, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None or "\0" in (text := str(match)):
        raise UnreadableError("it is binary, not text")
    return _with_newlines(text), match.encoding


def _with_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def extension_of(path: str) -> str:
    return posixpath.splitext(path)[1].lower()


def read_text(path: Path) -> str:
    try:
        return decode(path.read_bytes())
    except OSError as error:
        raise HipestError(f"cannot read {path}: {error.strerror}") from error
    except UnreadableError as error:
        raise HipestError(f"cannot read {path}: {error}") from error


def read_unicode(path: Path) -> str:
    """For TOML and JSON, which are UTF-8 and need no guess. UTF-16, as PowerShell writes it, names itself."""
    try:
        data = path.read_bytes()
        return _with_newlines(data.decode(json.detect_encoding(data)))
    except OSError as error:
        raise HipestError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        if path.suffix != ".json":  # release 0.1 read settings and rules so, and they must still open
            with suppress(UnreadableError):
                return decode_with_encoding(data, steps=5, chunk_size=512)[0]
        line = error.object.count(b"\n", 0, error.start) + 1
        raise HipestError(f"cannot read {path}: line {line} is not valid UTF-8; save it as UTF-8") from error


def read_toml(path: Path) -> dict[str, Any]:
    return parse_toml(read_unicode(path), path)


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    try:
        return tomli.loads(text)
    except (tomli.TOMLDecodeError, RecursionError) as error:
        raise HipestError(f"{path} is not valid TOML: {error}") from error


def is_standard_output(path: Path) -> bool:
    """As `/dev/stdout` is, or a link to it."""
    with suppress(OSError):
        return path.is_symlink() and os.path.samestat(path.stat(), os.fstat(1))
    return False


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace `path` in one step, so that a full disk or a kill leaves the old file whole."""
    data = content.encode() if isinstance(content, str) else content
    try:
        if is_standard_output(path):
            with os.fdopen(1, "wb", closefd=False) as stream:
                stream.write(data)
        elif path.exists() and not path.is_file():
            path.write_bytes(data)  # a device or pipe must not be replaced
        else:
            target = Path(os.path.realpath(path))
            target.parent.mkdir(parents=True, exist_ok=True)
            draft = draft_beside(target)
            try:
                write_draft(draft, data, target)
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)
    except OSError as error:
        raise HipestError(f"cannot write {path}: {error.strerror}") from error


def draft_beside(path: Path) -> Path:
    return path.with_name(f".hipest-{os.urandom(6).hex()}.tmp")


def is_draft(path: str) -> bool:
    return bool(re.fullmatch(r"\.hipest-[0-9a-f]{12}\.tmp", posixpath.basename(path)))


def write_draft(draft: Path, data: bytes, target: Path) -> None:
    """A file that can take the target's place: it has that file's owner and mode, if there is one."""
    if not target.exists():
        draft.write_bytes(data)
        return
    draft.touch(0o600)  # the file may be a private one
    draft.write_bytes(data)
    copy_owner(target, draft)
    with suppress(OSError):  # some file systems have no modes
        shutil.copymode(target, draft)


def copy_owner(source: Path, target: Path) -> None:
    """As far as the system allows: only root gives a file away, but anyone can set a group they are in."""
    if sys.platform != "win32":
        status = source.stat()
        for owner in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):
                os.chown(target, *owner)


def up_to_repository(folder: Path) -> list[Path]:
    """The folder and its parents as far as the top of its git checkout; outside one, the folder alone.

    Where a link leads from outside into a checkout, they are those of the real folder.
    """
    for start in (folder, Path(os.path.realpath(folder))):
        chain = [start, *start.parents]
        for number, parent in enumerate(chain):
            if os.path.lexists(parent / ".git"):
                return chain[: number + 1]
    return [folder]


def checkout_of(path: Path) -> Path | None:
    """The top of the git checkout that a file or folder lies in."""
    top = up_to_repository(path)[-1]
    return top if os.path.lexists(top / ".git") else None


def shown(path: str) -> str:
    """A path that any format can hold: the bytes of a name that is not UTF-8 are spelt out."""
    return path if path.isascii() else os.fsencode(path).decode(errors="backslashreplace")


def relative(path: str | Path, folder: str | Path) -> str:
    """With `/` between its parts. On Windows, a path on another drive stays absolute."""
    try:
        return Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:
        return Path(path).as_posix()


def is_inside(path: str, folder: str) -> bool:
    return path != folder and folder.endswith("/") and path.startswith(folder)
