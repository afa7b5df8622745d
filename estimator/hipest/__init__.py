"""hipest estimates how long moving CUDA code to AMD's HIP will take.

>>> result = hipest.scan("src", target="mi300x")
>>> result.summary.hours
"""

import os
import sys

# `python -m hipest` puts the current folder first on the path, and that may be the code to scan.
if sys.argv[:1] == ["-m"] and sys.orig_argv[-len(sys.argv)] == "hipest" and sys.path[0] == os.getcwd():  # noqa: PTH109
    del sys.path[0]

from hipest.api import scan
from hipest.errors import HipestError
from hipest.model import Library, Rates, Result, Site, Summary
from hipest.plan.pricing import price as estimate
from hipest.tracking.stored import load_result
from hipest.version import __version__

__all__ = [
    "HipestError",
    "Library",
    "Rates",
    "Result",
    "Site",
    "Summary",
    "__version__",
    "estimate",
    "load_result",
    "scan",
]
