"""What a researcher asks for: one run, or a study of many."""

from critlab.spec.run import RunSpec
from critlab.spec.study import StudySpec

FIELDS = RunSpec.model_fields

__all__ = ["FIELDS", "RunSpec", "StudySpec"]
