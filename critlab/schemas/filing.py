"""The shapes of keeping order."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field, field_validator

from critlab import limits
from critlab.schemas.common import Request
from critlab.spec.values import Name, Priority, Tags

Notes = Annotated[str, Field(max_length=limits.NOTES_LENGTH, pattern=r"^[^\x00]*$")]
_CLEARED: dict[str, Any] = {"name": None, "notes": "", "tags": [], "priority": 0, "archived": False}


class Edit(Request):
    """What is left out stays as it is. A run's name, notes and tags are cleared by null."""

    name: Name | None = None
    notes: Notes | None = None
    tags: Annotated[Tags, AfterValidator(lambda tags: list(dict.fromkeys(tags)))] | None = None
    priority: Priority | None = None
    archived: bool | None = None

    @field_validator("name", mode="before")
    @classmethod
    def _blank_is_none(cls, name: Any) -> Any:
        return None if isinstance(name, str) and not name.strip() else name

    def changes(self) -> dict[str, Any]:
        given = self.model_dump(exclude_unset=True).items()
        return {field: _CLEARED[field] if value is None else value for field, value in given}


class Dropped(BaseModel):
    runs: int = Field(description="That have lost their checkpoints.")
    bytes: int = Field(description="That this frees.")
    notice: str
