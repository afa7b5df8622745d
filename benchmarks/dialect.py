"""A census of doubtful C++: which lines of dialect.txt does hipcc refuse, and which does a scan flag?

    python benchmarks/dialect.py HIPCC

nvcc 13.0 takes each line. All are compiled in one file, and again without those that fail, until it compiles.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import hipest

HEADERS = "".join(f"#include <{name}>\n" for name in ("cassert", "cinttypes", "cmath", "cstdio", "string"))
HIP = "#include <hip/hip_fp16.h>\n#include <hip/hip_runtime.h>\n"


def refused(lines: dict[str, str], hipcc: str, folder: Path) -> dict[str, str]:
    """Each with its first error."""
    errors: dict[str, str] = {}
    while True:
        left = [(name, code) for name, code in lines.items() if name not in errors]
        parts = (f'#line 1 "{name}"\nnamespace n{n} {{ {code} }}\n' for n, (name, code) in enumerate(left))
        (folder / "all.hip").write_text(HIP + HEADERS + "".join(parts))
        command = [hipcc, "--offload-arch=gfx942", "-ferror-limit=0", "-c", "all.hip"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if not done.returncode:
            return errors
        found = re.findall(r"^([\w-]+):[\d:]+ error: (.*)", done.stderr, re.MULTILINE)
        errors |= dict(reversed(found)) or sys.exit(done.stderr)


def is_flagged(code: str, folder: Path) -> bool:
    code = re.sub(r'_Pragma\("(.*?)"\)', r"\n#pragma \1\n", code)
    (folder / "a.cu").write_text(f"#include <cuda_fp16.h>\n{HEADERS}{code}\n")
    return any(site.breaks == "build" for site in hipest.scan(folder / "a.cu").sites)


def main() -> None:
    lines = dict(line.split(": ", 1) for line in Path(__file__).with_suffix(".txt").read_text().splitlines())
    with tempfile.TemporaryDirectory() as scratch:
        errors = refused(lines, sys.argv[1], Path(scratch))
        flagged = {name for name, code in lines.items() if is_flagged(code, Path(scratch))}
    for name in sorted(errors.keys() ^ flagged):
        print(f"{name}: {errors.get(name, 'flagged, and compiles')}")
    print(f"{len(lines)} lines, {len(errors)} refused, {len(flagged & errors.keys())} of those flagged")


if __name__ == "__main__":
    main()
