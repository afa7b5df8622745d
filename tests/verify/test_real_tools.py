"""The real hipify-perl and clang, as `.ci/toolchain` leaves them."""

import json
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TOOLCHAIN = Path(os.environ.get("HIPEST_TOOLCHAIN", "")).absolute()

pytestmark = pytest.mark.skipif(
    not os.environ.get("HIPEST_TOOLCHAIN"), reason="run `.ci/toolchain DIR` and set HIPEST_TOOLCHAIN=DIR"
)


@pytest.fixture
def verify(cli):
    def verify(folder):
        before = contents(folder)
        tools = ["--hipify-perl", TOOLCHAIN / "bin/hipify-perl", "--compiler", TOOLCHAIN / "bin/hipcheck"]
        done = cli("verify", folder, *tools, "--format", "json")
        assert done.exit_code == 0, done.output
        assert contents(folder) == before
        return json.loads(done.stdout)

    return verify


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_heat_solver_converts_and_compiles_clean(verify):
    found = verify(ROOT / "sample_projects/heat_solver")
    assert [entry["outcome"] for entry in found["compilations"]] == ["clean"] * 3
    assert found["disagreements"] == found["gaps"] == []
    assert found["measured"] == found["predicted"]
    assert found["rewrites"]["lines_with_site"] == found["rewrites"]["lines"] > 0


def test_warp_kernels_fails_at_the_predicted_lines(verify):
    found = verify(ROOT / "sample_projects/warp_kernels")
    failed = {c["file"]: c["first_error_located"] for c in found["compilations"] if c["outcome"] == "failed"}
    assert failed == {"src/quantize.cu": True, "src/rescore.cu": True, "src/shortlist.cu": True}
    assert found["disagreements"] == []


def test_awkward_names_and_encodings_keep_their_lines(verify, write):
    code = '#include "größe.h"\n__global__ void k() {}\nvoid f() { cudaFree(0); }\nint a = undeclared;\n'
    name = "my sources/it's (1); $x.cu"
    found = verify(write({name: code.replace("\n", "\r\n").encode("utf-16"), "in clude/größe.h": "int b;\n"}))
    assert [(d["kind"], d["file"], d["line"]) for d in found["disagreements"]] == [
        ("unpredicted-error", name, 4)
    ]
    assert found["rewrites"]["renamed_sites_rewritten"] == 1


def test_the_shipped_tables_are_what_the_importer_makes(cli, tmp_path):
    script = TOOLCHAIN / "bin/hipify-perl"
    done = cli("rules", "import", "--tables", TOOLCHAIN / "tables", "--hipify-perl", script, "-o", tmp_path)
    assert done.exit_code == 0, done.output
    for name in ("names.csv", "headers.csv"):
        made, shipped = (
            set((top / "hipify" / name).read_text().splitlines()) for top in (tmp_path, ROOT / "rules")
        )
        assert sorted(made ^ shipped) == []
