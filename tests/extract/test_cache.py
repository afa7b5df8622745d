from concurrent.futures import ThreadPoolExecutor

import pytest

import hipest


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HIPEST_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def root(write):
    return write(
        {"a.cu": '#include "b.h"\n#ifndef OFF\nvoid f() { __dp4a(1, 2, 3); }\n#endif', "b.h": "int x;"}
    )


def test_a_second_scan_starts_no_worker(root, folder, monkeypatch):
    first = hipest.scan(root)
    monkeypatch.setattr("sys.executable", "/nonexistent")
    assert hipest.scan(root) == first


def test_whatever_changes_the_answer_is_noticed(root, folder, tmp_path):
    assert hipest.scan(root).summary.manual_sites == 1
    assert hipest.scan(root, defines=["OFF"]).summary.manual_sites == 0
    (tmp_path / "r.toml").write_text(
        '[[library]]\nname = "X"\nrelation = "none"\nprefixes = ["x"]\nsource = "s"'
    )
    (root / "a.cu").write_text('#include "b.h"\nvoid f() { __dp4a(1, 2, 3); xRun(); }')
    assert hipest.scan(root).summary.manual_sites == 1
    assert hipest.scan(root, rules=[tmp_path / "r.toml"]).summary.manual_sites == 2
    (root / "b.h").write_text("int __dp4a(int, int, int);")
    assert hipest.scan(root).summary.manual_sites == 0


def test_corrupt_and_swapped_entries_are_ignored(root, folder):
    first = hipest.scan(root)
    first_entry, *others = folder.glob("*/*")
    for entry in others:
        entry.write_bytes(first_entry.read_bytes())
    first_entry.write_bytes(first_entry.read_bytes()[:-3])
    assert hipest.scan(root) == first


def test_concurrent_scans(root, folder):
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(hipest.scan, [root] * 3))
    assert results == [hipest.scan(root, cache=False)] * 3


def test_an_unusable_folder_only_costs_time(root, folder):
    folder.write_text("a file is in the way")
    assert hipest.scan(root).summary.manual_sites == 1


def test_nothing_is_written_into_the_scanned_tree(root, monkeypatch):
    monkeypatch.setenv("HIPEST_CACHE_DIR", str(root / "cache"))
    hipest.scan(root)
    assert sorted(path.name for path in root.iterdir()) == ["a.cu", "b.h"]
