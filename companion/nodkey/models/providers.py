"""The list of providers, and how one is chosen and opened. Importing this loads no SDK."""

import asyncio
from collections.abc import Callable
from functools import partial

from nodkey.config.providers import NO_CONSENT, ModelSettings, PlannerSettings, ProxySettings, settings_class
from nodkey.core.errors import Conflict
from nodkey.core.planner import Brief, Planner, PlannerError
from nodkey.core.setting_names import setting
from nodkey.core.urls import at_home, malformed
from nodkey.models import claude, local, openai
from nodkey.models.conversation import ModelPlanner
from nodkey.models.dialect import Dialect, Endpoint, Service
from nodkey.models.direct import DirectEndpoint
from nodkey.models.prices import Price
from nodkey.models.proxied import ProxiedEndpoint

# A test holds these names equal to those of `ModelName` and `ModelTables`, which the settings need from a lower layer.
PROVIDERS: dict[str, Dialect] = {"claude": claude, "openai": openai, "local": local}
MODELS = tuple(PROVIDERS)

KeyNamer = Callable[..., str]  # From some keys of a model's table, to what the owner knows them as, and where.


def _required_keys(name: str) -> list[str]:
    return [key for key, field in settings_class(name).model_fields.items() if field.is_required()]


def unavailable(name: str, settings: PlannerSettings) -> str:
    """Why this planner cannot be used, and the fix. Empty if it can."""
    if name not in PROVIDERS:
        return f"There is no model planner named {name!r}. Choose one of: {', '.join(MODELS)}."
    if proxy := _proxy(settings):
        address = setting("planner.proxy", "url")
        if flaw := malformed(proxy.url, address):
            return flaw
        if not proxy.url.startswith("https:") and not at_home(proxy.url):
            return f"The proxy is outside your network, so {address} must begin with https."
        return "" if settings.consent_to_send_screenshots else NO_CONSENT
    model: ModelSettings | None = getattr(settings, name)
    named = partial(setting, f"planner.{name}")
    if model and not settings.consent_to_send_screenshots and (why := model.needs_consent()):
        return f"{_bad_address(model, named)} {why}".lstrip()
    return incomplete(name, model, named)


def is_begun(name: str, settings: PlannerSettings) -> bool:
    """Whether the owner has given this model a key, a server or a proxy, whatever it may still lack."""
    model: ModelSettings | None = getattr(settings, name)
    return name == settings.default if _proxy(settings) else bool(model and model.key())


def for_reviewer(settings: PlannerSettings) -> PlannerSettings:
    """The settings with the reviewer's model in place of the planner's. A price set for one is not the other's."""
    reviewer = settings.reviewer
    table = getattr(settings, reviewer.provider) if reviewer else None
    if not reviewer or not table:
        return settings
    model = reviewer.model or table.model
    own = {"model": model, "price": reviewer.price or (table.price if model == table.model else None)}
    return settings.model_copy(update={reviewer.provider: table.model_copy(update=own)})


def reviewer_unavailable(settings: PlannerSettings) -> str:
    """Why the reviewer cannot be used, and the fix. Empty if it can, or is off."""
    reviewer = settings.reviewer
    if not reviewer:
        return ""
    why = unavailable(reviewer.provider, for_reviewer(settings))
    if reviewer.model:
        why = why.replace(setting(f"planner.{reviewer.provider}", "price"), setting("planner.reviewer", "price"))
    return f"The reviewer cannot be used. {why}" if why else ""


async def open_model(name: str, settings: PlannerSettings, brief: Brief, deadline_seconds: float) -> Planner:
    endpoint = await open_endpoint(name, settings, deadline_seconds)
    return ModelPlanner(PROVIDERS[endpoint.service.provider], endpoint, brief, deadline_seconds)


async def open_endpoint(name: str, settings: PlannerSettings, seconds: float) -> Endpoint:
    if why := unavailable(name, settings):
        raise Conflict(why, code="planner_unavailable")
    if proxy := _proxy(settings):
        return await _open_proxy(name, proxy, seconds)
    return await asyncio.to_thread(open_direct, name, getattr(settings, name), seconds)


def incomplete(name: str, model: ModelSettings | None, named: KeyNamer) -> str:
    """What a model's own settings lack, if anything."""
    if model is None:
        return f"No {name} model is set up. Give {named(*_required_keys(name))}."
    if flaw := _bad_address(model, named):
        return flaw
    key = model.key()
    if not key:
        return f"There is no API key. Give {named('api_key')}, or set {model.KEY_VARIABLE}."
    if not (key.isascii() and key.isprintable()):
        return "The API key holds a character that no key has. Copy it again."
    if _price(model) is None:
        return (
            f"The price of {model.model} is not known, so the spending limit could not hold. "
            f"Set {named('price')}: the dollars for a million tokens in, and out."
        )
    return ""


def open_direct(name: str, model: ModelSettings, seconds: float) -> DirectEndpoint:
    service = Service.model_validate({"provider": name, "price": _price(model), "thousandths": model.thousandths})
    return DirectEndpoint(PROVIDERS[name], service, model, seconds)


async def _open_proxy(name: str, proxy: ProxySettings, seconds: float) -> ProxiedEndpoint:
    endpoint = await asyncio.to_thread(ProxiedEndpoint, proxy, seconds)
    try:
        await endpoint.connect()
        behind = endpoint.service.provider
        if behind not in PROVIDERS:
            message = f"The proxy uses {behind[:40]!r}, which this appliance does not know. Update it."
            raise PlannerError(message, code="proxy_mismatch")
        if settings_class(name).SELF_HOSTED and behind != name:
            raise Conflict(
                f"You chose a {name} model, but the proxy sends screenshots to {behind}. "
                f"To go direct, tick {setting('planner.proxy', 'bypass')}.",
                code="planner_unavailable",
            )
    except BaseException:
        await endpoint.close()
        raise
    return endpoint


def _proxy(settings: PlannerSettings) -> ProxySettings | None:
    return settings.proxy if settings.proxy and not settings.proxy.bypass else None


def _price(model: ModelSettings) -> Price | None:
    if model.price:
        return Price(*model.price)
    if model.SELF_HOSTED:
        return Price(0, 0)
    # A gateway may serve one maker's model in another's format.
    lists = (provider.PRICES for provider in PROVIDERS.values())
    return next((prices[model.model] for prices in lists if model.model in prices), None)


def _bad_address(model: ModelSettings, named: KeyNamer) -> str:
    return malformed(model.base_url, named("base_url")) if model.base_url else ""
