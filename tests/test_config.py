import pytest

import hipest

CODE = {"src/a.cu": "void f() { __trap(); }"}


@pytest.mark.parametrize(
    "config",
    [
        {"hipest.toml": "[rates]\nmanual_minutes = 10"},
        {"pyproject.toml": "[tool.hipest.rates]\nmanual_minutes = 10"},
    ],
)
def test_config_is_found_above_the_scanned_folder(write, config):
    root = write({**CODE, **config, ".git/x": ""})
    assert hipest.scan(root / "src").summary.minutes == 10


def test_options_lie_over_the_file(write):
    root = write({**CODE, "hipest.toml": 'target = "mi250"\nexclude = ["x"]\n[rates]\nauto_minutes = 1'})
    yardstick = hipest.scan(
        [str(root)], target="gfx1100", exclude=["y"], rates={"manual_minutes": 5}
    ).yardstick
    assert (yardstick.target, yardstick.exclude) == ("gfx1100", ("x", "y"))
    assert yardstick.rates == hipest.Rates(1, 5, 4, 8)


def test_paths_are_relative_to_the_file(write):
    root = write(
        {
            **CODE,
            "hipest.toml": 'rules = ["ours.toml"]',
            "ours.toml": '[[rule]]\nid = "device-trap"\nverdict = "review"',
        }
    )
    assert hipest.scan(root).summary.review_sites == 1


def test_all_bad_fields_are_reported_at_once(write):
    root = write(
        {**CODE, "hipest.toml": 'exclud = []\njobs = 0\nmanual_minutes = 1\n[rates]\nauto_minutes = "x"'}
    )
    with pytest.raises(hipest.HipestError) as caught:
        hipest.scan(root)
    for words in (
        "hipest.toml",
        "did you mean exclude?",
        "jobs = 0",
        "rates.manual_minutes?",
        "rates.auto_minutes = 'x'",
    ):
        assert words in str(caught.value)
