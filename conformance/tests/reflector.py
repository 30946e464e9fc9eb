"""reflector.py OWN COMMAND...: runs a command on a veth pair whose far end sends every IP packet
back, with the addresses and UDP ports swapped. It is to be started in a new network namespace."""
import os
import socket
import subprocess
import sys
import threading

ETHERNET, EVERY_PROTOCOL, UDP, FRAGMENT = 14, 3, 17, 44


def swap(frame, at, size):
    frame[at:at + 2 * size] = frame[at + size:at + 2 * size] + frame[at:at + size]


def reflect(far):
    while True:
        frame, (_, _, kind, _, _) = far.recvfrom(1 << 17)
        frame = bytearray(frame)
        packet = frame[ETHERNET:]
        if packet[0] >> 4 == 4:
            swap(frame, ETHERNET + 12, 4)
            protocol, start, is_first = packet[9], 20, not (packet[6] & 31 or packet[7])
        else:
            swap(frame, ETHERNET + 8, 16)
            protocol, start, is_first = packet[6], 40, True
            if protocol == FRAGMENT:
                protocol, start, is_first = packet[40], 48, not (packet[42] or packet[43] & 248)
        if protocol == UDP and is_first:
            swap(frame, ETHERNET + start, 2)
        if kind != socket.PACKET_OUTGOING and protocol in (UDP, 253):
            far.send(frame)


def main(own, *command):
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])  # veth keeps order on one processor
    family, prefix = ("-6", "64 nodad") if ":" in own else ("-4", "24")
    for words in ["link add eth0 index 2 gso_max_segs 1 type veth peer name far index 3",
                  "link set lo up", "link set far addrgenmode none up",
                  "link set eth0 addrgenmode none arp off up",
                  f"{family} address add {own}/{prefix} dev eth0"]:
        subprocess.run(["ip", *words.split()], check=True)
    subprocess.run(["ethtool", "--offload", "eth0", "tx", "off"], check=True, capture_output=True)
    far = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(EVERY_PROTOCOL))
    far.bind(("far", EVERY_PROTOCOL))
    threading.Thread(target=reflect, args=[far], daemon=True).start()
    return subprocess.run(command).returncode


sys.exit(main(*sys.argv[1:]))
