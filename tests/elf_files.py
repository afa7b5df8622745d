"""Writes the least of an ELF library that says what it links and which sections it has."""

import struct


def elf(*, needs=(), sections=()):
    names = [".shstrtab", ".dynamic", *sections]
    strings = b"\0" + b"".join(f"{text}\0".encode() for text in (*names, *needs))

    def at(text):
        return strings.index(f"\0{text}\0".encode()) + 1

    dynamic = b"".join(struct.pack("<qQ", 1, at(name)) for name in needs) + bytes(16)
    places = [(3, 64, len(strings)), (6, 64 + len(strings), len(dynamic)), *((1, 64, 0) for _ in sections)]
    headers = [
        struct.pack("<IIQQQQIIQQ", at(name), kind, 0, 0, offset, size, 1, 0, 1, 16)
        for name, (kind, offset, size) in zip(names, places, strict=True)
    ]
    table = 64 + len(strings) + len(dynamic)
    head = struct.pack("<HHIQQQIHHHHHH", 3, 62, 1, 0, 0, table, 0, 64, 56, 0, 64, len(names) + 1, 1)
    return b"\x7fELF\2\1\1".ljust(16, b"\0") + head + strings + dynamic + bytes(64) + b"".join(headers)
