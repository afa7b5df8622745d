"""The headers and macros that the project's own build gives its compiler."""

import re
from collections.abc import Iterator

from hipest.builds.record import option_values
from hipest.model.compat import FOLDER
from hipest.pipeline import Scan, Scanner
from hipest.rules.fixes import MAIN_HEADER
from hipest.verify.sources import Copy, SourceTexts


class ProjectOptions:
    def __init__(self, scanner: Scanner, scan: Scan, sources: SourceTexts) -> None:
        self._settings, self._macros = scanner.settings, scanner.rules.data.macros
        self._database, self._sources = scanner.inputs.build, sources
        self._fixed, self._support = sorted(scan.fixed, reverse=True), scan.result.amd_support
        # Of several targets that share a source, one that is not switched off decides.
        targets = sorted(scan.build.targets, key=lambda target: not target.off)
        self._targets = {source.text: target for target in targets for source in target.sources}
        self._port_headers = self._support.forced_headers if self._support else ()
        self._forced, self._undefined = scanner.inputs.forced, scan.undefined

    def forced_headers(self) -> set[str]:
        return {*self._port_headers, *(header for headers in self._forced.values() for header in headers)}

    def compat_folder(self, path: str) -> str | None:
        return next((folder + FOLDER for folder in self._fixed if path.startswith(folder)), None)

    def is_for_device(self, source: str) -> bool:
        """Whether a source that is not named `.cu` goes to the GPU's compiler, as some builds have it."""
        target, sources = self._targets.get(source), self._sources
        if target is None or not self.compat_folder(source):
            return sources.has_device_code(sources.included([source]))
        languages = option_values([*target.flags, *target.source_flags.get(source, ())], "-x")
        is_told = source in target.as_cuda or any(word.text == "cu" and not word.off for word in languages)
        return is_told or sources.has_device_code([source])

    def headers(self, source: str, copy: Copy, on_device: bool) -> Iterator[str]:
        """Those of `hipest fix` or of the project's own port, then those of the compile database."""
        forced = list(self._forced.get(source, ()))
        if folder := self.compat_folder(source):
            folder = self._sources.absolute(folder)
            yield f"-I{folder}"
            if on_device:  # as nvcc includes its runtime's header, and the host's compiler does not
                yield from ("-include", f"{folder}/{MAIN_HEADER}")
        elif self._support:
            yield from (f"-I{copy.path(folder)}" for folder in self._support.shadow_folders)
            forced[:0] = self._port_headers
        yield from (word for header in forced for word in ("-include", str(copy.path(header))))

    def macros(self, source: str) -> list[str]:
        """All but those that are the compiler's to define."""
        known, switches = self._macros, self._support.switches if self._support else ()
        platform = {*known.defined, *known.undefined, *known.architecture, *known.versions}
        built = self._database.macros.get(source) or self._from_build_files(source)
        return [
            *(option for option in built if option[2:].partition("=")[0] not in platform),
            *(f"-D{switch.name}={switch.value or 1}" for switch in switches),
            *(f"-D{name}" for name in known.of_pytorch if name not in self._undefined),
            *(f"-D{macro}" for macro in self._settings.defines),
            *(f"-U{macro}" for macro in self._settings.undefines),
        ]

    def _from_build_files(self, source: str) -> list[str]:
        target = self._targets.get(source)
        given = [*target.flags, *target.source_flags.get(source, ())] if target else []
        flags = [flag for flag in given if flag.sure and not flag.off]
        macros = (word.text for word in option_values(flags, "-D"))
        return [
            *(f"-D{macro}" for macro in macros if re.fullmatch(r"\w+(?:=[^*$\\\0]*)?", macro)),
            *(flag.text for flag in flags if re.fullmatch(r"-std=(?:c|gnu)\+\+2\w", flag.text)),
        ]
