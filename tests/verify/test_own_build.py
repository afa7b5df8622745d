"""`hipest verify --build`, with the host's compiler, and with the real hipcc and nvcc where they are."""

import json
import os
import shutil

import pytest

from elf_files import elf
from hipest.tracking.stored import load_result

HIPCC = os.environ.get("HIPEST_HIPCC")
HIP = "#include <hip/hip_runtime.h>\n__global__ void k() {}\nint main() { k<<<1, 1>>>(); }\n"
FOR_AMD = elf(needs=["libamdhip64.so.7"], sections=[".hip_fatbin"])
needs_cc = pytest.mark.skipif(not (shutil.which("cc") and shutil.which("make")), reason="needs cc and make")


@pytest.fixture
def build(cli, write):
    def build(files, command, *flags):
        done = cli("verify", write({"k.hip": HIP} | files), "--build", command, "--format", "json", *flags)
        found = json.loads(done.stdout)
        assert done.exit_code == (0 if found["passed"] else 1)
        return found

    return build


def causes(found):
    return [(each["stage"], each["cause"], len(each["errors"])) for each in found["causes"]]


@pytest.mark.parametrize(
    ("product", "expected"),
    [
        (FOR_AMD, []),
        (elf(sections=[".hip_fatbin", ".nv_fatbin"]), [("vendor", "nvcc", 1)]),
        (elf(needs=["libamdhip64.so.7", "libcublas.so.13"]), [("vendor", "libcublas", 1)]),
        (elf(), [("build", "The build linked nothing for AMD inside the project", 1)]),
    ],
    ids=["amd", "nvcc", "library", "host"],
)
def test_a_build_is_judged_by_what_it_made(build, product, expected):
    stand_in = "echo 'INPUT(-lamdhip64)' > libcudart.so"
    files = {"made": product, "old": elf(sections=[".nv_fatbin"])}
    assert causes(build(files, f"{stand_in} && cat made > app")) == expected


def test_a_static_library_counts_if_it_holds_amds_code(build):
    command = "echo '!<arch>' | tee empty.a | cat - made > full.a"
    assert build({"made": FOR_AMD}, command)["linked"] == ["full.a"]


def test_the_original_is_left_alone(build, write):
    root = write({"data/note": "old", "b/CMakeFiles/x": "", "b/Makefile": "", "made": FOR_AMD})
    (root / "link").symlink_to(root / "data")
    assert build({}, "echo new > link/note && rm k.hip && test ! -e b/Makefile && cp made app")["passed"]
    assert (root / "data/note").read_text() == "old" and (root / "k.hip").exists()


def test_a_failure_without_errors_shows_the_output_and_the_time_is_limited(build):
    assert build({}, "echo no such option; exit 7")["last_lines"] == ["no such option"]
    found = build({}, "sleep 600", "--timeout", "1")
    assert (found["exit_code"], causes(found)) == (None, [("build", "The build ran out of time", 1)])


@needs_cc
def test_errors_are_grouped_and_the_missed_ones_become_sites(build, tmp_path):
    files = {
        "src/Makefile": "all: a.o b.o c.o",
        "src/a.c": "int a = absent;",
        "src/b.c": "int c;\nint b = absent;",
        "src/c.c": "#include <cudnn_frontend.h>",
        "src/a.o": "left by the CUDA build",
    }
    found = build(files, "make -C src", "-o", tmp_path / "result.json")
    assert causes(found) == [("compile", "absent", 2), ("compile", "cudnn_frontend.h", 1)]
    sites = load_result(tmp_path / "result.json").sites
    assert [(s.file, s.line) for s in sites if s.rule == "compile-error"] == [("src/a.c", 1), ("src/b.c", 2)]


@needs_cc
@pytest.mark.parametrize(
    ("options", "cause"),
    [("", ("link", "cudaFree")), ("-lnone", ("link", "-lnone")), ("-shared -fPIC", ("vendor", "cudaFree"))],
)
def test_it_goes_through_the_link(build, tmp_path, options, cause):
    files = {"a.c": "int cudaFree(void *);\nint main() { return cudaFree(0); }"}
    found = build(files, f"cc a.c {options}", "-o", tmp_path / "result.json")
    assert causes(found) == [(*cause, 1)]
    assert "compile-error" in {site.rule for site in load_result(tmp_path / "result.json").sites}


def test_a_failed_build_never_leaves_a_ported_result(build, tmp_path):
    build({}, "false", "-o", tmp_path / "result.json")
    summary = load_result(tmp_path / "result.json").summary
    assert "ported" not in (summary.grade, summary.first_port_grade)


@pytest.mark.skipif(
    not (HIPCC and shutil.which("nvcc")), reason="needs nvcc, and HIPEST_HIPCC set to a hipcc"
)
def test_the_real_compilers(build, cli, write):
    amd = f"{HIPCC} --offload-arch=gfx942 k.hip -o app"
    assert "It linked app" in cli("verify", write({"k.hip": HIP}), "--build", amd).stdout
    found = build({"n.cu": "__global__ void n() {}"}, f"{shutil.which('nvcc')} -c n.cu")
    assert causes(found) == [("vendor", "nvcc", 1)]
