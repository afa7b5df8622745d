"""What an ELF file needs of NVIDIA, and whose device code it holds. The file is read, never loaded."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import BinaryIO, NamedTuple

from elftools.common.exceptions import ELFError
from elftools.elf.dynamic import DynamicSection
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from hipest.errors import HipestError

# The sections in which nvcc and hipcc embed device code, and the machines of bare code objects.
_NVIDIA_CODE = {".nv_fatbin", "__nv_relfatbin", "EM_CUDA"}
_AMD_CODE = {".hip_fatbin", "EM_AMDGPU"}
_AMD_RUNTIME = "amdhip64"
# A wheel's copy of a library has a hash in its name: libcudart-d0da41ae.so.11.0.
_LIBRARY = re.compile(r"(?:.*/)?lib(.+?)(?:-[0-9a-f]{8})*\.so(?:\..*)?")


class Binary(NamedTuple):
    nvidia_libraries: tuple[str, ...]
    """Those that it links, as the linker's `-l` names them."""
    nvidia_code: bool
    amd_code: bool
    amd_runtime: bool = False
    is_linked: bool = True
    """False for an object file."""

    @property
    def needs_nvidia(self) -> bool:
        return self.nvidia_code or bool(self.nvidia_libraries)


def read_binary(path: Path, nvidia_libraries: Collection[str]) -> Binary | None:
    """None if it is no ELF file. One that cannot be read raises `HipestError`, as it may hold anything."""
    try:
        with path.open("rb") as stream:
            return _read(stream, nvidia_libraries) if stream.read(4) == b"\x7fELF" else None
    except (OSError, ELFError, ValueError, OverflowError, AssertionError) as error:
        raise HipestError(f"cannot read the binary {path}: {error}") from error


def _read(stream: BinaryIO, nvidia_libraries: Collection[str]) -> Binary:
    elf = ELFFile(stream)
    marks, links = {elf["e_machine"]}, set[str]()
    for section in elf.iter_sections():
        marks.add(section.name)
        if isinstance(section, DynamicSection):
            needed = (_LIBRARY.fullmatch(vars(tag)["needed"]) for tag in section.iter_tags("DT_NEEDED"))
            links |= {library[1] for library in needed if library}
    nvidias = tuple(sorted(links.intersection(nvidia_libraries)))
    code = bool(marks & _NVIDIA_CODE), bool(marks & _AMD_CODE)
    return Binary(nvidias, *code, _AMD_RUNTIME in links, is_linked=elf["e_type"] != "ET_REL")


def dynamic_symbols(path: Path) -> dict[str, bool]:
    """Those of a file that `read_binary` has read, each with whether it is defined there."""
    with path.open("rb") as stream:
        tables = ELFFile(stream).iter_sections("SHT_DYNSYM")
        symbols = (
            each for table in tables if isinstance(table, SymbolTableSection) for each in table.iter_symbols()
        )
        return {symbol.name: symbol["st_shndx"] != "SHN_UNDEF" for symbol in symbols}
