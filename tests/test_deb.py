"""The package's pinned wheels are what the tests run on. `make boot` tests the package itself."""

import re
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PINS = ROOT / "deb/requirements.txt"


def versions(path):
    return {
        canonicalize_name(name): version for name, version in re.findall(r"(?m)^([\w.-]+)==(\S+)", path.read_text())
    }


def needed(requirements, system, extra=""):
    for requirement in map(Requirement, requirements):
        if not requirement.marker or requirement.marker.evaluate(system | {"extra": extra}):
            yield canonicalize_name(requirement.name)
            # One that only a Pi's Python needs is not installed here.
            for installed in metadata.distributions(name=requirement.name):
                for each in ("", *requirement.extras):
                    yield from needed(installed.requires or (), system, each)


def test_the_hashes_are_of_the_versions_in_the_constraints():
    pinned, tested = versions(PINS), versions(ROOT / "constraints.txt")
    assert pinned == {name: tested.get(name, version) for name, version in pinned.items()}, "Run `make hashes`."


@pytest.mark.parametrize("python", ["3.11", "3.13"])
def test_all_that_a_pi_needs_is_pinned(python):
    pi = {"python_version": python, "python_full_version": f"{python}.2", "platform_machine": "aarch64"}
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert set(needed(dependencies, pi)) <= versions(PINS).keys(), "Run `make hashes`, or see FOR_AN_OLDER_PYTHON."


def test_each_pin_is_a_version_and_its_hashes_and_no_more():
    for line in PINS.read_text().splitlines()[1:]:
        assert re.fullmatch(r"[\w-]+==[\w.]+( --hash=sha256:[0-9a-f]{64}){1,2}", line)
