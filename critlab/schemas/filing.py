"""The shapes of keeping order."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, field_validator

from critlab import limits
from critlab.schemas.common import Request
from critlab.spec.objective import ObjectiveChange
from critlab.spec.values import Name, Priority, Tags, text

Notes = Annotated[str, Field(max_length=limits.NOTES_LENGTH, pattern=r"^[^\x00]*$")]
Reason = Annotated[str, Field(min_length=1, max_length=500), BeforeValidator(text)]
_CLEARED: dict[str, Any] = {"notes": "", "tags": [], "priority": 0, "archived": False}


class Edit(Request):
    """What is left out stays as it is. A run's name, notes and tags are cleared by null."""

    name: Name | None = None
    notes: Notes | None = None
    tags: Annotated[Tags, AfterValidator(lambda tags: list(dict.fromkeys(tags)))] | None = None
    priority: Priority | None = None
    archived: bool | None = None

    @field_validator("name", "excluded", mode="before", check_fields=False)
    @classmethod
    def _blank_is_none(cls, name: Any) -> Any:
        return None if isinstance(name, str) and not name.strip() else name

    def changes(self) -> dict[str, Any]:
        given = self.model_dump(exclude_unset=True).items()
        return {field: _CLEARED.get(field) if value is None else value for field, value in given}


class RunEdit(Edit):
    excluded: Reason | None = Field(
        None, description="Why it is to be left out of every score. Null counts it again."
    )


class StudyEdit(Edit):
    objective: ObjectiveChange | None = Field(None, description="Null gives the default one.")
    view: dict[Name, Notes] | None = Field(
        None, max_length=30, description="Its workspace's default, as the page's address has it."
    )


class Excluded(BaseModel):
    """A run that has been deleted, and that its study remembers."""

    id: str
    study: str
    excluded: str | None


class Dropped(BaseModel):
    runs: int = Field(description="That have lost their checkpoints.")
    bytes: int = Field(description="That this frees.")
    notice: str
