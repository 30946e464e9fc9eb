"""Ordinary programs for the tunnel's tests, which know nothing of it.

serve: echoes TCP and UDP on port 5000.
tcp ADDRESS [INTERFACE]: for each number on its input, sends that many bytes and checks their echo.
udp ADDRESS SIZE...: sends a numbered datagram of each size, and prints the numbers that come back.
fragments DEVICE SOURCE ADDRESS: gives a TUN device a datagram in two IPv4 fragments whose id is 0,
  and prints the size of its echo.
"""
import contextlib
import random
import socket
import struct
import sys
import threading

PORT = 5000


def echo_stream(connection: socket.socket) -> None:
    while data := connection.recv(1 << 16):
        connection.sendall(data)


def datagram_socket() -> socket.socket:
    both = socket.socket(socket.AF_INET6, socket.SOCK_DGRAM)
    both.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
    return both


def serve() -> None:
    listener = socket.create_server(("", PORT), family=socket.AF_INET6, dualstack_ipv6=True)
    datagrams = datagram_socket()
    datagrams.bind(("", PORT))

    def accept() -> None:
        while True:
            threading.Thread(target=echo_stream, args=listener.accept()[:1]).start()

    threading.Thread(target=accept).start()
    print("ready", flush=True)
    while True:
        datagrams.sendto(*datagrams.recvfrom(1 << 16))


def tcp(address: str, interface: str = "") -> None:
    connection = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, interface.encode())
    connection.settimeout(60)
    connection.connect((address, PORT))
    echoes = connection.makefile("rb")
    for line in sys.stdin:
        data = random.randbytes(int(line))
        threading.Thread(target=connection.sendall, args=[data]).start()
        print("same" if echoes.read(len(data)) == data else "different",
              connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG), flush=True)


def udp(address: str, sizes: list[int]) -> None:
    datagrams = datagram_socket()
    datagrams.settimeout(3)
    sent = [n.to_bytes(4, "big") + random.randbytes(size - 4) for n, size in enumerate(sizes)]
    for data in sent:
        datagrams.sendto(data, (address if ":" in address else f"::ffff:{address}", PORT))
    with contextlib.suppress(TimeoutError):
        for _ in sent:
            print(sent.index(datagrams.recv(1 << 16)), flush=True)


def fragments(device: str, source: str, address: str) -> None:
    ether_type_ipv4, more_fragments = 0x0800, 0x2000
    echoes = socket.socket(type=socket.SOCK_DGRAM)
    echoes.bind((source, 0))
    echoes.settimeout(3)
    datagram = struct.pack("!4H32x", echoes.getsockname()[1], PORT, 40, 0)
    link = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM)
    for place, part in (more_fragments, datagram[:16]), (16 // 8, datagram[16:]):
        header = struct.pack("!BxHHHBBxx", 0x45, 20 + len(part), 0, place, 64, socket.IPPROTO_UDP)
        link.sendto(header + socket.inet_aton(source) + socket.inet_aton(address) + part,
                    (device, ether_type_ipv4))
    print(len(echoes.recv(99)))


if sys.argv[1] == "serve":
    serve()
elif sys.argv[1] == "tcp":
    tcp(*sys.argv[2:])
elif sys.argv[1] == "fragments":
    fragments(*sys.argv[2:])
else:
    udp(sys.argv[2], [int(size) for size in sys.argv[3:]])
