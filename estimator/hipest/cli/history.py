"""What `hipest scan --history` and `hipest trend --git` both check before they record."""

from pathlib import Path
from typing import TYPE_CHECKING

from hipest.cli.output import say
from hipest.errors import HipestError
from hipest.model.result import Point
from hipest.util.words import count

if TYPE_CHECKING:
    from hipest.inputs.repository import Repository


def points_to_extend(file: Path, repository: "Repository") -> tuple[Point, ...]:
    """The file's points, unless they are another repository's. A rebase also leaves a few unknown."""
    from hipest.inputs.git import refuse_links_out
    from hipest.tracking import history

    refuse_links_out(file)
    points = history.read(file).points
    unknown = sum(not repository.has_commit(point.revision.commit) for point in points)
    if unknown and not repository.is_shallow:
        if unknown == len(points):
            raise HipestError(
                f"{file} seems to be another repository's history, since none of its commits is known "
                "here: fetch them, or record in a new file"
            )
        say(f"{file}: {count(unknown, 'commit')} unknown here, so the trend may mix repositories")
    return points
