"""Large files take other paths through the code than small ones, and must give the same answers."""

from itertools import islice

from hipest.model.packed import alphabet, spelt


def test_words_beyond_the_surrogates_keep_their_spelling():
    words = [f"w{number}" for number in range(0xD800 + 10)]
    assert spelt("".join(islice(alphabet(), len(words))), words) == words


def test_each_of_many_macros_is_expanded(scan):
    header = "".join(f"#define SWAP_{n}(x) __shfl_sync(0xffffffff, x, 1)\n" for n in range(110))
    uses = "".join(f"__device__ int f{n}(int x) {{ return SWAP_{n}(x); }}\n" for n in range(110))
    result = scan({"swap.h": header, "a.cu": '#include "swap.h"\n' + uses})
    assert {site.line for site in result.sites if site.rule == "narrow-mask"} == set(range(1, 111))


def test_a_source_follows_macros_through_a_large_header(scan):
    header = "".join(f"#define USE_{n} 0\n" for n in range(250)) + "#define FAST USE_7\n"
    result = scan(
        {
            "switches.h": header,
            "others.cu": "".join(f"#if USE_{n}\n#endif\n" for n in range(250)),
            "off.cu": '#include "switches.h"\n#if FAST\n__device__ void f() { __trap(); }\n#endif\n',
            "on.cu": '#include "switches.h"\n#if !FAST\n__device__ void f() { __trap(); }\n#endif\n',
        }
    )
    assert {site.file for site in result.sites if site.verdict == "manual"} == {"on.cu"}
