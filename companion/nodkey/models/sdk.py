"""Imports only as much of a provider's SDK as is used. The whole of one defines thousands of types, in 50 MB."""

import functools
import gc
import importlib
import re
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

# Such as `from .usage import Usage as Usage`, or several names in brackets.
_RE_EXPORT = re.compile(r"^from (\.\w[\w.]*) import (?:\(([^)]*)\)|(.*))", re.MULTILINE)
_CLIENT_MODULES = ("._client", "._base_client", "._exceptions")  # Others may need the SDK's own package to have run.


@functools.cache
def load(name: str) -> ModuleType:
    """With its client ready. That takes a while, so call it in a thread."""
    sys.meta_path.insert(0, finder := _IndexFinder(name))
    gc.disable()  # A collection that walks all the new classes would halt every thread meanwhile.
    try:
        sdk = importlib.import_module(name)
        sdk.AsyncClient  # noqa: B018
        return sdk
    except (ImportError, AttributeError):  # Another version may depend on the order of its own imports.
        sys.meta_path.remove(finder)
        for each in [each for each in [*sys.modules] if each.partition(".")[0] == name]:
            del sys.modules[each]
        return importlib.import_module(name)
    finally:
        gc.freeze()
        gc.enable()


class _IndexFinder:
    """Finds the packages that only gather the names of their modules: the SDK's own, and those of its types."""

    def __init__(self, sdk: str) -> None:
        self._indexes = re.compile(rf"{sdk}(\.types(\..+)?)?")

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if self._indexes.fullmatch(name) else None
        if spec and spec.origin and spec.origin.endswith("__init__.py"):
            spec.loader = _IndexLoader(name, spec.origin)
        return spec


class _IndexLoader(SourceFileLoader):
    """Imports each name when it is first asked for. For one that it cannot place, it runs the package as written."""

    def exec_module(self, module: ModuleType) -> None:
        homes = _homes(self.get_source(self.name) or "")
        if "." not in self.name:
            homes = {name: home for name, home in homes.items() if home in _CLIENT_MODULES}

        def attribute(name: str) -> object:
            if name in homes:
                return getattr(importlib.import_module(homes[name], self.name), name)
            if PathFinder.find_spec(f"{self.name}.{name}", module.__path__):
                return importlib.import_module(f".{name}", self.name)
            if name.startswith("__") and name != "__all__":  # Some libraries probe every module.
                raise AttributeError(name)
            vars(module).pop("__getattr__", None)
            SourceFileLoader.exec_module(self, module)
            return getattr(module, name)

        vars(module)["__getattr__"] = attribute


def _homes(source: str) -> dict[str, str]:
    """The module that each name comes from, unless it is renamed. Parsing it as Python would stall the heartbeat."""
    return {
        words[0]: home
        for home, bracketed, bare in _RE_EXPORT.findall(source)
        for words in map(str.split, (bracketed or bare).split(","))
        if words and words[0] == words[-1] != "*"
    }
