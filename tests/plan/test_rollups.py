"""However the total is cut, the parts add up to it."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from hipest.model import Rates, SourceFile
from hipest.plan import pricing
from hipest.plan.breakdown import Breakdown
from hipest.plan.estimate import priced
from hipest.plan.figures import Figures
from hipest.plan.items import itemised
from hipest.plan.rollups import Rollups
from hipest.plan.what_if import WhatIfs
from hipest.render.pictures import treemap
from hipest.util import words

CODE = """
#include <cudnn.h>
#include <cublas_v2.h>
__global__ void k(float* p) { p[0] = __ldcs(p) + __shfl_down_sync(0xffffffff, p[threadIdx.x % 32], 16); }
void f(float* p, cudnnHandle_t h) { cudaMalloc(&p, 4); cudnnCreate(&h); cublasCreate(0); k<<<1, 1>>>(p); }
"""
PATHS = ["a.cu", "b.h", "src/a.cu", "src/b.h", "src/x/a.cu", "src/x/y/a.cu", "src/z/a.cu", "lib/a.cu"]
RATES = st.builds(Rates, st.floats(0, 60), st.floats(0, 600), st.floats(0, 100), st.floats(0.1, 24))


@st.composite
def variations(draw, seed):
    """The seed's sites, repeated and scattered over files that include each other at random."""
    paths = st.sampled_from(PATHS)
    scopes = st.sampled_from(["own", "vendored", "generated", "copy"])
    files = [SourceFile(path, 9, draw(scopes), tuple(draw(st.lists(paths, max_size=2)))) for path in PATHS]
    verdicts = st.sampled_from(["auto", "manual", "manual", "review", "ported"])
    sites = st.builds(replace, st.sampled_from(seed.sites), file=paths, verdict=verdicts)
    varied = replace(seed, files=tuple(files), sites=tuple(draw(st.lists(sites, max_size=40))))
    own = st.dictionaries(st.sampled_from(sorted({site.rule for site in seed.sites})), st.floats(0, 600))
    return priced(itemised(varied), replace(draw(RATES), rules=draw(own)))


def seconds(*minutes):
    return sum(round(60 * each) for each in minutes)


def test_every_roll_up_sums_to_the_total(scan):
    @settings(max_examples=30, derandomize=True, deadline=None, database=None)
    @given(variations(scan(CODE)), st.integers(2, 8))
    def check(result, most):
        summary, figures, breakdown = result.summary, Figures(result), Breakdown(result)
        rollups, what_ifs = Rollups(result, breakdown), WhatIfs(result)
        total, grouped = seconds(summary.minutes), seconds(summary.grouped_minutes)
        charge, auto = seconds(summary.library_minutes), seconds(summary.auto_minutes)

        def cost(*costs):
            """As the page's script works it out."""
            return sum(
                n * rate.seconds for c in costs for n, rate in zip(c.counts, figures.rates, strict=True)
            )

        folders = rollups.folders(most)
        for rows in (folders, figures.terms):
            assert cost(*(row.cost for row in rows)) == total
        assert sum(term.number * term.rate.seconds for term in figures.terms) == total
        causes = figures.first_port.causes
        assert cost(*(cause.now.low for cause in causes)) == seconds(summary.first_port_minutes)
        assert cost(*(cause.now.high for cause in causes)) == total + seconds(summary.setup_minutes)
        assert [cost(each) + auto + charge for each in breakdown.item_totals] == [total, grouped]
        assert cost(what_ifs.by_hand) == seconds(summary.by_hand_minutes)
        assert cost(rollups.breaks("build"), rollups.breaks("results")) + auto + charge == total
        assert min(n for case in what_ifs.automatic().values() for n in case.counts) >= 0
        for rows in (result.scope, result.port_order):
            assert seconds(*(row.minutes for row in rows)) + charge == total
        assert seconds(*(item.minutes for item in result.work_items)) + auto + charge == total
        assert seconds(*(item.grouped_minutes for item in result.work_items)) + auto + charge == grouped

        saved = {library.name: seconds(library.saved_minutes) for library in result.libraries}
        assert {name: cost(costs.saves) for name, costs in breakdown.libraries.items()} == saved
        assert sum(saved.values()) + seconds(*(s.minutes for s in result.sites if not s.library)) == total
        assert seconds(*(library.minutes for library in result.libraries)) == charge

        tiles = [tile for strip in treemap(folders) for tile in strip.tiles]
        for tile in tiles if total > 60 else ():
            share = cost(tile.row.cost) / total
            assert tile.width * tile.height / 100**2 == pytest.approx(share, abs=1e-3)

    check()


def test_a_folder_with_most_of_the_work_is_shown_by_its_subfolders(scan):
    paths = ["src/a.cu", "src/x/a.cu", "src/y/a.cu", "src/y/deep/a.cu", "lib/deep/a.cu", "top.cu"]
    result = scan({path: f"void f{n}() {{ cudaFree(0); }}" for n, path in enumerate(paths)})
    rows = {row.label: row.cost.auto for row in Rollups(result, Breakdown(result)).folders(40)}
    assert rows == {"src/y/": 2, "src/x/": 1, "src/*": 1, "lib/": 1, "*": 1}


def test_what_ifs_keep_the_number_of_sites_and_libraries(scan):
    result = scan("void f() {" + "cudaFree(0);" * 200 + "}")
    assert [(case.auto, case.manual) for case in WhatIfs(result).automatic().values()] == [
        (190, 10),
        (170, 30),
        (140, 60),
        (100, 100),
    ]
    assert [case.libraries for case in WhatIfs(result).replacements().values()] == [0, 1]


def test_rounding_never_shows_a_false_all_or_nothing():
    assert [words.percent(part, 1000) for part in (0, 1, 999, 1000)] == ["0%", "<1%", ">99%", "100%"]
    assert [words.days(minutes, 8) for minutes in (0, 1, 480)] == ["0.0", "<0.1", "1.0"]


def test_a_rate_is_written_as_it_is_charged():
    rates = pricing.Prices(Rates(0.375, 37.5, 1.2345, 8, {"a": 0.001, "b": 100.01})).units
    assert [str(rate) for rate in rates] == ["22 s", "37.5 min", "1 h 14 min 4 s", "0 min", "1 h 40 min 1 s"]
