"""Seeded CMake projects. What each part computes ends up in a source list or a definition, where it can be seen."""

import re
from random import Random

STEMS = ("a", "b", "c", "d", "e", "f")
SOURCES = [*(f"{stem}.cpp" for stem in STEMS), "g.c", "more/h.cpp", "more/i.cpp", "more/deep/j.cpp"]
OPTIONS = ("USE_A", "USE_B", "FAST")
SCALARS, LISTS = ("X", "Y", "Z"), ("L", "M")
VALUES = ("ON", "OFF", "0", "1", "2", "10", "0.0", "yes", "no", "N", "ignore", "abc", "Abc", "X", "Y", "x-NOTFOUND", "1.2.3", '""')  # fmt: skip
ITEMS = ("p", "q", "r", "s", "Pq", "q1", "r2")
NOT_FOLLOWED = "POP_|INSERT|SUBLIST|DESCENDING|MD5|COMPARE"
UNDECIDED = ("Foo_FOUND", "CMAKE_GENERATOR", "EXISTS /usr", "DEFINED ENV{NO_SUCH}", "CMAKE_VERSION VERSION_LESS 3.10")  # fmt: skip


class Project:
    def __init__(self, seed):
        self.random = random = Random(seed)
        self.pick, self.count, self.files = random.choice, 0, {}
        self.targets, self.callable = ["base", "extra", "app"], []
        self.is_vague = random.random() < 0.4
        lines = [
            f"cmake_minimum_required(VERSION {self.pick(['3.10', '3.16', '3.21', '3.25'])})",
            "project(p C CXX)",
        ]
        lines += [f'option({name} "" {self.pick(["ON", "OFF", ""])})' for name in OPTIONS]
        lines += [f"set({name} {self.pick(VALUES)})" for name in SCALARS]
        lines += [f"set({name} {self.some(ITEMS, 2, 4)})" for name in LISTS]
        lines += [f"set(S {self.some(SOURCES, 2, 4)})", self.folder_setting("")]
        lines += [
            "add_library(base STATIC a.cpp)",
            "add_library(extra STATIC b.cpp g.c)",
            "add_executable(app c.cpp)",
        ]
        self.files["CMakeLists.txt"] = (
            "\n".join([*lines, self.block(0, "", 14), self.shown(), self.target("")]) + "\n"
        )
        self.switches = {name: self.pick(["ON", "OFF"]) for name in OPTIONS if random.random() < 0.25}

    def some(self, choices, fewest=1, most=3):
        return " ".join(self.random.sample(choices, self.random.randint(fewest, most)))

    def followed(self, choices):
        """What the evaluator is known to leave unsure would hide the rest, so only some projects have it."""
        return self.pick([text for text in choices if self.is_vague or not re.search(NOT_FOLLOWED, text)])

    def name(self, prefix):
        self.count += 1
        return f"{prefix}{self.count}"

    def condition(self, depth=0):
        pick = self.pick
        x, other, option = pick(SCALARS), pick(SCALARS), pick(OPTIONS)
        if depth < 2 and self.random.random() < 0.35:
            parts = [self.condition(depth + 1) for _ in range(self.random.randint(2, 3))]
            joined = parts[0] + "".join(f" {pick(['AND', 'OR'])} {part}" for part in parts[1:])
            return pick([joined, joined, f"({joined})", f"NOT ({joined})"])
        if self.is_vague and self.random.random() < 0.25:
            return pick(UNDECIDED)
        order = pick(["EQUAL", "LESS", "GREATER_EQUAL", "STRLESS", "VERSION_LESS", "VERSION_GREATER_EQUAL"])
        return pick(["", "", "NOT "]) + pick([
            option, option, x, x, f'"{x}"', f'"${{{x}}}"', f"(${{{x}}})", pick(VALUES[:11]), f"DEFINED {x}",
            f"DEFINED CACHE{{{x}}}", f"{x} STREQUAL {pick(VALUES)}", f'"${{{x}}}" STREQUAL "${{{other}}}"',
            f'{x} STREQUAL "{other}"', f"{x} {order} {pick(['1', '2', '1.2', other])}", f"{pick(ITEMS)} IN_LIST {pick(LISTS)}",
            f'{x} MATCHES "{pick(["^[aA]b", "O(N|FF)$", "[0-9]+", "^$"])}"', pick(LISTS), "WIN32", "UNIX",
            f"TARGET {pick(self.targets)}", "EXISTS ${CMAKE_SOURCE_DIR}/more", "WITH_NOTHING",
        ])  # fmt: skip

    def block(self, depth, inside, most=3):
        """`inside` has a letter for each of function, macro, loop and subfolder that it stands in."""
        return "\n".join(self.statement(depth, inside) for _ in range(self.random.randint(most // 2, most)))

    def statement(self, depth, inside):
        simple = [self.assignment, self.list_change, self.string_change, self.source_change, self.shown]
        simple += [self.target_setting, self.folder_setting, self.property, self.call, self.jump]
        nested = [self.choice, self.choice, self.choice, self.loop, self.definition, self.file, self.scope]
        if depth < 3 and self.random.random() < 0.45 - depth / 10:
            return self.pick(nested)(depth + 1, inside)
        return self.pick(simple)(inside)

    def shown(self, _inside=""):
        name, items, mark = self.pick(SCALARS), self.pick(LISTS), self.name("V")
        return self.pick([
            f"target_compile_definitions(app PRIVATE {mark})",
            f'string(REPLACE ";" "_" shown "${{{name}}}")\ntarget_compile_definitions(app PRIVATE "{mark}=${{shown}}")',
            f'list(JOIN {items} _ shown)\ntarget_compile_definitions(app PRIVATE "{mark}=${{shown}}")',
            f"foreach(item ${{{items}}})\ntarget_compile_definitions(app PRIVATE {mark}=${{item}})\nendforeach()",
        ])  # fmt: skip

    def assignment(self, inside):
        name, value, other = self.pick([*SCALARS, *SCALARS, *OPTIONS]), self.pick(VALUES), self.pick(SCALARS)
        choices = [
            f"set({name} {value})", f"set({name} {value})", f'set({name} "${{{other}}}")', f"unset({name})",
            f'set({name} {value} CACHE STRING "")', f'set({name} {value} CACHE STRING "" FORCE)', f'option({name} "" {value})',
            f'set({name} {value} CACHE INTERNAL "")', f'set({name} "${{${{{other}}}}}")', f"set({name} [[a]])",
            f'include(CMakeDependentOption)\ncmake_dependent_option({(new := self.name("OPT"))} "" ON "USE_A;NOT {other}" OFF)\nset({other} ${{{new}}})',
        ]  # fmt: skip
        choices += (
            [f"set({name} {value} PARENT_SCOPE)", f"set(L ${{L}} {self.pick(ITEMS)} PARENT_SCOPE)"] * 2
            if inside.strip("lm")
            else []
        )
        choices += [f"execute_process(COMMAND printf 1 OUTPUT_VARIABLE {name})"] if self.is_vague else []
        return f"{self.pick(choices)}\n{self.shown()}"

    def list_change(self, _inside):
        name, other, item, x = self.pick(LISTS), self.pick(LISTS), self.pick(ITEMS), self.pick(SCALARS)
        always = [
            f"list(APPEND {name} {self.some(ITEMS)})", f"set({name} ${{{name}}} {item})", f'set({name} "{item};${{{other}}}")',
            f"list(PREPEND {name} {item})", f"list(REMOVE_ITEM {name} {self.some(ITEMS)})", f"list(REMOVE_DUPLICATES {name})",
            f"list(REVERSE {name})", f"list(SORT {name})", f"list(LENGTH {name} {x})", f"list(FIND {name} {item} {x})",
            f'list(FILTER {name} {self.pick(["INCLUDE", "EXCLUDE"])} REGEX "{self.pick(["^[pq]", "[0-9]$", "q|s"])}")',
            f"list(TRANSFORM {name} {self.pick(['TOUPPER', 'APPEND z', 'PREPEND y', 'REPLACE q w'])})",
            f"list(POP_FRONT {name} {x})", f"list(POP_BACK {name})", f"list(SORT {name} ORDER DESCENDING)",
        ]  # fmt: skip
        filled = [f"list(REMOVE_AT {name} {self.pick(['0', '-1'])})", f"list(GET {name} -1 {x})", f"list(INSERT {name} 1 {item})", f"list(SUBLIST {name} 0 2 {other})"]  # fmt: skip
        guarded = [f"if({name})\n{each}\nendif()" for each in filled]
        return f"{self.followed([*always, *guarded])}\n{self.shown()}"

    def string_change(self, _inside):
        name, text = self.pick(SCALARS), f'"${{{self.pick(SCALARS)}}}"'
        return self.followed([
            f"string(TOUPPER {text} {name})", f"string(TOLOWER {text} {name})", f"string(APPEND {name} k)",
            f"string(PREPEND {name} k)", f"string(CONCAT {name} {text} k)", f"string(REPLACE b zz {name} {text})",
            f'string(REGEX REPLACE "^([a-zA-Z])(.)" "\\\\2" {name} {text})', f'string(REGEX MATCH "[0-9]+" {name} {text})',
            f"string(LENGTH {text} {name})", f"string(FIND {text} b {name})", f"string(SUBSTRING {text} 0 1 {name})",
            f'math(EXPR {name} "({self.count} - 9) / 2 + 7 % 4")', f"string(COMPARE EQUAL {text} abc {name})", f"string(MD5 {name} {text})",
            f"get_filename_component({name} more/k.tar.gz {self.pick(['NAME', 'NAME_WE', 'EXT', 'LAST_EXT', 'DIRECTORY'])})",
            f'if({text} MATCHES "^(.)")\nset({name} "${{CMAKE_MATCH_1}}")\nendif()', f"string(JOIN _ {name} ${{L}})",
        ]) + f"\n{self.shown()}"  # fmt: skip

    def source_change(self, inside):
        source, top = self.pick(SOURCES), "${CMAKE_SOURCE_DIR}"
        return self.followed([
            f"list(APPEND S {source})", f"list(REMOVE_ITEM S {source})", f"set(S {self.some(SOURCES)})", "list(POP_FRONT S)",
            f"file(GLOB S RELATIVE {top} {top}/{self.pick(['*.cpp', 'more/*.cpp', '[a-c].cpp', '?.c'])})",
            f"file(GLOB_RECURSE S RELATIVE {top} CONFIGURE_DEPENDS {top}/more/*.cpp)", 'list(FILTER S EXCLUDE REGEX "[a-d]\\\\.cpp$")',
            f"target_sources({self.pick(self.targets[:3])} {self.pick(['PRIVATE', 'PRIVATE', 'PUBLIC'])} {top}/{source})",
            f'target_sources(app PRIVATE "$<{self.generator_test(False)}:{top}/{source}>")', self.target(inside), self.target(inside),
        ])  # fmt: skip

    def target(self, inside):
        name = self.name("t")
        how = (
            self.pick(["add_library(%s STATIC", "add_executable(%s", "add_executable(%s EXCLUDE_FROM_ALL"])
            % name
        )
        made = f"set(all ${{S}})\nlist(TRANSFORM all PREPEND ${{CMAKE_SOURCE_DIR}}/)\n{how} ${{CMAKE_SOURCE_DIR}}/a.cpp ${{all}})"
        more = self.pick([f"target_link_libraries({name} PRIVATE extra)", f"set_target_properties({name} PROPERTIES EXCLUDE_FROM_ALL ON)", ""])  # fmt: skip
        return self.shown() if inside.strip("s") else f"{made}\n{more}"

    def generator_test(self, by_language=True):
        option, x = f"$<BOOL:${{{self.pick(OPTIONS)}}}>", f"${{{self.pick(SCALARS)}}}"
        tests = [option, f"$<NOT:{option}>", f"$<AND:{option},$<BOOL:{x}>>", f"$<OR:0,{option}>", f"$<STREQUAL:{x},abc>", "0", "1"]  # fmt: skip
        tests += ["$<COMPILE_LANGUAGE:C>", "$<COMPILE_LANGUAGE:CXX>"] if by_language else []
        return self.pick([*tests, "$<CONFIG:Debug>", "$<PLATFORM_ID:Linux>"] if self.is_vague else tests)

    def macro(self, prefix="", gap=" "):
        name, test = prefix + self.name("D"), self.generator_test()
        return self.pick([
            name, name, f"{name}=2", f"$<{test}:{name}>", f'"$<{test}:{name};{name}B>"', f"$<{test}:{name}{gap}{name}B>",
            f"$<IF:{test},{name},{name}B>", f"{name}=$<BOOL:${{FAST}}>", f"{name}=${{FAST}}", f"$<BUILD_INTERFACE:{name}>",
        ])  # fmt: skip

    def target_setting(self, inside):
        target, scope = self.pick(self.targets), self.pick(["PRIVATE", "PUBLIC", "INTERFACE"])
        user, used = self.pick([("app", "extra"), ("extra", "base"), ("app", "base")])
        link = self.pick([used, used, f"$<{self.generator_test(False)}:{used}>"])
        return self.pick([
            f"target_compile_definitions({target} {scope} {self.macro()} {self.pick(['', 'PRIVATE -DOWN'])})",
            f"target_compile_options({target} {scope} {self.macro('-D')})",
            f'target_compile_options({target} {scope} "SHELL:-D {self.name("D")}")',
            f"target_include_directories({target} {scope} {self.name('inc')})",
            *[self.shown() if inside.strip("l") else f"target_link_libraries({user} {scope} {link})"] * 2,
        ])  # fmt: skip

    def folder_setting(self, _inside):
        flags, name, shared = (
            f"CMAKE_{self.pick(['C', 'CXX', 'CXX'])}_FLAGS",
            self.name("D"),
            self.pick(["-DK1", "-DK2"]),
        )
        return self.pick([
            f"add_definitions({shared} -D{name}=3)", f"remove_definitions({shared})", f"add_compile_definitions({self.macro(gap='_')})",
            f"add_compile_options({self.macro('-D', '_')})", f"include_directories({self.name('inc')})", f'set({flags} "-D{name}")',
            f'set({flags} "${{{flags}}} -D{name}")', f'set({flags} "-D{name} ${{{flags}}}")', f'string(APPEND {flags} " {shared}")',
            f'string(REPLACE "{shared}" "" {flags} "${{{flags}}}")', f'set(F "-D{name} -D{name}B")\nseparate_arguments(F)\nadd_compile_options(${{F}})',
        ])  # fmt: skip

    def property(self, _inside):
        target, source, name = self.pick(self.targets), self.pick(["a.cpp", "b.cpp", "c.cpp"]), self.name("D")
        owner = self.pick([f"TARGET {target}", f"SOURCE {source}", "DIRECTORY"])
        return self.pick([
            f"set_property({owner} {self.pick(['', 'APPEND'])} PROPERTY COMPILE_DEFINITIONS {name} {name}B)",
            f'set_target_properties({target} PROPERTIES COMPILE_FLAGS "-D{name} -O1" COMPILE_DEFINITIONS "{name}B;{name}C")',
            f'set_property(TARGET {target} APPEND_STRING PROPERTY COMPILE_FLAGS " -D{name}")',
            f"set_source_files_properties({source} PROPERTIES {self.pick(['COMPILE_FLAGS', 'COMPILE_OPTIONS'])} -D{name})",
            f"set_source_files_properties({self.some(SOURCES[3:])} PROPERTIES HEADER_FILE_ONLY {self.pick(['ON', 'ON', 'OFF'])})",
            "set_source_files_properties(g.c PROPERTIES LANGUAGE CXX)",
            f"set_property(GLOBAL APPEND PROPERTY G {self.pick(ITEMS)})\nget_property(M GLOBAL PROPERTY G)",
            f"get_target_property(held {target} COMPILE_DEFINITIONS)\nif(held)\ntarget_compile_definitions(base PRIVATE ${{held}})\nendif()",
        ])  # fmt: skip

    def choice(self, depth, inside):
        arms = [f"if({self.condition()})", *[f"elseif({self.condition()})"] * self.pick([0, 0, 1]), *["else()"] * self.pick([0, 1])]  # fmt: skip
        return "".join(f"{arm}\n{self.shown()}\n{self.block(depth, inside, 2)}\n" for arm in arms) + "endif()"

    def loop(self, depth, inside):
        name, body = self.name("i"), self.block(depth, inside + "l")
        seen = f"target_compile_definitions(app PRIVATE {name}=${{{name}}})"
        if self.random.random() < 0.2:
            return f'set({name} 0)\nwhile({name} LESS 3)\nmath(EXPR {name} "${{{name}}} + 1")\n{body}\n{seen}\nendwhile()'
        over = self.pick(
            ["p q", "${L}", "RANGE 2", "RANGE 1 6 2", "IN LISTS L M", "IN LISTS M ITEMS z", "IN ITEMS ${M}"]
        )
        if self.is_vague and self.random.random() < 0.1:
            over = f"{name}b IN ZIP_LISTS L M"
        return f'foreach({name} {over})\nset(Z "${{{name}}}")\n{body}\n{seen}\nendforeach()'

    def jump(self, inside):
        kinds = (
            ["break", "continue"]
            if inside.endswith("l")
            else ["return"]
            if "m" not in inside and inside
            else []
        )
        return f"if({self.condition()})\n{self.pick(kinds)}()\nendif()" if kinds else self.shown()

    def definition(self, depth, inside):
        if depth > 1:
            return self.call(inside)
        kind, name = self.pick(["function", "macro"]), self.name("f")
        use = self.pick([
            f"if(first)\n{self.shown()}\nendif()", f"if(${{first}})\n{self.shown()}\nendif()", "set(Y ${ARGC})", "set(M ${ARGN})",
            'set(X "${first}")', "list(APPEND L ${ARGV1})",
            'cmake_parse_arguments(P "BIG" "ONE" "MANY" ${ARGN})\nset(M ${P_MANY} ${P_UNPARSED_ARGUMENTS})\nset(X "${P_ONE}")\nset(Y ${P_BIG})',
        ])  # fmt: skip
        body = f"{use}\n{self.shown()}\n{self.block(depth, kind[0], 4)}"
        self.callable.append(name)
        return f"{kind}({name} first)\n{body}\nend{kind}()\n{self.call(inside)}"

    def call(self, _inside):
        if not self.callable:
            return self.shown()
        first, rest = self.pick(["ON", "OFF", "X", "USE_A", '"${Y}"']), self.pick(["p", "BIG ONE p q", "MANY p ${L} ONE r", 'p "${M}"'])  # fmt: skip
        return f"{self.pick(self.callable)}({first} {rest})\n{self.shown()}"

    def scope(self, depth, inside):
        return f"block({self.pick(['', 'PROPAGATE X L'])})\n{self.block(depth, inside + 'b')}\nendblock()\n{self.shown()}"

    def file(self, depth, inside):
        name = self.name("part")
        if inside.strip("s") or self.random.random() < 0.4:
            self.files[f"{name}.cmake"] = (
                f"{self.pick(['', 'include_guard()'])}\n{self.block(depth, inside + 'i', 4)}\n"
            )
            return f"include(${{CMAKE_SOURCE_DIR}}/{name}.cmake)\n{self.shown()}"
        self.files[f"{name}/CMakeLists.txt"] = f"{self.block(depth, inside + 's', 5)}\n{self.target('s')}\n"
        return f"add_subdirectory(${{CMAKE_SOURCE_DIR}}/{name} {name} {self.pick(['', '', 'EXCLUDE_FROM_ALL'])})\n{self.shown()}"
