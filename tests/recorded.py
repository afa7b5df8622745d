"""The programs of `tests/runs/`, what they printed on an NVIDIA GPU, and what they print in wavesim."""

import os
import re
import resource
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

RUNS = Path(__file__).parent / "runs"
WAVESIM = Path(__file__).parent / "wavesim/hipcc"
NOT_SIMULATED = 99
CPU_SECONDS = 5
"""A program that takes longer hangs, as one with a spin lock inside a wavefront does."""


@dataclass(frozen=True)
class Program:
    path: Path

    @property
    def text(self) -> str:
        return self.path.read_text()

    @property
    def recording(self) -> list[str]:
        return self.path.with_suffix(".txt").read_text().splitlines()

    def listed(self, key: str) -> list[str]:
        """The words of its comments `// Key: ...`."""
        return " ".join(re.findall(rf"^// {key}: (.*)", self.text, re.M)).split()


PROGRAMS = {path.stem: Program(path) for path in sorted(RUNS.glob("*.cu"))}


@dataclass(frozen=True)
class Run:
    lines: list[str]
    errors: str
    built: bool = True


def hipify(source: Path) -> None:
    converter = Path(os.environ["HIPEST_HIPCC"]).with_name("hipify-perl")
    subprocess.run([converter, "-inplace", "-quiet-warnings", source], check=True, capture_output=True)


def simulate(source: Path, target: str, *options: str) -> Run:
    """Builds with the header of `hipest fix`, if there is one beside the source."""
    folder = source.parent
    if (folder / "hip_compat/hip_compat.h").exists():
        options = (*options, "-Ihip_compat", "-include", "hip_compat/hip_compat.h")
    command = [sys.executable, WAVESIM, f"--offload-arch={target}", "-std=c++17", *options, source.name]
    build = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if build.returncode:
        assert re.search("error|undefined reference", build.stderr), build.stderr
        return Run([], build.stderr, built=False)
    ran = subprocess.run(
        [folder / "a.out"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS)),
    )
    assert ran.returncode != NOT_SIMULATED, ran.stderr
    ending = [f"exit status {ran.returncode}"] if ran.returncode else []
    return Run(ran.stdout.splitlines() + ending, build.stderr + ran.stderr)
