"""Named secrets from secrets.toml. Their values leave this class only to be typed."""

import re
from pathlib import Path
from typing import Self

from pydantic import ConfigDict, RootModel, SecretStr

from nodkey import tomlfile
from nodkey.errors import Invalid


class Secrets(RootModel[dict[str, SecretStr]]):
    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)

    @classmethod
    def load(cls, data_dir: Path) -> Self:
        path = data_dir / "secrets.toml"
        return tomlfile.load(path, cls) if path.exists() else cls({})

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.root)

    def reveal(self, name: str) -> str:
        if not self.root.get(name):
            raise Invalid(f"There is no secret named {name!r}. Known: {', '.join(self.names) or 'none'}.")
        return self.root[name].get_secret_value()

    def redact(self, text: str) -> str:
        """For text that may have been read back from the screen, or pasted by mistake."""
        values = sorted((value.get_secret_value() for value in self.root.values() if value), key=len, reverse=True)
        return re.sub("|".join(map(re.escape, values)), "[secret]", text, flags=re.IGNORECASE) if values else text
