"""Finds the owner's rules that cannot match what they name. Those in a file load all the same, with a warning."""

import unicodedata
from collections.abc import Iterator
from itertools import islice

from nodkey.config import tomlfile
from nodkey.config.rules import FILE, Policy, Rule
from nodkey.config.tomltext import Location
from nodkey.core.plain import plain
from nodkey.core.setting_names import label

MAX_WARNINGS = 3
SCRIPTS = ("LATIN", "GREEK", "CJK", "HIRAGANA", "KATAKANA")
LONGEST_SIDE = 4_096  # Of any picture that a capture device takes.
_HOLDS_KEYS = "holds a Tab or an Enter, which matches no backslash. Between words, write a space"


def warning_about(text: str, own: Policy) -> str:
    """The page's warning. `own` is what this text holds, with the built-in profiles. Empty if no rule is dead."""
    found = (
        (location, f"{flaw} {tomlfile.BACKSLASHES}." if flaw.endswith(f"{_HOLDS_KEYS}.") else flaw)
        for location, _, flaw in _flawed(own)
    )
    warnings = [*tomlfile.explain(text, FILE, [*islice(found, MAX_WARNINGS)])]
    if more := sum(1 for _ in found):
        warnings.append(f"And {more:,} more.")
    return "\n".join(warnings)


def new_flaw(before: Policy, after: Policy) -> str:
    """What is wrong with the first rule that this change makes dead. One that was dead already is no obstacle."""
    known = {(location[:-2], rule) for location, rule, _ in _flawed(before)}
    return next((flaw for location, rule, flaw in _flawed(after) if (location[:-2], rule) not in known), "")


def _flawed(own: Policy) -> Iterator[tuple[Location, Rule, str]]:
    groups: list[tuple[Location, tuple[Rule, ...], bool]] = [
        ((), own.rules, all(profile.split_lines for profile in own.profiles.values())),
        *((("profiles", name), profile.rules, profile.split_lines) for name, profile in own.profiles.items()),
    ]
    for table, rules, split_lines in groups:
        for index, rule in enumerate(rules):
            for key, flaw in islice(flaws(rule, split_lines), 1):
                yield (*table, "rules", index, key), rule, f"“{rule.name[:64]}” {flaw}."


def flaws(rule: Rule, split_lines: bool) -> Iterator[tuple[str, str]]:
    """Each key at fault, with what is wrong and the fix."""
    for key in ("action", "chord", "text", "label"):
        if key in rule.model_fields_set and not getattr(rule, key):
            yield key, f"ignores an empty list, and so matches any {key}. Fill the list, or remove the rule"
    for kind in rule.action:
        if rule.label and kind in ("move", "scroll"):
            yield "action", f'reads a label for "{kind}" only while a button is held. Name "drag", or use a region'
        elif why := _why_never(rule, kind):
            yield "action", f'can never match "{kind}", as {why}'
    if rule.region and max(rule.region[:2]) >= LONGEST_SIDE:
        yield "region", "can never match, as it is off any screen. Give x, y, width and height in pixels"
    for key, phrases in (("text", rule.text), ("label", rule.label)):
        for phrase in phrases:
            quoted = f"can never match “{plain(phrase[:64])}”, as"
            if plain(phrase, lines=True) != phrase:
                yield key, f"{quoted} that holds an unseen character. Type it again"
            elif key == "label" and not all(map(_legible, phrase)):
                yield (
                    key,
                    f"{quoted} a label has only Latin, Greek, Chinese or Japanese, and no icon or _. Use a region",
                )
            elif rule.then != "allow" and ("\t" in phrase or "\n" in phrase):
                yield key, _HOLDS_KEYS
            elif rule.then == "allow" and "\u00a0" in phrase:
                yield key, f"{quoted} it holds a no-break space, and allows only that exact text. Type it again"
            elif rule.then == "allow" and split_lines and "\n" in phrase:
                yield key, f"{quoted} each line is a step of its own. Turn off “{label('split_lines')}” in its profile"


def _why_never(rule: Rule, kind: str) -> str:
    """Why no action of this kind meets the rule's other conditions. A test holds this true to `policy.matching`."""
    restricts = rule.then != "allow"
    if rule.chord:
        in_text = kind == "type" and restricts and {"enter", "tab", "space"} & set(rule.chord)
        fits = kind in ("key", "hold") or in_text
        why = 'a chord goes with "key" or "hold"'
    elif rule.text:
        fits = kind == "type" or (kind in ("key", "hold") and restricts)
        why = 'a text goes with "type"'
    elif rule.label:
        fits = kind in ("click", "drag", "button")
        why = 'a label goes with "click", "drag" or "button"'
    elif rule.region:
        fits = kind in ("click", "drag", "button", "move", "scroll")
        why = "only the pointer has a region"
    elif kind in ("hold", "wake") and not restricts:
        return "a key that may commit something is allowed only by name. Add its chord"
    else:
        return ""
    return "" if fits else f"{why}. Change the action, or remove that condition"


def _legible(character: str) -> bool:
    """Whether the character can stand in a label, as `scene.targets` reads one."""
    base = unicodedata.normalize("NFKD", character)[0]
    if base.isalpha():
        return unicodedata.name(base, "").startswith(SCRIPTS)
    return base != "_" and base < "\u2500"  # From there on come box drawing, shapes and icons.
