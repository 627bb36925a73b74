"""Whether an address is in the owner's own network."""

from ipaddress import ip_address, ip_network

from nodkey.urls import host_of

# Named one by one, because `is_private` also admits tunnel ranges that cross the internet.
HOME_NETWORKS = tuple(
    map(ip_network, ("127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "::1/128", "fc00::/7"))
)


def at_home(url: str) -> bool:
    host = host_of(url)
    try:
        return host == "localhost" or host.endswith(".local") or any(ip_address(host) in net for net in HOME_NETWORKS)
    except ValueError:
        return False
