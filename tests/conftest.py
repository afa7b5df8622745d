import json
import signal
import textwrap

import pytest
from click.testing import CliRunner

from hipest.cli import main
from hipest.config import load_settings
from hipest.inputs.disk import DiskTree
from hipest.pipeline import Scanner


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HIPEST_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("toolkits")))
        # Or each of the hundreds of processes that the tests start would compile hipest anew.
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        yield


@pytest.fixture(scope="session", autouse=True)
def heeded_signals():
    """A shell's background job ignores these two, and so would each process that a test interrupts."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)


@pytest.fixture(scope="session")
def scanners(tmp_path_factory):
    """One scanner for each set of options, because starting workers is most of a small scan's time."""
    made = {}

    def get(**options):
        key = json.dumps(options, sort_keys=True, default=str)
        if key not in made:
            settings = load_settings(None, {"jobs": 1, "cache": False, **options})
            made[key] = Scanner(settings, tmp_path_factory.getbasetemp())
        return made[key]

    yield get
    for scanner in made.values():
        scanner.__exit__()


@pytest.fixture
def write(tmp_path):
    """write({"a.cu": "..."}) makes the files in a fresh project folder and returns it."""

    def write(files, root=tmp_path / "project"):
        root.mkdir(exist_ok=True)
        for name, content in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            data = content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode()
            (root / name).write_bytes(data)
        return root

    return write


@pytest.fixture
def scan(write, scanners, tmp_path_factory):
    """scan("code") or scan({"a.cu": "code"}, target="gfx1100") gives the result for a fresh project."""

    def scan(files, **options):
        root = write({"a.cu": files} if isinstance(files, str) else files, tmp_path_factory.mktemp("project"))
        return scanners(**options).scan(DiskTree([root], options.get("exclude", ())))

    return scan


@pytest.fixture
def cli():
    """cli("scan", path) runs the command; an unexpected exception fails the test."""
    return lambda *words: CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)
