"""Make's text, and those of its functions that depend on nothing else.

A text is a list of words and of the blanks between them. Where every test was decided, joining them gives
just what make has. A word that is `off` stands apart and is passed over; one that is not `sure` may or may
not be there. Unsure words side by side are a choice of one. With an unsure empty word among them there may be
none, and with an unsure blank several.
"""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import product

from hipest.builds.interpreter import TooLargeError
from hipest.builds.record import Off, Word
from hipest.builds.variables import switched_off, unsure
from hipest.model.notes import UNKNOWN

Text = list[Word]
SPACE = Word(" ")
PERHAPS = Word("", sure=False)
_NOTHING = Word("")
_LONGEST = 100_000
_MOST_JOINED = 64
_ENDS_A_COMMAND = re.compile(r"[;)|&>]")
_MOST_DORMANT = 8
"""A name that more switches than this would change is a folder or a suffix, whose variants tell nothing."""
_TOKEN = re.compile(r"\s+|\S+")


def split(word: Word) -> Text:
    return [Word(text, word.file, word.line, word.off, word.sure) for text in _TOKEN.findall(word.text)]


def words_of(text: Iterable[Word]) -> list[Word]:
    return [word for word in text if word.text.strip()]


def live(text: Iterable[Word]) -> Text:
    return [word for word in text if not word.off]


def spaced(words: Iterable[Word]) -> Text:
    text, is_first = [], True
    for word in words:
        if not word.off:
            if not is_first:
                text.append(SPACE if word.sure else unsure(SPACE))
            elif not word.sure:
                text.append(PERHAPS)
            is_first = False
        text += split(word)
    return text


def marked(text: Text, off: Off, sure: bool) -> Text:
    """The text as it is in an arm that is off or undecided."""
    if sure and not off:
        return text
    words = text if sure else [*map(unsure, text), PERHAPS]
    return [switched_off(word, off) for word in words] if off else words


def known(text: Text) -> str | None:
    """The string that make has, if that is certain."""
    string = "".join(word.text for word in live(text))
    return string if all(word.sure for word in live(text)) and UNKNOWN not in string else None


def alternatives(text: Text) -> list[str]:
    """The strings that it may be, where a single word is expected."""
    if all(word.sure for word in live(text)):
        return ["".join(word.text for word in live(text))]
    strings = list(dict.fromkeys(word.text.strip() for word in live(text)))
    return strings if len(strings) <= _MOST_JOINED // 8 else [UNKNOWN]


def has_text(text: Text) -> bool | None:
    words = [word for word in live(text) if word.text]
    if any(word.sure and UNKNOWN not in word.text for word in words):
        return True
    return None if words else False


def concatenated(parts: Iterable[Text]) -> Text:
    """The last word of each part and the first of the next become one, unless a blank lies between."""
    text: Text = []
    for part in parts:
        end = next((at for at, word in enumerate(part) if _separates(word)), len(part))
        start = len(text)
        while end and start and not _separates(text[start - 1]):
            start -= 1
        if start < len(text):
            text[start:] = [*_joined(text[start:], part[:end]), *part[end:]]
        else:
            text += part
    return text


def _separates(word: Word) -> bool:
    return word.sure and not word.off and word.text.isspace()


def _joined(left: Text, right: Text) -> Text:
    """Each word that the two may form when they stand side by side."""
    lefts, rights = live(left), live(right)
    sure = all(word.sure for word in lefts + rights)
    if len(rights) == 1 and _ENDS_A_COMMAND.match(rights[0].text) and (left != lefts or not sure):
        before = [word for word in left if word.off]  # they belong to the command that it ends
        return [*before, *(_joined(lefts, right) if sure else [*lefts, *right])]
    is_several = any(word.text.isspace() for word in lefts + rights)
    firsts = [word for word in lefts if not word.text.isspace()] or [_NOTHING]
    lasts = [word for word in rights if not word.text.isspace()] or [_NOTHING]
    if len(firsts) * len(lasts) > _MOST_JOINED:
        return marked([*left, *right, SPACE, Word(UNKNOWN)], (), False)
    pairs = list(product(firsts, lasts))
    if is_several:
        pairs += [(word, _NOTHING) for word in lefts + rights]
    dormant = [(word, lasts[0]) for word in words_of(left) if word.off]
    dormant += [(firsts[0], word) for word in words_of(right) if word.off]
    pairs += dormant if len(dormant) <= _MOST_DORMANT or _NOTHING in (firsts[0], lasts[0]) else []
    if any(len(a.text) + len(b.text) > _LONGEST for a, b in pairs):
        raise TooLargeError
    words = {}
    for a, b in pairs:
        place, text, off = b if b.off or not a.text else a, a.text + b.text, a.off or b.off
        words[text, off] = Word(text, place.file, place.line, off, sure)
    return [word for word in words.values() if word.text or not sure]


def stem_of(pattern: str, text: str) -> str | None:
    """What `%` stands for, if the pattern matches."""
    start, wild, end = pattern.partition("%")
    fits = len(text) >= len(start + end) and text.startswith(start) and text.endswith(end)
    return text[len(start) : len(text) - len(end)] if fits and (wild or text == pattern) else None


def _replaced(text: Text, old: Text, new: Text, replace: Callable[[str, str, str], str]) -> Iterator[Word]:
    olds, news = alternatives(old), alternatives(new)
    sure = len(olds) == len(news) == 1 and UNKNOWN not in olds[0]
    for word in text:
        for each in dict.fromkeys(replace(word.text, *pair) for pair in product(olds, news)):
            yield word._replace(text=each, sure=word.sure and (sure or each == word.text))
    if any(UNKNOWN in each for each in olds):
        yield Word(UNKNOWN, sure=False)


def _substitute(text: str, old: str, new: str) -> str:
    """As in make, an empty `old` is found once, at the end."""
    if text.count(old) * len(new) > _LONGEST:
        raise TooLargeError
    return text.replace(old, new) if old else text + new


def _substitute_pattern(text: str, old: str, new: str) -> str:
    stem = stem_of(old, text)
    return text if stem is None else new.replace("%", stem, 1) if "%" in old else new


def _subst(old: Text, new: Text, text: Text) -> Iterator[Word]:
    if not all(re.fullmatch(r"\S+", each) for each in alternatives(old)):  # it reaches across words
        whole, first = known(text), text[0] if text else SPACE
        text = [Word(UNKNOWN if whole is None else whole, first.file, first.line)]
    for word in _replaced(text, old, new, _substitute):
        yield from split(word) or ([] if word.sure else [PERHAPS])


def _patsubst(old: Text, new: Text, text: Text) -> Iterator[Word]:
    return _replaced(words_of(text), old, new, _substitute_pattern)


def substitution(text: Text, old: Text, new: Text) -> Iterator[Word]:
    """The words of `$(name:old=new)`."""
    if not any("%" in word.text for word in old):
        old, new = (concatenated([[Word("%")], side]) for side in (old, new))
    return _patsubst(old, new, text)


def _filter(patterns: Text, text: Text, keep: bool) -> Iterator[Word]:
    given = live(words_of(patterns))
    plain = {word.text: word.sure for word in sorted(given, key=lambda word: word.sure)}
    wild = [word for word in given if "%" in word.text]
    if len(wild) * len(text) > 10 * _LONGEST:
        raise TooLargeError
    is_open = any(UNKNOWN in word.text for word in given)
    for word in words_of(text):
        matches = [each.sure for each in wild if stem_of(each.text, word.text) is not None]
        matches += [plain[word.text]] if word.text in plain else []
        if UNKNOWN in word.text or (not any(matches) and (matches or is_open)):
            yield word._replace(sure=False)
        elif any(matches) == keep:
            yield word


def _findstring(part: Text, text: Text) -> Text:
    wanted, whole = known(part), known(text)
    if wanted is None:
        return [Word(UNKNOWN)]
    holders = [word for word in text if wanted in word.text]
    if wanted in (whole or "") or any(word.sure and not word.off for word in holders):
        return split(Word(wanted))
    if whole is None and any(not w.off and (wanted in w.text or UNKNOWN in w.text) for w in text):
        return [*split(Word(wanted, sure=False)), PERHAPS]
    return [found for word in holders[:1] for found in split(word._replace(text=wanted))]


def first_word(words: Iterable[Word]) -> Iterator[Word]:
    """Each word that may be the first."""
    sure = True
    for word in words:
        yield word._replace(sure=sure and word.sure)
        if word.sure and not word.off and word.text != UNKNOWN:
            return
        sure &= bool(word.off)


def _wordlist(start: Text, end: Text, text: Text) -> list[Word]:
    first, last = ((known(number) or "").strip() for number in (start, end))
    if known(text) is None or not re.fullmatch(r"[1-9]\d{0,8} \d{1,9}", f"{first} {last}"):
        return words_of(marked(text, (), False))
    return live(words_of(text))[int(first) - 1 : int(last)]


def _words(text: Text) -> list[Word]:
    whole = known(text)
    return [Word(UNKNOWN if whole is None else str(len(whole.split())))]


def _sort(text: Text) -> list[Word]:
    least_needed_first = sorted(words_of(text), key=lambda word: (not word.off, word.sure))
    return sorted({word.text: word for word in least_needed_first}.values())


def _each(change: Callable[[str], str], text: Text) -> list[Word]:
    return [w if w.text == UNKNOWN else w._replace(text=change(w.text)) for w in words_of(text)]


def _suffix(path: str) -> str:
    name = posixpath.basename(path)
    return name[name.rfind(".") :] if "." in name else ""


TEXT_FUNCTIONS: dict[str, Callable[..., Iterable[Word]]] = {"subst": _subst, "findstring": _findstring}
LIST_FUNCTIONS: dict[str, Callable[..., Iterable[Word]]] = {
    "patsubst": _patsubst,
    "filter": partial(_filter, keep=True),
    "filter-out": partial(_filter, keep=False),
    "strip": words_of,
    "sort": _sort,
    "word": lambda number, text: _wordlist(number, number, text),
    "wordlist": _wordlist,
    "words": _words,
    "firstword": lambda text: first_word(words_of(text)),
    "lastword": lambda text: first_word(reversed(words_of(text))),
    "dir": partial(_each, lambda path: path[: path.rfind("/") + 1] or "./"),
    "notdir": partial(_each, posixpath.basename),
    "suffix": lambda text: words_of(_each(_suffix, text)),
    "basename": partial(_each, lambda path: path.removesuffix(_suffix(path))),
    "addprefix": lambda prefix, text: _replaced(words_of(text), [], prefix, lambda old, _, new: new + old),
    "addsuffix": lambda suffix, text: _replaced(words_of(text), [], suffix, _substitute),
}
"""These give words, which are then set apart by single spaces."""


def escaped(text: Sequence[Word]) -> Text:
    """With each dollar sign doubled, so that expanding it changes nothing."""
    return [word._replace(text=word.text.replace("$", "$$")) if "$" in word.text else word for word in text]
