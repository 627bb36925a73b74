"""Why a request to a model failed, and what the owner can do about it."""

import errno
import json
import socket
import ssl
from collections.abc import Iterator

import httpx2

from nodkey.core.planner import PlannerError
from nodkey.models.dialect import CONTEXT_FULL

DETAIL_CHARACTERS = 300
KEY_REFUSED = "provider_key"
# How the providers say that a conversation cannot continue. A new one can.
OUTGROWN = ("prompt is too long", "context length", "context window", "context size", "a different conversation")

_CLOCK = "Check this box's date and time, which a Pi takes from the network."
# By the numbers in OpenSSL's x509_vfy.h.
_CERTIFICATE = {
    9: f"Its certificate is not valid yet. {_CLOCK}",
    10: f"Its certificate has expired. {_CLOCK} If they are right, renew the certificate.",
    62: "Its certificate is for another name. Use that name in the address.",
    64: "Its certificate is not for that IP address. Use the certificate's name in the address.",
}
_UNTRUSTED = (
    "Its certificate is not trusted. If the server or your network has its own authority, add that to this box's "
    "trusted certificates, or name its file in SSL_CERT_FILE."
)
_NO_ROUTE = "There is no route to it. Check this box's network, and that the server is switched on."
_SYSTEM = {
    errno.ECONNREFUSED: (
        "The connection was refused. Check the port, and that the server runs and listens to the network "
        "(for Ollama, OLLAMA_HOST=0.0.0.0)."
    ),
    errno.ENETUNREACH: _NO_ROUTE,
    errno.EHOSTUNREACH: _NO_ROUTE,
}


def no_answer(error: Exception) -> str:
    """The deepest cause that is known, and its cure."""
    if fault := certificate_fault(error):
        return fault
    for cause in reversed([*_causes(error)]):
        match cause:
            case ssl.SSLError() if getattr(cause, "reason", "") in ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE"):
                return "It does not speak TLS on that port. Check the port, or begin the address with http://."
            case socket.gaierror():
                return "Its name cannot be looked up. Check the spelling, and this box's network and DNS."
            case OSError(errno=int(number)) if number in _SYSTEM:
                return _SYSTEM[number]
            case httpx2.ProxyError():
                return "The web proxy refused to pass the request on. Check HTTPS_PROXY and what it allows."
            case httpx2.ConnectTimeout():
                return "The connection timed out. Check the address, any firewall, and that the server is on."
            case httpx2.TimeoutException():
                return "It took the connection, and then went silent. Check that the server is not stuck."
    return "The connection broke off. Check the server's log, and whether the address should be https."


def certificate_fault(error: Exception) -> str:
    """What is wrong with the certificate, and its cure. Empty if the certificate was not the cause."""
    for cause in _causes(error):
        if isinstance(cause, ssl.SSLCertVerificationError):
            return _CERTIFICATE.get(getattr(cause, "verify_code", 0), _UNTRUSTED)
    return ""


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """A name with several addresses fails once for each, in a group."""
    while error:
        yield error
        if isinstance(error, BaseExceptionGroup):
            for each in error.exceptions:
                yield from _causes(each)
        error = error.__cause__ or error.__context__


def refusal(response: httpx2.Response, key: str) -> PlannerError:
    """The server's own words are kept, since they often hold the cure."""
    status = response.status_code
    code, detail = _explanation(response)
    if len(key) > len("none"):  # That word stands in for the key of a server that takes none.
        detail = detail.replace(key, "[key]")
    detail = detail[:DETAIL_CHARACTERS]
    if "policy" in code:
        return PlannerError(f"The provider declined to go on: {detail}", code="model_refused")
    if status == 401:  # Without the detail, which can quote a part of the key.
        return PlannerError(
            "The provider does not accept the API key. Copy it again, or make a new one.", code=KEY_REFUSED
        )
    if status == 403:
        return PlannerError(f"The provider does not allow this key that request: {detail}", code=KEY_REFUSED)
    if status == 413 or (status in (400, 500) and any(sign in detail.lower() for sign in OUTGROWN)):
        return PlannerError(f"The conversation is more than the model can take: {detail}", code=CONTEXT_FULL)
    if status == 429:
        message = f"The provider's rate limit or quota is used up: {detail}"
        return PlannerError(message, code="provider_rate_limit", retryable=True)
    if status >= 500:
        state = "is overloaded or out of order. Try again later. It says" if status > 500 else "failed"
        return PlannerError(
            f"The provider {state} (HTTP {status}): {detail}", code="provider_unavailable", retryable=True
        )
    cure = ""
    if "anthropic-workspace-id" in detail or (status == 404 and "workspace" in detail.lower()):
        cure = " Beside the API key, give the ID of a workspace that it may use, such as wrkspc_01Ab."
    elif status == 404:
        cure = " Check the model's name and the address. A local server's usually ends in /v1."
    elif 300 <= status < 400:
        cure = " Nodkey follows no redirect, so give the final address."
    return PlannerError(
        f"The provider rejected the request (HTTP {status}).{cure} It says: {detail}", code="provider_rejected"
    )


def _explanation(response: httpx2.Response) -> tuple[str, str]:
    """The error's code and message. Servers nest them in several ways, and a gateway may answer with a web page."""
    try:
        body = json.loads(response.content)
    except (ValueError, RecursionError):
        body = "" if response.text.lstrip().startswith("<") else response.text
    if isinstance(body, dict):
        body = body.get("error", body)
    fields = body if isinstance(body, dict) else {}
    words = fields.get("message") or fields.get("detail") or body or response.reason_phrase
    return str(fields.get("code") or fields.get("type")), " ".join(str(words).split())
