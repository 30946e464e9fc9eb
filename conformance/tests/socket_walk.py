"""socket_walk.py SEED OWN PEER: makes a seeded series of calls on sockets, and prints each result.

Whatever it sends to the peer is to come back. Ports that the kernel chose are printed by the order
in which they appear, so a run on a real network and one under the supervisor print the same.
"""
import errno
import fcntl
import os
import random
import select
import socket
import struct
import sys
import termios
import time
import zlib
from socket import IPPROTO_IP, IPPROTO_IPV6, IPPROTO_UDP, SOL_SOCKET

STEPS = 250
EXPERIMENTAL = 253
PEER_PORTS = 7000, 7001
OWN_PORTS = 0, 0, 5000, 5001
IP_PKTINFO, IP_MTU_DISCOVER, IP_RECVERR, IP_RECVTTL, IP_RECVTOS, IP_MTU = 8, 10, 11, 12, 13, 14
IPV6_MTU_DISCOVER, IPV6_MTU = 23, 24
UDP_CORK, UDP_SEGMENT, UDP_GRO = 1, 103, 104
SO_TIMESTAMPNS, SIOCGIFMTU = 35, 0x8921

draw = random.Random(int(sys.argv[1]))
own, peer = sys.argv[2:4]
family = socket.AF_INET6 if ":" in own else socket.AF_INET
OPTIONS = [(SOL_SOCKET, socket.SO_REUSEADDR, 1), (SOL_SOCKET, socket.SO_BROADCAST, 1),
           (SOL_SOCKET, socket.SO_SNDBUF, 100000), (SOL_SOCKET, socket.SO_RCVBUF, 200000),
           (SOL_SOCKET, SO_TIMESTAMPNS, 1), (SOL_SOCKET, 999, 1), (IPPROTO_UDP, UDP_GRO, 1),
           (IPPROTO_UDP, UDP_SEGMENT, 500), (IPPROTO_UDP, UDP_SEGMENT, 0),
           (IPPROTO_UDP, UDP_CORK, 0)]
if family == socket.AF_INET:
    OPTIONS += [(IPPROTO_IP, IP_PKTINFO, 1), (IPPROTO_IP, IP_RECVTTL, 1),
                (IPPROTO_IP, IP_RECVTOS, 1),
                (IPPROTO_IP, socket.IP_TOS, 2), (IPPROTO_IP, IP_MTU_DISCOVER, 2),
                (IPPROTO_IP, IP_RECVERR, 1), (IPPROTO_IP, IP_MTU, 1)]
else:
    OPTIONS += [(IPPROTO_IPV6, socket.IPV6_RECVPKTINFO, 1),
                (IPPROTO_IPV6, socket.IPV6_RECVTCLASS, 1),
                (IPPROTO_IPV6, socket.IPV6_RECVHOPLIMIT, 1), (IPPROTO_IPV6, socket.IPV6_TCLASS, 1),
                (IPPROTO_IPV6, IPV6_MTU_DISCOVER, 2), (IPPROTO_IPV6, IPV6_MTU, 1400)]
sockets = []
originals = {}
chosen_ports = {}


def own_address(one):
    """The kernel chooses at random, and so may give two sockets the same port in turn."""
    address, port = one.getsockname()[:2]
    if port in (*OWN_PORTS, EXPERIMENTAL):
        return address, port
    return address, chosen_ports.setdefault((originals[one], port), f"chosen {len(chosen_ports)}")


def payload():
    return draw.randbytes(draw.choice([0, 1, 64, 1200, 1452, 1472, 1473, 4000, 9000, 70000]))


def destination(one):
    return peer, 0 if one.type == socket.SOCK_RAW else draw.choice(PEER_PORTS)


def create(_):
    is_raw = draw.random() < 0.15
    one = socket.socket(family,
                        *([socket.SOCK_RAW, EXPERIMENTAL] if is_raw else [socket.SOCK_DGRAM]))
    one.setblocking(False)
    sockets.append(one)
    originals[one] = len(originals)
    return is_raw


def duplicate(one):
    sockets.append(one.dup())
    originals[sockets[-1]] = originals[one]


def close(one):
    if len(sockets) > 2:
        sockets.remove(one)
        one.close()


def bind(one):
    one.bind((draw.choice([own, own, "", peer]), draw.choice(OWN_PORTS)))


def connect(one):
    one.connect(destination(one))


def shutdown(one):
    if draw.random() < 0.3:
        one.shutdown(draw.choice([socket.SHUT_RD, socket.SHUT_WR]))


def names(one):
    return own_address(one), one.getpeername()[:2]


def set_option(one):
    one.setsockopt(*draw.choice(OPTIONS))


def get_option(one):
    return one.getsockopt(*draw.choice(OPTIONS)[:2])


def ioctls(one):
    waiting = struct.unpack("i", fcntl.ioctl(one, termios.FIONREAD, bytes(4)))
    return waiting, fcntl.ioctl(one, SIOCGIFMTU, b"eth0".ljust(40, b"\0"))[16:20]


def send_to(one):
    return one.sendto(payload(), destination(one))


def write(one):
    return os.writev(one.fileno(), [payload(), b"end"])


def send_segments(one):
    size = struct.pack("H", draw.choice([300, 1200, 2000]))
    return one.sendmsg([payload()], [(IPPROTO_UDP, UDP_SEGMENT, size)], 0, destination(one))


def send_corked(one):
    to = destination(one)
    return one.sendto(b"head", socket.MSG_MORE, to), one.sendto(b"tail", to)


def control(level, kind, data):
    if (level, kind) != (SOL_SOCKET, SO_TIMESTAMPNS):
        return level, kind, data.hex()
    return "is recent", 0 <= time.time() - struct.unpack("qq", data)[0] < 100


def receive(one):
    flags = draw.choice([0, 0, 0, socket.MSG_PEEK, socket.MSG_TRUNC, socket.MSG_ERRQUEUE])
    data, controls, result, source = one.recvmsg(draw.choice([100, 65536]), 512, flags)
    if one.type == socket.SOCK_RAW and family == socket.AF_INET:
        data = data[20:]  # the header has an id
    return (len(data), zlib.crc32(data), [control(*each) for each in controls], result,
            source and source[:2])


def read(one):
    return len(os.read(one.fileno(), 65536))


def poll(_):
    return [[sockets.index(one) for one in ready] for ready in select.select(*[sockets] * 3, 0)]


def await_echoes():
    """The peer answers in order."""
    marker.sendto(b"", (peer, PEER_PORTS[0]))
    marker.recv(1)


CALLS = [create, duplicate, close, bind, connect, shutdown, names, own_address, ioctls, read, poll,
         write, send_segments, send_corked, get_option, *[set_option, send_to] * 3, *[receive] * 6]
marker = socket.socket(family, socket.SOCK_DGRAM)
create(None)
for step in range(STEPS):
    call, chosen = draw.choice(CALLS), draw.choice(sockets)
    try:
        outcome = call(chosen)
    except OSError as error:
        outcome = errno.errorcode[error.errno]
    print(step, call.__name__, outcome)
    await_echoes()
