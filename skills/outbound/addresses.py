"""Which addresses a skill may reach: the public internet, and what SKILLDESK_OUTBOUND_ALLOW lists. Pure."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

Address = IPv4Address | IPv6Address

# They look public, or do to some versions of Python: Azure's and Oracle's metadata, and local uses of IPv6.
_ALSO_INTERNAL = [ip_network(net) for net in ("168.63.129.16", "192.0.0.0/24", "fec0::/10", "64:ff9b:1::/48", "::/96")]
_NAT64 = ip_network("64:ff9b::/96")


def _meant(address: Address) -> Address:
    """The IPv4 address that an IPv6 one may stand for."""
    if isinstance(address, IPv4Address):
        return address
    translated = IPv4Address(int(address) & 0xFFFFFFFF) if address in _NAT64 else None
    return address.ipv4_mapped or address.sixtofour or translated or address


def is_public(address: Address) -> bool:
    return address.is_global and not address.is_multicast and not any(address in net for net in _ALSO_INTERNAL)


def _within(address: Address, allowed: Sequence[str]) -> Iterator[bool]:
    for place in allowed:
        with suppress(ValueError):  # It is a host's name.
            yield address in ip_network(place, strict=False)


def may_reach(host: str, port: int, resolved: str, allowed: Sequence[str]) -> bool:
    address = _meant(ip_address(resolved))
    named = not {host.lower(), f"{host.lower()}:{port}", f"{address}:{port}"}.isdisjoint(allowed)
    return named or is_public(address) or any(_within(address, allowed))
