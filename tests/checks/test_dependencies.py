"""The answer for each package, and the steps that an application needs."""

import json

import pytest

import hipest
from elf_files import elf
from hipest import HipestError
from hipest.render import html, markdown, terminal

HIP = {"a.hip": "#include <hip/hip_runtime.h>\n__global__ void k() {}\n"}
GIT = "https://example.org/lab/splat.git"
UV = """
[[package]]
name = "app"
source = { virtual = "." }
dependencies = [{ name = "viewer" }, { name = "torch" }, { name = "tqdm" }]
[[package]]
name = "viewer"
dependencies = [{ name = "splat" }]
[[package]]
name = "splat"
dependencies = [{ name = "nvidia-cublas-cu12" }]
[[package]]
name = "torch"
dependencies = [{ name = "nvidia-cublas-cu12" }, { name = "triton" }]
[[package]]
name = "nvidia-cublas-cu12"
[[package]]
name = "triton"
[[package]]
name = "tqdm"
[[package]]
name = "of-an-extra"
dependencies = [{ name = "nvidia-cublas-cu12" }]
"""


def unsized(result):
    return [gap.path for gap in result.not_sized if gap.kind == "package"]


def answers(result):
    return {each.name: each.answer for each in result.dependencies}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("requirements.txt", f"git+{GIT}@feature/fast#subdirectory=bindings/torch"),
        ("requirements.txt", f"splat @ git+{GIT}"),
        ("requirements.txt", "-e ../splat"),
        ("requirements.txt", "splat==1.0+cu121"),
        ("requirements.txt", "--find-links https://example.org/torch-2.4_cu121.html\nsplat"),
        ("install.sh", "pip install --no-build-isolation splat"),
        ("install.sh", "pip install splat -f https://example.org/whl/cu118"),
        ("install.sh", f'pip install "splat @ git+{GIT}"'),
        ("install.sh", f"git clone --depth 1 {GIT} /tmp/s\npip install /tmp/s"),
        ("install.sh", f"git clone {GIT}\ncd splat && python setup.py install && cd ..\npip install -e ."),
        ("Dockerfile", f"RUN git clone {GIT}\nWORKDIR splat\nRUN pip install -e ."),
        ("environment.yml", "dependencies:\n- pip:\n  - submodules/splat"),
        ("pyproject.toml", f'[project]\ndependencies = ["splat"]\n[tool.uv.sources]\nsplat.git = "{GIT}"'),
        (
            "pyproject.toml",
            'project.dependencies = ["splat"]\ntool.uv.no-build-isolation-package = ["splat"]',
        ),
        ("pyproject.toml", f'[tool.poetry.dependencies]\nsplat = {{ git = "{GIT}" }}'),
        ("uv.lock", UV),
        ("poetry.lock", '[[package]]\nname = "splat"\n[package.dependencies]\nnvidia-cudnn-cu12 = "*"'),
        ("pylock.toml", f'[[packages]]\nname = "splat"\nvcs = {{ type = "git", url = "{GIT}" }}'),
        (
            "pixi.lock",
            "packages:\n- conda: https://example.org/splat-1.0-h1_0.conda\n  depends:\n  - cuda-cudart >=12",
        ),
        ("conda-lock.yml", "package:\n- name: splat\n  dependencies:\n    cudatoolkit: '>=11'"),
    ],
)
def test_an_unknown_package_with_evidence_is_not_sized(scan, name, content):
    result = scan(HIP | {name: content})
    assert (unsized(result), result.summary.first_port_grade) == (["splat"], "not-sized")
    assert "hipest scan --dependency ../splat" in result.steps[-1].text


@pytest.mark.parametrize(
    "files",
    [
        {"requirements.txt": "splat\n-e .\ngit+https://example.org/transformers.git"},
        {"requirements.txt": "./lib/splat", "lib/splat/setup.py": ""},
        {"requirements.txt": "cupy-rocm-7-0", "a.py": "import cupy"},
        {"docs/requirements.txt": f"git+{GIT}", "requirements.txt": "numpy"},
        {"ci/Dockerfile.big": f"RUN pip install git+{GIT}", "requirements.txt": "numpy"},
        {"install.sh": 'pip install --no-build-isolation -C "--build-option=--parallel 32" .'},
        {"Dockerfile": "COPY . /app\nRUN pip install -e /app"},
        {"install.sh": 'pip install "$ROOT/python"', "python/setup.py": ""},
        {"pyproject.toml": f'build-system.requires = ["stubs @ git+{GIT}"]'},
        {"Dockerfile": "WORKDIR /app\nRUN pip install . && pip install -r x/y.txt > logs/pip"},
        {"install.sh": "pip install torch splat --extra-index-url https://example.org/whl/rocm7.2"},
    ],
)
def test_other_packages_leave_a_finished_port_alone(scan, files):
    result = scan(HIP | files)
    assert (unsized(result), result.summary.grade) == ([], "ported")


def test_a_lock_file_is_followed_as_far_as_an_answer(scan):
    result = scan({"uv.lock": UV, "a.py": ""})
    assert answers(result) == {"PyTorch": "rocm-build", "splat": "unknown"}


@pytest.mark.parametrize(
    "text", ["[[package]\n", 'package = [1, { name = 2 }, { name = "a", source = [], dependencies = 3 }]']
)
def test_a_bad_lock_file_is_no_traceback(scan, text):
    result = scan(HIP | {"uv.lock": text})
    assert [each.reason[:27] for each in result.skipped] == ["it is not a valid lock file"]


def test_no_token_or_command_of_an_address_is_shown(scan):
    result = scan({"requirements.txt": "git+https://me:secret@example.org/lab/splat;reboot`id`", "a.py": ""})
    assert "https://example.org/lab/splat ../splat &&" in result.steps[1].text


def test_every_package_gets_an_answer(scan):
    result = scan({"requirements.txt": "torch\nnumpy\nxformers\nflash-attn\ntensorrt\nsomething"})
    assert [*answers(result).values()] == [
        "rocm-build",
        "as-is",
        "rocm-build",
        "source-build",
        "port",
        "unknown",
    ]


LAZY = "def preview():\n  import nvdiffrast\n"


@pytest.mark.parametrize(
    ("files", "options", "minutes"),
    [
        ({"a.py": LAZY}, {}, 0),
        ({"a.py": LAZY}, {"required": ["nvdiffrast"]}, 240),
        ({"a.py": LAZY, "b.py": LAZY}, {}, 240),
        ({"a.py": f"{LAZY}preview()"}, {}, 240),
        ({"a.py": LAZY, "requirements.txt": "nvdiffrast"}, {}, 240),
        ({"app/view.py": "import nvdiffrast", "requirements-extra.txt": "nvdiffrast"}, {}, 0),
        ({"app/view.py": "import nvdiffrast", "requirements/nvdiffrast.txt": "nvdiffrast"}, {}, 0),
        ({"app/__init__.py": "import nvdiffrast", "requirements-extra.txt": "nvdiffrast"}, {}, 240),
        ({"a.py": "import tensorrt_llm"}, {"optional": ["tensorrt_llm"]}, 0),
        ({"a.py": "import tensorrt_llm, cuml"}, {"optional": ["tensorrt_llm"]}, 480),
    ],
)
def test_which_packages_can_wait(scan, files, options, minutes):
    result = scan(files, **options)
    assert (result.summary.first_port_minutes, result.hints) == (minutes, ())
    assert result.summary.minutes >= 240
    assert any(step.can_wait for step in result.steps) == (minutes != 240)


def test_the_steps_lead_in_every_format(scan):
    code = "import torch, flash_attn\nf = torch.compile(torch.nn.functional.scaled_dot_product_attention)"
    result = scan({"a.py": code, "requirements.txt": "torch==2.1"}, target="rx7600")
    assert [step.kind for step in result.steps] == ["machine", "framework", "package", *["setting"] * 3]
    assert result.summary.grade == "mechanical"
    told = ["whl/rocm7.2", "no-build-isolation flash-attn", "TORCH_COMPILE_DISABLE"]
    for page in (terminal.render(result), markdown.render(result).replace("\\", ""), html.render(result)):
        places = [page.index(text) for text in told]
        assert places == sorted(places) and "Free its version" in page
    assert terminal.render(result).index(told[-1]) < terminal.render(result).index("Estimate")


@pytest.mark.parametrize(
    ("target", "rocm", "expected"),
    [
        ("gfx1100", "7.2", "whl/rocm7.2"),
        ("gfx1031", "7.2", "may lack gfx1031"),
        ("gfx1152", "10.2", "torch[device-gfx1152]"),
    ],
)
def test_which_pytorch_follows_the_gpu_and_the_release(scan, target, rocm, expected):
    assert expected in scan({"a.py": "import torch"}, target=target, rocm=rocm).steps[1].text


def test_a_layer_gets_its_switch(scan):
    result = scan({"a.cpp": "#include <RAJA/RAJA.hpp>\nRAJA::RangeSegment all(0, 9);"})
    assert result.summary.grade == "mechanical" and "=gfx942" in result.steps[0].text


def test_notebooks_are_the_project_only_where_all_the_cuda_is_in_them(scan):
    cell = {"cell_type": "code", "source": ["%%cuda\n", "void f() { cudaFree(0); }"]}
    notebook = {"a.ipynb": json.dumps({"cells": [cell]})}
    assert [site.component for site in scan(notebook).sites] == ["core"]
    beside = scan(notebook | {"b.cu": "__global__ void k() {}\nvoid g() { cudaFree(0); }"})
    assert [site.component for site in beside.sites] == ["scripts", "core"]


def installed(name, files, needs=()):
    site, info = "lib/python3.12/site-packages/", f"{name}-1.0.dist-info/"
    metadata = "".join(f"Requires-Dist: {need}\n" for need in needs)
    records = {
        info + "METADATA": f"Name: {name}\n{metadata}",
        info + "RECORD": "".join(f"{p},,\n" for p in files),
    }
    return {site + path: content for path, content in (files | records).items()}


@pytest.fixture
def environment(write, tmp_path):
    files = installed("fast_ops", {"fops/_C.so": elf(needs=["libcudart.so.12"]), "fops/__init__.py": "raise"})
    files |= installed("wrapper", {"wrapper.py": ""}, ["kernels>=1", 'idle; extra == "more"'])
    files |= installed("kernels", {"kernels.cpython-312.so": elf(sections=[".nv_fatbin"])})
    files |= installed("idle", {"idle/lib/libi.so.1": elf(needs=["libcublas.so.12"])})
    files |= installed("splat", {"splat/_C.so": elf(needs=["libc.so.6"])})
    files |= installed("jit", {"jit/__init__.py": "", "jit/k.cu": ""})
    files |= installed("torn", {"torn.so": elf()[:70]})
    files |= installed("torch", {"torch/lib/libtorch_hip.so": elf(sections=[".hip_fatbin"])})
    record = {"name": "solver", "files": ["lib/libsolver.so"], "depends": []}
    files |= {
        "conda-meta/solver-1-0.json": json.dumps(record),
        "lib/libsolver.so": elf(needs=["libcusolver.so"]),
    }
    return write(files, tmp_path / "env")


def test_an_environment_names_what_needs_nvidia_and_what_is_imported(write, environment):
    root = write({"a.py": "import fops, wrapper, jit, torn, torch", "requirements.txt": f"git+{GIT}"})
    result = hipest.scan(root, environment=environment, jobs=1)
    assert {each.name: (each.answer, each.use, bool(each.waits)) for each in result.dependencies} == {
        "PyTorch": ("as-is", "imported", False),
        "splat": ("as-is", "listed", False),
        "wrapper": ("as-is", "imported", False),
        "fast-ops": ("unknown", "imported", False),
        "jit": ("unknown", "imported", False),
        "torn": ("unknown", "imported", False),
        "kernels": ("unknown", "listed", False),
        "idle": ("unknown", "installed", True),
        "solver": ("unknown", "installed", True),
    }
    assert "idle, solver" in terminal.render(result)


def test_an_environment_is_not_left_by_its_records(write, tmp_path):
    (tmp_path / "other.so").write_bytes(elf(needs=["libcudart.so"]))
    files = installed("a", {}) | {
        "lib/python3.12/site-packages/a-1.0.dist-info/RECORD": "../../../../other.so,,"
    }
    result = hipest.scan(
        write({"requirements.txt": "a", "x.py": ""}), environment=write(files, tmp_path / "env"), jobs=1
    )
    assert "could not be read" in result.dependencies[0].evidence


@pytest.mark.parametrize(
    ("setting", "flag"),
    [('environment = "../env"', "--environment"), ('dependencies = ["../env"]', "--dependency")],
)
def test_a_config_file_cannot_lead_out_of_the_project(write, environment, setting, flag):
    with pytest.raises(HipestError, match=f"outside the project.*{flag}"):
        hipest.scan(write({"a.py": "", "hipest.toml": setting}))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"environment": "lib"}, "no installed packages"),
        ({"dependencies": ["gone"]}, "must be a folder"),
        ({"dependencies": ["."]}, "must be a folder"),
        ({"dependencies": ["lib"]}, "scanned already"),
    ],
)
def test_a_wrong_path_is_named(write, monkeypatch, options, message):
    monkeypatch.chdir(write({"lib/a.cu": "void f() { cudaFree(0); }"}))
    with pytest.raises(HipestError, match=message):
        hipest.scan(".", jobs=1, **options)


def test_a_checkout_takes_the_place_of_the_flat_charge(write, tmp_path, cli):
    kernel = "__global__ void k() { __trap(); }\nvoid f() { cudaFree(0); }"
    files = {"nvdiffrast/__init__.py": "", "src/k.cu": kernel, "tests/t.cu": kernel}
    root, checkout = write({"a.py": "import nvdiffrast"}), write(files, tmp_path / "checkout")
    alone = hipest.scan(checkout, jobs=1).summary.first_port_minutes
    result = hipest.scan(root, dependencies=[checkout], jobs=1)
    assert 0 < result.summary.first_port_minutes == alone < 240
    assert {(site.file, site.component) for site in result.sites} == {
        ("../checkout/src/k.cu", "../checkout/")
    }
    later = hipest.scan(root, dependencies=[checkout], optional=["nvdiffrast"], jobs=1)
    assert (later.summary.first_port_minutes, later.summary.minutes) == (0, result.summary.minutes)
    write({"requirements.txt": f"git+{GIT}"})
    assert hipest.scan(root, dependencies=[checkout], jobs=1).summary.first_port_grade == "not-sized"
    assert cli("scan", root, "--dependency", checkout, "-j1", "-o", tmp_path / "r.html").exit_code == 0
    assert "__trap" not in cli("fix", root, "--dependency", checkout, "-j1").output


APP = {"main.py": "import torch\nimport splat\n"}
INDEX = 'name = "k"\nurl = "https://example.org/whl/cu124"\n'


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("README.md", f"Run `pip install git+{GIT}` and wait."),
        ("docs/install.rst", f"::\n\n  git clone {GIT}\n  cd splat\n  python setup.py build_ext -i\n"),
        ("install.bat", f'REM pip install tensorrt\r\n"%PIP%" install tqdm ^\r\n  git+{GIT}\r\n'),
        ("install.ps1", f"pip.exe install tqdm `\n  git+{GIT}\n"),
        ("justfile", f"setup:\n\tuv add git+{GIT}\n"),
        ("setup.sh", f"python -m pip -q install git+{GIT}"),
        ("setup.sh", "git clone git@example.org:lab/splat.git\ncd splat\npip3.11 install -e ."),
        ("setup.sh", "conda create -n a splat=1.0=py310_cu118"),
        ("launch.py", f'import subprocess\nsubprocess.run([python, "-m", "pip", "install", "git+{GIT}"])'),
        ("run.py", f'# /// script\n# dependencies = [\n#   "splat @ git+{GIT}",\n# ]\n# ///\n'),
        ("requirements.txt", "https://example.org/lab/splat/archive/refs/heads/main.zip"),
        ("requirements.txt", "wheels/splat-1.0-cp310-cp310-linux_x86_64.whl"),
        ("conda-linux-64.lock", "@EXPLICIT\nhttps://example.org/linux-64/splat-1.0-cuda120py310_0.conda#1f"),
        ("gaussians.yml", "dependencies:\n- splat=1.0=*cuda*\n"),
        ("pixi.toml", f'[pypi-dependencies]\nsplat = {{ git = "{GIT}" }}'),
        ("pyproject.toml", f'[tool.pixi.pypi-dependencies]\nsplat = {{ git = "{GIT}" }}'),
        (
            "pyproject.toml",
            f'[tool.poetry.dependencies]\nsplat = {{ source = "k" }}\n[[tool.poetry.source]]\n{INDEX}',
        ),
        (
            "uv.lock",
            '[[package]]\nname = "splat"\noptional-dependencies = { a = [{ name = "nvidia-cublas-cu12" }] }',
        ),
    ],
)
def test_an_imported_package_is_judged_by_how_it_is_installed(scan, name, content):
    result = scan(APP | {name: content})
    assert unsized(result) == ["splat"]
    assert result.summary.first_port_grade == "not-sized"
    assert "TensorRT" not in answers(result)


def test_what_only_a_readme_names_is_no_work(scan):
    readme = f"pip install torch==2.1+cu118 tensorrt\npip install --no-build-isolation git+{GIT}\n"
    result = scan(HIP | {"plot.py": "import sys\n", "README.md": readme})
    assert result.summary.grade == "ported"
    assert not result.advisories
    assert [bool(each.waits) for each in result.dependencies] == [True] * 3


def test_a_library_that_runs_on_pytorch_needs_its_rocm_build(scan):
    result = scan({"main.py": "from diffusers import FluxPipeline\n"})
    assert answers(result) == {"PyTorch": "rocm-build"}


def test_a_lock_without_a_list_of_packages_is_not_taken_for_empty(scan):
    assert [each.file for each in scan(APP | {"poetry.lock": "package = 3"}).skipped] == ["poetry.lock"]


def test_the_packages_of_examples_hold_up_no_port(scan):
    files = {"egs/asr/run.py": "import flash_attn\n", "tools/benchmark_all/requirements.txt": "gputil"}
    assert scan(HIP | files).summary.first_port_grade == "ported"
    assert scan(files).summary.first_port_grade != "ported"


@pytest.mark.parametrize(("call", "waits"), [("", True), ("export()\n", False)])
def test_an_import_in_a_function_waits_only_if_the_file_does_not_call_it(scan, call, waits):
    files = {"a.py": f"def export():\n    import splat\n{call}", "README.md": f"pip install git+{GIT}"}
    assert [bool(each.waits) for each in scan(files).dependencies] == [waits]


def test_many_packages_fit_one_screen(scan):
    names = [f"splat{number}" for number in range(8)]
    listed = [f"git+https://example.org/{name}" for name in names] + [
        "kaolin",
        "natten",
        "flash-attn",
        "torch",
    ]
    screen = terminal.render(scan({"a.py": "import kaolin, natten", "requirements.txt": "\n".join(listed)}))
    assert len(screen.splitlines()) <= 40
    assert all(name in screen for name in names)
