"""Runs PyTorch's converter, in the Python that has PyTorch. It imports neither hipest nor torch itself.

With no argument it prints where PyTorch is. With one, that is a JSON file of the calls to make.
"""

import importlib
import importlib.util
import json
import os
import sys
import sysconfig
import types
from pathlib import Path
from typing import Any


def torch_folder() -> Path:
    spec = importlib.util.find_spec("torch")
    folders = [Path(folder) for folder in (spec and spec.submodule_search_locations) or ()]
    if not folders or not (folders[0] / "utils/hipify/hipify_python.py").is_file():
        sys.exit("it has no PyTorch")
    return folders[0]


def load_converter(torch: Path) -> Any:
    """Importing torch takes seconds, and fails where its GPU libraries are missing."""
    package = sys.modules["torch_hipify"] = types.ModuleType("torch_hipify")
    package.__path__ = [str(torch / "utils/hipify")]
    return importlib.import_module("torch_hipify.hipify_python")


def convert(converter: Any, call: "dict[str, Any]") -> None:
    """As cpp_extension.py calls it, but in place and with launches kept, so that lines keep their numbers."""
    folder, renamed = call["folder"], converter.get_hip_file_path

    def in_place(path: str, *arguments: object) -> object:
        return path if Path(folder, path).exists() else renamed(path, *arguments)

    converter.get_hip_file_path = in_place
    converter.hipify(
        project_directory=folder,
        output_directory=folder,
        header_include_dirs=call["include_dirs"],
        includes=["*" if call["at_run_time"] else folder + os.sep + "*"],
        extra_files=call["sources"],
        is_pytorch_extension=True,
        hipify_extra_files_only=True,
        hip_clang_launch=True,
        show_progress=False,
    )
    converter.get_hip_file_path = renamed


def main() -> None:
    torch = torch_folder()
    if len(sys.argv) == 1:
        print(json.dumps([str(torch), sysconfig.get_path("include")]))
        return
    converter = load_converter(torch)
    for call in json.loads(Path(sys.argv[1]).read_text()):
        convert(converter, call)


if __name__ == "__main__":
    main()
