"""Finds, before the first key, what would stop a routine at one of a table's rows."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from nodkey.config.secrets import Secrets
from nodkey.config.tomlfile import MAX_ACCENTS, has_too_many_accents
from nodkey.core.errors import Invalid
from nodkey.core.planner import PlannerError
from nodkey.keyboard.layout import Layout
from nodkey.keyboard.text import UntypeableText, spell
from nodkey.routines import placeholders
from nodkey.routines.file import Routine, RoutineStep
from nodkey.routines.written import as_written


class ValueChecks:
    """What one parameter's values must be, whatever else is in their row."""

    def __init__(self, routine: Routine, name: str, layout: Layout, secrets: Secrets) -> None:
        self._name = name
        self._layout = layout
        self._secrets = secrets
        self._alone = routine.model_copy(update={"parameters": {name: None}, "steps": ()})
        steps = [*_steps_given(routine, name)]
        self._is_typed = any(name in placeholders.names(step.type or "") for _, step in steps)
        self._sought_in = next((number for number, step in steps if name in _sought_names(step)), None)

    def problem(self, value: str) -> str | None:
        if found := self._secrets.found_in(value):
            return f"It holds the stored secret “{found[0]}”. A routine types a secret with a step of its own."
        try:
            self._alone.values({self._name: value})
        except Invalid as error:
            return error.message.removeprefix(f"Parameter {self._name}: ").capitalize()
        if has_too_many_accents(value):
            return f"A letter has at most {MAX_ACCENTS} accents."
        if self._sought_in and not value.strip():  # What is left of the text would be found in the wrong place.
            return f"It is empty, and step {self._sought_in} must find it on the screen."
        try:
            if self._is_typed:
                spell("".join(dict.fromkeys(value)), self._layout, caps_lock=False, num_lock=True)
        except UntypeableText as error:
            return error.message.replace(" Nothing was typed.", "")
        return None


def overlong(routine: Routine, rows: Sequence[Mapping[str, str]]) -> Iterator[tuple[int, str, str]]:
    """Each row that makes a step too long: its index, the parameter that adds the most, and the problem."""
    if not rows:
        return
    # A limit that the longest values keep is kept in every row, which spares trying each step with each row.
    longest = {name: max((row[name] for row in rows), key=len) for name in routine.parameters}
    tight = [(number, step) for number, step in enumerate(routine.steps, 1) if _step_problem(step, longest)]
    adds_too_much = _total_problem(routine, longest)
    for index, row in enumerate(rows):
        for number, step in tight:
            if problem := _step_problem(step, row):
                names = {name for text in step.templates.values() for name in placeholders.names(text)} & row.keys()
                yield index, _longest_of(row, sorted(names or row)), f"Step {number} cannot take it. {problem}"
                break
        else:
            if adds_too_much and (problem := _total_problem(routine, row)):
                yield index, _longest_of(row, [*row]), problem


def _steps_given(routine: Routine, name: str) -> Iterator[tuple[int, RoutineStep]]:
    """The steps that get the parameter's value, with their numbers. A read into its name replaces it."""
    for number, step in enumerate(routine.steps, 1):
        yield number, step
        if step.into == name:
            return


def _sought_names(step: RoutineStep) -> set[str]:
    """The names without which the step has nothing to find. A landmark with words of its own keeps those."""
    landmarks = [text for text in step.sees or () if not any(map(str.isalnum, re.sub(r"{\w+}", "", text)))]
    texts = (step.anchor, step.near, *((step.to.text, step.to.near) if step.to else ()), *landmarks)
    return {name for text in texts for name in placeholders.names(text or "")}


def _longest_of(row: Mapping[str, str], names: Sequence[str]) -> str:
    return max(names, key=lambda name: len(row[name]))


def _fill(values: Mapping[str, str], template: str | None) -> str:
    return placeholders.fill_known(template or "", values)


def _step_problem(step: RoutineStep, values: Mapping[str, str]) -> str | None:
    try:
        as_written(step, partial(_fill, values))
    except PlannerError as error:
        return error.message.removeprefix("The routine stopped. ")
    return None


def _total_problem(routine: Routine, values: Mapping[str, str]) -> str | None:
    try:
        routine.values(values)
    except Invalid as error:
        return error.message
    return None
