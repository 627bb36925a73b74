"""Sends a conversation through `nodkey proxy`, which holds the key and chooses the model."""

import asyncio
from collections.abc import Sequence
from urllib.parse import quote

import httpx2
from pydantic import BaseModel

from nodkey.config.providers import ProxySettings
from nodkey.core.client_tls import for_https
from nodkey.core.errors import Conflict, Invalid
from nodkey.core.planner import PlannerError
from nodkey.core.setting_names import setting
from nodkey.models import failures
from nodkey.models.dialect import Json, Role, Service, checked, json_object, serialise, upload_in_pieces

CONNECT_SECONDS = 10
RETRY_SECONDS = 1  # Doubled each time, since an attempt that broke off may have been paid for.
# The share of the deadline for waiting. The last attempt has the rest, so the owner hears a cause and not a timeout.
WAITING_SHARE = 0.8
FIRST_WAIT_SECONDS = 10  # The address may simply be wrong, and the owner is waiting to hear.
PASSING_FAULTS = ("rate_limited", "limits_unavailable", "proxy_unreachable")


class _Failure(BaseModel):
    code: str
    message: str
    retryable: bool

    def error(self) -> PlannerError:
        return PlannerError(f"Proxy: {self.message}", code=self.code, retryable=self.retryable)


def _unreachable(why: str) -> _Failure:
    return _Failure(code="proxy_unreachable", message=f"No answer. {why}", retryable=True)


class ProxiedEndpoint:
    service: Service

    def __init__(self, settings: ProxySettings, seconds: float) -> None:
        """Loading the trusted certificates reads the disk, so make this in a thread."""
        self._wait_seconds = seconds * WAITING_SHARE
        try:
            self._client = httpx2.AsyncClient(
                base_url=f"{settings.url.rstrip('/')}/v1/hosts/{quote(settings.host_id, safe='')}",
                headers={"Authorization": f"Bearer {settings.token.get_secret_value()}"},
                timeout=httpx2.Timeout(seconds, connect=min(CONNECT_SECONDS, (seconds - self._wait_seconds) / 2)),
                verify=for_https(),
                event_hooks={"request": [upload_in_pieces]},
            )
        except (httpx2.InvalidURL, UnicodeError):
            raise Conflict(
                f"One of {setting('planner.proxy', 'url', 'token')} is malformed. Copy them again."
            ) from None

    async def connect(self) -> None:
        try:
            described = await self._request("GET", "service", min(FIRST_WAIT_SECONDS, self._wait_seconds))
            self.service = checked(Service, described, "service")
        except Invalid:
            raise PlannerError("That address is not a Nodkey proxy of this version.", code="proxy_mismatch") from None

    async def send(self, history: Sequence[Json], role: Role = "planner") -> Json:
        body = await serialise({"provider": self.service.provider, "history": history, "role": role})
        return await self._request("POST", "turns", self._wait_seconds, body)

    async def close(self) -> None:
        await self._client.aclose()

    async def _request(self, method: str, path: str, wait_seconds: float, content: bytes | None = None) -> Json:
        """Waits out the rate limit, or an outage of the proxy or its Redis. The proxy itself retries the provider."""
        loop = asyncio.get_running_loop()
        last_attempt_at = loop.time() + wait_seconds
        backoff = RETRY_SECONDS
        while True:
            asked_delay = 0
            try:
                response = await self._client.request(method, path, content=content)
                if response.is_success:
                    break
                failure = checked(_Failure, json_object(response.content, "The reply").get("error"), "error")
                asked_delay = int(response.headers.get("Retry-After", 0))
            except httpx2.RequestError as error:
                failure = _unreachable(failures.no_answer(error))
            except (Invalid, ValueError):  # Such as a load balancer's own error page.
                why = f"Something else gave HTTP {response.status_code}. Check the url, and that the proxy is running."
                failure = _unreachable(why)
            if failure.code not in PASSING_FAULTS or loop.time() >= last_attempt_at:
                raise failure.error()
            await asyncio.sleep(min(asked_delay or backoff, last_attempt_at - loop.time()))
            if not asked_delay:
                backoff *= 2
        return json_object(response.content, "The reply")
