"""Finds the user's hipify-perl and HIP compiler."""

import shlex
import shutil
from pathlib import Path
from typing import NamedTuple

from hipest.errors import HipestError

GET_HIPIFY = (
    "It comes with ROCm, and as the package hipify-perl in Debian testing. It is one Perl script and needs "
    "no GPU: take bin/hipify-perl from https://github.com/ROCm/HIPIFY and pass --hipify-perl FILE."
)
GET_COMPILER = (
    "Install hipcc, which comes with ROCm and as a Debian or Ubuntu package and needs no GPU, "
    "or pass --compiler COMMAND."
)


class Tools(NamedTuple):
    hipify_perl: Path
    compiler: tuple[str, ...]
    """Empty if there is none."""
    no_compiler: str | None
    timeout: float

    def compile_command(self, target: str) -> list[str]:
        """A bare hipcc is told what to do. Any other command is the user's own and stays as it is."""
        if len(self.compiler) > 1 or Path(self.compiler[0]).name != "hipcc":
            return list(self.compiler)
        # Code is generated, because inline assembly and shared-memory limits pass a syntax check.
        flags = f"-x hip --offload-arch={target} -std=c++17 -w -ferror-limit=0 -c -o /dev/null"
        return [*self.compiler, *flags.split()]

    def without_compiler(self, reason: str) -> "Tools":
        return self._replace(compiler=(), no_compiler=f"{reason}. {GET_COMPILER}")


def find_tools(script: Path | None, compiler: str | None, timeout: float) -> Tools:
    found = script or shutil.which("hipify-perl")
    if not found:
        raise HipestError(f"hipify-perl is not on PATH. {GET_HIPIFY}")
    if not Path(found).is_file():
        raise HipestError(f"no hipify-perl at {found}. {GET_HIPIFY}")
    try:
        name, *arguments = shlex.split("hipcc" if compiler is None else compiler) or [""]
    except ValueError as error:
        raise HipestError(f"cannot split the --compiler command: {error}") from error
    tools = Tools(Path(found), (), None, timeout)
    if not name:
        return tools.without_compiler("The compiler command is empty")
    if not (program := shutil.which(name)):
        return tools.without_compiler(f"{name} was not found")
    return tools._replace(compiler=(str(Path(program).absolute()), *arguments))
