"""What a caller asks a run to be."""

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field, StringConstraints

from nodkey.config.secrets import Secrets
from nodkey.config.tables import MAX_TASK_CHARACTERS
from nodkey.core.attachment import Attachment
from nodkey.core.errors import Invalid
from nodkey.core.strict_model import Many, StrictModel
from nodkey.models.providers import MODELS
from nodkey.routines.file import Routine
from nodkey.routines.library import Name, Parameters
from nodkey.run.kinds import MODEL, ROUTINE, RunKind

if TYPE_CHECKING:  # mypy cannot follow a type that is made from a list.
    PlannerName = str
else:
    PlannerName = Literal[(*MODELS, "routine", "external", "manual")]

MAX_TITLE = 400
Task = Annotated[str, Field(max_length=MAX_TASK_CHARACTERS), StringConstraints(strip_whitespace=True, pattern=r"\S")]


class RunRequest(StrictModel):
    task: Task
    planner: PlannerName | None = None
    profile: Name | None = None
    routine: Name | None = None
    parameters: Parameters = Field(default_factory=dict)
    when_stopped: Literal["fail", "ask"] = Field(
        "fail", description="What a routine does when it cannot go on. With a table, it always asks."
    )
    table: Attachment | None = Field(None, description="A CSV file or a workbook. The routine runs for each row.")
    columns: Parameters = Field(default_factory=dict, description="For a parameter, the name of its column.")
    answers: Parameters = Field(default_factory=dict, description="To the questions of the table's preview.")
    files: Many[Attachment] = Field((), description="Text, tables or pictures, for a model's task.")

    def require_it_to_suit(self, kind: RunKind, routine: str | None) -> None:
        if (kind is ROUTINE) != bool(routine) or (self.parameters and not routine):
            raise Invalid('The planner "routine" needs the name of a routine, and no other takes one, or parameters.')
        if (self.table and not self.routine) or ((self.columns or self.answers) and not self.table):
            raise Invalid("A table goes with the name of a routine, and columns and answers go with a table.")
        if self.files and kind is not MODEL:
            raise Invalid("Only a model reads files, and this run has none of its own. Choose one, or leave them out.")

    def title_for(self, routine: Routine, secrets: Secrets) -> str:
        if self.table:
            title = f"{routine.titled_in_general()}, for each row of {self.table.name}"
        else:
            title = routine.titled(routine.values(self.parameters))
        return secrets.redact(title)[:MAX_TITLE]  # Redacted before it is cut, or the start of a secret would stay.
