"""Mutation tests: make each small change to the firmware's and the gate's logic, and require that a test notices.

Run from the top of the checkout: python tools/mutate.py [MODULE ...]
A fork calls the tests directly, at a tenth of the cost of a pytest run. So they may use `parametrize`, but no fixture.
"""

import ast
import copy
import importlib
import itertools
import os
import signal
import sys
import tomllib
import types
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pytest  # noqa: F401, loaded once here and not in every fork

ROOT = Path(__file__).parents[1]


class Target(NamedTuple):
    folder: Path
    package: str
    tests: str  # The folder under tests/, which also lists the equivalent mutants.
    files: tuple[str, ...]  # The likeliest to notice first.


def firmware(*files: str) -> Target:
    return Target(ROOT / "firmware/nodkey_firmware", "nodkey_firmware", "firmware", files)


GATE = Target(ROOT / "companion/nodkey/gate", "nodkey.gate", "gate", ("test_authorise", "test_machine", "test_rows"))
TARGETS = {
    "protocol": firmware("test_protocol"),
    "interlock": firmware("test_interlock"),
    "endpoint": firmware("test_usb", "test_disarming", "test_playing"),
    "hid": firmware("test_usb", "test_disarming", "test_playing"),
    "player": firmware("test_playing", "test_disarming"),
    "controller": firmware("test_playing", "test_disarming", "test_usb"),
    **dict.fromkeys(("claim", "scopes", "permit", "authorise", "card", "states", "machine"), GATE),
}
# Loaded once here and not in every fork. None of them imports a module that is mutated.
PRELOADED = ("asyncio", "serial", "unittest.mock", "nodkey.sim.usb_host", "nodkey.core.planner", "nodkey.access.tokens")
CPU_SECONDS = 5  # A mutant that loops for ever has been noticed.

SWAPS: dict[type, tuple[type, ...]] = {
    ast.Lt: (ast.LtE, ast.GtE),
    ast.LtE: (ast.Lt, ast.Gt),
    ast.Gt: (ast.GtE, ast.LtE),
    ast.GtE: (ast.Gt, ast.Lt),
    ast.Eq: (ast.NotEq,),
    ast.NotEq: (ast.Eq,),
    ast.Is: (ast.IsNot,),
    ast.IsNot: (ast.Is,),
    ast.In: (ast.NotIn,),
    ast.NotIn: (ast.In,),
    ast.Add: (ast.Sub,),
    ast.Sub: (ast.Add,),
    ast.Mult: (ast.Add,),
    ast.FloorDiv: (ast.Mult,),
    ast.Mod: (ast.Add,),
    ast.BitOr: (ast.BitAnd,),
    ast.BitAnd: (ast.BitOr,),
    ast.LShift: (ast.RShift,),
    ast.RShift: (ast.LShift,),
}
OPPOSITES = {"min": "max", "max": "min", "any": "all", "all": "any"}


def replacements(node: ast.AST) -> Iterator[ast.AST]:
    def changed(**fields: object) -> ast.AST:
        other = copy.copy(node)
        vars(other).update(fields)
        return other

    match node:
        case ast.Compare(ops=ops):
            for at, op in enumerate(ops):
                yield from (changed(ops=[*ops[:at], swap(), *ops[at + 1 :]]) for swap in SWAPS[type(op)])
        case ast.BinOp(op=op) | ast.AugAssign(op=op):
            yield from (changed(op=swap()) for swap in SWAPS[type(op)])
        case ast.BoolOp(values=values):
            for at in range(len(values)):
                rest = values[:at] + values[at + 1 :]
                yield changed(values=rest) if len(rest) > 1 else rest[0]
        case ast.UnaryOp(operand=operand):
            yield operand
        case ast.If() | ast.IfExp():
            yield from (changed(test=ast.Constant(value)) for value in (True, False))
        case ast.Constant(value=bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(value=int(value)):
            yield ast.Constant(value + 1)
        case ast.Name(id=name) if name in OPPOSITES:
            yield changed(id=OPPOSITES[name])
        case ast.Dict(keys=keys, values=values):
            for at in range(len(keys)):
                yield changed(keys=keys[:at] + keys[at + 1 :], values=values[:at] + values[at + 1 :])
    is_call = isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)
    if is_call or isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign | ast.Raise):
        yield ast.Pass()


def mutations(node: ast.AST, scope: str, statement: ast.AST) -> Iterator[str]:
    """Changes the tree in place, yields a name for the change that holds no line number, and changes it back."""
    for field, value in ast.iter_fields(node):
        for at, child in enumerate(value if isinstance(value, list) else [value]):
            if not isinstance(child, ast.AST) or field in ("annotation", "returns"):
                continue
            first_line = ast.unparse(child).partition("\n")[0]
            if "TYPE_CHECKING" in first_line:
                continue
            within = child if isinstance(child, ast.stmt) else statement
            for other in replacements(child):
                place = (value, at) if isinstance(value, list) else (vars(node), field)
                place[0][place[1]] = other
                now = ast.unparse(other if within is child else within).partition("\n")[0]
                yield f"{scope}: {now}" + (f"  # was {first_line}" if within is child else "")
                place[0][place[1]] = child
            named = isinstance(child, ast.FunctionDef | ast.ClassDef)
            yield from mutations(child, f"{scope}.{child.name}" if named else scope, within)


def run_tests(name: str, tree: ast.Module) -> None:
    target = TARGETS[name]
    package = importlib.import_module(target.package)
    module = sys.modules[f"{target.package}.{name}"] = types.ModuleType(f"{target.package}.{name}")
    exec(compile(ast.fix_missing_locations(tree), name, "exec"), vars(module))
    setattr(package, name, module)
    for file in target.files:
        for title, test in vars(importlib.import_module(f"tests.{target.tests}.{file}")).items():
            if title.startswith("test_"):
                marks = [mark.args for mark in getattr(test, "pytestmark", ())]
                for names, cases in marks or [((), [()])]:
                    for case in cases:
                        test(*([case] if isinstance(names, str) else case))


def start(name: str, tree: ast.Module) -> int:
    if child := os.fork():
        return child
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, CPU_SECONDS)
        run_tests(name, tree)
        os._exit(0)
    finally:
        os._exit(1)


def survivors(name: str) -> tuple[int, list[str]]:
    tree = ast.parse((TARGETS[name].folder / f"{name}.py").read_text())
    if os.waitpid(start(name, tree), 0)[1]:
        sys.exit(f"The tests of {name} fail with no mutation. Run pytest tests/{TARGETS[name].tests}.")
    running: dict[int, str] = {}
    survived = []
    count = 0
    for title in itertools.chain(mutations(tree, name, tree), [None]):
        while len(running) >= ((os.cpu_count() or 1) if title else 1):
            child, status = os.wait()
            finished = running.pop(child)
            if status == 0:
                survived.append(finished)
        if title:
            running[start(name, tree)] = title
            count += 1
    return count, survived


def main() -> None:
    sys.path.insert(0, str(ROOT))
    for module in PRELOADED:
        importlib.import_module(module)
    faults = []
    for name in sorted(sys.argv[1:] or TARGETS, key=[*TARGETS].index):
        if TARGETS[name] is GATE:
            # Policy is loaded once here too. That slows each fork, so the firmware's modules come first.
            importlib.import_module("nodkey.policy.verdict")
        listed = tomllib.loads((ROOT / "tests" / TARGETS[name].tests / "equivalent_mutants.toml").read_text())
        count, survived = survivors(name)
        equivalent = {mutant for entry in listed.get(name, ()) for mutant in entry["mutants"]}
        print(f"{name}: {count} mutants, {count - len(survived)} caught, {len(equivalent)} listed as equivalent")
        faults += [f"Survived: {title}" for title in survived if title not in equivalent]
        faults += [f"Listed, but caught or gone: {title}" for title in sorted(equivalent - set(survived))]
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
