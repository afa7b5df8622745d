import json

from msgspec.structs import replace

from hipest.model import Advisory
from hipest.render import alerts

CODE = """
void grab(float **p) { cudaMalloc(p, 4); }
__device__ float f(float *p) { return __ldcs(p) + __ldcs(p); }
__device__ void g() { asm("exit;"); } // hipest: ignore not shipped
"""


def issues(result):
    return json.loads(alerts.gitlab(result))


def test_each_issue_has_the_fields_that_gitlab_requires(scan):
    advisory = Advisory(
        rule="r", file="Makefile", line=3, message="m", fix="f", title="t", source="", needs_edit=True
    )
    hidden = replace(advisory, suppressed="later")
    found = issues(replace(scan(CODE), prefix="gpu/", advisories=(advisory, hidden)))
    assert [(issue["location"], issue["severity"]) for issue in found] == [
        ({"path": "gpu/a.cu", "lines": {"begin": 2}}, "major"),
        ({"path": "gpu/a.cu", "lines": {"begin": 2}}, "major"),
        ({"path": "gpu/Makefile", "lines": {"begin": 3}}, "minor"),
    ]
    assert all(issue["check_name"] and issue["description"] for issue in found)
    assert "__ldcs" in found[0]["description"]


def test_equal_code_gets_distinct_fingerprints_that_outlast_a_move(scan):
    before = [issue["fingerprint"] for issue in issues(scan({"a.cu": CODE, "b.cu": CODE}))]
    after = [issue["fingerprint"] for issue in issues(scan({"a.cu": "int x;\n" + CODE, "b.cu": CODE}))]
    assert before == after
    assert len(set(before)) == 4


def test_nothing_to_report_is_an_empty_list(scan):
    assert issues(scan("void grab(float **p) { cudaMalloc(p, 4); }")) == []
