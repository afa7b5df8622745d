"""Keeps what a scan worked out, for the next one. Any fault here only makes a scan slower."""

import contextlib
import hashlib
import os
import shutil
import time
import zlib
from pathlib import Path

import platformdirs

_KEPT_SECONDS = 30 * 24 * 3600
_PREFIX = "facts-"


def default_folder() -> Path:
    return Path(os.environ.get("HIPEST_CACHE_DIR") or platformdirs.user_cache_dir("hipest", appauthor=False))


class Cache:
    """One file for each content, in a folder for each combination of hipest's code, libclang and rules."""

    def __init__(self, folder: Path, rules_digest: str) -> None:
        from importlib.metadata import version  # slow to load, and of no use with --no-cache

        key = hashlib.sha256(f"{rules_digest} {version('libclang')} {version('charset-normalizer')}".encode())
        package = Path(__file__).parent.parent
        for module in sorted(package.rglob("*.py"), key=str):
            key.update(module.read_bytes())
        self._folder = folder / f"{_PREFIX}{key.hexdigest()[:16]}"
        with contextlib.suppress(OSError):
            os.utime(self._folder)
        with contextlib.suppress(OSError):
            for other in folder.glob(f"{_PREFIX}{'[0-9a-f]' * 16}"):
                if other.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    shutil.rmtree(other)

    def has_entries(self) -> bool:
        return os.path.isdir(self._folder)  # noqa: PTH112 - this one never raises

    def get(self, digest: str) -> bytes | None:
        try:
            with open(f"{self._folder}/{digest}", "rb", buffering=0) as file:  # noqa: PTH123 - a Path is slow
                stored = file.read()
        except OSError:
            return None
        data = stored[4:]
        return data if stored[:4] == _checksum(digest, data) else None

    def put(self, digest: str, data: bytes) -> None:
        """Written in place, at half the cost of a rename: an entry that is cut short fails its checksum."""
        with contextlib.suppress(OSError):
            if not self.has_entries():
                self._folder.mkdir(parents=True, exist_ok=True)
            with open(f"{self._folder}/{digest}", "wb") as file:  # noqa: PTH123
                file.write(_checksum(digest, data) + data)


def _checksum(digest: str, data: bytes) -> bytes:
    return zlib.crc32(data, zlib.crc32(digest.encode())).to_bytes(4)


class Slot:
    """One value that each scan of a folder replaces. It lasts as long as this object, or as the cache."""

    def __init__(self, cache: Cache | None, folder: Path, kind: str) -> None:
        self._cache, self._value = cache, b""
        self._key = f"{hashlib.sha256(os.fsencode(folder.absolute())).hexdigest()[:40]}-{kind}"

    def get(self) -> bytes:
        return self._value or (self._cache and self._cache.get(self._key)) or b""

    def put(self, value: bytes) -> None:
        """Only the first goes to the cache: a later scan of one command is of a commit or a patch."""
        if self._cache and not self._value:
            self._cache.put(self._key, value)
        self._value = value
