"""What the other tests assume of their servers."""

import socket

import pytest

from tests.servers import free_port, listening


def test_a_free_port_is_given_out_once():
    ports = [free_port() for _ in range(500)]
    assert len(set(ports)) == len(ports)


def test_a_free_port_refuses_until_its_server_starts():
    port = free_port()
    with pytest.raises(ConnectionRefusedError):
        listening(port)
    with socket.create_server(("127.0.0.1", port)):
        assert listening(port)
