"""Which NVIDIA library a name, namespace or header belongs to."""

import re
from collections.abc import Sequence

from hipest.rules.schema import Library


def header_matches(entry: str, path: str) -> bool:
    return path.startswith(entry.rstrip("*")) if entry.endswith(("/", "*")) else path == entry


class LibraryMap:
    """Everywhere the longest match wins: `cublasLtMatmul` is cuBLASLt's, not cuBLAS's."""

    def __init__(self, libraries: Sequence[Library]) -> None:
        self.by_name = {library.name: library for library in libraries}
        backwards = libraries[::-1]  # so that the first to claim an entry keeps it
        self.namespaces = {name: library for library in backwards for name in library.namespaces}
        self._prefixes = {prefix: library for library in backwards for prefix in library.prefixes}
        self._headers = {header: library for library in backwards for header in library.headers}
        self._folders = sorted((h for h in self._headers if h.endswith(("/", "*"))), key=len, reverse=True)
        self._prefix = re.compile(
            "|".join(
                re.escape(prefix) + ("(?![a-z_])" if prefix[-1:].islower() else "")
                for prefix in sorted(self._prefixes, key=len, reverse=True)
            )
        )

    def of_name(self, name: str) -> Library | None:
        if "::" in name or name in self.namespaces:
            while name and name not in self.namespaces:
                name = name.rpartition("::")[0]
            return self.namespaces.get(name)
        match = self._prefix.match(name)
        return self._prefixes[match[0]] if match else None

    def of_header(self, path: str) -> Library | None:
        if path in self._headers:
            return self._headers[path]
        return next((self._headers[entry] for entry in self._folders if header_matches(entry, path)), None)
