"""Chooses and opens a model planner. Importing this loads no SDK."""

import asyncio
import os
import re
from ipaddress import ip_address, ip_network

from nodkey.errors import Conflict
from nodkey.models import claude, local, openai
from nodkey.models.conversation import ModelPlanner
from nodkey.models.dialect import Dialect, Endpoint, Service
from nodkey.models.direct import DirectEndpoint
from nodkey.models.prices import price
from nodkey.models.proxied import ProxiedEndpoint
from nodkey.planner import Brief, Planner
from nodkey.settings.config import LocalSettings, ModelSettings, PlannerSettings, ProxySettings
from nodkey.urls import host_of, malformed

DIALECTS: dict[str, Dialect] = {"claude": claude, "openai": openai, "local": local}
KEY_VARIABLES = {"claude": "ANTHROPIC_API_KEY", "openai": "OPENAI_API_KEY"}
# Named one by one, because `is_private` also admits tunnel ranges that cross the internet.
HOME_NETWORKS = tuple(
    map(ip_network, ("127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "::1/128", "fc00::/7"))
)
# Ollama passes a request for such a model on to its own service, whatever address it listens at.
CLOUD_MODEL = re.compile(r"[-:]cloud\s*(:|@|$)", re.IGNORECASE)
NO_CONSENT = (
    "This planner sends screenshots outside your network. To allow that, set consent_to_send_screenshots = true "
    "under [planner] in settings.toml."
)


def unavailable(name: str, settings: PlannerSettings) -> str:
    """Why this planner cannot be used, and the fix. Empty if it can."""
    if name not in DIALECTS:
        return f"There is no model planner named {name!r}. Choose one of: {', '.join(DIALECTS)}."
    if proxy := _proxy(settings):
        if flaw := malformed(proxy.url, "url under [planner.proxy] in settings.toml"):
            return flaw
        if not proxy.url.startswith("https:") and not _at_home(proxy.url):
            return "The proxy is outside your network, so its url under [planner.proxy] must begin with https."
        return "" if settings.consent_to_send_screenshots else NO_CONSENT
    model: ModelSettings | None = getattr(settings, name)
    if model is None:
        return "No local model is set up. Give model, base_url and coordinates under [planner.local] in settings.toml."
    table = f"[planner.{name}] in settings.toml"
    if not settings.consent_to_send_screenshots:
        if not (isinstance(model, LocalSettings) and _at_home(model.base_url)):
            return f"{_bad_address(model, table)} {NO_CONSENT}".lstrip()
        if CLOUD_MODEL.search(model.model):
            return f"Ollama runs {model.model} on its own servers. {NO_CONSENT}"
    return incomplete(name, model, table)


async def open_model(name: str, settings: PlannerSettings, brief: Brief, deadline_seconds: float) -> Planner:
    if why := unavailable(name, settings):
        raise Conflict(why, code="planner_unavailable")
    endpoint: Endpoint
    if proxy := _proxy(settings):
        endpoint = await _open_proxy(name, proxy, deadline_seconds)
    else:
        endpoint = await asyncio.to_thread(open_direct, name, getattr(settings, name), deadline_seconds)
    return ModelPlanner(DIALECTS[endpoint.service.provider], endpoint, brief, deadline_seconds)


def incomplete(name: str, model: ModelSettings, table: str) -> str:
    """What a model's own settings lack, if anything. `table` says where they are written."""
    if flaw := _bad_address(model, table):
        return flaw
    key = _key(name, model)
    if not key:
        return f"There is no API key. Set {KEY_VARIABLES[name]}, or api_key under {table}."
    if not (key.isascii() and key.isprintable()):
        return "The API key holds a character that no key has. Copy it again."
    if price(model) is None:
        return (
            f"The price of {model.model} is not known, so the spending limit could not hold. "
            f"Set price = [dollars for a million tokens in, and out] under {table}."
        )
    return ""


def open_direct(name: str, model: ModelSettings, seconds: float) -> DirectEndpoint:
    thousandths = isinstance(model, LocalSettings) and model.coordinates == "thousandths"
    service = Service.model_validate({"provider": name, "price": price(model), "thousandths": thousandths})
    return DirectEndpoint(DIALECTS[name], service, model, _key(name, model), seconds)


async def _open_proxy(name: str, proxy: ProxySettings, seconds: float) -> ProxiedEndpoint:
    endpoint = await asyncio.to_thread(ProxiedEndpoint, proxy, seconds)
    try:
        await endpoint.connect()
        if name == "local" and endpoint.service.provider != "local":
            raise Conflict(
                f"You chose a local model, but the proxy sends screenshots to {endpoint.service.provider}. "
                "To go direct, set bypass = true under [planner.proxy].",
                code="planner_unavailable",
            )
    except BaseException:
        await endpoint.close()
        raise
    return endpoint


def _proxy(settings: PlannerSettings) -> ProxySettings | None:
    return settings.proxy if settings.proxy and not settings.proxy.bypass else None


def _key(name: str, model: ModelSettings) -> str:
    own = model.api_key.get_secret_value().strip() if model.api_key else ""
    # The SDK insists on a key, and must not hand OpenAI's to a local server.
    return own or (os.environ.get(KEY_VARIABLES[name], "").strip() if name in KEY_VARIABLES else "none")


def _bad_address(model: ModelSettings, table: str) -> str:
    return malformed(model.base_url, f"base_url under {table}") if model.base_url else ""


def _at_home(url: str) -> bool:
    host = host_of(url)
    try:
        return host == "localhost" or host.endswith(".local") or any(ip_address(host) in net for net in HOME_NETWORKS)
    except ValueError:
        return False
