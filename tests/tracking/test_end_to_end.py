import json
import subprocess
import sys

import pytest

HOST = """
#include <cuda_runtime.h>
void grab(float **p) { cudaMalloc(p, 4); }
"""
LOAD = "__device__ float load(const float *p) { return __ldcs(p); }\n"
GUARDED = """
__device__ int lane() {
#ifdef __HIP_PLATFORM_AMD__
  return __lane_id();
#else
  int id;
  asm("mov.u32 %0, %%laneid;" : "=r"(id));
  return id;
#endif
}
"""


def test_moving_passes_adding_ptx_fails_and_guarding_it_lowers_the_trend(repo, cli, ptx, tmp_path):
    history, summary, report = tmp_path / "history.jsonl", tmp_path / "summary.md", tmp_path / "report.html"

    def check(*more):
        gate = ["--baseline-ref", "HEAD^", "--fail-on-new-manual"]
        return cli("scan", repo.root, *gate, "--history", history, "-o", summary, *more)

    repo.commit({"a.cu": HOST + LOAD})
    moved = "\n\n__device__ float load(const float *p)\n{\n    return __ldcs( p );\n}\n" + HOST
    repo.commit({"a.cu": None, "src/renamed.cu": moved}, "Tidy")
    run = check("--max-increase", 0)
    assert run.exit_code == 0
    assert "no change in the estimate" in run.stdout
    assert "Manual sites:" not in summary.read_text()

    added = repo.commit({"src/lane.cuh": ptx}, "Add PTX")
    run = check()
    assert run.exit_code == 1
    assert "1 new manual site" in run.stderr and "src/lane.cuh:3" in run.stderr
    assert "**Gate failed**" in summary.read_text()

    guarded = repo.commit({"src/lane.cuh": GUARDED}, "Guard PTX")
    assert check("-o", report).exit_code == 0
    assert "Resolved manual sites (1)" in summary.read_text()
    assert 'class="series"' in report.read_text() and "Resolved manual sites" in report.read_text()

    trend = json.loads(cli("trend", "--history", history, "--format", "json").stdout)
    assert [point["manual_sites"] for point in trend["points"]] == [1, 2, 1]
    assert {move["to"]: move["minutes"] for move in trend["moves"]} == {added: 25, guarded: -25}
    filled = json.loads(cli("trend", repo.root, "--git", "--last", 3, "--format", "json").stdout)
    assert filled["points"] == trend["points"]
    assert repo.git("status", "--porcelain", "--ignored") == ""


def test_diff_of_stored_results(write, cli, ptx, tmp_path):
    old, new, out = tmp_path / "old.json", tmp_path / "new.json", tmp_path / "diff.json"
    root = write({"a.cu": HOST})
    cli("scan", root, "-o", old, "--manual-minutes", 10)
    write({"b.cu": ptx + '__device__ void f() { asm("exit;"); } // hipest: ignore test only\n'})
    assert cli("scan", root, "-o", new, "--baseline", old, "--max-hours", 0.1).exit_code == 1

    run = cli("diff", old, new, "--max-increase", 0.25, "-o", out, "--no-snippets")
    assert run.exit_code == 1
    assert "+25 min" in run.stdout and "b.cu:3" in run.stdout and "manual minutes 10 → 25" in run.stdout
    assert "0.4 h, is over the limit of 0.25 h" in run.stderr
    changes = json.loads(out.read_text())["changes"]
    assert [site["snippet"] for site in changes["new_sites"] + changes["suppressed_sites"]] == [None, None]
    back = cli("diff", new, old, "--fail-on-new-manual", "--format", "json", "--no-snippets")
    assert back.exit_code == 0
    assert [site["snippet"] for site in json.loads(back.stdout)["changes"]["resolved_sites"]] == [None]


def test_a_configured_relative_gate_does_not_break_a_plain_scan(write, cli, ptx):
    run = cli("scan", write({"a.cu": ptx, "hipest.toml": "[gates]\nfail_on_new_manual = true\n"}))
    assert run.exit_code == 0
    assert "fail-on-new-manual not checked" in run.stderr


def test_before_the_first_commit_everything_is_new_and_a_flag_lifts_a_configured_gate(repo, cli, ptx):
    repo.write({"a.cu": ptx, "hipest.toml": "[gates]\nfail_on_new_manual = true\n"})
    assert cli("scan", repo.root, "--baseline-ref", "HEAD").exit_code == 1
    assert cli("scan", repo.root, "--baseline-ref", "HEAD", "--no-fail-on-new-manual").exit_code == 0


def test_three_dots_compare_with_where_the_branch_began(repo, cli, ptx):
    repo.commit({"a.cu": HOST, "b.cu": ptx})
    repo.git("branch", "topic")
    repo.commit({"b.cu": None}, "Fixed on main meanwhile")
    repo.git("switch", "topic")
    assert cli("scan", repo.root, "--baseline-ref", "main...", "--fail-on-new-manual").exit_code == 0
    assert cli("scan", repo.root, "--baseline-ref", "main", "--fail-on-new-manual").exit_code == 1


def test_a_shallow_clone_says_how_to_deepen_it(repo, cli, tmp_path):
    first = repo.commit({"a.cu": HOST})
    repo.commit({"b.cu": LOAD})
    repo.git("clone", "--depth=1", repo.root.as_uri(), tmp_path / "shallow")
    run = cli("scan", tmp_path / "shallow", "--baseline-ref", "HEAD^")
    assert run.exit_code == 2
    assert "git fetch --unshallow" in run.stderr
    run = cli("trend", tmp_path / "shallow", "--git", "--format", "json")
    assert "only 1 point" in run.stderr
    assert [point["parent"] for point in json.loads(run.stdout)["points"]] == [first]


def test_uncommitted_changes_are_marked_and_the_back_fill_corrects_them(repo, cli, ptx, tmp_path):
    history = tmp_path / "history.jsonl"
    repo.commit({"a.cu": HOST})
    repo.write({"b.cu": ptx})
    assert "uncommitted" in cli("scan", repo.root, "--history", history).stderr
    assert json.loads(history.read_text())["dirty"]
    cli("trend", repo.root, "--git", "--history", history)
    point = json.loads(history.read_text())
    assert (point["dirty"], point["manual_sites"]) == (False, 0)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("scan --fail-on-new-manual", "needs --baseline"),
        ("scan --max-increase 0", "needs --baseline"),
        ("scan --max-hours -1", "max_hours"),
        ("scan --max-hours nan", "max_hours"),
        ("scan --baseline a.cu --baseline-ref HEAD", "not both"),
        ("scan --baseline a.cu", "not a hipest result"),
        ("scan --baseline-ref nowhere", "cannot find the commit 'nowhere'"),
        ("scan --baseline-ref HEAD:a.cu", "cannot find the commit"),
        ("scan --baseline-ref=", "cannot find the commit"),
        ("scan --history a.cu", "not a hipest history"),
        ("scan --history .", "cannot read"),
        ("scan ../plain --history h.jsonl", "needs a git checkout"),
        ("diff missing.json a.cu", "cannot read missing.json"),
        ("trend", "give --history"),
        ("trend --history missing.jsonl", "no points"),
        ("trend --history h.jsonl --every week", "need --git"),
        ("trend --git -o trend.pdf", "cannot tell the format"),
        ("trend --git --history h.json -o h.json", "would replace it"),
    ],
)
def test_bad_input_is_one_line(repo, cli, monkeypatch, tmp_path, words, message):
    repo.commit({"a.cu": HOST})
    (tmp_path / "plain").mkdir()
    monkeypatch.chdir(repo.root)
    run = cli(*words.split())
    assert run.exit_code == 2
    assert message in run.stderr and run.stderr.count("\n") == 1
    assert repo.git("status", "--porcelain") == ""


def test_the_commands_load_no_heavy_library_until_they_run():
    code = "import sys, hipest.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert {"pandas", "pygit2", "jinja2", "clang", "networkx", "filelock"}.isdisjoint(loaded.split())


def test_the_trends_advice_leads_to_the_commit_in_a_range(repo, cli, ptx):
    repo.commit({"a.cu": HOST}, "Before the range")
    first = repo.commit({})
    repo.commit({"b.cu": ptx}, "Add PTX", days=40)
    last = repo.commit({})
    advice = (
        cli("trend", repo.root, "--git", "--every", "month").stdout.partition("run hipest ")[2].split()[:4]
    )
    assert advice == ["trend", "--git", "--ref", f"{first[:8]}..{last[:8]}"]
    found = cli(*advice, repo.root).stdout
    assert "Add PTX" in found and "3 points" in found
    assert "first parents" in cli(*advice[:3], f"{last}..{first}", repo.root).stderr
