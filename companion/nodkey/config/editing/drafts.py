"""Works out what a patch would do to the files. Nothing is written here."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from nodkey.config.all_settings import OWN_FILE, SETTINGS, AllSettings
from nodkey.config.dead_rules import new_flaw
from nodkey.config.editing.loosening import needs_press
from nodkey.config.editing.rewriting import rewritten
from nodkey.config.live import LiveSettings
from nodkey.config.providers import ModelSettings
from nodkey.config.rules import Policy, Profile
from nodkey.config.tomlfile import BACKSLASHES, FaultyKey
from nodkey.config.tomltext import Location
from nodkey.config.tree import MASK, Difference, Json, differences, dotted, leaves, schema_at, shown, value_at
from nodkey.core.errors import Conflict, Invalid
from nodkey.core.urls import malformed

Edit = Callable[[Json], Json]  # From the settings as they are shown, to a merge patch.


@dataclass(frozen=True)
class SettingsDraft:
    texts: dict[str, str]  # Of the files that change.
    stored: AllSettings
    found: list[Difference]
    needs_press: bool


def drafted(edit: Edit, live: LiveSettings) -> SettingsDraft:
    before = live.stored
    texts = live.files.texts
    faults = live.faults
    seen = shown(before)
    patch = _without_repeats(edit(seen), seen, ())
    _drop_keys_of_moved_addresses(patch, seen, ())
    for name, profile in seen["policy"]["profiles"].items():
        table = value_at(patch, ("policy", "profiles", name))
        # A table for a built-in profile replaces all of it, and a profile with no key left might have no line.
        if isinstance(table, dict) and table.setdefault("low_risk", profile["low_risk"]) is None:
            table["low_risk"] = Profile().low_risk
        if isinstance(table, dict) and profile["rely_on_reviewer"]:
            table.setdefault("rely_on_reviewer", True)
    parts = [(OWN_FILE[key], patch[key], seen[key]) for key in OWN_FILE if key in patch]
    for_settings = {key: value for key, value in patch.items() if key not in OWN_FILE}
    if for_settings:
        parts.append((SETTINGS, for_settings, seen))
    after = before
    edited = {}
    for name, part, was in parts:
        if name in faults:
            raise Conflict(
                f"{faults[name]}\nNothing was changed. Mend that file first, or put its last good copy back."
            )
        if not isinstance(part, dict):
            raise Invalid(f"Give a table of keys for {name}. A null removes one key.")
        edited[name] = rewritten(str(texts[name]), part, was, name)
        try:
            after = after.with_file(name, edited[name])
        except FaultyKey as error:
            location = (*(key for key in OWN_FILE if OWN_FILE[key] == name), *error.location)
            raise FaultyKey(location, _without_the_file(error.problem), _without_the_file(error.message)) from None
        except Invalid as error:
            raise Invalid(_without_the_file(error.message)) from None
    live.vet(before, after)
    if after.link != before.link and not os.access(after.link.port.replace("\0", ""), os.R_OK | os.W_OK):
        raise FaultyKey(
            ("link", "port"), "Nodkey cannot use that device. Without the board, ARM could not confirm the way back."
        )
    _check_environment_keys(before, after, ())
    _check_policy(patch, before.policy, after.policy)
    found = differences(before, after)
    # To write what is hidden is always a change, or the answer would tell a right guess from a wrong one.
    hidden = [key for key, _ in leaves(patch) if MASK in str(value_at(seen, key)) and key[0] != "policy"]
    values = after.model_dump()
    differing = {each.location for each in found}
    found += [Difference(key, value_at(values, key), value_at(values, key)) for key in hidden if key not in differing]
    found.sort(key=lambda each: dotted(each.location))
    return SettingsDraft(edited, after, found, needs_press(before, after, found))


def _without_the_file(message: str) -> str:
    """An error's line and quotes are those of a text that nobody will see."""
    return re.sub(r"^\w+\.toml(, line \d+)?: |, without quotes", "", message.replace(f" {BACKSLASHES}.", ""))


def _without_repeats(patch: Json, seen: Any, location: Location) -> Json:
    """The patch without what it only repeats, so that what was read can be sent back."""
    changes: Json = {}
    for key, value in patch.items():
        here = (*location, key)
        was = value_at(seen, (key,))
        if isinstance(value, dict):
            within = _without_repeats(value, was, here)
            if within or not isinstance(was, dict):
                changes[key] = within
        elif value is None and not schema_at(here):  # Otherwise removing a misspelt key would seem to succeed.
            raise FaultyKey(here, "unknown key")
        elif value != was:
            if here[0] != "policy" and MASK in str(value):
                raise FaultyKey(here, f"{MASK} only stands for what is hidden. Write the whole value.")
            is_address = isinstance(value, str) and re.match("https?://", value) and key.endswith("url")
            if is_address and (flaw := malformed(value, "value")):
                raise FaultyKey(here, flaw)
            changes[key] = value
    return changes


def _check_policy(patch: Json, before: Policy, after: Policy) -> None:
    """Refuses what could be written, but would not do what was asked."""
    for name, table in (value_at(patch, ("policy", "profiles")) or {}).items():
        if table is None and after.profiles.get(name) == before.profiles[name]:
            raise Invalid(f"The profile {name} is built in, so it cannot be removed. You can make it stricter.")
    if flaw := new_flaw(before, after):
        raise Invalid(f"Nothing was changed. The rule {flaw}")


def _drop_keys_of_moved_addresses(patch: Json, seen: Any, location: Location) -> None:
    """A stored key is for the address that it came with. A patch that moves the address gives it again, or drops it."""
    for key, value in patch.items():
        if isinstance(value, dict) and key not in OWN_FILE:
            _drop_keys_of_moved_addresses(value, value_at(seen, (key,)), (*location, key))
    if not (isinstance(seen, dict) and any(_may_be_address((*location, key)) for key in patch)):
        return
    for key in seen.keys() - patch.keys():
        if seen[key] is not None and schema_at((*location, key)).get("format") == "password":
            if key in schema_at(location).get("required", ()):
                raise FaultyKey((*location, key), "this is never sent to a new address. Give it again.")
            patch[key] = None


def _may_be_address(location: Location) -> bool:
    """Any free text may be an address, but for a model's name, a workspace and a key."""
    node = schema_at(location)
    is_text = node.get("type") == "string" and "enum" not in node and node.get("format") != "password"
    return location[-1] in ("port", "tls") or (is_text and location[-1] not in ("model", "workspace_id"))


def _check_environment_keys(before: object, after: object, location: Location) -> None:
    """A key in the environment is for its address too. It cannot be dropped, so a new address is refused."""

    def address_given_the_key(model: object) -> str | None:
        if not isinstance(model, ModelSettings):
            return None
        key = os.environ.get(model.KEY_VARIABLE, "").strip()
        return model.base_url if key and model.key() == key else None

    if isinstance(after, ModelSettings) and address_given_the_key(after) not in (None, address_given_the_key(before)):
        raise FaultyKey(
            (*location, "api_key"), f"the key in {after.KEY_VARIABLE} is never sent to a new address. Give one here."
        )
    if isinstance(after, BaseModel):
        for key, branch in after:
            _check_environment_keys(getattr(before, key, None), branch, (*location, key))
