"""A connection to the owner's broker, over which nothing but STOP, and a test of it, can come in."""

import asyncio
import logging
import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import aiomqtt
import httpx2
from aiomqtt.exceptions import MqttConnectError
from paho.mqtt.client import MQTTMessage
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from nodkey.config.tables import MqttSettings
from nodkey.core.client_tls import lenient
from nodkey.core.errors import Invalid, Unavailable
from nodkey.core.setting_names import page_of
from nodkey.core.urls import at_home, host_of
from nodkey.server.mqtt.messages import OFFLINE, STOP, TEST, BoxMessages

ANSWER_SECONDS = 10
KEEPALIVE_SECONDS = 15  # The broker sends the last will after one and a half of these.
MAX_PACKET_BYTES = 1024  # The broker drops whatever is larger, so it costs the box nothing.
SESSION_SECONDS = 86_400  # For how long the broker keeps a STOP for a box that it has lost.
TABLE = f"under {page_of('mqtt')}"

_silent_log = logging.Logger("mqtt", logging.CRITICAL)  # The owner gets one alert, not a line for each attempt.


def _word(payload: bytes | bytearray) -> str:
    return payload.strip().upper().decode(errors="replace")


class _OneStop(asyncio.Queue[aiomqtt.Message]):
    """However much comes, at most one message waits, and a STOP never waits behind anything else."""

    def put_nowait(self, message: aiomqtt.Message) -> None:
        # A retained STOP was meant for whatever ran when it was sent.
        if self.empty() and not message.retain and _word(message.payload) == STOP:
            super().put_nowait(message)


class Client(aiomqtt.Client):
    heard: Callable[[str], None]  # Is given the topic of each STOP or TEST, retained or not.
    _refusal: ReasonCode | None = None

    async def retain(self, topic: str, payload: str) -> ReasonCode | None:
        """Why the broker refused it, if it did. Call it for one message at a time."""
        await self.publish(topic, payload, qos=1, retain=True)
        return self._refusal

    def _on_message(self, client: Any, userdata: Any, message: MQTTMessage) -> None:
        if _word(message.payload) in (STOP, TEST):
            self.heard(message.topic)
        super()._on_message(client, userdata, message)

    def _on_publish(self, client: Any, userdata: Any, mid: int, reason_code: ReasonCode, properties: Any) -> None:
        """The library takes a refusal for success."""
        self._refusal = reason_code if reason_code.is_failure else None
        super()._on_publish(client, userdata, mid, reason_code, properties)

    def leave(self, connecting: asyncio.Future[object], for_good: bool) -> None:
        """Waits for nothing, and has the broker send the last will, which a plain DISCONNECT would withdraw."""
        if not connecting.cancelled():
            connecting.exception()
        self._disconnected.add_done_callback(lambda end: end.cancelled() or end.exception())
        session = Properties(PacketTypes.DISCONNECT)  # type: ignore[no-untyped-call]
        session.SessionExpiryInterval = 0 if for_good else SESSION_SECONDS
        self._client.disconnect(ReasonCode(PacketTypes.DISCONNECT, "Disconnect with will message"), session)


def tls_context(settings: MqttSettings, data_dir: Path) -> ssl.SSLContext | None:
    """The TLS context for the broker, if it takes one. This checks the address too, and reads the disk."""
    url = httpx2.URL(settings.url) if host_of(settings.url) else None
    if url is None or url.userinfo or url.raw_path != b"/":
        raise Invalid(f"Write the address {TABLE} as mqtts://host, or mqtts://host:port, with nothing more.")
    if url.scheme == "mqtt":
        if not at_home(settings.url):
            raise Invalid(f"The broker is outside your network, so its address {TABLE} must begin with mqtts.")
        return None
    try:
        return lenient(ssl.create_default_context(cafile=settings.authority and data_dir / settings.authority))
    except (OSError, ValueError):
        raise Invalid(f"The authority {TABLE} is not a readable PEM certificate.") from None


@asynccontextmanager
async def connected(
    settings: MqttSettings, tls: ssl.SSLContext | None, box: BoxMessages, heard: Callable[[str], None], catch_up: bool
) -> AsyncIterator[Client]:
    """With `catch_up`, a STOP that was sent since the last connection broke is delivered now."""
    limits = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
    limits.MaximumPacketSize = MAX_PACKET_BYTES
    limits.SessionExpiryInterval = SESSION_SECONDS
    url = httpx2.URL(settings.url)
    client = Client(
        url.host,
        url.port or (8883 if tls else 1883),
        username=settings.username,
        password=settings.password.get_secret_value() if settings.password else None,
        tls_context=tls,
        identifier=f"nodkey-{box.id}",
        protocol=aiomqtt.ProtocolVersion.V5,
        clean_start=not catch_up,
        will=aiomqtt.Will(box.topic("online"), OFFLINE, qos=1, retain=True),
        keepalive=KEEPALIVE_SECONDS,
        timeout=ANSWER_SECONDS,
        properties=limits,
        queue_type=_OneStop,
        logger=_silent_log,
    )
    client.heard = heard
    for_good = False
    # The client connects in a thread, which cannot be cancelled. So it leaves only once that thread has ended.
    connecting: asyncio.Future[object] = asyncio.ensure_future(client.__aenter__())
    try:
        await asyncio.shield(connecting)
        yield client
    except aiomqtt.MqttError as error:
        raise Unavailable(_advice(error, was_connected=connecting.exception() is None)) from None
    except asyncio.CancelledError:  # Nodkey is ending, or has other settings.
        for_good = True
        raise
    finally:
        connecting.add_done_callback(lambda _: client.leave(connecting, for_good))


def _advice(error: aiomqtt.MqttError, was_connected: bool) -> str:
    if was_connected:
        return "The broker hung up, or stopped answering. If that goes on, check that no other box has this one's id."
    if isinstance(error, MqttConnectError):
        return f"The broker refused this box: {error.rc}. Check username and password {TABLE}."
    cause = error.__context__
    if isinstance(cause, ssl.SSLCertVerificationError):
        return f"The broker's certificate is not trusted: {cause.verify_message.rstrip('.')}. Check authority {TABLE}."
    return f"No answer from the broker. Check the network, the address {TABLE}, and that it speaks MQTT 5."
