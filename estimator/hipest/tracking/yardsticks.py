"""Compares the settings of two results, to tell a change of settings from a change of code."""

from msgspec.structs import asdict

from hipest.model import Yardstick
from hipest.model.result import Difference

_NAMES = {
    "tool_version": "hipest version",
    "rules_digest": "rules",
    "rules": "rates of single rules",
    "rocm": "ROCm",
    "paths": "scanned paths",
    "ignore": "configured suppressions",
}
_UNORDERED = ("paths", "ignore", "undefines")


def differences(old: Yardstick, new: Yardstick) -> tuple[Difference, ...]:
    before, after = _settings(old), _settings(new)
    rates = new.rates.__struct_fields__
    return tuple(
        Difference(_NAMES.get(key, key.replace("_", " ")), _shown(before[key]), _shown(value), key in rates)
        for key, value in after.items()
        if before[key] != value
    )


def comparable(found: tuple[Difference, ...]) -> bool:
    """Whether the same code gives the same sites on both sides."""
    return all(difference.is_rate for difference in found)


def _settings(yardstick: Yardstick) -> dict[str, object]:
    settings = asdict(yardstick)
    settings |= asdict(settings.pop("rates"))
    settings |= {key: sorted(set(settings[key])) for key in _UNORDERED}
    # Order matters only between two definitions of one macro, and a stable sort keeps that.
    settings["defines"] = sorted(dict.fromkeys(yardstick.defines), key=lambda text: text.partition("=")[0])
    return settings


def _shown(value: object) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(value) or "none"
    if isinstance(value, dict):
        return ", ".join(f"{key} = {rate:g}" for key, rate in value.items()) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:g}" if isinstance(value, float) else str(value)
