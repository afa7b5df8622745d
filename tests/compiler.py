"""Converts and compiles many small CUDA programs with the real hipify-perl and hipcc, each on its own.

A run of hipcc takes two seconds, nearly all of them for HIP's headers. So the headers are precompiled, and one
compiler process takes many programs, as separate translation units. Where its output does not settle the
outcome of a program, that program is compiled again alone.
"""

import re
import subprocess
from collections import defaultdict
from functools import cache

from hipest.rules.schema import Rule
from hipest.util import hipify_perl

HOST = "host"


class Hipcc:
    def __init__(self, hipcc, folder):
        self.hipcc, self.folder = hipcc, folder
        # HIPIFY writes `hipblas.h`, which lies in a folder of its own.
        include = hipcc.parents[1] / "rocm/include"
        self.options = [
            f"-I{include / name}" for name in ("hipblas", "hipblaslt", "hiprand", "hipsolver", "hipsparse")
        ]
        self.precompiled = cache(self._precompile)

    def convert(self, programs):
        """Each program is {path: text}. Returns the main file of each, which is its first."""
        mains, names = [], []
        for number, files in enumerate(programs):
            for path, text in files.items():
                (self.folder / f"p{number}" / path).parent.mkdir(parents=True, exist_ok=True)
                (self.folder / f"p{number}" / path).write_text(text + "\n")
                names.append(f"p{number}/{path}")
            mains.append(names[-len(files)])
        hipify_perl.convert(self.hipcc.with_name("hipify-perl"), self.folder, names)
        return mains

    def errors(self, mains, target, *, likely_to_fail=False):
        """{main file: error} for those that do not compile. `target` is a GPU, or HOST."""
        groups = defaultdict(list)
        for main in mains:
            groups[self._includes(main)].append(main)
        errors = {}
        for headers, group in groups.items():
            many = len(group) > 1
            pch = (many and self.precompiled(target, headers)) or self.precompiled(target, ())
            errors |= self._errors_in(group, target, pch, likely_to_fail)
        return errors

    def _errors_in(self, mains, target, pch, likely_to_fail):
        if len(mains) < 2:
            return {main: error for main in mains if (error := self._compile([main], target, pch))}
        # One error ends code generation for the whole batch, so a syntax check is all that it can give then.
        output = self._compile(mains, target, pch, syntax_only=likely_to_fail)
        shown = {
            main: re.search(rf"(?m)^{re.escape(main)}:.*(error|requested here).*", output) for main in mains
        }
        errors = {main: line[0] for main, line in shown.items() if line}
        rest = [main for main in mains if main not in errors]
        if errors and (not likely_to_fail or "fatal error" in output):  # which silences the rest
            return errors | self._errors_in(rest, target, pch, likely_to_fail)
        for main in rest if output or likely_to_fail else ():
            errors |= self._errors_in([main], target, pch, likely_to_fail)
        return errors

    def _includes(self, main):
        """The first library header, if any, that the AMD build is likely to see: none after an `#else`."""
        text = re.sub(r"(?s)#else.*?#endif", "", (self.folder / main).read_text())
        return tuple(name for name in re.findall(r"#include <(.*)>", text) if name != "hip/hip_runtime.h")[:1]

    def _precompile(self, target, headers):
        """None if the headers do not compile."""
        name = f"{target}-{self.precompiled.cache_info().misses}"
        lines = [f"#include <{header}>\n" for header in headers or ["hip/hip_runtime.h"]]
        (self.folder / f"{name}.h").write_text("".join(lines))
        base = _frontend("-include-pch", self.precompiled(target, ())) if headers else []
        words = [*base, "-fpch-instantiate-templates", "-S", *_frontend("-emit-pch")]
        error = self._run(target, *words, f"{name}.h", "-o", f"{name}.pch")
        assert headers or not error, error
        return None if error else f"{name}.pch"

    def _compile(self, mains, target, pch, *, syntax_only=False):
        # With -S the driver runs no linker, and -emit-obj has inline assembly assembled all the same.
        generate = ["-S", *_frontend("-emit-obj"), "-o", "out.o"]
        action = ["-fsyntax-only"] if syntax_only or target == HOST else generate
        return self._run(target, *action, *_frontend("-include-pch", pch, *mains[:-1]), mains[-1])

    def _run(self, target, *words):
        """The errors; empty if there are none."""
        side = ["--cuda-host-only", "--offload-arch=gfx942"]
        side = side if target == HOST else ["--cuda-device-only", f"--offload-arch={target}"]
        command = [self.hipcc, "-x", "hip", *side, "-O1", "-w", "-ferror-limit=0", *self.options, *words]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        return (done.stderr or f"exit code {done.returncode}") if done.returncode else ""


def _frontend(*words):
    return [part for word in words for part in ("-Xclang", word)]


def is_for_hipcc(case):
    """Whether hipify-perl and hipcc can show if an example's claim is true. A site to review claims nothing."""
    rule, example = case.entry, case.example
    if not (isinstance(rule, Rule) and example.hipcc) or example.route == "pytorch":
        return False
    return case.role == "fixed" or (case.role == "bad" and rule.verdict != "review")
