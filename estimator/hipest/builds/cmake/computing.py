"""CMake's commands on lists, strings and paths. What is not followed leaves its result unknown."""

import posixpath
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial

from hipest.builds.cmake.conditions import is_true, note_match, search
from hipest.builds.cmake.values import CACHE, GLUE, Call, Values, are_known, items_of, known_text, live
from hipest.builds.record import Word
from hipest.builds.variables import switched_off, unsure
from hipest.model.notes import UNKNOWN
from hipest.util.expression import evaluate
from hipest.util.paths import matches

_Change = Callable[[str], str]
_CASES: dict[str, _Change] = {"TOUPPER": str.upper, "TOLOWER": str.lower, "STRIP": str.strip}
_PATH_PARTS: dict[str, _Change] = {
    "NAME": posixpath.basename,
    "NAME_WE": lambda path: posixpath.basename(path).partition(".")[0],
    "NAME_WLE": lambda path: posixpath.splitext(posixpath.basename(path))[0],
    "EXT": lambda path: "".join(posixpath.basename(path).partition(".")[1:]),
    "LAST_EXT": lambda path: posixpath.splitext(path)[1],
    "DIRECTORY": posixpath.dirname,
    "PATH": posixpath.dirname,
}


def compute_list(values: Values, call: Call) -> None:
    if len(call.texts) < 2:
        return
    action, name, *texts = call.texts
    if action == "APPEND":
        if added := call.items(2):
            values.append(name, added)
        return
    found = values.lookup(name)
    held = [] if not found or [(word.text, word.sure) for word in found] == [("", True)] else found
    values.state.spend(len(held) // 2)
    match action, texts:
        case "PREPEND", _:
            values.set(name, [*call.items(2), *held])
        case "REMOVE_DUPLICATES", _ if held:
            values.set(name, list({(word.text, word.off, word.sure): word for word in held}.values()))
        case "REMOVE_ITEM", _:
            _keep(values, name, held, _is_not_among(values, live(call.items(2))))
        case "FILTER", [mode, "REGEX", written]:
            written = written.removeprefix(".*").removesuffix(".*") if are_known(call.arguments) else UNKNOWN
            _keep(values, name, held, partial(_is_filtered_in, values, written, mode == "INCLUDE"))
        case "TRANSFORM", [_, *_]:
            _transform(values, call, held)
        case _:
            is_known = are_known([*held, *call.arguments]) and not (
                found is None and values.state.words.is_found(name)
            )
            changed = _by_position(values, action, texts, held) if is_known else None
            if action in ("LENGTH", "GET", "FIND", "JOIN", "SUBLIST") and texts:
                values.set(texts[-1], changed or values.split(UNKNOWN))
            elif changed is None:  # any item may be gone, or elsewhere
                values.set(name, [*map(unsure, [*held, *(call.items(3) if action == "INSERT" else ())])])
                values.forget(*(texts if action.startswith("POP_") else ()))
            elif held:
                _store(values, name, changed)


def _by_position(values: Values, action: str, texts: list[str], held: list[Word]) -> list[Word] | None:
    """The answer, or the changed list. None where CMake would fail, or the action is not followed."""
    items, dormant = live(held), [word for word in held if word.off]
    with suppress(ValueError, IndexError):
        match action, texts:
            case "LENGTH", [_]:
                return values.split(str(len(items)))
            case "GET", [*places, _]:
                return [items[int(place)] for place in places]
            case "FIND", [wanted, _]:
                return values.split(
                    str(next((at for at, word in enumerate(items) if word.text == wanted), -1))
                )
            case "JOIN", [glue, _]:
                values.state.spend(len(glue) * len(items) // 20)
                return values.split(glue.join(word.text for word in items)) + dormant
            case "REMOVE_AT", _:
                gone = {range(len(items))[int(place)] for place in texts}
                return [word for at, word in enumerate(items) if at not in gone] + dormant
            case "REVERSE" | "SORT" | "REMOVE_DUPLICATES", []:
                return sorted(held) if action == "SORT" else held[::-1]
    return None


def _is_filtered_in(values: Values, pattern: str, includes: bool, text: str) -> bool | None:
    found = search(values, pattern, text)
    return None if found is None else bool(found) == includes


def _store(values: Values, name: str, words: list[Word]) -> None:
    """A list that has lost its last item is still defined."""
    values.set(name, words if live(words) else [values.state.word(""), *words])


def _is_not_among(values: Values, items: Sequence[Word]) -> Callable[[str], bool | None]:
    def plain(text: str) -> str:
        return posixpath.normpath(text) if text.startswith("/") else text

    sure = {
        plain(word.text): word.sure and UNKNOWN not in word.text
        for word in sorted(items, key=lambda w: w.sure)
    }
    patterns = [text for text in sure if UNKNOWN in text]

    def stays(text: str) -> bool | None:
        values.state.spend(len(patterns))
        if (text := plain(text)) in sure:
            return False if sure[text] else None
        return None if any(matches(pattern, text) for pattern in patterns) else True

    return stays


def _keep(values: Values, name: str, words: list[Word], stays: Callable[[str], bool | None]) -> None:
    """What is taken out because an option is off belongs to that option."""
    state, kept = values.state, []
    reason = state.build.while_off.get((state.file, state.line))
    for word in words:
        if (outcome := stays(word.text) if word.sure or word.text else None) is not False:
            kept.append(word if outcome else unsure(word))
        elif reason:
            kept.append(switched_off(word, (reason,)))
    if words:
        _store(values, name, kept)


def _transform(values: Values, call: Call, held: list[Word]) -> None:
    output, change = call.after("OUTPUT_VARIABLE"), None
    match call.texts[2 : -2 if output else None]:
        case ["PREPEND" | "APPEND" as end, more]:
            before, after = (more, "") if end == "PREPEND" else ("", more)
            change = _joining(before, after)
        case ["REPLACE", old, new]:
            change = _replacing(values, old, new)
        case [how]:
            change = _CASES.get(how)
    is_sure = all(word.sure for word in call.arguments)
    changed = [
        _changed(values, word if is_sure else unsure(word), change) for word in held if word.text or word.sure
    ]
    values.set(output or call.texts[1], changed)


def _joining(before: str, after: str) -> _Change:
    return lambda text: before + text + after


def _changed(values: Values, word: Word, change: _Change | None) -> Word:
    text = change(word.text) if change else UNKNOWN
    values.state.spend(1 + len(text) // 20)
    is_lost = UNKNOWN in word.text and UNKNOWN not in text
    return word._replace(text=values.state.word(UNKNOWN if is_lost else text).text)


def _replacing(values: Values, old: str, new: str) -> _Change:
    def replaced(text: str) -> str:
        parts = []
        # Each search starts afresh after the last match, so `^` may match again.
        while isinstance(found := search(values, old, text), re.Match) and found[0]:
            groups = dict(zip("0123456789", (found[0], *found.groups("")), strict=False))
            parts += [text[: found.start()], re.sub(r"\\(.)", lambda m: groups.get(m[1], m[1]), new)]  # noqa: B023
            values.state.spend(len(parts[-1]) // 20)
            if not (text := text[found.end() :]):
                return "".join(parts)
        return "".join(parts) + text if found is False else UNKNOWN

    return replaced


def _set_changed(values: Values, output: str, inputs: list[Word], change: _Change) -> None:
    """CMake joins the inputs into one string. If that is not known, each item is changed by itself."""
    items = items_of(inputs)
    dormant = [_changed(values, word, change) for word in items if word.off]
    if are_known(items):
        text = change("".join(known_text(items_of([argument])) for argument in live(inputs)))
        values.state.spend(len(text) // 20)
        if UNKNOWN not in text or len(items) < 2:
            values.set(output, [*values.split(text), *dormant])
            return
    changed = [_changed(values, word if len(items) < 2 else unsure(word), change) for word in live(items)]
    values.set(output, [*(w._replace(text=part) for w in changed for part in w.text.split(";")), *dormant])


def compute_string(values: Values, call: Call) -> None:
    is_known = are_known(call.arguments)
    match call.texts:
        case [how, _, output] if how in _CASES:
            _set_changed(values, output, call.between(1, 2), _CASES[how])
        case ["REPLACE", old, new, output, *_] if old and are_known(call.arguments[:3]):
            values.state.spend(sum(w.text.count(old) + (old == ";") for w in call.items(4)) * len(new) // 20)
            _set_changed(values, output, call.between(4), lambda text: text.replace(old, new))
        case ["REGEX", "REPLACE", old, new, output, *_] if are_known(call.arguments[:4]):
            _set_changed(values, output, call.between(5), _replacing(values, old, new))
        case ["REGEX", "MATCH", written, output, *texts]:
            note_match(values, found := search(values, written, "".join(texts)) if is_known else None)
            values.set_text(
                output, found[0] if isinstance(found, re.Match) else "" if found is False else UNKNOWN
            )
        case ["APPEND" | "PREPEND" | "CONCAT" as how, name, *texts]:
            added = values.split("".join(texts), all(word.sure for word in call.arguments))
            if how == "APPEND" and added[0].text.startswith(" "):
                add_to_string(values, name, [*added, *(word for word in call.items(2) if word.off)])
                return
            held = values.one_argument([] if how == "CONCAT" else values.lookup(name) or [])
            text = held.text + "".join(texts) if how == "APPEND" else "".join(texts) + held.text
            values.set(name, values.split(text, held.sure and added[0].sure))
        case ["REGEX", "REPLACE", _, _, output, *_] | ["REGEX" | "REPLACE", _, _, output, *_]:
            note_match(values, None)
            values.forget(output)
        case ["JOIN", glue, output, *texts] if is_known:
            values.state.spend(len(glue) * len(texts) // 20)
            values.set_text(output, glue.join(texts))
        case ["JOIN" | "CONFIGURE", _, output, *_] | ["FIND", _, _, output, _]:
            values.forget(output)
        case [how, output, *_] if re.fullmatch(r"MD5|SHA\w+|TIMESTAMP|UUID|JSON", how):
            values.forget(output)
        case [*texts, output]:
            values.set_text(output, _measured(texts) if is_known else UNKNOWN)


def _measured(texts: list[str]) -> str:
    match texts:
        case ["LENGTH", text]:
            return str(len(text.encode(errors="replace")))
        case ["FIND", text, wanted]:
            return str(text.find(wanted))
        case ["SUBSTRING", text, start, length] if re.fullmatch(r"\d{1,9} (-1|\d{1,9})", f"{start} {length}"):
            return text[int(start) :][: None if length == "-1" else int(length)]
    return UNKNOWN


def add_to_string(values: Values, name: str, words: Sequence[Word]) -> None:
    values.append(name, [words[0]._replace(text=GLUE + words[0].text), *words[1:]])


def compute_math(values: Values, call: Call) -> None:
    """Its expressions are those of C's preprocessor, but a leading 0 makes no octal number."""
    if call.texts[2:]:
        is_known = (
            len(call.texts) == 3 and are_known(call.arguments) and not re.search(r"\b0\d", call.texts[2])
        )
        values.state.spend(len(call.texts[2]))
        number = evaluate(re.findall(r"\w+|<<|>>|\S", call.texts[2])) if is_known else None
        values.set_text(call.texts[1], UNKNOWN if number is None else str(number))


def separate_arguments(values: Values, call: Call) -> None:
    for name in call.texts[:1]:
        words = call.items(2) if call.texts[1:] else values.lookup(name, glued=False) or []
        texts = (
            (word, UNKNOWN if re.search("[\"']", word.text) else word.text.removeprefix(GLUE))
            for word in words
        )
        values.set(name, [word._replace(text=item) for word, text in texts for item in text.split()])


def compute_file(values: Values, call: Call) -> None:
    match call.texts:
        case ["GLOB" | "GLOB_RECURSE", name, *_]:
            values.set(name, _globbed(values, call) or values.split(""))
        case ["RELATIVE_PATH", name, folder, path] if (
            are_known(call.arguments) and path[:1] == folder[:1] == "/"
        ):
            values.set_text(name, posixpath.relpath(path, folder))
        case ["TO_CMAKE_PATH" | "TO_NATIVE_PATH", _, name]:
            values.set(name, call.items(1, 2))
        case ["RELATIVE_PATH", name, *_]:
            values.forget(name)
        case [how, _, name, *_] if re.fullmatch(r"READ\w*|STRINGS|MD5|SHA\w+|SIZE|TIMESTAMP|REAL_PATH", how):
            values.forget(name)
        case _:
            values.forget(*filter(None, map(call.after, ("STATUS", "RESULT", "RESULT_VARIABLE"))))


def _globbed(values: Values, call: Call) -> list[Word]:
    state, base = values.state, call.after("RELATIVE")
    is_deep, found = call.texts[0] == "GLOB_RECURSE", list[Word]()
    for word in call.items(2):
        if word.text in ("", "RELATIVE", "CONFIGURE_DEPENDS", "LIST_DIRECTORIES", "FOLLOW_SYMLINKS", base):
            continue
        folder, pattern = posixpath.split(word.text)
        paths = state.paths(word._replace(text=posixpath.join(folder, "**" if is_deep else "", pattern)))
        is_named = partial(fnmatchcase, pat="*" if UNKNOWN in pattern else pattern)
        texts = [path.text for path in paths if is_named(posixpath.basename(path.text))]
        if pattern.endswith("*") and not is_deep:  # it finds folders too, and a build may add each of them
            scripts = state.paths(word._replace(text=f"{word.text}/CMakeLists.txt"))
            texts += [posixpath.dirname(script.text) for script in scripts]
        is_sure = word.sure and UNKNOWN not in word.text and not re.search(r"[?\[]", folder)
        start = f"{state.files.scan_path(state.folder, base or '.')}/".removeprefix("./")
        placed = (
            state.files.relative(text, start) if base else state.files.absolute(text)
            for text in sorted(texts)
        )
        found += (Word(text, word.file, word.line, word.off, is_sure) for text in placed)
    return found


def aux_source_directory(values: Values, call: Call) -> None:
    state = values.state
    if len(call.texts) == 2:
        folder = call.arguments[0]
        found = state.paths(Word(f"{folder.text}/*", state.file, state.line, (), folder.sure))
        sources = (word for word in found if word.text.endswith(state.files.source_endings))
        values.append(
            call.texts[1], [word._replace(text=state.files.absolute(word.text)) for word in sources]
        )


def get_filename_component(values: Values, call: Call) -> None:
    state = values.state
    match call.texts:
        case [name, _, "ABSOLUTE" | "REALPATH", *_]:
            base = state.files.scan_path(state.folder, call.after("BASE_DIR") or ".")
            place = partial(state.files.absolute, UNKNOWN if base.startswith("/") else base)
            _set_changed(values, name, call.between(1, 2), place)
        case [name, _, part, *_]:
            # The name of `**/a.cu` is known, though its folder is not.
            paths, change = call.items(1, 2), _PATH_PARTS.get(part)
            words = [word._replace(text=change(word.text) if change else UNKNOWN) for word in paths]
            is_vague = are_known(words) and any(
                UNKNOWN in posixpath.basename(word.text) for word in live(paths)
            )
            values.set(name, [*words, state.word(UNKNOWN, False)] if is_vague else words)
        case [name, *_]:
            values.forget(name)


def compute_path(values: Values, call: Call) -> None:
    if call.texts[1:]:
        is_question = re.match(r"GET|HAS_|IS_|COMPARE|NATIVE_PATH|HASH|CONVERT", call.texts[0])
        values.forget(call.texts[-1] if is_question else call.after("OUTPUT_VARIABLE") or call.texts[1])


def parse_arguments(values: Values, call: Call) -> None:
    start = 2 if call.texts[:1] == ["PARSE_ARGV"] else 0
    if len(call.texts) < start + 4:
        return
    given = call.items(4)
    if start:
        skipped, count = call.texts[1], known_text(values.lookup("ARGC") or [])
        numbers = (
            range(int(skipped), int(count)) if re.fullmatch(r"\d{1,4} \d{1,5}", f"{skipped} {count}") else ()
        )
        given = [word for at in numbers for word in values.lookup(f"ARGV{at}") or ()]
        given += [word for word in values.lookup("ARGN") or () if word.off and word not in given[:100]]
    flags, singles, lists = (
        {w.text for w in call.items(at, at + 1) if w.text} for at in range(start + 1, start + 4)
    )
    rest = "UNPARSED_ARGUMENTS"
    found: dict[str, list[Word]] = {key: [] for key in sorted({rest, *flags, *singles, *lists})}
    firm = loose = rest  # the keyword that the sure words follow, and that which the others do
    for word in (word for word in given if word.text):
        is_firm = word.sure and not word.off
        if word.text in found:
            loose = rest if word.text in flags else word.text
            found[word.text] += [word._replace(text="TRUE")] if word.text in flags else []
            if is_firm and word.text in singles:
                found[word.text] = []
        else:
            for key in {firm, loose} if is_firm else {loose}:
                found[key].append(word if firm == loose or word.off else unsure(word))
            loose = rest if loose in singles and is_firm else loose
        if is_firm and (word.text in found or firm in singles):
            firm = loose
    for key, words in found.items():
        if key in flags:
            sure = [word for word in live(words) if word.sure][:1]
            words = sure or [values.state.word("FALSE", not live(words)), *words]
        values.set(f"{call.texts[start]}_{key}", words)


def find_file(values: Values, call: Call) -> None:
    """What is found is not known, but its name tells which library is linked, or which program is run."""
    if not call.texts[1:]:
        return
    output, held = call.texts[0], known_text(values.lookup(call.texts[0]) or [])
    start = {"find_library": f"{UNKNOWN}-l", "find_program": f"{UNKNOWN}/"}.get(call.name)
    if not is_true(held) or UNKNOWN in held:
        found = start + (call.after("NAMES") or call.texts[1]) if start else UNKNOWN
        values.set_text(CACHE + output, found)
        values.set(output, [])


COMPUTING: dict[str, Callable[[Values, Call], None]] = {
    "list": compute_list,
    "string": compute_string,
    "math": compute_math,
    "file": compute_file,
    "cmake_path": compute_path,
    "separate_arguments": separate_arguments,
    "aux_source_directory": aux_source_directory,
    "get_filename_component": get_filename_component,
    "cmake_parse_arguments": parse_arguments,
    **dict.fromkeys(("find_file", "find_path", "find_library", "find_program"), find_file),
}
