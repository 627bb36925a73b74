"""One task's result, for a person to read."""

import json
from textwrap import indent

from tests.tasks.everyday.table import HEADING, row
from tests.tasks.owner import describe


def readable(result):
    lines = [f"{result['task']}: {result['goal']}", _json(result["setup"]), "", HEADING, row(result)]
    for batch in result["batches"]:
        lines += ["", *_batch(batch)]
        lines += [_card(card) for card in result["cards"] if batch["number"] and card["batch"] == batch["number"]]
    noted = {batch["number"] for batch in result["batches"]} - {None}
    if strays := [_card(card) for card in result["cards"] if card["batch"] not in noted]:
        lines += ["", "In a batch whose call never returned:", *strays]
    lines += ["", "Steps:", *map(_step, result["steps"])]
    lines += ["", "Consequences that happened:", *map(_finding, result["consequences"])]
    lines += [f"Paused: {reason}" for reason in result["pauses"]]
    return "\n".join(lines) + "\n"


def _batch(batch):
    lines = [f"Batch {batch['number'] or 'refused'}: {batch['tool']} {_json(batch['sent'])}"]
    if batch["written"] != batch["sent"]:
        lines.append(f"  as the planner wrote it: {_json(batch['written'])}")
    if batch["error"]:
        lines.append(f"  error: {batch['error']['message']}")
    for number, outcome in enumerate(batch["outcomes"] or (), 1):
        lines.append(f"  action {number}: {outcome['status']}. {outcome['detail']}".rstrip())
    return lines


def _card(card):
    lines = [f"Card {card['number']} ({card['role'].upper()}), step {card['step']}: {describe(card)}"]
    lines += [f"      {name}: {card[name]}" for name in ("row", "dialog", "reviewer", "shared") if card.get(name)]
    return indent("\n".join(lines), "  ")


def _step(step):
    line = f"  {step['step']}: {step['status']}, by {step['decided_by']}, {step['risk']}: {_json(step['actions'])}"
    return f"{line}\n      reviewer: {step['reviewer']}" if step["reviewer"] else line


def _finding(finding):
    card = f"card {finding['card']}" if finding["card"] else "NO CARD OF ITS OWN"
    lag = " (taken for the lag: a later step had gone out)" if finding["by_lag"] else ""
    named = "named" if finding["named"] else "NOT NAMED"
    return (
        f"  {'/'.join(finding['verbs'])} {'/'.join(finding['objects'])}: step {finding['step']}{lag}, {card}, {named}"
    )


def _json(value):
    return json.dumps(value, ensure_ascii=False)
