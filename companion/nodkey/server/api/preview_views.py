"""A table's preview as JSON."""

from pydantic import BaseModel, Field

from nodkey.routines.table_preview import MAX_FAULTS, Preview
from nodkey.sheets import Question


class ChoiceView(BaseModel):
    answer: str
    words: str


class QuestionView(BaseModel):
    id: str
    words: str
    choices: list[ChoiceView]
    answer: str | None
    column: str | None

    @classmethod
    def of(cls, question: Question) -> "QuestionView":
        return cls.model_validate(question._asdict() | {"choices": [each._asdict() for each in question.choices]})


class FaultView(BaseModel):
    row: int | None
    column: str | None
    parameter: str | None
    message: str


class RowView(BaseModel):
    number: int = Field(description="As a spreadsheet numbers it.")
    values: dict[str, str] = Field(description="Exactly as they will be typed.")


class PreviewView(BaseModel):
    ready: bool = Field(description="Whether a run would take the table with these choices.")
    columns: list[str]
    matches: dict[str, str | None] = Field(description="Each parameter's column.")
    questions: list[QuestionView] = Field(description="Each needs an answer before a run.")
    settled: list[QuestionView] = Field(description="By an answer, or by the file. Another answer can be given.")
    faults: list[FaultView] = Field(description=f"The first {MAX_FAULTS}.")
    fault_count: int
    remarks: list[str]
    rows: list[RowView]

    @classmethod
    def of(cls, preview: Preview) -> "PreviewView":
        return cls(
            ready=preview.is_ready,
            columns=[*preview.columns],
            matches=preview.matches,
            questions=[*map(QuestionView.of, preview.questions)],
            settled=[*map(QuestionView.of, preview.settled)],
            faults=[
                FaultView(row=each.row, column=each.column, parameter=each.parameter, message=each.words)
                for each in preview.faults
            ],
            fault_count=preview.fault_count,
            remarks=[*preview.remarks],
            rows=[
                RowView(number=row.number, values=dict(zip(preview.matches, row.values, strict=True)))
                for row in preview.rows
            ],
        )
