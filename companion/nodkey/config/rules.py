"""The format of policy.toml."""

import difflib
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveInt,
    StringConstraints,
    model_validator,
)

from nodkey.config import tomlfile
from nodkey.core.actions import ActionKind
from nodkey.core.errors import Invalid
from nodkey.core.plain import normalise
from nodkey.core.strict_model import Many, StrictModel
from nodkey.keyboard import canonical_chord

FILE = "policy.toml"

Ruling = Literal["allow", "ask", "refuse"]
Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1), AfterValidator(normalise)]
OneOrMany = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)


def _chord(keys: str) -> str:
    try:
        return canonical_chord(keys)
    except Invalid as error:
        raise ValueError(error.message) from None


class Rule(StrictModel):
    """A rule matches when every condition that it has holds. A list holds when any entry does."""

    name: Phrase
    then: Ruling
    action: Annotated[Many[ActionKind], OneOrMany] = ()
    chord: Annotated[Many[Annotated[str, AfterValidator(_chord)]], OneOrMany] = ()
    text: Annotated[Many[Phrase], OneOrMany] = ()
    label: Annotated[Many[Phrase], OneOrMany] = ()
    region: tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt] | None = None

    @model_validator(mode="after")
    def _can_match(self) -> Self:
        subjects = [self.chord, self.text, self.label or self.region]
        if not (self.action or any(subjects)):
            raise ValueError("a rule needs action, chord, text, label or region")
        if sum(map(bool, subjects)) > 1:
            raise ValueError("no action has more than one of a chord, a text and a place; write a rule for each")
        if self.label and self.then == "allow":
            raise ValueError("a label can only ask or refuse, because OCR can be wrong; allow by region instead")
        return self


class Profile(StrictModel):
    low_risk: Ruling = "ask"
    rely_on_reviewer: bool = False
    split_lines: bool = True
    rules: Many[Rule] = ()

    def without_a_reviewer(self) -> Self:
        """For a run in which the reviewer has no say. Nothing then goes ahead that it was there to check."""
        if not self.rely_on_reviewer:
            return self
        low_risk = "ask" if self.low_risk == "allow" else self.low_risk
        return self.model_copy(update={"rely_on_reviewer": False, "low_risk": low_risk})


_BUILT_IN = {
    "careful": Profile(low_risk="ask"),
    "relaxed": Profile(low_risk="allow"),
    "reviewed": Profile(low_risk="allow", rely_on_reviewer=True),
}


class Policy(StrictModel):
    default: str = "careful"
    rules: Many[Rule] = ()
    profiles: dict[str, Profile] = Field(default_factory=dict, fail_fast=True)

    def profile(self, name: str) -> Profile:
        """The named profile, with the rules that all profiles share."""
        if name not in self.profiles:
            near = difflib.get_close_matches(name[:64], self.profiles, n=1) or self.profiles
            raise Invalid(f"There is no policy profile {name[:64]!r}. Did you mean {' or '.join(near)[:300]}?")
        return self.profiles[name].model_copy(update={"rules": self.rules + self.profiles[name].rules})


def load_policy(data_dir: Path) -> Policy:
    return with_builtin(tomlfile.load(data_dir / FILE, Policy))


def with_builtin(own: Policy) -> Policy:
    """The owner's policy, with the built-in profiles that it does not replace."""
    policy = Policy(default=own.default, rules=own.rules, profiles=_BUILT_IN | own.profiles)
    try:
        policy.profile(policy.default)
    except Invalid as error:
        raise Invalid(f"{FILE}: default: {error.message}") from None
    return policy
