"""Sends a conversation through `nodkey proxy`, which holds the key and chooses the model."""

import asyncio
from collections.abc import Sequence
from urllib.parse import quote

import httpx2
from pydantic import BaseModel, SecretStr

from nodkey.errors import Conflict, Invalid
from nodkey.models import failures
from nodkey.models.dialect import Json, Role, Service, checked, json_object, serialise, upload_in_pieces
from nodkey.planner import PlannerError
from nodkey.settings.config import Url
from nodkey.tomlfile import Table

ATTEMPTS = 4
CONNECT_SECONDS = 10
RETRY_SECONDS = 1


class ProxySettings(Table):
    url: Url
    host_id: str
    token: SecretStr
    bypass: bool = False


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
        try:
            self._client = httpx2.AsyncClient(
                base_url=f"{settings.url.rstrip('/')}/v1/hosts/{quote(settings.host_id, safe='')}",
                headers={"Authorization": f"Bearer {settings.token.get_secret_value()}"},
                timeout=httpx2.Timeout(seconds, connect=CONNECT_SECONDS),
                event_hooks={"request": [upload_in_pieces]},
            )
        except (httpx2.InvalidURL, UnicodeError):
            raise Conflict("The url or the token under [planner.proxy] is malformed. Copy them again.") from None

    async def connect(self) -> None:
        try:
            self.service = checked(Service, await self._request("GET", "service"), "service")
        except Invalid:
            raise PlannerError("That address is not a Nodkey proxy of this version.", code="proxy_mismatch") from None

    async def send(self, history: Sequence[Json], role: Role = "planner") -> Json:
        named = {} if role == "planner" else {"role": role}  # An older proxy knows only planners.
        body = await serialise({"provider": self.service.provider, "history": history, **named})
        return await self._request("POST", "turns", body)

    async def close(self) -> None:
        await self._client.aclose()

    async def _request(self, method: str, path: str, content: bytes | None = None) -> Json:
        """Tries again after the proxy's rate limit or a lost replica. The proxy itself retries the provider."""
        delay = 0
        for _ in range(ATTEMPTS):
            await asyncio.sleep(delay)
            try:
                response = await self._client.request(method, path, content=content)
                if response.is_success:
                    break
                failure = checked(_Failure, json_object(response.content, "The reply").get("error"), "error")
                delay = int(response.headers.get("Retry-After", RETRY_SECONDS))
            except httpx2.RequestError as error:
                failure, delay = _unreachable(failures.no_answer(error)), RETRY_SECONDS
            except (Invalid, ValueError):  # Such as a load balancer's own error page.
                why = f"Something else gave HTTP {response.status_code}. Check the url, and that the proxy is running."
                failure, delay = _unreachable(why), RETRY_SECONDS
            if failure.code not in ("rate_limited", "proxy_unreachable"):
                raise failure.error()
        else:
            raise failure.error()
        return json_object(response.content, "The reply")
