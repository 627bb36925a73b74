"""A run keeps the settings that it began with, but for one: consent that is withdrawn is withdrawn now."""

from nodkey.config.live import LiveSettings
from nodkey.core.signal import Signal
from nodkey.gate import halts
from nodkey.run.runs import Runs

WITHDRAWN = halts.failure("consent_withdrawn", "Consent to send screenshots and files was withdrawn, so the run ended.")


async def halt_on_withdrawn_consent(live: LiveSettings, runs: Runs, changed: Signal) -> None:
    while True:
        await changed.until(lambda: live.current.planner.consent_to_send_screenshots)
        await changed.until(lambda: not live.current.planner.consent_to_send_screenshots)
        async with runs.starting:  # A run that is being launched may have read the consent already.
            if (run := runs.current) and not run.kind.by_hand:
                run.gate.halt(WITHDRAWN)
