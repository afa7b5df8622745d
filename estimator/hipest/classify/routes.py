"""Which tool converts each file: HIPIFY, or PyTorch while it builds an extension."""

from collections.abc import Callable, Collection

from hipest.classify.judge import Judge
from hipest.model import Hint
from hipest.resolve.project import Project, Unit


class Routes:
    def __init__(self, project: Project, extension_sources: Collection[str], setting: str) -> None:
        self.hints: list[Hint] = []

    def judges(self, judge: Judge) -> Callable[[Unit], Judge]:
        return lambda _unit: judge
