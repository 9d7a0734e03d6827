"""Opens the ports that Skytally listens on, and finds the addresses at which others reach them."""

import errno
import ipaddress
import os
import socket

import psutil

from detector.errors import UserError

EVERY_NETWORK = "0.0.0.0"
_VIRTUAL = (
    "docker", "br-", "virbr", "veth", "vmnet", "vbox", "utun", "tun", "tailscale",
    "virtualbox", "vmware",
)  # fmt: skip


def bound_socket(host: str, port: int, kind: socket.SocketKind) -> socket.socket:
    listener = socket.socket(socket.AF_INET, kind)
    try:
        if kind == socket.SOCK_STREAM and os.name == "posix":  # on Windows it would share the port
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        if error.errno == errno.EADDRINUSE:
            message = f"Port {port} is in use. Close what uses it, or choose another."
            raise UserError(message) from None
        raise UserError(
            f"Skytally cannot listen on {host}, port {port} ({error.strerror}). Use one of this "
            "computer's own addresses, and a port above 1023."
        ) from None
    return listener


def own_addresses() -> dict[str, str]:
    """Maps this computer's addresses to their networks' names, likeliest first. Nothing is sent."""
    up = {name for name, state in psutil.net_if_stats().items() if state.isup}
    found = {
        each.address: name
        for name, addresses in psutil.net_if_addrs().items()
        for each in addresses
        if name in up and each.family == socket.AF_INET
    }

    def unlikeliness(address: str) -> tuple[bool, ...]:
        virtual = found[address].lower().startswith(_VIRTUAL)
        unassigned = ipaddress.ip_address(address).is_link_local  # idle adapters take these
        return virtual, unassigned, not address.startswith("192.168.")

    real = (address for address in found if not ipaddress.ip_address(address).is_loopback)
    return {address: found[address] for address in sorted(real, key=unlikeliness)}


def reachable_hosts(listening_on: str) -> list[str]:
    """Returns the likeliest few addresses at which a sender reaches a listener on that host."""
    return list(own_addresses())[:3] if listening_on == EVERY_NETWORK else [listening_on]
