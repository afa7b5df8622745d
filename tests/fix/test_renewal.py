"""Headers that an earlier release wrote."""

import hashlib
import re
from pathlib import Path

import pytest

from hipest.rules.load import load_rules

FIXES = load_rules().fixes
OLD = {each.id: each for each in FIXES.earlier}
STORED = (Path(__file__).parents[1] / "stored/0.2/hip_compat/hip_compat.h").read_text()
HEADER = "hip_compat/hip_compat.h"
CUTS = "double step(double dt) { return min(dt, 0.5); }\n__global__ void k() {}\n"


def as_released(*ids):
    return STORED + "".join(f"\n// [{id}] Why.\n#ifdef __HIP__\n{OLD[id].code}#endif\n" for id in ids)


def test_each_released_shim_is_as_it_was_or_on_record():
    """`released_shims.txt` has the start of the SHA-256 of each shim's code in release 0.2."""
    forms = {
        f"{s.id} {hashlib.sha256(s.code.encode()).hexdigest()[:16]}" for s in (*FIXES.shim, *OLD.values())
    }
    assert set(Path(__file__).with_name("released_shims.txt").read_text().splitlines()) - forms == set()


@pytest.mark.parametrize("old", [each for each in OLD.values() if each.fault], ids=lambda each: each.id)
def test_the_faulty_text_tells_the_old_form_from_the_new(old):
    assert old.faulty_text in f"{old.code}#endif"
    assert old.id not in FIXES.shims or old.faulty_text not in f"{FIXES.shims[old.id].code}#endif"


def test_no_shim_turns_off_a_diagnostic_for_good():
    for shim in FIXES.shim:
        assert not re.search("diagnostic (ignored|warning)", shim.code) or "diagnostic pop" in shim.code


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_unedited_shim_earns_nothing_until_it_is_renewed(fix, write, scan, newline):
    old = (as_released("min-max", "narrowing") + "#define MINE 1\n").replace("\n", newline).encode()
    files = {"a.cu": CUTS, HEADER: old}
    assert [site.rule for site in scan(files).sites if site.verdict == "manual"] == ["host-min-max"]
    planned = fix(files)
    text = fix.text()
    assert FIXES.shims["min-max"].code in text and OLD["min-max"].faulty_text not in text
    assert text.index("[preferred]") < text.index("[min-max]") < text.index("#define MINE 1")
    assert "narrowing" not in text and (fix.root / HEADER).read_bytes().count(newline.encode()) == text.count(
        "\n"
    )
    assert not any("earlier release" in line for line in planned.advice)
    assert fix.left() == [] and fix().changes == []


def test_an_edited_shim_is_named_and_kept(fix):
    edited = as_released("min-max").replace("return y < x ||", "return y <= x ||")
    planned = fix({"a.cu": CUTS, HEADER: edited})
    assert "return y <= x ||" in fix.text() and fix.text().count("[min-max]") == 1
    [advice] = [line for line in planned.advice if "[min-max]" in line]
    assert HEADER in advice and OLD["min-max"].fault in advice
    assert fix.left() == ["host-min-max"]


def test_an_edit_of_todays_shim_is_no_cause_for_advice(fix):
    fix(CUTS)
    planned = fix({HEADER: fix.text().replace("return y sign x ||", "return x != x || y sign x ||")})
    assert not any("earlier release" in line for line in planned.advice) and fix.left() == []


def test_what_a_shadow_needs_comes_before_the_include_of_that_shadow(fix):
    forced = STORED + '\n// [includes] Why.\n#include "cuda_fp16.h"\n'
    fix({"a.cu": "#include <cuda_fp16.h>\n__global__ void k(half* y) { cudaStream_t s; }\n", HEADER: forced})
    assert "HIP_COMPAT_PREFERRED" in fix.text("hip_compat/cuda_fp16.h")
    assert fix.text().index("[preferred]") < fix.text().index("[includes]")
