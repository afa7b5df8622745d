"""Runs the commands of the shipped CI files as their hosts would, with hipest already installed."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from hipest.rules.load import load_rules

TOP = Path(__file__).parents[2]
ACTION, WORKFLOW = TOP / "action.yml", TOP / "integrations/github/workflow.yml"
GITLAB = TOP / "integrations/gitlab/hipest.gitlab-ci.yml"


def load(path):
    return yaml.safe_load(path.read_text())


def shell(script, folder, **variables):
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"} | variables
    return subprocess.run(["bash", "-ec", script], cwd=folder, env=env, capture_output=True, text=True)


def tool(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


@pytest.fixture
def base(repo, ptx):
    """The commit before the one that adds PTX."""
    first = repo.commit({"my src/a.cu": "void f(void **p) { cudaMalloc(p, 4); }\n"})
    repo.commit({"my src/lane.cuh": ptx}, days=7)
    return first


@pytest.fixture
def action(repo, tmp_path):
    def run(inputs, pull_request_base="", sha=None):
        spec = load(ACTION)
        given = {name: value["default"] for name, value in spec["inputs"].items()} | inputs
        context = {f"${{{{ inputs.{name} }}}}": str(value).lower() for name, value in given.items()}
        context["${{ github.event.pull_request.base.sha }}"] = pull_request_base
        step = spec["runs"]["steps"][-1]
        return shell(
            step["run"],
            repo.root,
            **{name: context[value] for name, value in step["env"].items()},
            RUNNER_TEMP=str(tmp_path),
            GITHUB_ACTION_PATH=str(TOP),
            GITHUB_EVENT_NAME="pull_request" if pull_request_base else "push",
            GITHUB_SHA=sha or repo.git("rev-parse", "HEAD"),
            GITHUB_STEP_SUMMARY=str(tmp_path / "summary"),
            GITHUB_OUTPUT=str(tmp_path / "output"),
        )

    return run


def example_inputs(job):
    return next(
        step["with"] for step in load(WORKFLOW)["jobs"][job]["steps"] if "/hipest@" in step.get("uses", "")
    )


@pytest.mark.parametrize("sha", [None, "another"], ids=["trial merge", "own checkout"])
def test_the_action_fails_a_pull_request_and_still_reports(repo, base, action, tmp_path, sha):
    run = action(example_inputs("gate") | {"path": "my src"}, base, sha)
    assert run.returncode == 1, run.stderr
    assert "New manual sites (1)" in (tmp_path / "summary").read_text()
    assert (tmp_path / "output").read_text() == "hours=0.42\nmanual-sites=1\n"
    assert "my%20src/lane.cuh" in (repo.root / "hipest-reports/hipest.sarif").read_text()


def test_the_action_keeps_the_trend_on_a_push(repo, base, action):
    run = action(example_inputs("trend") | example_inputs("gate"))
    assert run.returncode == 0, run.stderr
    assert "were not checked" in run.stdout
    assert len((repo.root / "hipest-history.jsonl").read_text().splitlines()) == 2
    assert "<svg" in (repo.root / "hipest-reports/trend.html").read_text()


def test_the_action_offers_the_gates_for_a_finished_port(repo, base, action):
    repo.write({"b.cu": "void g() { cudaFree(0); }\ncudaStream_t s; // hipest: ignore\n"})
    run = action({"baseline-ref": "main", "fail-on-new-cuda": True, "require-reasons": True})
    assert "fail-on-new-cuda failed" in run.stderr and "require-reasons failed" in run.stderr


def test_action_inputs_are_never_code(repo, base, action):
    assert not any("${{" in step.get("run", "") for step in load(ACTION)["runs"]["steps"])
    run = action({"baseline-ref": '"; touch made; $(touch made) *'})
    assert run.returncode == 2 and "cannot find the commit" in run.stderr
    assert not (repo.root / "made").exists()
    assert action({"fail-on-new-manual": "yes"}).returncode == 2


def test_no_job_runs_a_module_of_the_checkout(repo, tmp_path):
    """pip is given nothing to install, and says so."""
    repo.write(dict.fromkeys(["venv.py", "pip.py", "ensurepip.py"], f"open({str(tmp_path / 'RAN')!r}, 'w')"))
    (tmp_path / "empty").mkdir()
    install = next(step for step in load(ACTION)["runs"]["steps"] if step.get("name") == "Install hipest")
    variables = dict.fromkeys(["GITHUB_ACTION_PATH", "HIPEST_SOURCE"], str(tmp_path / "empty"))
    for script in (install["run"], *load(GITLAB)[".hipest"]["before_script"]):
        run = shell(script, repo.root, PYTHON=sys.executable, RUNNER_TEMP=str(tmp_path), **variables)
        assert "is not installable" in run.stderr and not (tmp_path / "RAN").exists()


def test_the_workflow_uploads_nothing_through_a_link(repo, tmp_path):
    [script] = [step["run"] for step in load(WORKFLOW)["jobs"]["gate"]["steps"] if "run" in step]
    assert shell(script, repo.root).returncode == 0
    repo.write({"hipest-reports/kept.cu": ""})
    (repo.root / "hipest-reports/token").symlink_to(tmp_path)
    assert shell(script, repo.root).returncode == 0
    assert [path.name for path in (repo.root / "hipest-reports").iterdir()] == ["kept.cu"]


@pytest.mark.parametrize(("job", "code"), [("hipest-gate", 1), ("hipest-trend", 0)])
def test_the_gitlab_jobs(repo, base, job, code):
    jobs = load(GITLAB)
    shared = jobs[".hipest"]
    run = shell(
        "\n".join(jobs[job]["script"]), repo.root, CI_MERGE_REQUEST_DIFF_BASE_SHA=base, **shared["variables"]
    )
    assert run.returncode == code, run.stderr
    [issue] = json.loads((repo.root / shared["artifacts"]["reports"]["codequality"]).read_text())
    assert issue["location"]["path"] == "my src/lane.cuh"


def test_the_pre_commit_hook(repo, base, cli, ptx, monkeypatch):
    [hook] = load(TOP / ".pre-commit-hooks.yaml")
    endings = [ending for group in load_rules([]).data.extensions.values() for ending in group]
    assert [
        ending for ending in [*endings, ".cuf", ".ptx", ".md"] if not re.search(hook["files"], ending)
    ] == [".md"]
    monkeypatch.chdir(repo.root)
    program, *words = shlex.split(hook["entry"])
    assert (program, cli(*words).exit_code) == ("hipest", 0)
    repo.write({"b.cu": ptx})
    assert cli(*words).exit_code == 1


@pytest.mark.parametrize(
    ("schema", "path"), [("github-actions", ACTION), ("github-workflows", WORKFLOW), ("gitlab-ci", GITLAB)]
)
def test_the_published_schemas(schema, path):
    command = [sys.executable, "-m", "check_jsonschema", "--builtin-schema", f"vendor.{schema}", path]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


def test_actionlint(repo):
    """As a local action, so that the workflow's inputs are checked against action.yml."""
    workflow = WORKFLOW.read_text().replace("OWNER/hipest@main", "./")
    repo.write({"action.yml": ACTION.read_text(), ".github/workflows/hipest.yml": workflow})
    run = subprocess.run([tool("actionlint")], cwd=repo.root, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout


def test_shellcheck():
    run = subprocess.run([tool("shellcheck"), WORKFLOW.with_name("scan.sh")], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout
