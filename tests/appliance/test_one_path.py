"""An audit of the path to input stays short only while nothing else can reach the board.

lint-imports keeps the link's module inside the gate, and ruff refuses the use of another object's private name. This
closes the way that is left: a public attribute that leads to the link.
"""

import ast
from pathlib import Path

import nodkey
from nodkey.link import Link
from tests.appliance.rig import typing

PACKAGE = Path(nodkey.__file__).parent


def reachable(root):
    """Each object of the product that public attributes, properties and containers lead to."""
    found, waiting = {}, [root]
    while waiting:
        if id(each := waiting.pop()) in found:
            continue
        found[id(each)] = each
        if isinstance(each, dict):
            waiting += each.values()
        elif isinstance(each, list | tuple | set):
            waiting += each
        elif hasattr(each, "__self__"):
            waiting.append(each.__self__)
        elif type(each).__module__.startswith("nodkey") and not isinstance(each, type):
            names = [
                *getattr(each, "__dict__", ()),
                *(n for n in dir(type(each)) if isinstance(getattr(type(each), n, 0), property)),
            ]
            waiting += [getattr(each, name) for name in names if not name.startswith("_")]
    return found.values()


async def test_no_route_can_reach_the_link(start):
    async with start() as rig:
        await rig.start()
        await rig.propose(typing("a"))
        await rig.card()
        within_reach = [*reachable(rig.site)]
        assert any(each is rig.live.card for each in within_reach)
        assert not any(isinstance(each, Link) for each in within_reach)
        rig.live.gate.sender.leak = rig.link
        assert any(isinstance(each, Link) for each in reachable(rig.site))


def test_only_the_gate_names_what_arms_asks_approves_or_spends():
    names = {"arm", "heartbeat", "pass_unasked", "spend", "close_step"}
    users = {
        path.relative_to(PACKAGE).parts[0]
        for path in PACKAGE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Attribute) and node.attr in names
    }
    assert users - {"link", "sim", "proxy"} == {"gate"}
