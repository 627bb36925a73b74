"""Decides whether a step is allowed, asked about or refused. The strictest answer wins."""

from collections.abc import Sequence
from dataclasses import replace

from nodkey.config.rules import Profile, Rule, Ruling
from nodkey.core.actions import Button, Click, Drag, InputAction, Key, Secret, Type, points
from nodkey.core.words import EDITED, INERT, SHORTEST_READ, Shape, Target
from nodkey.keyboard import canonical_chord
from nodkey.policy import consequences, shortcuts
from nodkey.policy.consequences import Consequence
from nodkey.policy.context import StepContext
from nodkey.policy.entering import of_entering
from nodkey.policy.kinds import (
    MAY_COMMIT,
    MAY_PRESS,
    NAMED_BY_A_LESSON,
    UNKNOWN_LABEL,
    commits,
    doubt,
    has_a_tab,
    lesson_words,
    presses,
    text_of,
)
from nodkey.policy.labels import Meaning, meaning
from nodkey.policy.matching import matches
from nodkey.policy.numbered import by_number
from nodkey.policy.selection import SelectionExtent, replaces
from nodkey.policy.stakes import DECLARED, GUESSES, SAVING
from nodkey.policy.verdict import Verdict

UNREAD = "No label could be read under the pointer"
_ONE_BY_ONE = ("sends", "pays", "installs", "grants", "power")
_NAMED_BY_CONTENT: tuple[Shape, ...] = ("entry", "tab")  # Their words are a hint, a value or a title, and no command.


def judge(
    profile: Profile,
    actions: Sequence[InputAction],
    label: str | None,
    warnings: Sequence[str] = (),
    drops: Sequence[Drag] = (),
    shape: Shape = "control",
    context: StepContext | None = None,
) -> Verdict:
    """`label` is None when OCR could not read it, and `shape` is what bears it.

    `warnings` always ask, whatever the rules say.
    `drops` are the drags that the step would end if the buttons now held were let go, as any disarm does.
    """
    releases = (Button(x=drop.to_x, y=drop.to_y, button=drop.button, down=False) for drop in drops)
    step = _JudgedStep(profile, [*actions, *releases], label, drops, shape, context or StepContext())
    if refusals := step.rule_names("refuse"):
        return Verdict("refuse", "risky", refusals)
    if step.not_allowed_by_rule and profile.low_risk == "refuse":
        return Verdict("refuse", "unknown", ("This profile refuses whatever no rule allows",))
    declared = [action for action in actions if action.consequence]
    found = step.found()
    kinds = [kind for each in found for kind in each.kinds]
    is_the_owners = bool(warnings or step.rule_names("ask"))
    asking = Verdict(
        "ask",
        "unknown",
        by_screen=". ".join(each.sentence for each in found) or None,
        heading=". ".join(each.heading or each.sentence for each in found),
        line="".join(each.line for each in found),
        by_proposer=consequences.as_declared(declared),
        may_be_cleared=GUESSES.issuperset(kinds) and not (is_the_owners or declared or step.rule_may_match_unread),
        is_a_line=step.is_a_line and not is_the_owners,
    )
    if warnings or declared or kinds or step.context.to_check:
        named = (DECLARED[action.consequence] for action in declared if action.consequence)
        stakes = tuple(dict.fromkeys([*named, *kinds]))
        cautions = tuple(dict.fromkeys([*warnings, *step.context.to_check]))
        rules = tuple(dict.fromkeys([*cautions, *stakes, *step.numbered.doubts]))
        return replace(asking, risk="risky", rules=rules, stakes=stakes, cautions=(*cautions, *step.numbered.doubts))
    doubts = step.doubts()
    lesson = _lesson(step.actions, label, step.context) if step.a_lesson_would_name(doubts) else None
    if doubts:
        return replace(asking, rules=doubts, lesson=lesson)
    ruling: Ruling = profile.low_risk if step.not_allowed_by_rule else "allow"
    rules = step.rule_names("allow")
    return Verdict(ruling, "low", rules, lesson=lesson, needs_no_review=step.is_plain, may_be_cleared=True)


class _JudgedStep:
    """The rules that match each action, and what follows from them."""

    def __init__(
        self,
        profile: Profile,
        actions: list[InputAction],
        label: str | None,
        drops: Sequence[Drag],
        shape: Shape,
        context: StepContext,
    ) -> None:
        self.profile = profile
        self.actions = actions
        self.label = label
        self.context = context
        self.held = [drop.button for drop in drops]
        self.pointed = [action for action in actions if points(action)]
        self.keys = [action for action in actions if not points(action)]
        self.shape: Shape = shape if all(isinstance(action, Click) for action in self.pointed) else "control"
        self.label_meaning = (
            meaning(label) if label and any(map(presses, actions)) and self.shape not in INERT else Meaning()
        )
        if self.shape == "menu":
            self.label_meaning = Meaning(harmless=True)
        if not context.popup and all(isinstance(each, Click) and each.button == "right" for each in self.pointed):
            self.label_meaning = Meaning(self.label_meaning.harmless)  # Outside a menu, a right click only opens one.
        texts = [(each, text_of(each, context.layout)) for each in self.keys]
        typed = "".join(
            text for each, text in texts if isinstance(each, Type) or (isinstance(each, Key) and text.strip())
        )
        line, entered = context.line.edited(self.keys, context.layout)
        # To object, a rule also reads the whole line, of which earlier steps may have typed a part.
        lines = "\n".join([typed, *entered, line.text]) if any(text for _, text in texts) else ""
        self.replaced = context.replaced_by(actions, Target(label, self.shape))
        self.numbered = by_number(actions, shape, context.layout)
        self.matched: list[tuple[InputAction, Rule]] = [
            (action, rule)
            for action in (*actions, *drops, *self.numbered.keys)
            for rule in profile.rules
            if matches(rule, action, typed if rule.then == "allow" else lines, label, context.layout)
        ]
        # An action that a rule allows is no longer in doubt.
        allowed = [action for action, rule in self.matched if rule.then == "allow"]
        self.not_allowed_by_rule = [action for action in actions if action not in allowed]

    def rule_names(self, ruling: Ruling, pointer: bool | None = None) -> tuple[str, ...]:
        """The names of the matching rules with this ruling. `pointer` keeps to pointer actions, or to keys."""
        among = (rule for action, rule in self.matched if pointer in (None, bool(points(action))))
        return tuple(dict.fromkeys(rule.name for rule in among if rule.then == ruling))

    def found(self) -> list[Consequence]:
        """What the screen and the owner's rules find."""
        into_a_field = self.pointed and self.shape not in ("control", "menu")
        choosing = consequences.of_choosing(self.keys, self.context) if self.keys and not into_a_field else None
        replacing = consequences.REPLACING_EVERYTHING if self.replaced is SelectionExtent.EVERYTHING else None
        by_keys = self._by_keys()
        if choosing and by_keys and not by_keys.kinds:  # What Enter may choose says more than that it may do anything.
            by_keys = None
        return [each for each in (self._by_pointer(), replacing, by_keys, choosing) if each]

    @property
    def is_a_line(self) -> bool:
        """Outside a terminal, each line that is submitted or declared to reach others does so by itself."""
        writes = all(text_of(action, self.context.layout) for action in self.actions) and not self._types_a_secret
        focus = self.context.focus.kind
        popup = self.context.popup
        stands_alone = focus == "field" or any(action.consequence in _ONE_BY_ONE for action in self.actions)
        return writes and (focus == "terminal" or not (stands_alone or (popup and popup.is_a_dialog)))

    @property
    def is_plain(self) -> bool:
        """Whether a low risk is more than a guess. "Next" may pay, and a lone key may be a program's shortcut."""
        if not self.not_allowed_by_rule:
            return True
        layout = self.context.layout
        lone_keys = (key for key in self.keys if replaces(key, layout) and len(text_of(key, layout)) < SHORTEST_READ)
        has_a_grave_word = self.shape in INERT and self.label and meaning(self.label).consequences
        return not (self.label_meaning.is_vague or has_a_grave_word or (any(lone_keys) and not self._has_a_caret))

    @property
    def rule_may_match_unread(self) -> bool:
        objects = any(rule.label and rule.then != "allow" for rule in self.profile.rules)
        return objects and self.label is None and any(map(presses, self.actions))

    @property
    def _label_is_in_doubt(self) -> bool:
        """A button can be drawn like a field or a tab, so a consequence's word there is still a doubt."""
        if self.shape in _NAMED_BY_CONTENT:
            return bool(self.label_meaning.consequences)
        return self.shape == "control" and not self.label_meaning.harmless

    @property
    def _has_a_caret(self) -> bool:
        focus = self.context.focus
        is_known = focus.kind in ("field", "search") or (focus.is_seen and focus.kind != "unclear")
        return self.shape in EDITED if self.pointed else is_known and not self.context.popup

    @property
    def _types_a_secret(self) -> bool:
        return any(isinstance(action, Secret) for action in self.keys)

    def _by_pointer(self) -> Consequence | None:
        if not self.pointed:
            return None
        labelled = () if self.shape in _NAMED_BY_CONTENT else self.label_meaning.consequences
        kinds = [kind for kind in labelled if any(self._counts(kind, action) for action in self.pointed)]
        answers = self.shape == "control" and not self.label_meaning.harmless and any(map(presses, self.pointed))
        popup = self.context.popup if answers else None
        kinds += self.rule_names("ask", pointer=True)
        found = consequences.of_pointer(self.pointed[0], self.label, kinds, popup, self.held)
        return found if found.kinds else None

    def _by_keys(self) -> Consequence | None:
        pressed = ((shortcuts.consequence_of(key, self.context.layout), key) for key in self.keys)
        kinds = [kind for kind, key in pressed if kind and self._counts(kind, key)]
        kinds += self.rule_names("ask", pointer=False)
        if self._types_a_secret:
            kinds.append("Types a secret")
        entering = of_entering(self.keys, self.context, is_allowed=not any(map(commits, self.not_allowed_by_rule)))
        if entering is None:
            return consequences.of_keys(self.keys, tuple(kinds), self.context) if kinds else None
        both = (*kinds, *entering.kinds)
        if self._types_a_secret:  # Its line is not quoted.
            return consequences.of_keys(self.keys, both, self.context)
        return entering._replace(kinds=both)

    def _counts(self, kind: str, action: InputAction) -> bool:
        """A rule can allow saving, by mouse as by key. At a caret, Delete does what Backspace does."""
        if self._has_a_caret and isinstance(action, Key) and canonical_chord(action.keys) == "delete":
            return False
        return kind != SAVING or action in self.not_allowed_by_rule

    def doubts(self) -> tuple[str, ...]:
        doubts = []
        if any(map(commits, self.not_allowed_by_rule)):
            doubts.append(MAY_COMMIT)
        # An owner's rule about labels could have matched what was not read.
        label_matters = self.shape not in INERT or any(rule.label for rule in self.profile.rules)
        if self.label is None and any(map(presses, self.actions)) and label_matters:
            doubts.append(UNREAD)
        elif self._label_is_in_doubt and any(map(presses, self.not_allowed_by_rule)):
            doubts.append(UNKNOWN_LABEL)
        popup_has_the_keys = self.context.popup and not (any(map(presses, self.actions)) or self.context.takes_text)
        if popup_has_the_keys and any(text_of(key, self.context.layout) for key in self.keys):
            doubts.append("A menu or dialog has the keys")
        doubts += (
            doubt(each, self.actions[:n], self.shape)
            for n, each in enumerate(self.actions)
            if each in self.not_allowed_by_rule
        )
        if self.replaced is SelectionExtent.SOMETHING:
            doubts.append("It replaces whatever is selected")
        if any(isinstance(each, Type) for each in self.not_allowed_by_rule):
            doubts += self.numbered.doubts
        return tuple(dict.fromkeys(filter(None, doubts)))

    def a_lesson_would_name(self, doubts: Sequence[str]) -> bool:
        """A lesson on typing is also about the spaces between words. It is not about one that is aimed at a button."""
        tabbed = self.context.selection.tabbed or any(map(has_a_tab, self.keys))
        between_words = not (tabbed or any(isinstance(key, Type) and key.text[0] == " " for key in self.keys))
        return all(doubt in NAMED_BY_A_LESSON or (doubt == MAY_PRESS and between_words) for doubt in doubts)


def _lesson(actions: Sequence[InputAction], label: str | None, context: StepContext) -> str | None:
    """What "this" means when the owner says not to ask about it again, if it can mean one thing."""
    if context.popup and not (context.popup.is_menu and all(map(points, actions))):
        return None
    parts = [lesson_words(action, label) for action in actions]
    return ", then ".join(dict.fromkeys(parts)) if all(parts) else None
