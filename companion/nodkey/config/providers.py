"""The [planner] table of settings.toml, with a table for each provider of models."""

import os
import re
from typing import Annotated, ClassVar, Literal, cast, get_args

from pydantic import Field, NonNegativeFloat, PositiveInt, SecretStr

from nodkey.config.tables import Url
from nodkey.core.setting_names import setting
from nodkey.core.strict_model import StrictModel
from nodkey.core.urls import at_home

NO_CONSENT = (
    "This model needs your consent to be sent screenshots and a task's files. "
    f"Tick {setting('planner', 'consent_to_send_screenshots')}."
)
# Ollama passes a request for such a model on to its own service, whatever address it listens at.
CLOUD_MODEL = re.compile(r"[-:]cloud\s*(:|@|$)", re.IGNORECASE)

ModelName = Literal["claude", "openai", "local"]


class ModelSettings(StrictModel):
    """What every provider's table has."""

    KEY_VARIABLE: ClassVar[str] = ""  # Where the key is if not in `api_key`. With none, the key is optional.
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
        """Why the model may not have screenshots without the owner's consent. Empty only if they stay at home."""
        return NO_CONSENT

    def key(self) -> str:
        own = self.api_key.get_secret_value().strip() if self.api_key else ""
        if own:
            return own
        if self.KEY_VARIABLE:
            return os.environ.get(self.KEY_VARIABLE, "").strip()
        return "none"  # An SDK insists on a key, and must not hand its maker's to another server.


class ClaudeSettings(ModelSettings):
    KEY_VARIABLE = "ANTHROPIC_API_KEY"

    model: str = "claude-opus-5-6"
    effort: Literal["low", "medium", "high", "xhigh", "max"] = "medium"
    workspace_id: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,100}$")] | None = None


class OpenAISettings(ModelSettings):
    KEY_VARIABLE = "OPENAI_API_KEY"

    model: str = "gpt-6.2-sol"
    store: bool = False


class LocalSettings(ModelSettings):
    SELF_HOSTED = True

    base_url: Url
    coordinates: Literal["pixels", "thousandths"]  # The two ranges overlap, so a wrong default would go unnoticed.
    max_output_tokens: PositiveInt = 8_192  # Thinking counts.
    # Ollama's own temperature is 1, which scatters clicks.
    temperature: Annotated[float, Field(ge=0, le=2)] | Literal["server"] = 0.2

    @property
    def thousandths(self) -> bool:
        return self.coordinates == "thousandths"

    def needs_consent(self) -> str:
        if not at_home(self.base_url):
            return NO_CONSENT
        if CLOUD_MODEL.search(self.model):
            return f"Ollama runs {self.model} on its own servers. {NO_CONSENT}"
        return ""


class ModelTables(StrictModel):
    """A table for each `ModelName`, in both settings.toml and proxy.toml."""

    claude: ClaudeSettings = ClaudeSettings()
    openai: OpenAISettings = OpenAISettings()
    local: LocalSettings | None = None  # This table has required keys, and so no default.


def settings_class(name: str) -> type[ModelSettings]:
    """The class of this provider's table, whether or not the owner has written one."""
    annotation = ModelTables.model_fields[name].annotation
    table, *_ = get_args(annotation) or (annotation,)
    return cast(type[ModelSettings], table)


class ProxySettings(StrictModel):
    url: Url
    host_id: str
    token: SecretStr
    bypass: bool = False


class ReviewerSettings(StrictModel):
    """The reviewer's key and address are those in its provider's own table."""

    provider: ModelName
    model: str | None = None
    price: tuple[NonNegativeFloat, NonNegativeFloat] | None = None
    seconds: Annotated[float, Field(gt=0, le=600)] = 30


class PlannerSettings(ModelTables):
    default: ModelName = "claude"
    consent_to_send_screenshots: bool = False
    routines_may_hand_over: bool = False
    proxy: ProxySettings | None = None
    reviewer: ReviewerSettings | None = None
