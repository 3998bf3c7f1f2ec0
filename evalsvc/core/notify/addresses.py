"""Decides where a webhook may go. Nothing here opens a connection or looks up a name."""

import re
from collections.abc import Collection, Sequence
from ipaddress import IPv6Address, ip_address, ip_network

import httpx

from evalsvc.refusal import Refusal

_HOST = re.compile(rb"[\w.:-]+")
_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")


def parse_target(url: str) -> httpx.URL:
    try:
        target = httpx.URL(url)
        has_host = target.host and _HOST.fullmatch(target.raw_host)
        usable = target.scheme in ("http", "https") and has_host and 0 < (target.port or 80) < 65536
    except (httpx.InvalidURL, UnicodeError):
        usable = False
    if not usable or target.userinfo:
        detail = "A webhook's `url` is an http or https address without a user or password in it."
        raise Refusal.malformed("invalid_request", detail)
    return target


def check_addresses(host: str, addresses: Sequence[str], allowed_hosts: Collection[str]) -> None:
    """Every address that the host resolves to must be public, unless the operator allows that host."""
    if host.lower() not in {allowed.lower() for allowed in allowed_hosts} and not all(map(is_public, addresses)):
        detail = f"{host} is not a public address. The operator can allow it in EVALSVC_WEBHOOK_ALLOWED_HOSTS."
        raise Refusal.impossible("address_not_allowed", detail)


def addresses_in(host: str) -> list[str]:
    """What can be told about a host without resolving it."""
    try:
        return [str(ip_address(host))]
    except ValueError:
        return ["127.0.0.1"] if host.rstrip(".").rpartition(".")[2] == "localhost" else []


def is_public(text: str) -> bool:
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        # These forms carry an IPv4 address, which is where the packets end up.
        if address in _NAT64:
            return is_public(str(ip_address(int(address) & 0xFFFFFFFF)))
        if inner := address.ipv4_mapped or address.sixtofour:
            return is_public(str(inner))
        return address in _GLOBAL_UNICAST and address.is_global
    return address.is_global and not address.is_multicast
