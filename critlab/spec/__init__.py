"""What a researcher asks for: one run, or a study of many."""

from critlab.spec.kinds import FIELDS
from critlab.spec.run import RunSpec
from critlab.spec.study import StudySpec

__all__ = ["FIELDS", "RunSpec", "StudySpec"]
