import pytest

from hipest.rules.load import load_rules


def missing(result):
    return [(library.name, library.line) for library in result.libraries if library.missing]


def advice(result):
    return [(advisory.rule, advisory.needs_edit) for advisory in result.advisories]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.py", "import os\nimport os, tensorrt as trt\n"),
        ("a.py", "import os\nfrom tensorrt.tools import Logger\n"),
        ("a.py", "print 'Python 2'\nfrom tensorrt import Logger\n"),
        ("a.py", "try:\n  import tensorrt\nexcept ImportError:\n  raise SystemExit('install it')\n"),
        ("requirements.txt", "numpy\nTensorRT_cu12>=10 ; python_version > '3'  # inference\n"),
        ("requirements.txt", "numpy\r\ntensorrt==10.0 \\\r\n  --hash=sha256:00\r\n".encode("utf-16")),
        ("requirements/gpu.txt", "-r base.txt\n-e git+https://example.org/x.git#egg=tensorrt\n"),
        ("pyproject.toml", '[project]\ndependencies = ["numpy", "tensorrt>=10"]\n'),
        ("pyproject.toml", '[tool.poetry.dependencies]\ntensorrt = "^10"\n'),
        ("setup.py", 'from setuptools import setup\nneeds = ["tensorrt"]\nsetup(install_requires=needs)\n'),
        ("setup.cfg", "[options]\ninstall_requires = tensorrt\n"),
        ("environment.yml", "dependencies:\n- pip: [tensorrt]\n"),
        ("environment.yml", "dependencies:\n- nvidia::tensorrt=10\n"),
        ("Dockerfile", "RUN pip install --no-cache-dir \\\n  tensorrt==${VERSION}\n"),
    ],
)
def test_a_package_with_no_equivalent_costs_the_library_rate(scan, name, content):
    result = scan({name: content})
    assert (missing(result), result.summary.minutes, result.skipped) == ([("TensorRT", 2)], 240, ())


def test_a_library_is_charged_once_however_it_is_reached(scan):
    files = {"a.py": "import pynvml", "requirements.txt": "nvidia-ml-py", "Makefile": "L = -lnvidia-ml"}
    result = scan(files | {"a.cu": "#include <nvml.h>\n"})
    assert (missing(result), result.summary.library_minutes) == ([("NVML", 1)], 240)


@pytest.mark.parametrize(
    "files",
    [
        {"a.py": "try:\n  import tensorrt\nexcept ImportError:\n  tensorrt = None\n"},
        {"a.py": "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n  import tensorrt\n"},
        {"pyproject.toml": '[project.optional-dependencies]\ntrt = ["tensorrt"]\n'},
    ],
)
def test_an_optional_package_is_mentioned_and_not_charged(scan, files):
    result = scan(files)
    assert (missing(result), advice(result)) == ([], [("package-tensorrt", False)])


@pytest.mark.parametrize(
    "files",
    [
        {"python/cutlass/__init__.py": "", "tests/t.py": "import cutlass"},
        {"tensorrt.py": "", "main.py": "import tensorrt"},
        {"pyproject.toml": '[project]\nname = "flash_attn"', "t.py": "import flash_attn"},
        {"a.py": "from . import tensorrt\nfrom .cuml import x\n'''\nimport pycuda\n'''\n# import pynvml"},
        {"a.py": "import jax, tensorflow\nfrom numba import njit", "requirements.txt": "numba\njax\n# cuml"},
        {
            "a.py": "",
            "env/pyvenv.cfg": "",
            "env/bin/x.py": "import cuml",
            "x/site-packages/y.py": "import cuml",
        },
    ],
)
def test_own_modules_cpu_packages_and_installed_code_are_no_dependencies(scan, files):
    result = scan(files)
    assert (result.libraries, result.advisories) == ((), ())


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("cupy-cuda12x", [("package-cupy", True)]),
        ("jax[cuda12]", [("package-jax", True)]),
        ("xformers", [("package-xformers", False)]),
        ("xformers==0.0.28+cu121", [("package-xformers", True)]),
        ("nvidia-cublas-cu12\nnvidia-cudnn-cu12", [("package-cuda-libraries", True)]),
        ("torch\ntorchvision\ntorchaudio", [("torch-requirement", False)]),
        ("torch==2.4.0+cu121", [("torch-requirement", True)]),
        ("--index-url https://example.org/whl/cu121\ntorch", [("torch-requirement", True)]),
        ("--index-url https://example.org/whl/rocm7.0\ntorch", []),
        (
            "-f https://example.org/whl/cpu\n-f https://example.org/whl/cu128\ntorch",
            [("torch-requirement", True)],
        ),
        ("# torch\ntorchmetrics", []),
    ],
)
def test_only_a_requirement_that_asks_for_cuda_needs_an_edit(scan, line, expected):
    assert advice(scan({"requirements.txt": line, "a.py": ""})) == expected


def test_an_extra_for_cuda_needs_no_edit(scan):
    result = scan({"pyproject.toml": '[project.optional-dependencies]\ncuda = ["jax[cuda12]"]'})
    assert advice(result) == [("package-jax", False)]


def test_numba_counts_where_its_cuda_module_is_used(scan):
    result = scan({"a.py": "import numba\n@numba.cuda.jit\ndef k(): ..."})
    assert [(a.rule, a.line) for a in result.advisories] == [("package-numba-cuda", 2)]


def test_packages_agree_with_the_library_map():
    libraries = {library.name.lower(): library for library in load_rules().data.library}
    for package in load_rules().ecosystem.package:
        library = libraries.get(package.name.lower())
        assert library is None or (library.name, library.missing) == (package.name, package.missing)


@pytest.mark.parametrize(
    ("code", "charged"),
    [
        ("if torch.version.hip is None:\n  import pynvml", False),
        ("if torch.version.hip:\n  pass\nelse:\n  import pynvml", False),
        ("if x and torch.version.cuda is not None:\n  import pynvml", False),
        ("amd = getattr(torch.version, 'hip', None) is not None\nif not amd:\n  import pynvml", False),
        ("def f():\n  if platform.is_rocm():\n    return\n  import pynvml", False),
        ("if torch.version.hip is not None:\n  import pynvml", True),
        ("if x or torch.version.hip is None:\n  import pynvml", True),
        ("if torch.cuda.is_available():\n  import pynvml", True),
        ("if torch.version.hip:\n  raise OSError\nimport pynvml", True),
        ("a = a\nif not a:\n  import pynvml", True),
        ("if not IS_ROCM:\n  import pynvml\nimport pynvml", True),
    ],
)
def test_an_import_that_rocm_never_runs_is_not_charged(scan, code, charged):
    assert scan({"a.py": f"import torch\n{code}"}).summary.minutes == 240 * charged


def test_a_requirement_that_setup_leaves_out_on_rocm_is_not_charged(scan):
    code = "needs = []\nif not IS_ROCM:\n  needs.append('pynvml')\nsetup(install_requires=needs)"
    assert missing(scan({"setup.py": code})) == []


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("requirements.txt", "-r lists/deps.txt  # ours"),
        ("requirements.txt", "-r gone.txt\n--requirement=./lists/deps.txt"),
        ("Dockerfile", "RUN pip install -r lists/deps.txt"),
    ],
)
def test_a_list_of_any_name_is_followed(scan, name, line):
    lists = {"lists/deps.txt": "-r ../gpu.txt", "gpu.txt": "-rlists/deps.txt\npynvml", "other.txt": "cuml"}
    assert missing(scan({name: line} | lists)) == [("NVML", 2)]


def test_installing_torch_is_raised_once_unless_it_is_pinned(scan):
    files = {f"{name}/requirements.txt": "torch" for name in "abc"} | {"d/requirements.txt": "torch==2+cu121"}
    once, pinned = scan(files).advisories
    assert (once.file, "2 other files" in once.message, pinned.needs_edit) == (
        "a/requirements.txt",
        True,
        True,
    )
