"""An evaluation from the cache is the one that would have been made."""

import os
import pickle
import random
import subprocess

import pytest

from hipest.builds.evaluate import Builds
from hipest.config import load_settings
from hipest.extract.pool import Extractor
from hipest.pipeline import Scanner
from hipest.util.cache import Cache

FILES = {
    "CMakeLists.txt": "project(p)\noption(USE_CUDA x OFF)\ninclude(above.cmake)\nadd_subdirectory(src)\n",
    "src/CMakeLists.txt": """
        include(own.cmake)
        file(GLOB found *.cu)
        if(USE_CUDA)
          add_library(core ${found})
        endif()
        if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/extra.h)
          add_definitions(-DEXTRA)
        endif()
    """,
    "src/tool/Makefile": "-include flags.mk\napp: $(wildcard *.cu)\n\tnvcc $(FLAGS) -o $@ $^\n",
    "src/a.cu": "void f() { cudaFree(0); }\n",
    "src/tool/t.cu": "int main() { cudaFree(0); }\n",
}
CONTENTS = {
    "above.cmake": [
        "add_definitions(-DA)",
        "option(USE_HIP x OFF)\nif(USE_HIP)\nenable_language(HIP)\nendif()",
    ],
    "src/own.cmake": [
        "add_definitions(-DB)",
        "option(WITH_X x ON)\nif(WITH_X)\nadd_library(x a.cu)\nendif()",
    ],
    "src/tool/flags.mk": ["FLAGS = -DC", "FLAGS = -DD"],
    "src/extra.h": [""],
    "src/b.cu": ["__global__ void k() {}", "int b;"],
    "src/tool/u.cu": ["int u;"],
}


def evaluated(folder, **options):
    with Scanner(load_settings(None, {"jobs": 1, **options}), folder) as scanner:
        scan = scanner.scan_in_full(scanner.tree([folder]))
    return scan.result, vars(scan.build) | {"targets": [vars(target) for target in scan.build.targets]}


@pytest.mark.parametrize("seed", range(int(os.environ.get("HIPEST_SEEDS", "2"))))
def test_no_edit_leaves_a_stale_evaluation(write, seed):
    root, chance = write(FILES), random.Random(seed)
    subprocess.run(["git", "init", "-q", root], check=True)
    folder = root / "src" if seed % 2 else root
    for path in chance.sample([*CONTENTS, "above.cmake"], len(CONTENTS) + 1):
        old = (root / path).read_text() if (root / path).exists() else None
        new = chance.choice([text for text in (*CONTENTS[path], None) if text != old])
        (root / path).unlink() if new is None else (root / path).write_text(new)
        optional = chance.choice([[], ["WITH_X"]]) if "WITH_X" in str(new) else []
        assert evaluated(folder, optional=optional) == evaluated(folder, optional=optional, cache=False)


def test_an_edit_of_a_source_evaluates_nothing(write, monkeypatch):
    root = write(FILES)
    before = evaluated(root)[1]
    (root / "src/a.cu").write_text("void g() { cudaFree(0); }\n")
    monkeypatch.delattr(Builds, "_evaluate_top")
    assert evaluated(root)[1] == before


def test_a_cache_entry_cannot_run_code(write, monkeypatch):
    root = write(FILES)

    class Forged:
        def __reduce__(self):
            return os.mkdir, (str(root / "ran"),)

    forged = pickle.dumps(Forged())
    monkeypatch.setattr(Cache, "get", lambda _, key: forged if key.endswith("-build") else None)
    assert evaluated(root)[1]["targets"] and not (root / "ran").exists()


def test_a_build_is_evaluated_once_even_while_the_sources_are_read(write, monkeypatch):
    tops, evaluate = [], Builds._evaluate_top
    monkeypatch.setattr(Builds, "_evaluate_top", lambda *given: tops.append(given[1]) or evaluate(*given))
    monkeypatch.setattr(Extractor, "is_busy", lambda _: True)
    assert evaluated(write(FILES), cache=False)[1]["switches"] == {"USE_CUDA": "ON"}
    assert tops == ["CMakeLists.txt", "src/tool/Makefile"]
