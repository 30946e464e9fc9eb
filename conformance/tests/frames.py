"""Builds captures in many formats and encapsulations from the packets of a plain one."""
import collections
import struct

Datagram = collections.namedtuple("Datagram", "time source destination ports payload")
ETHERNET, RAW, NULL, LOOP, SLL, SLL2 = 1, 101, 0, 108, 113, 276
OUTER = bytes([198, 51, 100, 1]), bytes([198, 51, 100, 2])


def read(path):
    """Reads a pcap that srdlab wrote: raw IP, nanoseconds, the host's byte order."""
    data, at, datagrams = path.read_bytes(), 24, []
    assert struct.unpack_from("=I16xI", data) == (0xA1B23C4D, RAW)
    while at < len(data):
        seconds, fraction, size, _ = struct.unpack_from("=4I", data, at)
        ip = data[at + 16:at + 16 + size]
        at += 16 + size
        source, destination, udp = ((ip[12:16], ip[16:20], ip[20:]) if ip[0] >> 4 == 4
                                    else (ip[8:24], ip[24:40], ip[40:]))
        datagrams.append(Datagram(seconds * 10**9 + fraction, source, destination,
                                  struct.unpack_from(">HH", udp), udp[8:]))
    return datagrams


def udp(ports, payload):
    """The checksum is wrong, as offload leaves it."""
    return struct.pack(">4H", *ports, 8 + len(payload), 0xBAD) + payload


def ip(source, destination, protocol, body, options=b"", ttl=64):
    if len(source) == 16:
        return struct.pack(">IHBB", 6 << 28, len(body), protocol, ttl) + source + destination + body
    size = 20 + len(options)
    return struct.pack(">BxH2xHBB2x", 0x40 | size // 4, size + len(body), 0x4000, ttl,
                       protocol) + source + destination + options + body


def raw(datagram, **options):
    return ip(datagram.source, datagram.destination, 17, udp(datagram.ports, datagram.payload),
              **options)


def ether_type(packet):
    return b"\x08\x00" if packet[0] >> 4 == 4 else b"\x86\xdd"


def ethernet(packet, tags=b""):
    return b"\x02\0\0\0\0\x01\x02\0\0\0\0\x02" + tags + ether_type(packet) + packet


def sll(packet, kind=0):
    return struct.pack(">3H8x", kind, 1, 6) + ether_type(packet) + packet


def sll2(packet, interface=1):
    return ether_type(packet) + struct.pack(">2xIHBB8x", interface, 1, 0, 6) + packet


def gre(flags, protocol, body):
    return ethernet(ip(*OUTER, 47, struct.pack(">HH", flags, protocol) + body))


def in_udp(port, body):
    return ethernet(ip(*OUTER, 17, udp((50000, port), body)))


def pcap(link, frames, order="<", nano=True, snap=1 << 18, magic=None, padding=b""):
    """Frames are (time, bytes)."""
    parts = [struct.pack(order + "IHH8xII", magic or (0xA1B23C4D if nano else 0xA1B2C3D4), 2, 4,
                         snap, link)]
    for time, frame in frames:
        parts += [struct.pack(order + "4I", time // 10**9, time % 10**9 // (1 if nano else 1000),
                              min(len(frame), snap), len(frame)), padding, frame[:snap]]
    return b"".join(parts)


def clean(datagrams, **options):
    return pcap(RAW, [(datagram.time, raw(datagram)) for datagram in datagrams], **options)


def block(kind, body, order="<"):
    body += bytes(-len(body) % 4)
    size = struct.pack(order + "I", len(body) + 12)
    return struct.pack(order + "I", kind) + size + body + size


def pcapng(interfaces, frames, order="<", between=b""):
    """Interfaces are (link, if_tsresol, if_tsoffset), and frames (interface, time, bytes)."""
    parts = [block(0x0A0D0D0A, struct.pack(order + "IHHq", 0x1A2B3C4D, 1, 0, -1), order)]
    for link, resolution, offset in interfaces:
        parts.append(block(1, struct.pack(order + "H6xHH5s3xHHB3xHHq4x", link, 2, 5, b"eth10", 9, 1,
                                          resolution, 14, 8, offset), order))
    for interface, time, frame in frames:
        _, resolution, offset = interfaces[interface]
        rate = 2**(resolution - 128) if resolution > 127 else 10**resolution
        ticks = -((offset * 10**9 - time) * rate // 10**9)
        parts += [block(6, struct.pack(order + "5I", interface, ticks >> 32, ticks & 0xFFFFFFFF,
                                       len(frame), len(frame)) + frame, order), between]
    return b"".join(parts)
