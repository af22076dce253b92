"""Decides which addresses a skill may reach: the public internet, and what SKILLDESK_OUTBOUND_ALLOW lists."""

from collections.abc import Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

Address = IPv4Address | IPv6Address

# Internal addresses that some versions of Python take for public: Azure's and Oracle's metadata, and local IPv6.
_EXTRA_INTERNAL_NETWORKS = [
    ip_network(net) for net in ("168.63.129.16", "192.0.0.0/24", "fec0::/10", "64:ff9b:1::/48", "::/96")
]
_NAT64 = ip_network("64:ff9b::/96")


def _unwrap_ipv4(address: Address) -> Address:
    """Return the IPv4 address that is embedded in an IPv6 address, or else the address itself."""
    if isinstance(address, IPv4Address):
        return address
    translated = IPv4Address(int(address) & 0xFFFFFFFF) if address in _NAT64 else None
    return address.ipv4_mapped or address.sixtofour or translated or address


def is_public(address: Address) -> bool:
    return (
        address.is_global and not address.is_multicast and not any(address in net for net in _EXTRA_INTERNAL_NETWORKS)
    )


def _in_listed_network(address: Address, allowed: Sequence[str]) -> bool:
    for entry in allowed:
        with suppress(ValueError):  # The entry is a host name, not a network.
            if address in ip_network(entry, strict=False):
                return True
    return False


def may_reach(host: str, port: int, resolved: str, allowed: Sequence[str]) -> bool:
    address = _unwrap_ipv4(ip_address(resolved))
    named = not {host.lower(), f"{host.lower()}:{port}", f"{address}:{port}"}.isdisjoint(allowed)
    return named or is_public(address) or _in_listed_network(address, allowed)
