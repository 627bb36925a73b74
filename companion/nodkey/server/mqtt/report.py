"""Keeps the broker told of how this box stands, and obeys its STOP. Nothing in a run ever waits for this."""

import asyncio
import re
import secrets
from collections.abc import Callable
from pathlib import Path

from nodkey.config.tables import MQTT_ID, MqttSettings
from nodkey.core.caller import Caller, Role
from nodkey.core.errors import Unavailable
from nodkey.core.files import write_whole
from nodkey.server.mqtt import broker, messages
from nodkey.server.mqtt.messages import ONLINE, STOP_ALL, BoxMessages
from nodkey.server.site import Site

PAUSE_SECONDS = 0.1  # After each report and each STOP, so that neither can flood the broker or the board's link.
ROUND_SECONDS = 30  # A proof of hearing lasts for one to two of these.
REFUSED = "Writing to the MQTT broker"
BROKER = Caller(0, Role.AGENT, "Someone on the MQTT broker", 0)


async def report(site: Site, settings: MqttSettings, link: str, online: Callable[[], None]) -> None:
    """Ends only by an error."""
    tls = await asyncio.to_thread(broker.tls_context, settings, site.data_dir)
    box = BoxMessages(settings.id or await asyncio.to_thread(_own_id, site.data_dir), site.settings.box.title, link)

    def heard(topic: str) -> None:
        is_news = not site.hearing.proven(topic)
        site.hearing.heard(topic)
        if is_news:
            site.changed.notify()

    # With no run open, a STOP that was missed has nothing left to end, and must not end some later run.
    catch_up = site.runs.is_busy
    async with broker.connected(settings, tls, box, heard, catch_up) as client:
        site.hearing.expect((STOP_ALL, box.topic("stop")))
        work = _obey(client, site), _tell(client, site, settings, box, online), _renew_proofs(client, site)
        jobs = [asyncio.create_task(job) for job in work]
        try:
            await asyncio.gather(*jobs)
        finally:
            for job in jobs:
                job.cancel()
            site.hearing.expect(())
            site.alerts.clear(REFUSED)


async def _subscribe(client: broker.Client, site: Site) -> None:
    for topic in site.hearing.topics:
        if any(getattr(answer, "is_failure", False) for answer in await client.subscribe(topic, qos=1)):
            raise Unavailable(f"The broker does not let this box read {topic}, so STOP could not reach it.")


async def _renew_proofs(client: broker.Client, site: Site) -> None:
    """Each subscription brings the retained TEST again, if the broker's rules still let it through."""
    while True:
        await asyncio.sleep(ROUND_SECONDS)
        site.hearing.next_round()
        site.changed.notify()
        await _subscribe(client, site)


async def _obey(client: broker.Client, site: Site) -> None:
    async for _ in client.messages:
        site.runs.stop(BROKER)
        await asyncio.sleep(PAUSE_SECONDS)


async def _tell(
    client: broker.Client, site: Site, settings: MqttSettings, box: BoxMessages, online: Callable[[], None]
) -> None:
    async def publish(topic: str, payload: str) -> None:
        """After a refusal the connection stays, since STOP may still come through it."""
        if why := await client.retain(topic, payload):
            root = topic.partition("/")[0]
            cure = f"Check its rules of access, and the ID and username {broker.TABLE}."
            site.alerts.show_once(REFUSED, f"The MQTT broker does not let this box write under {root}/: {why}. {cure}")

    await _subscribe(client, site)
    if settings.discovery_prefix:
        for topic, payload in messages.discovery(box, settings.discovery_prefix).items():
            await publish(topic, payload)
    online()
    # The state comes first, or the one that the broker kept from before would pass for today's.
    told = messages.flags(site, box)
    await publish(box.topic("state"), messages.state(box, told))
    await publish(box.topic("online"), ONLINE)
    while True:
        await asyncio.sleep(PAUSE_SECONDS)
        await site.changed.until(lambda: messages.flags(site, box) != told)  # noqa: B023, awaited at once
        told = messages.flags(site, box)
        await publish(box.topic("state"), messages.state(box, told))


def _own_id(data_dir: Path) -> str:
    """The id is random, since boxes often share a host name, and kept, so a renamed box stays the same device."""
    path = data_dir / "mqtt-id"
    try:
        if not (path.exists() and re.fullmatch(MQTT_ID, path.read_text(errors="replace").strip())):
            write_whole(path, secrets.token_hex(6).encode(), 0o644)
        return path.read_text().strip()
    except OSError as error:
        raise Unavailable(
            f"Cannot keep {path}: {error.strerror}. Check the disk, or set an ID {broker.TABLE}."
        ) from None
