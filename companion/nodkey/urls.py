"""Checks the addresses that the owner sets. This is done at their use, so that the box starts even with a bad one."""

import httpx2


def host_of(url: str) -> str:
    """The host that a request would go to, as the client itself reads it. Empty if no request could be made."""
    try:
        parsed = httpx2.URL(url)
        parsed.raw_host.decode().encode("idna")  # As the resolver will: it refuses an empty or overlong label.
        usable = (parsed.port is None or 0 < parsed.port < 65_536) and ("%" not in parsed.host or ":" in parsed.host)
        return parsed.host if usable else ""
    except (httpx2.InvalidURL, UnicodeError):
        return ""


def malformed(url: str, key: str) -> str:
    """What to tell the owner, if `url` is no address. It is never quoted, since it can hold a password or a topic."""
    if host_of(url):
        return ""
    return f"The {key} is not an address. Write it as https://host/path, or https://host:port/path."
