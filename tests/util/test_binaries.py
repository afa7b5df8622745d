import random
import shutil
import subprocess

import pytest

from elf_files import elf
from hipest import HipestError
from hipest.util.binaries import Binary, read_binary

LIBRARIES = {"cudart", "cublas", "cuda"}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (elf(needs=["libc.so.6", "libcudarts.so"]), Binary((), False, False)),
        (elf(needs=["libcudart-d0da41ae.so.11.0", "libcuda.so.1"]), Binary(("cuda", "cudart"), False, False)),
        (elf(sections=[".nv_fatbin"]), Binary((), True, False)),
        (elf(needs=["libamdhip64.so.7"], sections=[".hip_fatbin"]), Binary((), False, True, True)),
        (b"INPUT(libcudart.so.12)", None),
    ],
)
def test_a_binary_says_what_it_links_and_holds(tmp_path, content, expected):
    (tmp_path / "a.so").write_bytes(content)
    assert read_binary(tmp_path / "a.so", LIBRARIES) == expected


def test_a_damaged_binary_is_an_error_and_no_traceback(tmp_path):
    chance, refused = random.Random(1), 0
    for _ in range(300):
        data = bytearray(elf(needs=["libcudart.so.12"], sections=[".nv_fatbin"]))
        for _ in range(4):
            data[chance.randrange(4, len(data))] = chance.randrange(256)
        (tmp_path / "a.so").write_bytes(data)
        try:
            read_binary(tmp_path / "a.so", LIBRARIES)
        except HipestError:
            refused += 1
    assert refused


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_the_runtime_is_seen_where_nvcc_links_it_statically(tmp_path):
    (tmp_path / "a.cpp").write_text("#include <cuda_runtime.h>\nint main() { return cudaFree(0); }")
    subprocess.run(["nvcc", "a.cpp", "-o", "a"], cwd=tmp_path, check=True)
    assert read_binary(tmp_path / "a", LIBRARIES).needs_nvidia
