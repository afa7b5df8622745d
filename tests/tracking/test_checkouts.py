"""Checkouts as CI services and people really make them."""

import hashlib
import os
import re
import shlex

import pytest

from hipest.config import find_config
from hipest.inputs.disk import DiskTree

CALL = "void f() { cudaFree(0); }\n"


@pytest.fixture
def gate(cli):
    return lambda root, ref="HEAD~1": cli("scan", root, "-j1", "--baseline-ref", ref, "--fail-on-new-manual")


@pytest.fixture
def clone(repo, new_checkout):
    def clone(*options):
        repo.git("config", "uploadpack.allowFilter", "true")
        copy = new_checkout("clone")
        copy.root = copy.root / "work"
        repo.git("clone", *options, repo.root.as_uri(), copy.root)
        return copy

    return clone


def follow_advice(checkout, done):
    checkout.git(*shlex.split(re.search(r"run `git (.*?)`", done.stderr)[1]))


def test_info_exclude_and_the_global_ignore_file(repo, tmp_path):
    repo.commit({"local/tracked.cu": "", ".gitignore": "!mine_kept.cu\n"})
    (tmp_path / "global").write_text("mine*\n")
    repo.git("config", "core.excludesFile", tmp_path / "global")
    names = ["a.cu", "local/b.cu", "mine.cu", "mine_kept.cu", "mine/c.cu"]
    repo.write({".git/info/exclude": "local/\n", **dict.fromkeys(names, "")})
    listing = DiskTree([repo.root]).listing()
    assert listing.files == sorted(repo.git("ls-files", "-co", "--exclude-standard").split())
    assert sorted(listing.ignored) == ["local/b.cu", "mine.cu", "mine/"]
    assert DiskTree([repo.root / "mine"]).listing().files == ["c.cu"]


def test_a_blobless_clone_is_told_how_to_fetch_the_baseline(repo, clone, gate, ptx):
    repo.commit({"a.cu": ptx})
    repo.commit({"a.cu": "// edited\n" + ptx})
    copy = clone("--filter=blob:none")
    done = gate(copy.root)
    assert done.exit_code == 1
    follow_advice(copy, done)
    assert gate(copy.root).exit_code == 0


@pytest.mark.parametrize("options", [["src"], ["--sparse-index", "src"], ["--no-cone", "/src/*"]])
def test_what_a_sparse_clone_lacks_is_not_resolved(repo, clone, cli, gate, ptx, tmp_path, options):
    repo.commit({"src/a.cu": CALL, "src/b.cu": "", "lib/deep/c.cu": ptx})
    repo.commit({"src/a.cu": "\n" + CALL})
    cli("scan", repo.root, "-j1", "-o", tmp_path / "whole.json")
    copy = clone("--sparse")
    copy.git("sparse-checkout", "set", *options)
    stored = cli("scan", copy.root, "-j1", "--baseline", tmp_path / "whole.json")
    for done in (gate(copy.root), stored):
        assert done.exit_code == 0 and "Resolved" not in done.stdout
        assert "sparse checkout" in " ".join(done.stdout.split())
    copy.write({"src/b.cu": ptx})
    assert gate(copy.root).exit_code == 1


def test_a_moved_submodule_is_no_change(repo, new_checkout, gate, ptx):
    library = new_checkout("library")
    library.commit({"lane.cuh": ptx})
    repo.git("submodule", "add", library.root, "lib")
    repo.commit({"a.cu": CALL})
    repo.git("mv", "lib", "kernels")
    repo.commit({})
    assert gate(repo.root).exit_code == 0


@pytest.mark.parametrize("moved", [False, True])
def test_a_shallow_submodule_is_told_what_to_fetch(repo, new_checkout, clone, gate, ptx, moved):
    library = new_checkout("library")
    library.commit({"lane.cuh": ptx})
    repo.git("submodule", "add", library.root.as_uri(), "lib")
    repo.commit({"a.cu": CALL})
    library.commit({"more.cuh": CALL})
    repo.git("submodule", "update", "--remote")
    if moved:
        repo.git("mv", "lib", "kernels")
    repo.commit({})
    copy = clone("--recurse-submodules", "--shallow-submodules")
    done = gate(copy.root)
    assert done.exit_code == 1
    follow_advice(copy, done)
    assert gate(copy.root).exit_code == 0


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() != 0, reason="only root can give files away")
def test_a_checkout_of_another_user(repo, gate, ptx):
    repo.commit({"a.cu": ptx})
    for path in (repo.root, *repo.root.rglob("*")):
        os.chown(path, 4321, 4321)
    assert gate(repo.root, "HEAD").exit_code == 0


def lfs_pointer(text):
    digest = hashlib.sha256(text.encode()).hexdigest()
    return f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {len(text)}\n"


def test_litter_is_listed_and_fails_nothing(repo, gate, ptx):
    (repo.root / ".#k.cu").symlink_to("user@host.123")
    (repo.root / "gone.h").symlink_to("nowhere")
    template = '[project]\n{% if cookiecutter.cli %}\ndependencies = ["hipest"]\n{% endif %}\n'
    litter = {"._k.cu": b"\0\5\26\7", "big.ipynb": lfs_pointer("{}"), "pyproject.toml": template}
    repo.commit({"k.cu": ptx, **litter})
    done = gate(repo.root, "HEAD")
    assert done.exit_code == 0
    assert all(name in done.stderr for name in [".#k.cu", "gone.h", *litter])
    repo.write({"pyproject.toml": "[project"})
    assert gate(repo.root, "HEAD").exit_code == 1


def test_a_source_in_lfs_is_not_new_in_every_change(repo, gate, ptx):
    repo.commit({"k.cu": lfs_pointer(ptx)})
    repo.write({"k.cu": ptx})
    assert gate(repo.root, "HEAD").exit_code == 0
    repo.write({"k.cu": ptx + ptx})
    assert "git lfs fetch origin" in gate(repo.root, "HEAD").stderr


def test_a_link_into_a_checkout_keeps_its_config_and_history(repo, gate, ptx, tmp_path):
    repo.commit({"src/a.cu": CALL, "hipest.toml": 'exclude = ["b.cu", "typo/"]'})
    repo.write({"src/b.cu": ptx})
    (link := tmp_path / "link").symlink_to(repo.root / "src")
    assert (find_config(link), DiskTree([link]).prefix) == (repo.root / "hipest.toml", "src/")
    done = gate(link, "HEAD")
    assert done.exit_code == 0 and "The exclude typo/ matches nothing" in done.stdout


@pytest.mark.parametrize(("name", "grade"), [("k.cu", "not-sized"), ("._k.cu", "ported")])
def test_code_that_was_never_fetched_is_not_graded_as_ported(scan, name, grade):
    assert scan({"a.hip": "void f() { hipFree(0); }", name: lfs_pointer(CALL)}).summary.grade == grade


def test_a_clone_of_one_branch_is_told_how_to_fetch_the_other(repo, clone, gate, ptx):
    repo.commit({"a.cu": ptx})
    repo.git("checkout", "-b", "topic")
    repo.commit({"a.cu": f"// note\n{ptx}"})
    copy = clone("--depth", "1")
    refused = gate(copy.root, "origin/main...")
    assert refused.exit_code == 2
    follow_advice(copy, refused)
    assert gate(copy.root, "origin/main...").exit_code == 0
