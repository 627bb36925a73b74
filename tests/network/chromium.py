"""A Chromium that checks certificates, and trusts what its owner has installed."""

import os
import shutil
import subprocess
from contextlib import asynccontextmanager

from playwright.async_api import async_playwright

from tests.browser.phone import QUIET


def install(home, authority):
    """Chromium on Linux takes its user's authorities from this NSS database."""
    (store := home / ".pki/nssdb").mkdir(parents=True)
    for arguments in (["-N", "--empty-password"], ["-A", "-n", "box", "-t", "C,,", "-i", authority]):
        subprocess.run(["certutil", "-d", f"sql:{store}", *arguments], check=True)


@asynccontextmanager
async def checking_phone(home, **options):
    """Every name leads to loopback."""
    arguments = [*QUIET, "--no-proxy-server", "--host-resolver-rules=MAP * 127.0.0.1"]
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=arguments, env=os.environ | {"HOME": str(home)}
        )
        size = {"width": 390, "height": 720}
        context = await browser.new_context(viewport=size, has_touch=True, is_mobile=True, **options)
        context.set_default_timeout(40_000)
        yield await context.new_page()
        await browser.close()
