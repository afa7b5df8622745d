"""The keywords of C++ by their part in a declaration, and what specifiers say of a function."""

from collections.abc import Set

from hipest.model.facts import Space
from hipest.rules.ruleset import RuleSet


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


CLASS_KEYS = _words("struct class union enum")
SPECIFIERS = CLASS_KEYS | _words(
    "const constexpr volatile static extern inline typedef register mutable typename friend virtual explicit "
    "__restrict__ __restrict restrict thread_local consteval constinit __inline __forceinline"
)
BUILT_IN_TYPES = _words("void bool char short int long float double signed unsigned auto __int128")
NOT_A_TYPE = _words(
    "return else case new delete throw do goto sizeof using namespace operator template defined and or not "
    "static_assert"
)
OF_EXPRESSION = _words("decltype typeof __typeof__")
STARTS_TYPE = BUILT_IN_TYPES | CLASS_KEYS | OF_EXPRESSION | {"const", "volatile", "typename"}
KEYWORDS = SPECIFIERS | BUILT_IN_TYPES | NOT_A_TYPE
_ATTRIBUTES = _words("alignas __declspec __attribute requires")


def is_attribute(word: str) -> bool:
    return (word[-2:] == "__" == word[:2] and word != "__VA_ARGS__") or word in _ATTRIBUTES


def space_from(specifiers: Set[str], rules: RuleSet) -> Space:
    """Where a function runs, by the words before its name without its type. Any other word may be a macro."""
    lists = rules.words
    if not specifiers.isdisjoint(lists["device_qualifiers"]):
        return "device" if specifiers.isdisjoint(lists["host_qualifiers"]) else "both"
    others = specifiers - SPECIFIERS - lists["known_attributes"]
    return "unknown" if any(map(str.isidentifier, others)) else "host"
