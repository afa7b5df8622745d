"""hipest estimates how long moving CUDA code to AMD's HIP will take.

>>> result = hipest.scan("src", target="mi300x")
>>> result.summary.hours
"""

import os
import sys

# `python -m hipest` puts the current folder first on the path, and that may be the code to scan.
if sys.argv[:1] == ["-m"] and sys.orig_argv[-len(sys.argv)] == "hipest" and sys.path[0] == os.getcwd():  # noqa: PTH109
    del sys.path[0]

TYPE_CHECKING = False
if TYPE_CHECKING:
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
_HOMES = {
    "HipestError": "errors.HipestError",
    "__version__": "version.__version__",
    "estimate": "plan.pricing.price",
    "load_result": "tracking.stored.load_result",
    "scan": "api.scan",
}


def __getattr__(name: str) -> object:
    """Each name loads when it is first used, so that the command has its Ctrl-C handler before any import."""
    from importlib import import_module

    if name not in __all__:
        raise AttributeError(f"module 'hipest' has no attribute {name!r}")
    module, _, attribute = _HOMES.get(name, f"model.{name}").rpartition(".")
    return getattr(import_module(f"hipest.{module}"), attribute)


def __dir__() -> list[str]:
    return __all__
