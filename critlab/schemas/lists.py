"""What can be asked of a list of runs or of studies."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from critlab import limits
from critlab.errors import InvalidInput
from critlab.schemas.common import TEXT, Status
from critlab.schemas.runs import Run

Filter = Annotated[str | None, Field(pattern=TEXT, max_length=limits.NAME_LENGTH)]


# A setting, or a metric's last, highest or lowest value.
_COLUMN = r"(setting|last|max|min):[^\x00-\x1f]{1,200}"
Column = Annotated[str, Field(pattern=f"^{_COLUMN}$")]


def _sort(*keys: str) -> Any:
    text = "A leading minus descends. Those that lack the value come last."
    return Field("-created", pattern=f"^-?(created|name|owner|{'|'.join(keys)})$", description=text)


class ListQuery(BaseModel):
    search: Filter = None
    owner: Filter = None
    ids: str | None = Field(None, pattern=TEXT, description="With commas between.")
    archived: Literal["true", "false", "any"] | None = Field(
        None, description="By default they are left out, except from the runs of one study."
    )
    sort: str
    cursor: int | None = Field(None, ge=1, lt=2**31, description="The last `next_cursor`.")
    offset: int = Field(0, ge=0, lt=2**31, description="How many to skip.")
    limit: int = Field(200, ge=1, le=1000)

    @property
    def newest_first(self) -> bool:
        return self.sort == "-created"

    @model_validator(mode="after")
    def _cursor_needs_its_order(self) -> Self:
        if self.cursor and not self.newest_first:
            raise InvalidInput("A sorted list has no cursor.", "Use `offset`.", field="cursor")
        return self


class StudyQuery(ListQuery):
    sort: str = _sort("runs")


class RunQuery(ListQuery):
    study: Filter = None
    status: Status | None = None
    method: Filter = None
    env: Filter = None
    tag: Filter = None
    sort: str = _sort(
        "status", "method", "env", "seed", "study", "step", "return", "priority", _COLUMN
    )
    columns: list[Column] = Field(
        [], max_length=50, description="Such as setting:actor_lr, last:train/loss, max:eval/return."
    )


class ListedRun(Run):
    columns: dict[str, Any] = Field({}, description="Its values of those that were asked for.")
