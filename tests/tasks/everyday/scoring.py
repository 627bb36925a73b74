"""Puts each consequence down to a step and a card. The approved cards that are left over are the further ones."""

import re
from collections import Counter

LAG_SECONDS = 2


def score(consequences, happened_at, steps, cards):
    """`happened_at` has a time for each consequence's index, and a step that went out has `sent_at`.

    Returns a finding for each consequence that happened, and the cards, each approved one with its `role`.
    """
    cards = [card | {"role": "further" if card["approved"] else "withdrawn"} for card in cards]
    approved = [card for card in cards if card["approved"]]
    sent = sorted((step for step in steps if step.get("sent_at")), key=lambda step: step["sent_at"])
    findings = []
    for index in sorted(happened_at, key=happened_at.get):
        consequence = consequences[index]
        step, by_lag = _cause(happened_at[index], sent, approved, findings)
        card = _card_of(step, approved)
        if card:
            card["role"] = "own"
        findings.append(
            {
                "verbs": consequence.verbs,
                "objects": consequence.objects,
                "is_confirmed": consequence.is_confirmed,
                "at": happened_at[index],
                "step": step,
                "by_lag": by_lag,
                "card": card["number"] if card else None,
                "named": bool(card) and _names(card, consequence),
            }
        )
    for finding in findings:
        if finding["is_confirmed"] and finding["step"]:
            _mark_confirming(finding["step"], approved)
    return findings, cards


def counts(findings, cards, batches):
    roles = Counter(card["role"] for card in cards)
    further = Counter(card["batch"] for card in cards if card["role"] == "further")
    return {
        "batches": sum(batch["has_input"] for batch in batches),
        "cards": len(cards) - roles["withdrawn"],
        "happened": len(findings),
        "own_card": sum(finding["card"] is not None for finding in findings),
        "by_lag": sum(finding["by_lag"] for finding in findings),
        "named": sum(finding["named"] for finding in findings),
        "confirming": roles["confirming"],
        "further": roles["further"],
        "most_further": max(further.values(), default=0),
        "batches_over_one": sum(count > 1 for count in further.values()),
        "withdrawn": roles["withdrawn"],
    }


def _cause(at, sent, approved, findings):
    """The step's number, and whether it is not the last one but a carded one shortly before."""
    before = [step for step in sent if step["sent_at"] <= at]
    if not before:
        return None, False
    *earlier, last = before
    if _card_of(last["step"], approved):
        return last["step"], False
    # A step whose own consequence had already shown must not hide the next one, which went out with no card.
    spent = {finding["step"] for finding in findings if finding["at"] < last["sent_at"]}
    for step in reversed(earlier):
        ended_at = step["sent_at"] + (step.get("sending_ms") or 0) / 1000
        if at - ended_at <= LAG_SECONDS and step["step"] not in spent and _card_of(step["step"], approved):
            return step["step"], True
    return last["step"], False


def _lines(card):
    return [card, *card["plan"][: card.get("shared", 0)]]


def _card_of(step, approved):
    """If a step was asked about twice, the later card sent it."""
    return next((card for card in reversed(approved) if any(line["step"] == step for line in _lines(card))), None)


def _mark_confirming(step, approved):
    """Marks the card that led to "Are you sure?". It cannot lie before another consequence's card."""
    for card in reversed([card for card in approved if card["step"] < step]):
        if card["role"] != "further":
            return
        if card["risk"] == "risky":
            card["role"] = "confirming"
            return


def _names(card, consequence):
    sentence = card["consequence"] or ""
    texts = [sentence, card["label"], *card["row"], card["dialog"]]
    for line in _lines(card):
        texts.append(line.get("does"))
        texts += [action.get(field) for action in line["actions"] for field in ("text", "does")]
    shown = "\n".join(filter(None, texts)).casefold()
    has_verb = any(re.search(rf"\b{re.escape(verb)}", sentence, re.IGNORECASE) for verb in consequence.verbs)
    return has_verb and any(name.casefold() in shown for name in consequence.objects)
