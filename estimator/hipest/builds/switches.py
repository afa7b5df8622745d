"""Which switches of a build turn CUDA on, and which turn its AMD build on."""

from collections.abc import Iterator

from hipest.builds.record import EvaluatedBuild
from hipest.rules.builds import BuildWords
from hipest.rules.ruleset import RuleSet


def cuda_switches(build: EvaluatedBuild, words: BuildWords) -> Iterator[tuple[str, str]]:
    """A switch that says only `GPU` counts where none says `CUDA`: beside one, it may well mean OpenCL."""
    options = build.options
    named = [name for name in options if words.is_cuda_switch(name) and "cuda" in name.lower()]
    rivals = {name.lower().replace("cuda", backend) for name in named for backend in words.backends}
    flips = [(option.name, words.opposite(option.default)) for option in options.values()]
    for name, value in [*flips, *reversed(build.flips)]:
        says_less = named and name not in named and words.is_cuda_switch(name) and words.opposite(value)
        turns_on = name in options and words.turns_cuda_on(name, value) and not says_less
        if turns_on or (name.lower() in rivals and value == "OFF"):
            yield name, value


def toolkit_switches(build: EvaluatedBuild, language: str) -> Iterator[tuple[str, str]]:
    """Whatever it is called, the switch without which the build never asks for this language."""
    asked = [word.off for word in build.languages if word.text == language]
    if asked and all(asked):
        reasons = min(asked, key=len)
        yield from ((r.switch, r.value) for r in reasons if r.value and r.switch in build.options)


def without_cuda(build: EvaluatedBuild, words: BuildWords) -> dict[str, str]:
    """A switch that says only `GPU` serves AMD too."""
    names = (name for name in build.options if words.is_cuda_switch(name) and "gpu" not in name.lower())
    return {name: "OFF" for name in names if words.turns_cuda_on(name, "ON")}


def amd_switches(build: EvaluatedBuild, rules: RuleSet) -> dict[str, str]:
    is_amd, words = rules.data.amd_build.amd_switch.fullmatch, rules.data.components.build
    switches = dict(toolkit_switches(build, "HIP"))
    for option in build.options.values():
        if is_amd(option.name.lstrip("-").replace("-", "_")):
            switches[option.name] = "ON"
        elif value := next(filter(is_amd, option.choices), None):
            switches[option.name] = value
    if any(top.endswith(".py") for top in build.tops):
        switches |= words.python_on_rocm
    return switches
