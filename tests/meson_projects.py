"""Seeded Meson projects that go through its expressions, options and targets."""

from random import Random

SOURCES = ["a.c", "b.c", "c.c", "sub/d.c", "sub/e.c"]
FILES = [*SOURCES, "main.c", "inc/x.h"]
OPTIONS = """\
option('fast', type: 'boolean'{fast})
option('mode', type: 'combo', choices: ['one', 'two', 'three']{mode})
option('extra', type: 'feature'{extra})
option('name', type: 'string', value: 'a_b')
option('level', type: 'integer', value: 2)
option('parts', type: 'array', choices: ['a', 'b', 'c'], value: ['b'])
"""
SETTINGS = {
    "fast": ["true", "false"],
    "mode": ["two", "three"],
    "extra": ["enabled", "disabled"],
    "level": ["0", "7"],
    "parts": ["a,c"],
}
START = """\
project('p', 'c'{defaults})
src = []
args = ['-DBASE']
deps = []
flag = false
text = 'x'
table = {{'one': 'a.c', 'two': 'b.c'}}
"""


class Generator:
    def __init__(self, seed):
        self.random = Random(seed)
        self.pick, self.files = self.random.choice, {}

    def one_of(self, *makers):
        return self.pick(makers)()

    def string(self, depth=0):
        def inner():
            return self.string(depth + 1)

        simple = self.pick(["'A'", "'b_c'", "'''Q'''", "text", "get_option('mode')", "get_option('name')"])
        return simple if depth > 1 else self.one_of(
            lambda: simple,
            lambda: f"({inner()} + {inner()})",
            lambda: f"{inner()}.{self.pick(['to_upper()', 'underscorify()', 'substring(0, 1)', 'strip()'])}",
            lambda: f"'@1@_@0@'.format({inner()}, get_option('{self.pick(['level', 'fast'])}'))",
            lambda: "f'F_@text@'",
            lambda: f"'_'.join([{inner()}, {inner()}])",
            lambda: f"{inner()}.split('_')[{self.pick(['0', '-1'])}]",
            lambda: "(get_option('level') * 3 % 4 - -1).to_string()",
            lambda: "host_machine.system()",
        )  # fmt: skip

    def condition(self, depth=0):
        def inner():
            return self.condition(depth + 1)

        simple = self.one_of(
            lambda: self.pick(["get_option('fast')", "flag", "true", "get_option('level') >= 2"]),
            lambda: f"get_option('mode') {self.pick(['==', '!='])} '{self.pick(['one', 'two'])}'",
            lambda: f"get_option('extra').{self.pick(['enabled', 'disabled', 'auto', 'allowed'])}()",
            lambda: self.pick(["'a' in get_option('parts')", "get_option('parts').contains('b')"]),
            lambda: self.pick(
                ["get_option('mode') not in table", "table.has_key('two')", "args.length() > 1"]
            ),
            lambda: f"{self.string(1)}.{self.pick(['startswith', 'endswith', 'contains'])}('b')",
            lambda: self.pick(["flag", "dependency('threads', required: get_option('extra')).found()"]),
        )
        return simple if depth > 1 else self.pick(
            [simple, simple, f"not ({inner()})", f"{inner()} and {inner()} or {inner()}", f"({inner()} or {inner()})"]
        )  # fmt: skip

    def statement(self, folder):
        source = f"'{self.pick(SOURCES[3:])[4:] if folder else self.pick(SOURCES)}'"
        return self.one_of(
            lambda: f"src += files({source})",
            lambda: f"src {self.pick(['+=', '='])} [\n  {source}, # note\n]" if not folder else "",
            lambda: f"src += {self.condition()} ? files({source}) : []",
            lambda: f"args += '-D' + {self.string()}",
            lambda: f"args = [args, '-DN=' + {self.string()}]",
            lambda: f"flag = {self.condition()}",
            lambda: f"text {self.pick(['=', '+='])} {self.string()}",
            lambda: f"add_project_arguments('-DP_' + {self.string()}, language: ['c'])",
            lambda: (
                f"deps += declare_dependency(compile_args: '-DDEP', sources: {source}, include_directories: '.')"
            ),
            lambda: "table += {'three': 'c.c', 'one': 'b.c'}",
            lambda: "src += table.get(get_option('mode'), [])",
            lambda: "foreach key, file : table\nargs += '-DK_' + key\nendforeach",
            lambda: (
                f"foreach p : get_option('parts') + ['a']\nif p == '{self.pick('ab')}'\n{self.pick(['break', 'continue'])}\nendif\nsrc += p + '.c'\nendforeach"
            ),
            lambda: (
                "foreach pair : [['X', '1'], ['Y', text]]\nargs += '-D@0@=@1@'.format(pair[0], pair[1])\nendforeach"
            ),
            lambda: (
                f"if {self.condition()}\nsubdir_done()\nendif" if folder else "set_variable('flag', true)"
            ),
        )

    def block(self, folder, depth=0):
        lines = []
        for _ in range(self.random.randint(1, 2) if depth else self.random.randint(3, 8)):
            if depth < 2 and self.random.random() < 0.3:
                lines += [f"if {self.condition()}", *self.block(folder, depth + 1)]
                lines += self.pick([[], [f"elif {self.condition()}", *self.block(folder, depth + 1)]])
                lines += [*self.pick([[], ["else", *self.block(folder, depth + 1)]]), "endif"]
            else:
                lines.append(self.statement(folder))
        return lines

    def build(self):
        """The files, and the options for the command line."""
        pick = self.pick
        options = OPTIONS.format(
            fast=pick(["", ", value: false"]),
            mode=pick(["", ", value: 'two'"]),
            extra=pick(["", ", value: 'disabled'", ", value: 'enabled'"]),
        )
        defaults = pick(["", ", default_options: ['fast=false']", ", default_options: {'mode': 'three'}"])
        enter = pick(["subdir('sub')", f"if {self.condition()}\nsubdir('sub')\nendif"])
        target = pick(["executable", "static_library"])
        end = (
            f"{target}('app', 'main.c', src, c_args: args, dependencies: deps, include_directories: 'inc')\n"
        )
        files = {
            pick(["meson_options.txt", "meson.options"]): options,
            "meson.build": START.format(defaults=defaults) + "\n".join([*self.block(""), enter, end]),
            "sub/meson.build": "\n".join([*self.block("sub"), ""]),
        }
        return files, {
            name: pick(SETTINGS[name]) for name in self.random.sample(sorted(SETTINGS), pick([0, 1, 2]))
        }
