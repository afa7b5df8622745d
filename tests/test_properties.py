import re
from pathlib import Path

import jsonschema
import msgspec
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import hipest
from hipest.extract.cpp.file import extract
from hipest.extract.cpp.lexer import lex
from hipest.extract.cpp.vocabulary import Vocabulary
from hipest.render import json
from hipest.rules.load import load_rules
from marks import MARK

CASES = [
    MARK.sub("", path.read_text()) for path in sorted(Path(__file__).with_name("cases").glob("*/case.cu"))
]
SAMPLES = Path(__file__).parents[1] / "sample_projects"
VOCABULARY = Vocabulary(load_rules())


def seeded(examples):
    return settings(
        derandomize=True,
        database=None,
        max_examples=examples,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


def verdicts(result):
    return [(site.symbol, site.verdict, site.rule, site.function, site.fingerprint) for site in result.sites]


@seeded(80)
@given(code=st.sampled_from(CASES), random=st.randoms(use_true_random=True))
def test_comments_and_layout_never_change_a_verdict(scan, code, random):
    pieces, lexed = list(code), lex(code)
    for token, start in zip(lexed.text, lexed.start, strict=True):
        line = code[code.rfind("\n", 0, start) + 1 : start + 1]
        if not re.match(r"\s*#", line) and not set(token) <= set("<>"):
            pieces[start] = (
                random.choice(["", "", " ", "\n\t", " /* cudaFree(p); */", " // __trap()\n", "\\\n"])
                + code[start]
            )
    assert verdicts(scan("".join(pieces))) == verdicts(scan(code))


TOKENS = sorted({token for code in CASES for token in lex(code).text} | {"\n", "\n#", "\n#if ", "\n#define "})


@seeded(400)
@given(code=st.sampled_from(CASES), random=st.randoms(use_true_random=True))
def test_damaged_code_gives_facts_that_lie_in_the_file(code, random):
    words = re.findall(r"\w+|\s+|.", code)
    for _ in range(random.randint(1, 12)):
        at = random.randrange(len(words) + 1)
        words[at : at + random.choice([0, 1, 1, 9, 99])] = [random.choice(TOKENS)]
    text = "".join(words)
    facts = extract(text, VOCABULARY)
    places = [place for name in facts.names for place in facts.places(name)]
    assert all(1 <= place.line <= place.end_line <= facts.lines for place in places)


def test_worker_count_and_path_order_never_change_a_result():
    folders = sorted(path for path in SAMPLES.iterdir() if path.is_dir())
    one = hipest.scan(folders, jobs=1, cache=False)
    assert one.summary.manual_sites
    assert json.render(hipest.scan(folders[::-1], jobs=3, cache=False)) == json.render(one)


@seeded(8)
@given(
    codes=st.lists(st.sampled_from(CASES), min_size=1, max_size=4),
    name=st.text("aé表 <&\"'", min_size=1, max_size=5),
)
def test_json_round_trips_and_fits_its_schema(scan, tmp_path, codes, name):
    result = scan({f"{name}{number}.cu": code for number, code in enumerate(codes)})
    (tmp_path / "r.json").write_text(json.render(result), encoding="utf-8")
    assert hipest.load_result(tmp_path / "r.json") == result
    jsonschema.Draft202012Validator(msgspec.json.decode(json.schema())).validate(
        msgspec.json.decode(json.render(result))
    )
