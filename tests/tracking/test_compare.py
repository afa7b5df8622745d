import pytest
from msgspec.structs import replace

from hipest.config import Gates
from hipest.model import Advisory, Skipped
from hipest.model.tree import NOT_FETCHED
from hipest.plan.estimate import priced
from hipest.render.changes import lines
from hipest.render.redact import without_snippets
from hipest.tracking.compare import compare
from hipest.tracking.gates import check

LOAD = "s += __ldcs(p);"
EVERY_GATE = Gates(fail_on_new_manual=True, max_hours=1000, max_increase=1000)


def function(name, *body):
    return f"__device__ void {name}(float *p, float *q, float s) {{\n" + "\n".join(body) + "\n}\n"


def places(sites):
    return [(site.file, site.line) for site in sites if site.verdict == "manual"]


def statuses(old, new, gates=EVERY_GATE):
    return {o.gate: o.status for o in check(replace(new, changes=compare(old, new)), gates)}


@pytest.mark.parametrize(
    "after",
    [
        {"a.cu": "\n\n// moved down\n" + function("f", LOAD)},
        {"a.cu": function("f", "s +=", "__ldcs(", "  p /* why */ );")},
        {"a.cu": function("renamed", LOAD)},
        {"lib/b.cuh": function("f", LOAD)},
        {"a.cu": function("f"), "b.cu": function("g", LOAD)},
        {"a.cu": function("f", "s += __ldcs(q + 1);")},
        {"renamed.cu": function("f", "s += __ldcs(q + 1);")},
    ],
    ids=["shifted", "reformatted", "function", "file", "moved", "edited", "edited and renamed"],
)
def test_no_change(scan, after):
    old = scan(function("f", LOAD))
    changes = compare(old, scan(after))
    assert old.summary.manual_sites == 1
    assert (changes.new_sites, changes.resolved_sites, changes.minutes) == ((), (), 0)


@pytest.mark.parametrize(
    ("after", "new"),
    [
        (function("g", LOAD) + function("f", LOAD, "__stcs(q, s);"), ("a.cu", 2)),
        (function("f", LOAD, "__stcs(q, s);") + function("g", LOAD), ("a.cu", 6)),
        (function("f", LOAD, "__stcs(q, s);", LOAD), ("a.cu", 4)),
        (function("f", "s *= __ldcs(p);", LOAD, "__stcs(q, s);"), ("a.cu", 2)),
        ({"0.cu": function("f", LOAD), "a.cu": function("f", LOAD, "__stcs(q, s);")}, ("0.cu", 2)),
    ],
)
def test_of_two_equal_sites_the_added_one_is_new(scan, after, new):
    changes = compare(scan(function("f", LOAD, "__stcs(q, s);")), scan(after))
    assert (places(changes.new_sites), changes.resolved_sites) == ([new], ())


def test_neighbours_tell_the_new_site_where_line_numbers_mislead(scan):
    body = ("__stcs(q, s);", LOAD, "__stcs(p, s);")
    changes = compare(scan(function("f", *body)), scan(function("f", "", LOAD, "", *body)))
    assert places(changes.new_sites) == [("a.cu", 3)]


def test_a_baseline_without_snippets_matches(scan):
    result = scan(function("f", LOAD, LOAD))
    changes = compare(without_snippets(result), result)
    assert (changes.new_sites, changes.resolved_sites) == ((), ())


def test_fixing_one_site_does_not_pay_for_another(scan):
    old, new = scan(function("f", LOAD)), scan(function("f") + function("g", "__stcs(q, s);"))
    assert statuses(old, new, Gates(True, None, 0)) == {
        "fail-on-new-manual": "failed",
        "max-increase": "passed",
    }


def test_a_site_that_loses_its_guard_is_new_even_if_its_twin_went(scan):
    old = scan(function("f", "#ifndef __HIP_PLATFORM_AMD__", LOAD, "#endif") + function("g", LOAD))
    changes = compare(old, scan(function("f", LOAD)))
    assert (places(changes.new_sites), places(changes.resolved_sites)) == ([("a.cu", 2)], [("a.cu", 7)])


def test_suppressing_is_not_resolving_and_lifting_it_is_new(scan):
    plain, ignored = scan(function("f", LOAD)), scan(function("f", f"{LOAD} // hipest: ignore later"))
    changes = compare(plain, ignored)
    assert (changes.resolved_sites, [site.suppressed for site in changes.suppressed_sites]) == ((), ["later"])
    assert places(compare(ignored, plain).new_sites) == [("a.cu", 2)]


def test_only_a_library_with_no_equivalent_fails_the_gate(scan):
    old, blas, dnn = (scan(f"#include <{name}.h>\n") for name in ("cuda_runtime", "cublas_v2", "cudnn"))
    assert [library.name for library in compare(old, blas).new_libraries] == ["cuBLAS"]
    assert statuses(old, blas)["fail-on-new-manual"] == "passed"
    [outcome] = check(replace(dnn, changes=compare(old, dnn)), Gates(True))
    assert outcome.status == "failed" and "no HIP equivalent: cuDNN" in outcome.reason
    assert [library.name for library in compare(dnn, old).resolved_libraries] == ["cuDNN"]


def test_advisories_match_across_moves(scan):
    base = scan("int x;")
    one = Advisory(
        rule="r", file="Makefile", line=1, message="m", fix="f", title="t", source="", needs_edit=True
    )
    moved, other = replace(one, file="src/Makefile", line=9), replace(one, message="other")
    old, new = replace(base, advisories=(one,)), replace(base, advisories=(moved, other))
    assert (compare(old, new).new_advisories, compare(new, old).resolved_advisories) == ((other,), (other,))
    assert "  Makefile:1: r (other)" in lines(replace(new, changes=compare(old, new)))
    assert compare(replace(base, advisories=(replace(one, suppressed="x"),)), old).new_advisories == (one,)


def test_other_rates_are_priced_away(scan):
    new = scan(function("f", LOAD))
    old = priced(new, replace(new.yardstick.rates, manual_minutes=5))
    changes = compare(old, new)
    assert (changes.minutes, changes.before.minutes) == (0, 25)
    assert [str(difference) for difference in changes.differences] == ["manual minutes 5 → 25"]
    assert set(statuses(old, new, Gates(True, 1, 0)).values()) == {"passed"}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"target": "gfx1100"}, "target gfx1100 → gfx942"),
        ({"rules_digest": "old"}, "rules old → "),
        ({"tool_version": "0.0"}, "hipest version 0.0 → "),
        ({"exclude": ("tests/",)}, "exclude tests/ → none"),
        ({"paths": ("src",)}, "scanned paths src → ."),
    ],
)
def test_another_yardstick_is_no_change_of_code_and_passes_no_relative_gate(scan, change, words):
    old, new = scan("int x;"), scan(function("f", LOAD))
    old = replace(old, yardstick=replace(old.yardstick, **change))
    changes = compare(old, new)
    assert (changes.minutes, changes.new_sites) == (None, ())
    assert words in " ".join(lines(replace(new, changes=changes)))
    assert statuses(old, new) == {
        "fail-on-new-manual": "failed",
        "max-increase": "failed",
        "max-hours": "passed",
    }


def test_other_components_leave_the_sites_comparable(scan):
    result = scan(function("f", LOAD))
    old = replace(result, yardstick=replace(result.yardstick, optional=("a.cu",)))
    assert set(statuses(old, result).values()) == {"passed"}


def test_the_order_of_defines_is_no_difference(scan):
    result = scan("int x;")
    old, new = (replace(result, yardstick=replace(result.yardstick, defines=tuple(d))) for d in ("AB", "BA"))
    assert compare(old, new).differences == ()


def test_incomplete_results_pass_no_gate_and_resolve_nothing(scan):
    whole = scan(function("f", LOAD))
    broken = replace(scan("int x;"), skipped=(Skipped("a.cu", "unreadable"),))
    assert set(statuses(whole, broken).values()) == {"failed"}
    unfetched = replace(broken, skipped=(Skipped("a.cu", NOT_FETCHED),))
    assert statuses(unfetched, whole) == {
        "fail-on-new-manual": "failed",
        "max-increase": "failed",
        "max-hours": "passed",
    }
    assert compare(whole, broken).resolved_sites == compare(broken, whole).new_sites == ()


@pytest.mark.parametrize(("limit", "status"), [(1.25, "passed"), (1.2499, "failed")])
def test_limits_are_inclusive(scan, limit, status):
    old, new = scan("int x;"), scan(function("f", LOAD, LOAD, LOAD))
    assert statuses(old, new, Gates(False, limit, limit)) == {"max-hours": status, "max-increase": status}


def test_lines_are_short_and_printable(scan):
    new = scan({"\x1b[31m.cu": function("f", *[LOAD] * 9)})
    text = lines(replace(new, changes=compare(scan("int x;"), new)))
    assert "\x1b" not in "".join(text)
    assert text[-1] == "  and 6 more"
    assert lines(new) == []
