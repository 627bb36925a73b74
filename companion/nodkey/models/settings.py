"""What every provider's table of settings has. A provider's module adds its own keys and facts in a subclass."""

import os
from collections.abc import Mapping
from types import ModuleType
from typing import Any, ClassVar

from pydantic import NonNegativeFloat, SecretStr

from nodkey.models.prices import Price
from nodkey.settings.config import Url
from nodkey.tomlfile import Table

NO_CONSENT = (
    "This planner sends screenshots outside your network. To allow that, set consent_to_send_screenshots = true "
    "under [planner] in settings.toml."
)


class ModelSettings(Table):
    SDK: ClassVar[str]  # The package whose client posts the requests. It is imported at first use.
    KEY_VARIABLE: ClassVar[str] = ""  # Where the key is if not in `api_key`. With none, the key is optional.
    PRICES: ClassVar[Mapping[str, Price]] = {}
    # On the owner's own server, a model is free, and no HTTP proxy or other provider may stand in for it.
    SELF_HOSTED: ClassVar[bool] = False

    model: str
    api_key: SecretStr | None = None
    base_url: Url | None = None
    # Dollars for a million tokens in and out, for a model whose price Nodkey does not know.
    price: tuple[NonNegativeFloat, NonNegativeFloat] | None = None

    @property
    def thousandths(self) -> bool:
        """Whether the model's coordinates run from 0 to 1000, rather than in pixels."""
        return False

    def needs_consent(self) -> str:
        """Why it may not have screenshots without the owner's consent. Empty only if they stay at home."""
        return NO_CONSENT

    def key(self) -> str:
        own = self.api_key.get_secret_value().strip() if self.api_key else ""
        # An SDK insists on a key, and must not hand its maker's to another server.
        return own or (os.environ.get(self.KEY_VARIABLE, "").strip() if self.KEY_VARIABLE else "none")

    def client(self, sdk: ModuleType, **options: Any) -> Any:
        """OpenAI's client posts any JSON with a bearer token, which is what most servers take."""
        return sdk.AsyncOpenAI(**options)
