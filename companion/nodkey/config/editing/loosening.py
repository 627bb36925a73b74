"""Which changes take a press of ARM: all but those that are known to be harmless, or to tighten."""

from collections.abc import Callable
from typing import Any

from nodkey.config.all_settings import AllSettings
from nodkey.config.rules import Policy, Profile, Rule, with_builtin
from nodkey.config.tree import Difference, dotted

STRICTNESS = {"allow": 0, "ask": 1, "refuse": 2}


def _any(_before: Any, _after: Any) -> bool:
    return True


def _lower(before: Any, after: Any) -> bool:
    return bool(after < before)  # False is lower than true.


def _higher(before: Any, after: Any) -> bool:
    return bool(after > before)


_LIMITS = (
    "steps actions_per_minute minutes tokens dollars approval_seconds planner_seconds lease_seconds replans idle_turns"
)

# Each key is named, so that a new one takes a press until somebody has thought about it.
FREE: dict[str, Callable[[Any, Any], bool]] = {
    **{f"limits.{key}": _lower for key in _LIMITS.split()},
    **{f"target.{key}": _any for key in ("os", "layout", "iso_swap", "speed", "pointer")},  # For manual control only.
    "box.name": _any,
    "planner.consent_to_send_screenshots": _lower,
    "planner.routines_may_hand_over": _lower,
    "planner.claude.effort": _any,
    "planner.openai.store": _lower,
    "record.keep_days": _higher,  # Keeping less erases evidence.
    "record.keep_megabytes": _higher,
}


def needs_press(before: AllSettings, after: AllSettings, found: list[Difference]) -> bool:
    def is_free(each: Difference) -> bool:
        test = FREE.get(dotted(each.location))
        return bool(test and None not in (each.before, each.after) and test(each.before, each.after))

    changes_policy = any(each.location[0] == "policy" for each in found)
    if changes_policy and not no_looser(with_builtin(before.policy), with_builtin(after.policy)):
        return True
    return not all(is_free(each) for each in found if each.location[0] != "policy")


def no_looser(before: Policy, after: Policy) -> bool:
    """Whether the default, and the profile of each name, lets no more through than it did.

    A name with no profile stands for the default. Otherwise a strict profile could be removed, and made anew as that.
    """

    def under(policy: Policy, name: str | None) -> Profile:
        return policy.profile(name if name is not None and name in policy.profiles else policy.default)

    known = {"default", "rules", "profiles"}
    return before.model_dump(exclude=known) == after.model_dump(exclude=known) and all(
        _profile_no_looser(under(before, name), under(after, name))
        for name in {None, *before.profiles, *after.profiles}
    )


def _profile_no_looser(before: Profile, after: Profile) -> bool:
    known = {"low_risk", "rely_on_reviewer", "rules"}
    return (
        before.model_dump(exclude=known) == after.model_dump(exclude=known)
        and STRICTNESS[after.low_risk] >= STRICTNESS[before.low_risk]
        and _relies_no_more(before, after)
        and _conditions(after, "allow") <= _conditions(before, "allow")
        and _conditions(after, "refuse") >= _conditions(before, "refuse")
        and _conditions(after, "ask", "refuse") >= _conditions(before, "ask")
    )


def _relies_no_more(before: Profile, after: Profile) -> bool:
    """To stop relying is to do without a reviewer, perhaps, while low-risk steps still go ahead."""
    if before.rely_on_reviewer and not after.rely_on_reviewer:
        return after.low_risk != "allow"
    return before.rely_on_reviewer == after.rely_on_reviewer


def _conditions(profile: Profile, *rulings: str) -> set[Rule]:
    return {rule.model_copy(update={"name": "", "then": "ask"}) for rule in profile.rules if rule.then in rulings}
