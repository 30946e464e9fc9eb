# SPDX-License-Identifier: GPL-2.0-or-later
"""Every capture in captures/, field by field against the Python codec.

Wireshark's own dissectors find the UDP payloads, so any link type or tunnel will do.
"""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import pytest

import expected
import shark
from craft import PORT

FOLDER = shark.ROOT / "captures"
CAPTURES = sorted(set(FOLDER.glob("**/*.pcap*")) - set(FOLDER.glob("roce/*")))
LAYERS = "ip ipv6 icmp icmpv6 udp srd"


def layers_of(capture, *arguments):
    # A sprayed source port may by chance be another protocol's.
    text = shark.tshark("-o", "udp.try_heuristic_first:TRUE", "-T", "json", "-J", LAYERS,
                        *arguments, capture=capture)
    return [[(name, shark.flatten(tree, shark.Fields())) for name, tree in layers
             if isinstance(tree, list)] for layers in shark.frames_of(text)]


def output_of(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout


@pytest.fixture(scope="module")
def runs():
    """For each capture, its frames after one pass and after two.

    Starting tshark is most of the cost, so the captures are joined end to end.
    """
    shark.home_with()
    joined = output_of("mergecap", "-a", "-I", "none", "-w", "-", *CAPTURES)
    counts = output_of("capinfos", "-T", "-r", "-M", "-c", *CAPTURES).splitlines()
    with ThreadPoolExecutor() as pool:
        one, two = pool.map(lambda arguments: layers_of(joined, *arguments), [(), ("-2",)])
    streams = expected.Streams()
    frames = zip(one, two, [expectation(layers, streams) for layers in one], strict=True)
    return {path: list(islice(frames, int(line.split()[-1])))
            for path, line in zip(CAPTURES, counts, strict=True)}


def packets_of(layers):
    return [fields for name, fields in layers if name == "srd"]


def expectation(layers, streams):
    """For each packet in the frame's innermost UDP payload: its bytes, size and stream."""
    last = dict(layers)
    if "udp.payload" not in last.get("udp", {}) or {"icmp", "icmpv6"} & set(last):
        return []
    udp = last["udp"]
    ip = [name for name, _ in layers if name in ("ip", "ipv6")][-1]
    source = last[ip].text(f"{ip}.src")
    destination = last[ip].text(f"{ip}.dst"), udp.number("udp.dstport")
    pieces = expected.split(udp.bytes("udp.payload"), udp.number("udp.length") - 8)
    if not packets_of(layers):
        # Foreign traffic, or a packet that the heuristic cannot be sure of.
        data, size = pieces[0]
        is_unsure = len(data) < size or expected.cause_of(data)
        is_on_port = destination[1] == PORT and udp.number("udp.srcport") >= PORT
        return [] if is_unsure and not is_on_port else pieces
    packets = []
    for data, size in pieces:
        stream = None
        fields = expected.header_fields(data)
        is_whole = expected.has_whole_header(data)
        if is_whole and not expected.cause_of_cut(data, size):
            stream = streams.of(fields, source, destination)
        packets.append((data, size, stream))
    return packets


def test_there_are_captures():
    assert CAPTURES


@pytest.mark.parametrize("path", CAPTURES, ids=lambda path: str(path.relative_to(FOLDER)))
def test_capture(runs, path):
    assert any(wanted for _, _, wanted in runs[path])
    for number, (one_pass, two_passes, wanted) in enumerate(runs[path], 1):
        shown = packets_of(one_pass)
        assert ([packet.without(shark.FORWARD_LINKS) for packet in shown]
                == [packet.without(shark.FORWARD_LINKS) for packet in packets_of(two_passes)])
        if not wanted:
            assert not any("stream" in packet for packet in shown), f"frame {number}"
            continue
        assert len(shown) == len(wanted), f"frame {number}"
        for packet, (data, size, stream) in zip(shown, wanted):
            expected.check_packet(packet, data, size)
            assert packet.number("stream") == stream, f"frame {number}"
