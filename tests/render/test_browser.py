"""The pages, driven in the Chromium and the Firefox on PATH."""

import re
from functools import partial

import pytest
from msgspec.structs import replace

import browsers
from browsers import DESK, PHONE
from hipest.model import Rates, Revision
from hipest.plan.estimate import priced
from hipest.plan.items import itemised
from hipest.plan.portfolio import portfolio as ranked
from hipest.render import portfolio, render, trend
from hipest.tracking.compare import compare
from hipest.tracking.history import point_of
from hipest.util import words

ROWS = "#site-table tbody tr"
TIES, UPSIDE_DOWN = Rates(0.375, 7.5, 1.2345, 6), Rates(45, 0.25, 0, 7.5)
MANUAL, SEARCH = "[name=manual_minutes]", "[name=search]"


@pytest.fixture(scope="module")
def chromium():
    with browsers.chromium() as tab:
        yield tab


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    with browsers.firefox(tmp_path_factory.mktemp("firefox")) as tab:
        yield tab


@pytest.fixture(scope="module")
def rendered():
    known = {}
    return lambda result: (
        known.get(id(result)) or known.setdefault(id(result), (result, render(result, "html")))
    )[1]


@pytest.fixture
def show(request, rendered, tmp_path):
    """show(result) opens its report. In Chromium, any console message, error or request fails the test."""
    tab = request.getfixturevalue(getattr(request, "param", "chromium"))

    def show(result, width=DESK, view=""):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.html"
        path.write_text(result if isinstance(result, str) else rendered(result), encoding="utf-8")
        tab.open(path.as_uri() + view, width)
        return tab

    tab.problems.clear()
    yield show
    assert tab.problems == []


# For what depends on the browser: fields, history, layout and SVG. Firefox is the slower one to drive.
in_both = pytest.mark.parametrize("show", ["chromium", "firefox"], indirect=True)


def repriced(result, **changed):
    return priced(itemised(replace(result, **changed)), result.yardstick.rates)


def total_at(result, **rates):
    return words.duration(priced(result, replace(result.yardstick.rates, **rates)).summary.minutes)


def assert_lists(tab, sites):
    """The list holds these sites, manual ones first."""
    sites = sorted(sites, key=lambda site: ["manual", "review", "auto", "ported"].index(site.verdict))
    assert sites
    assert tab.text("#matches").startswith(f"{len(sites):,} of ")
    assert tab.texts(f"{ROWS} .path") == [f"{site.file}:{site.line}" for site in sites[:25]]


def is_in_view(tab, selector):
    top = tab.js("document.querySelector(arg).getBoundingClientRect().top", selector)
    return 0 <= top < tab.js("innerHeight")


# Figures


def everything_shown(tab):
    tab.js("document.querySelectorAll('.folds').forEach((table) => table.classList.add('open'))")
    areas = tab.js("""Object.fromEntries([...document.querySelectorAll('[data-tile]')].map((tile) => [
        tile.firstElementChild.title, parseFloat(tile.getAttribute('width')) * parseFloat(tile.getAttribute('height')) / 100]))""")
    return tab.texts(
        "tr, h3, .quotes p:not(#can-wait, #elsewhere), #rates p, #matches, #rate-note, .node"
    ), areas


@pytest.mark.parametrize(
    ("show", "rates"),
    [("chromium", TIES), ("chromium", UPSIDE_DOWN), ("firefox", TIES)],
    indirect=["show"],
)
def test_edited_rates_give_the_page_that_a_scan_at_those_rates_gives(show, rated, rates):
    own = dict(zip(rated.yardstick.rates.rules, (0.01, 600, 7), strict=True))
    texts, drawing = everything_shown(show(priced(rated, replace(rates, rules=own))))
    tab = show(rated)
    typed = {name: getattr(rates, name) for name in Rates.__struct_fields__ if name != "rules"}
    for name, value in (typed | {f"rules.{rule}": minutes for rule, minutes in own.items()}).items():
        tab.type(f"[name='{name}']", str(value))
    assert tab.text("#assumptions .edited")
    assert everything_shown(tab) == (texts, pytest.approx(drawing, abs=0.02))


@in_both
def test_a_decimal_comma_is_read_and_a_doubtful_one_is_refused(show, sample):
    tab = show(sample)
    tab.type(MANUAL, "37,5")
    assert (tab.text("#total"), tab.text("#rate-error")) == (total_at(sample, manual_minutes=37.5), "")
    tab.press(MANUAL, "Tab")
    for typed, advice in (
        ("1,000", "write 1000 or 1.000"),
        ("-1", "a number from 0"),
        ("3 7", "a number from 0"),
    ):
        tab.type(MANUAL, typed)
        assert advice in tab.text("#rate-error")
        assert tab.text("#total") == total_at(sample, manual_minutes=37.5)
    tab.click("#rates button")
    assert (tab.text("#total"), tab.text("#rate-error")) == (total_at(sample), "")


@in_both
def test_an_emptied_field_goes_back_to_the_rate_before_the_edit(show, sample):
    tab = show(sample)
    for key in ("End", "Backspace", "Backspace"):
        tab.press(MANUAL, key)
    assert tab.text("#rate-error").endswith("the page uses 25 min.")
    assert tab.text("#total") == total_at(sample)


def test_a_rate_is_shown_as_it_is_charged(show, sample):
    tab = show(sample)
    tab.type("[name=auto_minutes]", "0.01")
    sites = sample.summary.auto_sites
    assert tab.texts("#formula tr")[0] == f"{sites} automatic sites × 1 s {words.duration(sites / 60)}"
    assert "0.01 is charged as 1 s" in tab.text("#rate-note")


def test_rows_keep_in_order_of_cost(show, rated):
    tab = show(rated)
    tab.type("[name=library_hours]", "900")
    tab.type("[name=auto_minutes]", "60")
    tab.type(f"[name='rules.{next(iter(rated.yardstick.rates.rules))}']", "0")
    assert tab.texts("#causes tbody th")[0].startswith("Automatic sites")
    assert tab.texts("#folder-table tbody a")[0].startswith("Fixed charge for ")


# Getting around


@in_both
def test_the_view_is_in_the_address(show, sample):
    tab = show(sample)
    everything = tab.texts(ROWS)
    tab.type(SEARCH, "cuda")
    first_page = tab.texts(ROWS)
    tab.click("#next")
    second_page, view = tab.texts(ROWS), tab.js("location.hash")
    assert len({everything[0], first_page[-1], second_page[0]}) == 3
    tab.reload()
    assert (tab.texts(ROWS), tab.js("document.querySelector(arg).value", SEARCH)) == (second_page, "cuda")
    tab.back()
    assert tab.texts(ROWS) == first_page
    tab.back()  # one step for the four keys
    assert (tab.texts(ROWS), tab.js("location.hash")) == (everything, "")
    tab = show(sample, view=view)
    assert tab.texts(ROWS) == second_page
    assert is_in_view(tab, "#filters")


def test_an_address_that_this_report_cannot_follow_shows_all_sites(show, sample):
    assert_lists(show(sample, view="#sites?show=gone&page=-4&library=%&other=1"), sample.sites)


def test_the_selects_filter(show, sample):
    tab = show(sample)
    tab.choose("[name=show]", "results")
    assert_lists(tab, [site for site in sample.sites if site.breaks == "results"])
    tab.choose("[name=show]", "manual")
    tab.choose("[name=fix]", "left")
    tab.choose("[name=component]", "*required")
    left = [s for s in sample.sites if s.verdict == "manual" and not s.fixable and s.component == "core"]
    assert_lists(tab, left)
    assert words.duration(sum(site.minutes for site in left)) in tab.text("#matches")
    tab.click("#filters button")
    tab.choose("[name=library]", "cuDNN")
    assert_lists(tab, [site for site in sample.sites if site.library == "cuDNN"])


@in_both
def test_a_filter_from_a_link_is_shown_and_comes_off(show, sample):
    tab = show(sample)
    tab.click("#item-table a")
    assert_lists(tab, [sample.sites[index] for index in sample.work_items[0].site_indexes])
    assert tab.text("#chips") == "Work item 1 ✕"
    tab.click("#chips button")
    assert_lists(tab, sample.sites)
    tab.back()
    tab.type(SEARCH, "cudaFree(")
    assert tab.text("#matches").startswith("0 of ")
    tab.click("#matches button")
    assert_lists(tab, [site for site in sample.sites if "cudaFree(" in site.snippet])


def test_what_the_page_prints_can_be_searched_for(show, sample):
    tab = show(sample)
    printed = tab.texts("#causes [href^='#sites'], #item-table .lead code") + [
        title.partition(". ")[2] for title in tab.texts("#item-table tbody b")
    ]
    function = next(site.function for site in sample.sites if site.verdict == "auto" and site.function)
    search = """arg.filter((text) => {
        const field = Object.assign(document.querySelector('[name=search]'), {value: text});
        field.dispatchEvent(new Event('input', {bubbles: true}));
        return document.getElementById('matches').textContent.startsWith('0 of');
    })"""
    assert tab.js(search, [*printed, f"{function}()", "no such thing"]) == ["no such thing"]


def test_a_place_is_searched_for_as_a_compiler_prints_it(show, sample):
    seed = partial(replace, sample.sites[0], line=17, end_line=17, column=1)
    first, second = seed(file="src/common.h"), seed(file="src/common.h", column=5)
    long = seed(file="src/common.h", line=30, end_line=33)
    tab = show(repriced(sample, sites=(first, second, long, seed(file="src/cuda_common.h"))))
    for place, sites in {
        "common.h:17": [first, second],
        "/home/me/src/common.h:17:5:": [second],
        "./src/common.h:17:9": [first, second],
        "common.h:32": [long],
        "common.h(32)": [long],
        "C:\\work\\src\\common.h(17,5):": [second],
    }.items():
        tab.type(SEARCH, place)
        assert_lists(tab, sites)


def test_a_compilers_message_finds_its_site_and_a_miss_gets_help(show, scan):
    result = scan(
        {"src/k.cu": "void f() { cudaFree(0); }\n__device__ float g(float* p) { return __ldcs(p); }"}
    )
    tab = show(result)
    for message in (
        "src/k.cu:2:39: error: use of undeclared identifier '__ldcs'; did you mean '__ldg'?",
        'src/k.cu(2): error: identifier "x" is undefined',
        "/tmp/build/k.hip:3:39: error: use of undeclared identifier '__ldcs'",
    ):
        tab.page.fill(SEARCH, message)
        assert_lists(tab, result.sites[1:])
        assert not tab.text("#no-match")
    tab.page.fill(SEARCH, "src/k.cu:9:1: error: expected expression")
    assert "file.cu(316)" in tab.text("#no-match") and "hipest verify" in tab.text("#no-match")


def test_the_hand_work_of_the_first_port_is_listed_and_exported(show, scan):
    def project(*calls):
        code = "".join(f"void f{n}() {{ {call}; }}\n" for n, call in enumerate(calls))
        cured = "__device__ float g(float* p) { return __ldcs(p); }"
        return scan({"a.cu": code + cured, "tests/t.cu": "void t() { cudnnCreate(&h); }"})

    old, new = (
        project("cudaFree(0)", "cudnnCreate(&h)"),
        project("cudaFree(0)", "cudnnCreate(&h)", "cudnnDestroy(h)"),
    )
    tab = show(replace(new, changes=compare(old, new)))
    with tab.page.expect_download() as saved:
        tab.click("#export-too")
    tasks = saved.value.path().read_text(encoding="utf-8")
    assert tasks == render(new, "tasks") and "`a.cu:3` in `f2`: `void f2() { cudnnDestroy(h); }`" in tasks
    tab.click("#hand-work")
    assert_lists(tab, new.sites[1:3])
    tab.choose("[name=change]", "new")
    assert_lists(tab, new.sites[2:3])


def test_work_items_follow_the_chosen_part(show, scan):
    load = "__device__ float {}(float* p) {{ return __ldcs(p); }}\n".format
    result = scan(
        {"a.cu": load("a"), "tests/t.cu": load("b") + load("c"), "tests/u.cu": "#include <cudnn.h>"}
    )
    tab = show(result)
    assert tab.texts("#item-table .parts")[0] == "First port (1), Optional: tests (2)"
    for part, figures, sites in (
        (
            "tests",
            ["2", "50 min", "25.3 min", "1", "25 min", "25 min", "3", "1.2 h", "50.3 min"],
            result.sites[1:3],
        ),
        ("*required", ["1", "25 min", "25 min"] * 2, result.sites[:1]),
    ):
        tab.choose("#item-filter", part)
        assert tab.texts("#item-table td.n") == figures
        assert tab.texts("#item-table .first-place")[0] == f"{sites[0].file}:1"
        tab.click("#item-table td.n a")
        assert_lists(tab, sites)


def test_port_order_starts_with_the_first_port(show, scan):
    files = {
        "z.cu": "cudaStream_t s;",
        "tests/a.h": "cudaEvent_t e;",
        "tests/t.cu": '#include "a.h"\ncudaError_t c;',
    }
    assert show(scan(files)).texts("#order-table td.breaks") == [
        "z.cu",
        "tests/a.h Can wait",
        "tests/t.cu Can wait",
    ]


def test_a_fix_says_which_sites_it_is_for(show, scan):
    result = scan(
        "__device__ void f() { __shfl_sync(~0u, x, 0); __shfl_sync(~0u, y, 0); __all_sync(~0u, x); }"
    )
    sites = tuple(replace(site, fix=f"Mend `{site.cause}`.") for site in result.sites)
    assert (
        show(repriced(result, sites=sites))
        .text("#item-table td.wide")
        .count("For __shfl_sync (2 sites): Mend __shfl_sync. For __all_sync (1 site): Mend __all_sync.")
    )


def test_the_portfolio_ranks_by_the_first_port(show, scan):
    load = "__device__ float f(float* p) {{ return {}; }}".format
    results = {
        "wide": scan({"a.cu": load("__ldcs(p)"), "tests/t.cu": load(" + ".join(["__ldcs(p)"] * 9))}),
        "deep": scan(load("__ldcs(p) + __ldcv(p)")),
    }
    named = {name: replace(result, project=name) for name, result in results.items()}
    tab = show(portfolio.render(ranked(named, [], named["wide"].yardstick.rates, {}), "html"))
    assert tab.texts("[id^=projects] .lead b") == ["wide", "deep"]
    tab.click("#rank-other")
    assert tab.texts("[id^=projects] .lead b") == ["deep", "wide"]
    assert "`" not in tab.text("main") and tab.texts("section code")


def test_what_only_another_gpu_needs_is_named_by_its_title(show, scan):
    fetches = " + ".join(["tex2D<float>(t, 0, 0)"] * 4)
    tab = show(
        scan(f"__global__ void k(cudaTextureObject_t t, float* p) {{ p[0] = {fetches}; }}", target="gfx1100")
    )
    assert "Texture fetch on a target without texture units: 4 more" in tab.text("#if-platform")
    assert tab.text("#elsewhere").startswith(
        "With --target gfx942 the first port is up to 1.7 h more: Texture"
    )


@in_both
def test_a_link_takes_the_focus_along_and_back_returns_to_it(show, sample):
    tab = show(sample)
    tab.click("nav [href='#items']")
    tab.click("#item-table + button")
    link = "#item-table tbody tr:last-child a"
    tab.js("document.querySelector(arg).scrollIntoView({block: 'center'})", link)
    top = tab.js("document.querySelector(arg).getBoundingClientRect().top", link)
    tab.press(link, "Enter")
    tab.settle()
    assert tab.js("document.activeElement.closest('section').id") == "sites"
    tab.back()
    tab.settle()
    assert tab.js("document.activeElement === document.querySelector(arg)", link)
    assert tab.js("document.activeElement.getBoundingClientRect().top") == pytest.approx(top, abs=2)


@in_both
def test_the_top_bar_keeps_the_filters(show, sample):
    tab = show(sample, view="#sites?library=cuDNN")
    for link in ("nav [href='#libraries']", "nav [href^='#sites']"):
        tab.click(link)
        assert_lists(tab, [site for site in sample.sites if site.library == "cuDNN"])
    assert is_in_view(tab, "#filters")


@in_both
def test_pictures_and_tables_lead_to_their_sites(show, sample):
    tab = show(sample)
    for link in (".tile.sites", "#graph .node", "#order-table a"):
        path = tab.js("(([a]) => a.title || a.textContent)(document.querySelectorAll(arg))", link)
        tab.click(link)
        within = path.replace("*", "[^/]+$")
        assert_lists(tab, [site for site in sample.sites if re.match(within, site.file)])
        assert is_in_view(tab, "#filters")
    tab.click("#if-platform a")
    other = sample.scenarios[0].by_rule.manual
    assert_lists(tab, [site for site in sample.sites if site.verdict == "manual" and site.rule not in other])
    tab.click("#plan [href*=cudnn]")
    assert_lists(tab, [site for site in sample.sites if site.component == "cudnn" and site.minutes])
    tab.click("#causes [href*=Automatic]")
    assert_lists(tab, [s for s in sample.sites if s.verdict == "auto" and s.component == "core"])


def test_the_row_for_the_other_files_leads_to_their_sites(show, sample):
    seed = sample.sites[0]
    sites = tuple(replace(seed, file=f"{number:02}.cu") for number in range(45))
    tab = show(repriced(sample, sites=sites))
    tab.click(".tile.rest")
    assert_lists(tab, sites[39:])


def test_changes_lead_to_the_new_and_the_resolved_sites(show, scan):
    load = "__device__ float {}(float *p) {{ return {}(p); }}\n".format
    old = scan({"a.cu": load("f", "__ldcs"), "gone.cu": load("g", "__ldlu")})
    new = scan({"a.cu": load("f", "__ldcs"), "new.cu": load("h", "__ldcv")})
    tab = show(replace(new, changes=compare(old, new)))
    for link, sites in {
        "#changes [href$='change=new']": new.sites[1:],
        "#changes [href$='change=resolved']": old.sites[1:],
        ".changes-list [href*='new.cu']": new.sites[1:],
        ".changes-list [href*='gone.cu']": old.sites[1:],
    }.items():
        tab.click(link)
        assert_lists(tab, sites)


@in_both
def test_folding_a_table_keeps_the_reader_at_it(show, sample):
    tab = show(sample)
    tab.click("#item-table + button")
    assert len(tab.texts("#item-table tbody tr")) == len(sample.work_items) > 10
    tab.click("#item-table + button")
    assert len(tab.texts("#item-table tbody tr")) == 10
    assert is_in_view(tab, "#item-table + button")


def test_a_suppressed_site_shows_its_reason(show, sample):
    site = replace(sample.sites[0], verdict="review", suppressed="replaced next year")
    tab = show(repriced(sample, sites=(site, *sample.sites[1:])))
    tab.click("#progress [href$=suppressed]")
    assert "Suppressed: replaced next year" in tab.text(ROWS)


def test_source_text_stays_text(show, scan):
    line = 'k<<<1, 1>>>("</script><!-- <script> <img src=x> &amp; `a`");'
    tab = show(scan({"<b>&#'?.cu": f"__global__ void k(const char*);\nvoid f() {{\n{line}\n}}"}))
    tab.click("#folder-table a")
    assert (tab.text(f"{ROWS} pre"), tab.text("#chips")) == (line, "In <b>&#'?.cu ✕")


# Layout


def history(result):
    revisions = [
        Revision(f"{day:040}", f"2024-{day:02}-01T00:00:00+00:00", "x" * 200) for day in range(1, 13)
    ]
    return tuple(
        replace(point_of(result, r, None), manual_sites=n, minutes=25 * n) for n, r in enumerate(revisions)
    )


@in_both
def test_long_names_fit_a_phone_and_line_numbers_stay_whole(show, sample):
    name = "a_very_long_name" * 8
    sites = tuple(
        replace(s, file=f"{name[: 20 + n % 40]}.cu", line=1003, function=name, cause=name, symbol=name)
        for n, s in enumerate(sample.sites)
    )
    tab = show(
        repriced(sample, project=name, sites=sites, history=history(sample)),
        PHONE,
        f"#sites?path={name[:20]}.cu",
    )
    assert tab.js("document.documentElement.scrollWidth <= innerWidth")
    tab.click("#chips button")
    lines = tab.js(
        "[...document.querySelectorAll('.path .whole')].map((number) => number.getClientRects().length)"
    )
    assert len(lines) > 25 and max(lines) == 1


@in_both
def test_the_whole_trend_is_on_a_phone_screen(show, sample):
    tab = show(trend.html(history(sample)), PHONE)
    edges = tab.js(
        "[...document.querySelectorAll('.trend :is(circle, text)')].map((n) => n.getBoundingClientRect())"
        ".flatMap((box) => [box.left, box.right])"
    )
    assert min(edges) >= 0 and 0.9 < max(edges) / tab.js("document.documentElement.clientWidth") <= 1
    assert tab.js("document.documentElement.scrollWidth <= innerWidth")


def test_the_causes_fit_a_laptops_window(show, sample):
    page = show(replace(sample, skipped=())).page
    page.set_viewport_size({"width": 1366, "height": 768})
    box = page.locator("#causes").bounding_box()
    assert page.locator("#causes tbody tr:visible").count() == 5 and box["y"] + box["height"] <= 768


def test_a_clean_project_gets_a_few_lines(show, scan):
    tab = show(scan("__global__ void k(int* p) { p[threadIdx.x] = 0; }"))
    assert not tab.texts("table, input, nav")
    assert "no work to price" in tab.text("main")
    assert len(tab.text("main").split()) < 70


def test_a_result_of_the_first_release_works(show, stored):
    tab = show(stored)
    tab.type(MANUAL, "30")
    assert tab.text("#total") == total_at(stored, manual_minutes=30)
    assert_lists(tab, stored.sites)


def test_the_summary_needs_no_script(chromium, rendered, sample):
    with chromium.browser.new_page(java_script_enabled=False, viewport={"width": 360, "height": 700}) as page:
        page.set_content(rendered(sample))
        assert page.inner_text("#total") == words.hours(sample.summary.minutes)
        assert "PyTorch converts it." in page.inner_text("#assumptions")
        assert page.locator("#causes a").first.is_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_summary_prints_on_one_page(show, sample):
    page = show(sample).page
    page.add_style_tag(content="main > :not(#summary) { display: none } #summary { break-after: auto }")
    for paper in ("A4", "Letter"):
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))) == 1


def test_20_000_sites_stay_small_and_searchable(show, sample, tmp_path):
    seed = next(site for site in sample.sites if site.verdict == "auto")
    line = "CHECK(cudaMemcpy(device_{}, host, bytes, cudaMemcpyHostToDevice));"
    sites = tuple(replace(seed, line=n % 900 + 1, snippet=line.format(n // 2)) for n in range(20_000))
    tab = show(repriced(sample, sites=sites))
    assert (tmp_path / "0.html").stat().st_size < 2.2e6
    tab.click("#next")
    assert (tab.text("#page"), len(tab.texts(ROWS))) == ("Page 2 of 800", 25)
    tab.page.fill(SEARCH, "device_9999,")
    assert len(tab.texts(ROWS)) == 2
