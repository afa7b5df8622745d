"""The words by which builds are read and the parts of a project are told apart.

`rules/amd_build.toml` and `rules/components.toml` explain each field.
"""

import re
from collections.abc import Iterable
from functools import cached_property

from msgspec import Struct

from hipest.util.words import fill


class AmdBuildWords(Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    files: str
    other_systems: str
    main_files: tuple[str, ...]
    toolchain: str
    hip_word: str
    no_sign: str
    option_use: str
    made_up_macro: str
    converter: str
    extension: str
    force_include: str
    switch: str
    amd: str
    nvidia: str
    any_gpu: str
    rivals: str
    unambiguous: str
    twin_word: str
    header_origin: str
    host_header: str
    cuda_build_advice: tuple[str, ...]
    cuda_build_note: str
    converter_gaps: tuple[str, ...]

    @cached_property
    def build_file(self) -> re.Pattern[str]:
        """For a file's name without its folder, like the switches below to be matched whole."""
        return re.compile(self.files, re.IGNORECASE)

    @cached_property
    def amd_switch(self) -> re.Pattern[str]:
        return self._switch(self.amd)

    @cached_property
    def nvidia_switch(self) -> re.Pattern[str]:
        return self._switch(self.nvidia)

    @cached_property
    def gpu_switch(self) -> re.Pattern[str]:
        """A port keeps CUDA's switch on where it only means "there is a GPU"."""
        return self._switch(f"{self.nvidia}|{self.any_gpu}")

    @cached_property
    def rival_switch(self) -> re.Pattern[str]:
        return self._switch(self.rivals)

    def _switch(self, vendor: str) -> re.Pattern[str]:
        return re.compile(fill(self.switch, {"vendor": vendor}))


class ToolWords(Struct, frozen=True, forbid_unknown_fields=True):
    compiler: str
    converter: str
    wrapper: str
    library: str
    idle: str
    objects: tuple[str, ...]
    with_value: frozenset[str]
    passing_on: frozenset[str]
    not_compiling: frozenset[str]
    languages: dict[str, str]

    def language_of(self, text: str) -> str | None:
        """`text` is a program's name, or an option with its value."""
        return next((name for name, pattern in self.languages.items() if re.match(pattern, text)), None)


class MakeWords(Struct, frozen=True, forbid_unknown_fields=True):
    options: str
    dependency_file: str
    suffixes: tuple[str, ...]
    variables: str
    rules: str


class MesonWords(Struct, frozen=True, forbid_unknown_fields=True):
    toolkits: dict[str, str]
    languages: dict[str, str]


class BuildWords(Struct, frozen=True, forbid_unknown_fields=True):
    switch: str
    found: str
    cuda_switch: str
    cuda_value: str
    negation: str
    backends: tuple[str, ...]
    true: tuple[str, ...]
    false: tuple[str, ...]
    target_command: str
    program_command: str
    idle_commands: frozenset[str]
    python_on_rocm: dict[str, str]
    platform: dict[str, str]
    languages: dict[str, str]
    flag_variables: dict[str, tuple[str, ...]]
    tools: ToolWords
    make: MakeWords
    meson: MesonWords

    def is_true(self, value: str) -> bool:
        return value.lower() not in self.false and not value.endswith("NOTFOUND")

    def opposite(self, value: str) -> str:
        """Empty unless the value says yes or no."""
        return "OFF" if value.lower() in self.true else "ON" if value and value.lower() in self.false else ""

    def spelt(self, value: str, examples: Iterable[str]) -> str | None:
        """`ON` or `OFF` in the manner of the first example that says yes or no: 0 for 1, or NO for YES."""
        for example in filter(self.opposite, examples):
            at = (self.true if example.lower() in self.true else self.false).index(example.lower())
            word = (self.true if value == "ON" else self.false)[at % len(self.true)]
            return word.upper() if example.isupper() else word.title() if example.istitle() else word
        return None

    def is_same(self, value: str, other: str) -> bool:
        """`ON` is `1` and `true`, so that a switch can be set without knowing how each test spells it."""
        return value.lower() == other.lower() or self.opposite(value) == self.opposite(other) != ""

    def is_found(self, name: str) -> bool:
        """Whether a variable tells what the build found on the machine."""
        return bool(re.search(self.found, name))

    def is_switch(self, name: str) -> bool:
        return bool(re.search(self.switch, name) or self.is_cuda_switch(name)) and not self.is_found(name)

    def is_cuda_switch(self, name: str) -> bool:
        return bool(re.search(self.cuda_switch, name))

    def turns_cuda_on(self, name: str, value: str) -> bool:
        if re.search(self.cuda_value, value):
            return True
        wanted = "ON" if re.search(self.negation, name) else "OFF"
        return self.is_cuda_switch(name) and self.opposite(value) == wanted


class ComponentWords(Struct, frozen=True, forbid_unknown_fields=True):
    build: BuildWords
    roles: dict[str, str]
    public_folder: str
    tool_folder: str
    helper_file: str
    platform_macro: str
    outside_macro: str
    plain_header: str
    find_module: str
    usual_goals: tuple[str, ...]
    script_kinds: tuple[str, ...]
    setup_script: str
    one_fix: tuple[str, ...]
    monitoring: tuple[str, ...]
    run_time_compilers: tuple[str, ...]
    run_time_packages: tuple[str, ...]
    alternatives: tuple[str, ...]
