"""`hipest.scan`, for Python programs."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Literal, TypedDict, Unpack

from hipest.model import LibraryUnit, Rates, Result

AnyPath = str | PathLike[str]


class Options(TypedDict, total=False):
    """The keys of the config file. Lists add to the file's; other values replace them."""

    rates: Rates | Mapping[str, float | Mapping[str, float]]
    library_unit: LibraryUnit
    route: Literal["auto", "hipify", "pytorch"]
    amd_build: bool | None
    ignore: Sequence[Mapping[str, str]]
    target: str | None
    rocm: str | None
    defines: Sequence[str]
    undefines: Sequence[str]
    exclude: Sequence[str]
    entry: Sequence[str]
    required: Sequence[str]
    optional: Sequence[str]
    include_dirs: Sequence[AnyPath]
    compile_commands: AnyPath | None
    dependencies: Sequence[AnyPath]
    environment: AnyPath | None
    rules: Sequence[AnyPath]
    jobs: int | None
    cache: bool | None


def scan(
    paths: AnyPath | Sequence[AnyPath],
    *,
    config: AnyPath | None = None,
    progress: Callable[[int, int], None] | None = None,
    **options: Unpack[Options],
) -> Result:
    """Scan files and folders as `hipest scan` does. Raises `HipestError` on bad input.

    Without `config`, the nearest config file is used. `progress` is called with files done and files in all.
    """
    # Imported here, so that `import hipest` stays quick for `--help` and for the workers.
    from hipest.config import settings_for
    from hipest.inputs.disk import common_folder
    from hipest.pipeline import Scanner
    from hipest.util.garbage import rare_collections

    places = [Path(path) for path in ([paths] if isinstance(paths, str | PathLike) else paths)]
    root = common_folder(places)
    settings = settings_for(root, Path(config) if config else None, options)
    with rare_collections(), Scanner(settings, root) as scanner:
        return scanner.scan(scanner.tree(places), progress)
