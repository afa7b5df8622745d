"""Records the names that may be NVIDIA's, and the file's own declarations of such names."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby

from hipest.cpp.syntax.keywords import CLASS_KEYS, KEYWORDS
from hipest.extract.cpp.code import Code
from hipest.model.facts import Alias, Declaration
from hipest.model.place import Place

_TYPE_KEYS = CLASS_KEYS | {"typename"}
_READ_TOKENS = 200


class NameFinder:
    def __init__(self, code: Code) -> None:
        self.code, self.vocabulary = code, code.vocabulary
        self.names: dict[str, list[Place]] = defaultdict(list)
        self.declarations: set[Declaration] = set()
        self.aliases: list[Alias] = []
        self.incomplete = ""
        self._done: set[int] = set()
        self._hip_names = code.vocabulary.kinds["hip_name"]
        self._read_aliases()
        self._read_qualified()
        self._read_plain()
        self._read_library_scopes()
        for at in code.find_any(self.vocabulary.fields):
            if code.text[at - 1] in (".", "->"):
                self.names["." + code.text[at]].append(code.call_place(at))
            elif code.declared_type(at):
                self.declarations.add(Declaration("." + code.text[at], code.place(at).branch))

    def _chain(self, first: int) -> int:
        """The last token of the `a::b::c` that starts at `first`."""
        text = self.code.text
        while text[first + 1] == "::" and text[first + 2].isidentifier() and text[first + 2] != "template":
            first += 2
        return first

    def _read_aliases(self) -> None:
        code, text = self.code, self.code.text
        for at in code.find_any({"using", "namespace"}):
            if text[at : at + 2] == ["using", "namespace"]:
                name, first = "", at + 2
            elif text[at] == "namespace" and text[at + 2] == "=":
                name, first = text[at + 1], at + 3
            elif text[at] == "using" and "::" in text[at + 1 : at + 3]:
                name, first = None, at + 1
            else:
                continue
            first += text[first] == "::"
            last = self._chain(first)
            target = "".join(text[first : last + 1])
            if text[last + 1] != ";" or (target.partition("::")[0] == "std" and not name):
                continue
            self.aliases.append(Alias(text[last] if name is None else name, target, code.place(at).branch))
            self.names[target].append(code.place(first, end=last))
            self._done.update(range(at, last + 1))

    def _read_qualified(self) -> None:
        code, text, vocabulary = self.code, self.code.text, self.vocabulary
        aliased = {alias.name for alias in self.aliases}
        last = 0
        for at in code.find("::"):
            root = text[at - 1]
            if at < last or at in self._done or not root.isidentifier() or root in KEYWORDS:
                continue
            last = self._chain(at - 1)
            if code.rules.is_renamed(root):
                continue  # cudaError::cudaSuccess is read as two plain names
            self._done.update(range(at - 1, last + 1))
            nested = text[at - 2] in (".", "->", "namespace") or text[at - 3 : at - 1] == [">", "::"]
            if (
                last > at
                and not nested
                and (root in aliased or vocabulary.could_be_namespace(root, text[at + 1]))
            ):
                self.names["".join(text[at - 1 : last + 1])].append(self._qualified_place(at - 1, last))

    def _qualified_place(self, first: int, last: int) -> Place:
        code = self.code
        opening = code.call_opening(last)
        # `cg::plus<float>()` makes an argument; it is no call of its own.
        is_functor = (
            opening and opening > last + 1 and code.text[opening + 1] == ")" and code.text[first - 1] == ","
        )
        return code.place(first, end=last) if is_functor else code.call_place(first, last)

    def _read_plain(self) -> None:
        code = self.code
        imported = {alias.name for alias in self.aliases}
        found = list(filter(self._stands_alone, code.find_any(code.like("suspect") | imported)))
        declaring = set(filter(self._declares, found))
        in_doubt = [at for at in found if at not in declaring and self._is_in_doubt(at)]
        if in_doubt:
            with code.budget.opened(len(code.text)) as budget:
                with budget.attempt():  # beyond a limit, a name in doubt counts as NVIDIA's
                    declaring.update(filter(code.is_declared_at, in_doubt))
                self.incomplete = budget.complaint
        word_at = code.text.__getitem__
        for word, places in groupby(sorted(found, key=word_at), word_at):
            self._record(word, places, declaring)

    def _stands_alone(self, at: int) -> bool:
        text = self.code.text
        if at in self._done or text[at - 1] in (".", "->", "##", "namespace", "goto"):
            return False
        if text[at - 1] == "::" and text[at - 2] in (">", ">>"):
            return False
        if at >= self.code.conditions_start:
            return self.code.rules.is_renamed(text[at])  # any other name in an `#if` is merely undefined
        return text[at + 1] != "##" or self.code.rules.is_renamed(text[at])

    def _declares(self, at: int) -> bool:
        code, text = self.code, self.code.text
        body = code.body_at(at)
        if body and (body.name_at == at or (body.head >= code.code_end and at < body.open)):
            return True  # a function's or macro's name, or a macro's parameter
        if text[at - 1] in _TYPE_KEYS and text[at + 1] in ("{", ":", ";", "final"):
            return True
        if text[at - 1] in ("class", "typename", "using") and text[at + 1] in (",", ">", "="):
            return True
        if text[at].startswith("__") and text[at].endswith("__"):
            return False
        if body and at > body.open and text[at + 1] == "(" and code.rules.is_known(text[at]):
            return False  # a call behind a macro that lacks its semicolon
        if text[at + 1] == ">" and text[at - 2] in ("<", ",") and text[at - 1] in ("int", "bool", "unsigned"):
            return True
        return code.declared_type(at) is not None

    def _is_in_doubt(self, name: int) -> bool:
        """It stands as an enumerator would, a later name of `T a, *b;`, or a pointer to a function."""
        code, text, at = self.code, self.code.text, name
        while text[at - 1] in ("*", "&"):
            at -= 1
        before, after = text[at - 1], text[name + 1]
        if before == "(":
            return at < name and text[name + 1 : name + 3] == [")", "("]
        is_listed = before in (",", "{", "}") and after in (",", ";", "=", "[", "}")
        return is_listed and text[code.expression_start(name) - 1] not in ("(", "[")

    def _record(self, word: str, places: Iterable[int], declaring: set[int]) -> None:
        code = self.code
        shadowed: set[int] = set()
        for at in places:
            number = code.body_number(at)
            if at not in declaring:
                if code.text[at - 1] == "::":
                    self.names["::" + word].append(code.call_place(at))
                elif number not in shadowed:
                    self.names[word].append(code.call_place(at))
            elif number >= 0 and at != code.bodies[number].name_at:
                shadowed.add(number)
            elif code.text[at + 1 : at + 3] == [")", "("] or code.text[code.expression_start(at) - 1] != "(":
                self._declare(word, at)  # but not a parameter of a prototype

    def _declare(self, word: str, at: int) -> None:
        code = self.code
        scope, body = code.scope_at(at), code.body_at(at)
        member = scope is not None and scope.kind == "class"
        first = at if body else code.expression_start(at)
        limit = first + _READ_TOKENS
        stop = min(body.close, limit) if body else code.expression_end(at, limit)
        maps_to_hip = not self._hip_names.isdisjoint(code.text[first:stop])
        place = code.place(at, declares=True)
        self.declarations.add(
            Declaration(word, place.branch, scope.name if scope else "", member, maps_to_hip)
        )
        if not member and code.rules.is_renamed(word):
            self.names[word].append(place)

    def _read_library_scopes(self) -> None:
        """What the file adds to a namespace that is named like one of NVIDIA's."""
        code, text = self.code, self.code.text
        parts = self.vocabulary.namespace_parts
        if not any(s.kind == "namespace" and not parts.isdisjoint(s.name.split("::")) for s in code.scopes):
            return
        named = [body.name_at for body in code.bodies]
        keys = code.find_any({"struct", "class", "using"})
        named += [at + 1 for at in keys if text[at + 2] in ("{", ":", "=")]
        for at in named:
            scope = code.scope_at(at)
            if scope and scope.kind == "namespace" and text[at].isidentifier():
                self.declarations.add(
                    Declaration(text[at], code.layout.branch_at(code.start[at]), scope.name)
                )
