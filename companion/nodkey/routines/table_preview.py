"""A file held against a routine: which column meets which parameter, and every row as it would be typed."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from pydantic import SecretStr

from nodkey.config.preferences import Calibration
from nodkey.config.secrets import Secrets
from nodkey.config.tomlfile import has_too_many_accents
from nodkey.core.attachment import Attachment
from nodkey.core.errors import Invalid
from nodkey.core.plain import normalise
from nodkey.core.table import Row, Table
from nodkey.keyboard.layout import Layout
from nodkey.routines.file import MAX_VALUE, Routine
from nodkey.routines.row_checks import ValueChecks, overlong
from nodkey.sheets import Choice, Question, Sheet, misreadings, name_key, read_sheet
from nodkey.sheets.questions import row_numbers

MAX_FAULTS = 100  # The rest are only counted.
FAULTS_IN_A_REFUSAL = 5
COLUMNS_IN_A_FAULT = 20
UNCOMPUTED = "The formula was saved without its result. Open the workbook in a spreadsheet, and save it again."


class TableChoices(NamedTuple):
    columns: Mapping[str, str]  # A parameter's column, in place of the one of its name. "" means none.
    parameters: Mapping[str, str]  # One value for all rows, for a parameter with no column.
    answers: Mapping[str, str]  # To the file's questions.


class Fault(NamedTuple):
    problem: str
    parameter: str | None = None
    column: str | None = None
    row: int | None = None

    @property
    def words(self) -> str:
        if self.row:
            place = f"column “{self.column}”" if self.column else f"parameter {self.parameter}"
            return f"Row {self.row}, {place}: {self.problem}"
        return f"Parameter {self.parameter}: {self.problem}" if self.parameter else self.problem


@dataclass(frozen=True)
class Preview:
    """No stored secret is in any of it."""

    name: str
    columns: tuple[str, ...]
    matches: dict[str, str | None]  # Each of the routine's parameters, with its column.
    constants: dict[str, str]  # The values of those that have no column.
    rows: tuple[Row, ...]
    questions: tuple[Question, ...]  # The open ones that bear on these rows.
    settled: tuple[Question, ...]
    faults: tuple[Fault, ...]
    fault_count: int
    remarks: tuple[str, ...]

    @property
    def is_ready(self) -> bool:
        return not (self.questions or self.faults)

    def table(self) -> Table:
        if self.questions:  # An answer may mend the faults.
            raise Invalid(" ".join(map(_how_to_answer, self.questions[:FAULTS_IN_A_REFUSAL])), code="table_unclear")
        if self.faults:
            named = [fault.words for fault in self.faults[:FAULTS_IN_A_REFUSAL]]
            if more := self.fault_count - len(named):
                named.append(f"The preview has {more:,} more.")
            raise Invalid(" ".join(named), code="table_faulty")
        return Table(self.name, tuple(self.matches), self.rows)


async def preview(
    routine: Routine, file: Attachment, choices: TableChoices, calibration: Calibration, secrets: Secrets
) -> Preview:
    """Raises Invalid if the file has no table, or a choice names no parameter."""
    if not routine.parameters:
        raise Invalid("This routine has no parameters, so it would do the same for every row.")
    if unknown := sorted({*choices.columns, *choices.parameters} - set(routine.parameters)):
        raise Invalid(f"This routine has no parameter named {unknown[0]!r}. It takes: {', '.join(routine.parameters)}.")
    # A caller who names a column says which row is the header. The page offers none until that row is settled.
    wanted = [*routine.parameters, *filter(None, choices.columns.values())]
    secrets = await asyncio.to_thread(_with_misreadings, secrets, file.content)
    sheet = await read_sheet(file, wanted, choices.answers, secrets.redact)
    layout = await asyncio.to_thread(lambda: calibration.layout)
    return await asyncio.to_thread(_preview, routine, file.name, sheet, choices, layout, secrets)


def _with_misreadings(secrets: Secrets, content: bytes) -> Secrets:
    """In a wrong code page, most of a secret is still legible."""
    misread = {
        f"{name} (misreading {number})": SecretStr(text)
        for name, value in secrets.root.items()
        for number, text in enumerate(misreadings(value.get_secret_value(), content), 1)
    }
    return Secrets.model_construct({**secrets.root, **misread})


def _preview(
    routine: Routine, name: str, sheet: Sheet, choices: TableChoices, layout: Layout, secrets: Secrets
) -> Preview:
    columns = tuple(map(secrets.redact, sheet.columns))
    matches = {each: _column_named(choices.columns.get(each, each), columns) for each in routine.parameters}
    given = {**routine.parameters, **choices.parameters}
    constants = {each: _as_typed(given[each] or "") for each, column in matches.items() if column is None}
    places = {each: columns.index(column) for each, column in matches.items() if column}
    rows = [
        Row(
            row.number,
            tuple(_as_typed(row.cells[places[each]]) if each in places else constants[each] for each in matches),
        )
        for row in sheet.rows
    ]
    faults = [*_faults_of_choices(routine, choices, columns, matches)]
    faults += [
        Fault(UNCOMPUTED, each, columns[place], sheet.uncomputed[sheet.columns[place]])
        for each, place in places.items()
        if sheet.columns[place] in sheet.uncomputed
    ]
    unmet = {fault.parameter for fault in faults}
    checks = {each: ValueChecks(routine, each, layout, secrets) for each in matches if each not in unmet}
    faults += _faults_of_values(routine, rows, matches, checks)
    used = {None, *(sheet.columns[place] for place in places.values())}
    return Preview(
        name=secrets.redact(name),
        columns=columns,
        matches=matches,
        constants={each: secrets.redact(value) for each, value in constants.items()},
        rows=tuple(Row(row.number, tuple(map(secrets.redact, row.values))) for row in rows),
        questions=tuple(_redacted(each, secrets) for each in sheet.questions if each.column in used),
        settled=tuple(_redacted(each, secrets) for each in sheet.settled if each.column in used),
        faults=tuple(faults[:MAX_FAULTS]),
        fault_count=len(faults),
        remarks=(*map(secrets.redact, sheet.remarks), *(_remarks(routine, choices, rows, matches) if places else ())),
    )


def _column_named(name: str, columns: Sequence[str]) -> str | None:
    return next((column for column in columns if name_key(column) == name_key(name)), None)


def _as_typed(value: str) -> str:
    """A value that will be refused is left alone, as composing its accents could take minutes."""
    return value if len(value) > MAX_VALUE or has_too_many_accents(value) else normalise(value)


def _faults_of_choices(
    routine: Routine, choices: TableChoices, columns: Sequence[str], matches: Mapping[str, str | None]
) -> Iterator[Fault]:
    listed = ", ".join(f"“{column}”" for column in columns[:COLUMNS_IN_A_FAULT])
    has = f"The file has {listed}{' and more' if columns[COLUMNS_IN_A_FAULT:] else ''}."
    if not any(matches.values()):
        yield Fault(f"No column has the name of a parameter ({', '.join(matches)}). {has} Choose at least one.")
    for name, column in matches.items():
        if column:
            if name in choices.parameters:
                yield Fault(
                    f'It has both the column “{column}” and one value. Drop the value, or give "" as its column.', name
                )
        elif choices.columns.get(name):
            yield Fault(f"The column that was chosen for it is not there. {has}", name)
        elif name not in choices.columns and _is_named_twice(name, columns):
            yield Fault("Several columns have its name. Choose one.", name)
        elif name not in choices.parameters and routine.parameters[name] is None:
            yield Fault(
                f"It has no column and no default. Choose a column, or give one value for all rows. {has}", name
            )


def _is_named_twice(name: str, columns: Sequence[str]) -> bool:
    return any(name_key(column.partition(" (column ")[0]) == name_key(name) for column in columns)


def _faults_of_values(
    routine: Routine, rows: Sequence[Row], matches: Mapping[str, str | None], checks: Mapping[str, ValueChecks]
) -> list[Fault]:
    faults = []
    for place, (name, column) in enumerate(matches.items()):
        if name not in checks:
            continue
        problem_of = cache(checks[name].problem)
        for row in rows if column else rows[:1]:
            if problem := problem_of(row.values[place]):
                faults.append(Fault(problem, name, column, row.number if column else None))
    faulty = {fault.row for fault in faults}
    if len(checks) == len(matches) and None not in faulty:
        sound = [row for row in rows if row.number not in faulty]
        for index, name, problem in overlong(routine, [dict(zip(matches, row.values, strict=True)) for row in sound]):
            faults.append(Fault(problem, name, matches[name], sound[index].number))
    return sorted(faults, key=lambda fault: fault.row or 0)


def _remarks(
    routine: Routine, choices: TableChoices, rows: Sequence[Row], matches: Mapping[str, str | None]
) -> Iterator[str]:
    for place, (name, column) in enumerate(matches.items()):
        default = routine.parameters[name]
        if column is None:
            if default is not None and choices.parameters.get(name, default) == default:
                yield f"No column is called {name}, so every row gets its default."
        elif empty := [row.number for row in rows if not row.values[place]]:
            yield f"Column “{column}” is empty in {row_numbers(empty)}. Nothing is typed for it there."
    first: dict[tuple[str, ...], int] = {}
    if repeats := [row for row in rows if first.setdefault(row.values, row.number) != row.number]:
        example = f"row {repeats[0].number} is the same as row {first[repeats[0].values]}"
        yield f"Values repeat in {row_numbers([row.number for row in repeats])}: {example}. Every row is entered."


def _redacted(question: Question, secrets: Secrets) -> Question:
    return question._replace(
        words=secrets.redact(question.words),
        choices=tuple(Choice(choice.answer, secrets.redact(choice.words)) for choice in question.choices),
        column=question.column and secrets.redact(question.column),
    )


def _how_to_answer(question: Question) -> str:
    choices = "; ".join(f'"{choice.answer}" for {choice.words}' for choice in question.choices)
    return f'{question.words} In answers, set "{question.id}" to {choices}.'
