"""PyTorch's real converter, on the layouts whose verdicts tests/classify/test_unconverted.py checks."""

import json
import os

import pytest

from extension_layouts import LAYOUTS, files_of
from hipest.verify import run

PYTHON = os.environ.get("HIPEST_TORCH_PYTHON")
pytestmark = pytest.mark.skipif(not PYTHON, reason="set HIPEST_TORCH_PYTHON to a Python that has PyTorch")


def test_the_converter_leaves_what_the_scan_says_it_does(cli, write, monkeypatch):
    files, expected, converted = {}, {}, {}
    for number, layout in enumerate(LAYOUTS):
        own, header, rule = files_of(layout)
        # A header name of its own keeps the scan from looking in the next layout's folder.
        unique = {f"{number}/{path}": text for path, text in own.items()}
        files |= {p.replace("w.", f"w{number}."): t.replace("w.", f"w{number}.") for p, t in unique.items()}
        expected[f"{number}/{header}".replace("w.", f"w{number}.")] = rule == "pytorch"
    compare = run.compare_rewrites
    monkeypatch.setattr(run, "compare_rewrites", lambda *a: converted.update(a[2]) or compare(*a))

    done = cli("verify", write(files), "--python", PYTHON, "--compiler", "", "--format", "json")
    assert json.loads(done.stdout)["disagreements"] == []
    assert {path: "hipMemset" in converted[path].text for path in expected} == expected
