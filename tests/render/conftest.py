from pathlib import Path

import pytest
from msgspec.structs import replace

from hipest.inputs.disk import DiskTree
from hipest.model import Advisory, Component, Hint, NotSized, Skipped
from hipest.model.amd_build import AmdSupport, Switch
from hipest.plan.estimate import priced
from hipest.plan.items import itemised
from hipest.tracking.stored import load_result

TESTS = Path(__file__).parents[1]
PARTS = (
    Component(name="core", optional=False, why="The library.", grade="kernel-work"),
    Component(
        name="cudnn", optional=True, why="Off by default.", file="Makefile", line=1003, grade="kernel-work"
    ),
    Component(name="tools", optional=True, why="A side program.", grade="mechanical"),
)


@pytest.fixture(scope="session")
def sample(scanners):
    """The sample projects at once, with something in every part of every report."""
    result = scanners().scan(DiskTree([TESTS.parent / "sample_projects"], ()))

    def part(library, file):
        return "cudnn" if library == "cuDNN" else "tools" if file.endswith("devices.cpp") else "core"

    sites = tuple(
        replace(s, component=part(s.library, s.file), fixable=s.verdict == "auto" or s.library == "NVTX")
        for s in result.sites
    )
    edit = Advisory(rule="r", file="Makefile", line=2, message="m", fix="f", title="nvcc", source="s", needs_edit=True, component="core")  # fmt: skip
    fortran = NotSized(
        "language", "a.f90", "Not read.", language="OpenACC", lines=400, route="Use OpenMP offload."
    )
    result = replace(
        result,
        summary=replace(
            result.summary, first_port_grade="kernel-work", first_port_reason="Masks must change."
        ),
        components=PARTS,
        sites=sites,
        libraries=tuple(replace(c, components=(part(c.name, c.file),)) for c in result.libraries),
        advisories=(
            edit,
            replace(edit, file="run.sh"),
            replace(edit, file="tools/run.sh", component="tools"),
            replace(edit, title="Slow path", needs_edit=False),
        ),
        amd_support=AmdSupport(
            sentence="This project already has an AMD build.",
            has_build=True,
            switches=(Switch("USE_HIP", "1", "Makefile", 7),),
        ),
        hints=(Hint("route", None, None, "PyTorch converts it."), Hint("macro", "a.cu", 1, "Pass -D X.")),
        not_sized=(
            fortran,
            replace(fortran, path="b.f90", lines=99),
            *(NotSized(kind, "third_party/glm/", "Absent.") for kind in ("submodule", "include", "unread")),
        ),
        skipped=(Skipped("big.h", "too large"),),
    )
    return priced(itemised(result), result.yardstick.rates)


@pytest.fixture(scope="session")
def rated(sample):
    """The sample with rates of their own for a manual rule, an automatic rule and a setup edit."""
    rules = {
        next(s.rule for s in sample.sites if s.verdict == v): n for v, n in (("manual", 90), ("auto", 1))
    }
    return priced(sample, replace(sample.yardstick.rates, rules=rules | {"r": 45}))


@pytest.fixture(scope="session")
def stored():
    """As the first release wrote it: with no components, first port or counts by rule."""
    return load_result(TESTS / "stored" / "result.json")
