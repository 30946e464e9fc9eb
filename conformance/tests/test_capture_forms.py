"""However a capture was taken and saved, it gives the result of a clean one."""
import gzip
import random
import struct
import subprocess

import pytest

import frames as f
from lab import CAPTURES, audit, srdlab

EPOCH = 2_200_000_000 * 10**9  # in 2039
V4 = [datagram._replace(time=EPOCH + datagram.time // 1000 * 1000)
      for datagram in f.read(CAPTURES / "rdma.pcap")]
PREFIX = bytes.fromhex("20010db8") + bytes(8)
V6 = [datagram._replace(source=PREFIX + datagram.source, destination=PREFIX + datagram.destination)
      for datagram in V4]
VLAN = b"\x81\x00\x00\x07"
VXLAN = b"\x08\0\0\0\0\0\x07\0"


def each(link, wrap, datagrams=V4, **options):
    return f.pcap(link, [(d.time, wrap(f.raw(d))) for d in datagrams], **options)


def with_extensions(d):
    """Hop-by-hop options, a segment routing header on its way, AH, an atomic fragment, options."""
    next_stop = PREFIX + bytes(4)
    chain = (bytes([43, 0, 1, 4, 0, 0, 0, 0]) + bytes([51, 4, 4, 1, 1, 0, 0, 0]) + d.destination
             + next_stop + bytes([44, 4]) + bytes(22) + bytes([60, 0, 0, 0, 0, 0, 0, 1])
             + bytes([17, 1, 1, 12]) + bytes(12))
    return f.ip(d.source, next_stop, 0, chain + f.udp(d.ports, d.payload))


def on_four_interfaces(order):
    wraps = [f.ethernet, f.sll, bytes, lambda packet: b"\2\0\0\0" + packet]
    interfaces = [(f.ETHERNET, 6, 0), (f.SLL, 9, 0), (f.RAW, 12, EPOCH // 10**9),
                  (f.NULL, 128 + 30, -5)]
    return f.pcapng(interfaces, [(i % 4, d.time, wraps[i % 4](f.raw(d))) for i, d in enumerate(V4)],
                    order, between=f.block(0x7777, b"unknown", order))


def halves(save):
    return save(V4[:20]) + save(V4[20:])


FORMS = {
    "big-endian": f.clean(V4, order=">"),
    "microseconds": f.clean(V4, nano=False),
    "modified pcap": each(f.SLL, f.sll, nano=False, magic=0xA1B2CD34, padding=bytes(8)),
    "gzip": gzip.compress(f.clean(V4)),
    "pcapng": on_four_interfaces("<"),
    "pcapng, big-endian, gzip": gzip.compress(on_four_interfaces(">")),
    "two sections": halves(lambda part: f.pcapng([(f.RAW, 9, 0)],
                                                 [(0, d.time, f.raw(d)) for d in part],
                                                 ">" if len(part) == 20 else "<")),
    "joined with cat": halves(f.clean),
    "two gzip members": gzip.compress(f.clean(V4)[:999]) + gzip.compress(f.clean(V4)[999:]),
    "FCS": each(f.ETHERNET, lambda packet: f.ethernet(packet) + b"FCS!"),
    "announced FCS": each(f.ETHERNET | 0x24000000, lambda packet: f.ethernet(packet) + b"FCS!"),
    "VLAN": each(f.ETHERNET, lambda packet: f.ethernet(packet, VLAN)),
    "QinQ": each(f.ETHERNET, lambda packet: f.ethernet(packet, b"\x88\xa8\x00\x09" + VLAN)),
    "MPLS": each(f.ETHERNET, lambda packet: bytes(12) + b"\x88\x47\0\1\0\x40\0\2\1\x40" + packet),
    "SLL": each(f.SLL, f.sll),
    "SLL2": each(f.SLL2, f.sll2),
    "loopback": each(f.NULL, lambda packet: b"\2\0\0\0" + packet),
    "loopback, other byte order": each(f.NULL, lambda packet: b"\0\0\0\2" + packet),
    "OpenBSD loopback": each(f.LOOP, lambda packet: b"\0\0\0\2" + packet),
    "link type IPv4": each(228, bytes),
    "IPv4 options": f.pcap(f.RAW, [(d.time, f.raw(d, options=b"\1" * 8)) for d in V4]),
    "IP length left to offload": each(f.ETHERNET, lambda p: f.ethernet(p[:2] + b"\0\0" + p[4:])),
    "VXLAN": each(f.ETHERNET, lambda p: f.in_udp(4789, VXLAN + f.ethernet(p, VLAN)) + b"FCS!"),
    "VXLAN on Linux's port": each(f.ETHERNET, lambda p: f.in_udp(8472, VXLAN + f.ethernet(p))),
    "Geneve": each(f.ETHERNET, lambda p: f.in_udp(6081, b"\1\0\x08\0" + bytes(8) + p)),
    "ERSPAN I": each(f.ETHERNET, lambda p: f.gre(0, 0x88BE, f.ethernet(p))),
    "ERSPAN II": each(f.ETHERNET, lambda p: f.gre(
        0x1000, 0x88BE, bytes(4) + b"\x10" + bytes(7) + f.ethernet(p) + b"FCS!")),
    "ERSPAN III": each(f.ETHERNET, lambda p: f.gre(
        0x1000, 0x22EB, bytes(4) + b"\x20" + bytes(10) + b"\1" + bytes(8) + f.ethernet(p))),
    "GRE with a key": each(f.ETHERNET, lambda p: f.gre(0x2000, 0x6558, bytes(4) + f.ethernet(p))),
    "6 link type IPv6": each(229, bytes, V6),
    "6 macOS loopback": each(f.NULL, lambda packet: b"\x1e\0\0\0" + packet, V6),
    "6 in VXLAN": each(f.ETHERNET, lambda p: f.in_udp(4789, VXLAN + f.ethernet(p)), V6),
    "6 extension headers": f.pcap(f.RAW, [(d.time, with_extensions(d)) for d in V6]),
}


def audited(data, status=0):
    result = audit("-", input=data, status=status)
    assert result.pop("warnings") == []
    return result


def without_frames(value):
    if isinstance(value, dict):
        return {key: without_frames(inner) for key, inner in value.items()
                if "frame" not in key and key not in ("files", "copies")}
    return list(map(without_frames, value)) if isinstance(value, list) else value


@pytest.fixture(scope="module")
def expected():
    results = {"4": audited(f.clean(V4)), "6": audited(f.clean(V6))}
    assert results["4"]["srd_packets"] == len(V4) and results["6"]["totals"]["lost"] == 2
    return results


@pytest.mark.parametrize("name", FORMS)
def test_each_capture_form_gives_the_same_audit(name, expected):
    assert audited(FORMS[name]) == expected["6" if name[0] == "6" else "4"]


def test_tshark_finds_the_same_packets_in_those_forms(tmp_path):
    """So the forms are real, and not just what our reader and this file agree on."""
    names = [name for name in FORMS if name != "joined with cat"]
    for i, name in enumerate(names):
        (tmp_path / str(i)).write_bytes(FORMS[name])
    subprocess.run(["mergecap", "-a", "-w", "all", *map(str, range(len(names)))], check=True,
                   cwd=tmp_path)
    lines = subprocess.run(["tshark", "-r", "all", "-Tfields", "-eudp.payload",
                            "-dudp.port==8472,vxlan"],
                           cwd=tmp_path, check=True, capture_output=True, text=True).stdout.split()
    assert [min(line.split(","), key=len) for line in lines] == [
        datagram.payload.hex() for datagram in V4] * len(names)


def test_replay_and_trace_read_them_too(tmp_path):
    for command in ["replay", "--role", "sender", "--print"], ["trace"]:
        outputs = set()
        for data in f.clean(V4), FORMS["pcapng, big-endian, gzip"], FORMS["ERSPAN III"]:
            (tmp_path / "c").write_bytes(data)
            outputs.add(srdlab(*command, tmp_path / "c", status=0))
        assert len(outputs) == 1


@pytest.mark.parametrize("link, first, second", [
    (f.SLL, lambda d: f.sll(f.raw(d), kind=4), lambda d: f.sll(f.raw(d), kind=0)),
    (f.SLL2, lambda d: f.sll2(f.raw(d), 2), lambda d: f.sll2(f.raw(d), 3)),
    (f.RAW, f.raw, lambda d: f.raw(d, ttl=63))])
def test_a_packet_seen_on_two_interfaces_counts_once(link, first, second, expected):
    result = audited(f.pcap(link, [(d.time, wrap(d)) for d in V4 for wrap in (first, second)]))
    assert (result["frames"], result["copies"]) == (2 * len(V4), len(V4))
    assert without_frames(result) == without_frames(expected["4"])


def test_a_packet_counts_once_when_each_interface_is_written_in_batches():
    datagrams = f.read(CAPTURES / "dead-path.pcap")
    frames = [(interface, d.time, f.raw(d)) for interface in (0, 1) for d in datagrams]
    result = audited(f.pcapng([(f.RAW, 9, 0)] * 2, frames))
    assert (result["copies"], result["totals"]["duplicates"]) == (len(datagrams), 0)


def test_merged_datagrams_are_split():
    single = [d._replace(time=EPOCH, ports=(9, d.ports[1])) for d in V4]
    merged = []
    for d in single:
        if merged and merged[-1].source == d.source:
            d = d._replace(payload=merged.pop().payload + d.payload)
        merged.append(d)
    result = audited(f.clean(merged), status=1)  # one port for all is against the rules
    assert result["frames"] == len(merged) < len(single) / 2
    apart = audited(f.clean(single), status=1)
    assert (result["totals"], result["broken"]) == (apart["totals"], apart["broken"])


def test_other_traffic_is_ignored(expected):
    rng = random.Random(1)
    frames = []
    for d in V4:
        unrelated = d._replace(destination=bytes(4), payload=rng.choice(
            [b"", b"\1" + rng.randbytes(60), d.payload[:-1], b"\x08\0\0\0" + rng.randbytes(30)]))
        others = [f.ethernet(f.raw(unrelated)), f.ethernet(f.ip(*f.OUTER, 6, d.payload)),
                  rng.randbytes(rng.randrange(1, 80))]
        frames += [(d.time, frame) for frame in [f.ethernet(f.raw(d)), *others]]
    assert without_frames(audited(f.pcap(f.ETHERNET, frames))) == without_frames(expected["4"])


@pytest.mark.parametrize("name", ["big-endian", "pcapng", "gzip"])
def test_a_truncated_file_is_audited_as_far_as_it_goes(name):
    for cut in 1, 30, len(FORMS[name]) // 2 + 1:
        result = audit("-", input=FORMS[name][:-cut])
        assert result["warnings"] == [
            f"- is cut short after frame {result['frames']}, and counts only that far"]
        assert result["srd_packets"] == result["frames"] >= (len(V4) - 1 if cut == 1 else 10)


def test_zeros_after_a_crash_are_no_frames():
    result = audit("-", input=f.clean(V4) + bytes(4096))
    assert result["frames"] == len(V4) and "is damaged after frame" in result["warnings"][0]


def test_frames_that_the_capturing_program_dropped_are_mentioned():
    statistics = f.block(5, struct.pack("<12xHHQ4x", 5, 8, 17))
    result = audit("-", input=FORMS["pcapng"] + statistics + statistics)
    assert result["warnings"] == ["the capturing program dropped 17 frames"]


@pytest.mark.parametrize("data, cause", [
    (b"", "empty"), (b"PING 192.0.2.1 (192.0.2.1)\n", "not a pcap or pcapng"),
    (b"\x28\xb5\x2f\xfd" + bytes(20), "its zstd data is corrupt"),
    (f.clean([]), "no SRD packet in the capture"),
    (f.pcap(105, [(0, b"radio")]), "link type that srdlab does not read, such as 105"),
    (f.clean(V4, snap=40), "cut every SRD packet within its header"),
    (f.clean([d._replace(payload=d.payload[:-4] + bytes(4)) for d in V4]), "none has a right CRC")],
    ids=range(7))
def test_a_capture_with_nothing_to_check_says_why(data, cause, tmp_path):
    (tmp_path / "c").write_bytes(data)
    for command in "audit", "replay":
        assert cause in srdlab(command, tmp_path / "c", status=2)


def test_json_is_printed_without_srd_too():
    result = audit("-", input=f.pcap(f.ETHERNET, [(0, f.in_udp(53, b"query"))]), status=2)
    assert (result["frames"], result["srd_packets"], result["violations"]) == (1, 0, [])


@pytest.mark.parametrize("name", ["ERSPAN III", "pcapng", "6 extension headers"])
def test_no_damage_to_a_file_crashes_a_command(name, tmp_path):
    rng = random.Random(name)
    for _ in range(8):
        data = bytearray(FORMS[name][:6000])
        for _ in range(rng.choice([3, 60])):
            data[rng.randrange(24, len(data))] = rng.choice([0, 255, rng.randrange(256)])
        (tmp_path / "c").write_bytes(data)
        assert audit(tmp_path / "c", status=None)["violations"] == []
        srdlab("replay", tmp_path / "c", "--role", "receiver", "--print", status=(0, 2))
        srdlab("trace", tmp_path / "c", status=(0, 2))


@pytest.mark.parametrize("join", [[], ["-I", "none"], ["-a"], ["-F", "nsecpcap"], None], ids=str)
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("name", ["bad-max-packet", "rdma"])
def test_a_cut_copy_hides_nothing_of_a_whole_packet(name, order, join, tmp_path):
    datagrams = f.read(CAPTURES / f"{name}.pcap")
    files = [tmp_path / "cut", tmp_path / "whole"]
    files[0].write_bytes(f.clean(datagrams, snap=96))
    files[1].write_bytes(f.clean(datagrams))
    alone = audit(files[1], status=None)
    files = files[::order]
    if join is not None:
        subprocess.run(["mergecap", *join, "-w", tmp_path / "both", *files], check=True)
        files = [tmp_path / "both"]
    both = audit(*files, status=int(name != "rdma"))
    assert (both["broken"], both["cut"]) == (alone["broken"], 0)
    if join != ["-F", "nsecpcap"]:  # in which two whole copies look like a duplicate
        assert (both["srd_packets"], both["totals"]) == (alone["srd_packets"], alone["totals"])


@pytest.mark.parametrize("spoil", [lambda raw: raw[:-1] + bytes([raw[-1] ^ 1]), None],
                         ids=["damaged", "cut"])
def test_a_violation_is_found_behind_a_spoilt_copy_of_any_packet(spoil):
    datagrams = f.read(CAPTURES / "bad-max-packet.pcap")
    for spoilt in datagrams[:4]:
        data = b""
        for d in datagrams:
            if d is spoilt and spoil:
                data += f.pcap(f.RAW, [(d.time, spoil(f.raw(d, ttl=63)))])
            elif d is spoilt:
                data += f.pcap(f.RAW, [(d.time, f.raw(d, ttl=63))], snap=len(f.raw(d)) - 1)
            data += f.clean([d])
        assert "SRD-PKT-4" in audit("-", input=data, status=1)["broken"]


def test_a_whole_copy_is_found_after_a_long_run_of_cut_frames():
    datagrams = f.read(CAPTURES / "bad-max-packet.pcap")
    other = f.pcap(f.ETHERNET, [(0, f.in_udp(53, bytes(99)))] * 20000, snap=60)
    data = other + f.clean(datagrams, snap=96) + f.clean(datagrams)
    assert audit("-", input=data, status=1)["broken"] == {"SRD-PKT-4": 1}


def test_a_whole_grant_too_far_behind_its_cut_copy_is_warned_of():
    datagrams = f.read(CAPTURES / "bad-max-packet.pcap")
    other = f.pcap(f.ETHERNET, [(0, f.in_udp(53, b"query"))] * 20000)
    cut = f.clean(datagrams, snap=len(f.raw(datagrams[1])) - 1)
    result = audit("-", input=cut + other + f.clean(datagrams), status=None)
    assert result["broken"] or "not checked against the GRANT" in result["warnings"][0]


@pytest.mark.parametrize("skew", [0, 300, -300, 5 * 10**7, 60 * 10**9, -60 * 10**9])
def test_two_hosts_files_show_no_false_duplicates(skew, tmp_path):
    datagrams = [d._replace(time=EPOCH + d.time) for d in f.read(CAPTURES / "dead-path.pcap")]
    (tmp_path / "host1.pcap").write_bytes(f.clean(datagrams))
    later = [d._replace(time=d.time + skew) for d in datagrams]
    (tmp_path / "host2.pcap").write_bytes(f.clean(later))
    both = audit(tmp_path / "host1.pcap", tmp_path / "host2.pcap")
    assert both["totals"] == audit(tmp_path / "host1.pcap")["totals"]
    assert both["copies"] == both["srd_packets"] == len(datagrams)
    assert [(file["first_frame"], file["frames"]) for file in both["files"]] == [
        (1, len(datagrams)), (len(datagrams) + 1, len(datagrams))]


@pytest.mark.parametrize("skew", [-10**9, -2 * 10**6, -1000, 1000, 2 * 10**6])
def test_times_from_two_hosts_draw_a_warning_if_they_are_mixed(skew, tmp_path):
    sent = [d._replace(time=EPOCH + d.time) for d in f.read(CAPTURES / "dead-path.pcap")]
    arrived = [d._replace(time=d.time + skew) for i, d in enumerate(sent) if i % 20 != 10]
    (tmp_path / "a").write_bytes(f.clean(sent))
    (tmp_path / "b").write_bytes(f.clean(arrived))
    alone, both = audit(tmp_path / "a"), audit(tmp_path / "a", tmp_path / "b")
    assert ("seen at two places" in str(both["warnings"])) == (skew < 0)
    assert skew < 0 or both["diagnosis"] == alone["diagnosis"]
    assert both["srd_packets"] == alone["srd_packets"]
    assert both["totals"]["accepted_bytes"] == alone["totals"]["accepted_bytes"]


@pytest.mark.parametrize("skew", [0, 10**4, 10**5, 10**6])
def test_bytes_count_as_accepted_though_their_ack_is_captured_first(skew):
    early = [d._replace(time=d.time - skew * (d.source != V4[0].source)) for d in V4]
    totals = audit("-", input=f.clean(sorted(early, key=lambda d: d.time)))["totals"]
    assert totals["accepted_bytes"] == audit("-", input=f.clean(V4))["totals"]["accepted_bytes"] > 0


def test_a_clock_that_jumps_by_years_costs_no_figure(tmp_path):
    later = [d._replace(time=EPOCH + d.time) for d in f.read(CAPTURES / "dead-path.pcap")]
    (tmp_path / "later").write_bytes(f.clean(later))
    alone, both = audit(tmp_path / "later"), audit(CAPTURES / "ud.pcap", tmp_path / "later")
    assert "the clock goes ahead by" in both["warnings"][0]
    assert both["totals"]["rtt_ns"] == alone["totals"]["rtt_ns"]
    assert [cause["kind"] for cause in both["diagnosis"]] == ["dead-ports"]


def test_a_selection_names_the_contexts_that_the_capture_lacks():
    assert audit(CAPTURES / "both-ways.pcap", "--context", "0,1,9")["warnings"] == [
        "--context: the capture has no number 9"]


def test_a_trace_of_both_protocols_says_what_it_leaves_out():
    roce = CAPTURES / "roce/soft-roce-6.1.pcap.gz"
    assert "leaves out those of RoCE" in srdlab("trace", CAPTURES / "rdma.pcap", roce, status=0)
    assert "From a RoCE capture" in srdlab("trace", CAPTURES / "ud.pcap", roce, status=0)


def test_a_violation_in_overlapping_files_names_its_own_file_and_frame(tmp_path):
    datagrams = f.read(CAPTURES / "bad-max-packet.pcap")
    (tmp_path / "a").write_bytes(f.clean(datagrams, snap=96))
    (tmp_path / "b").write_bytes(f.clean(datagrams))
    result = audit(tmp_path / "a", tmp_path / "b", status=1)
    assert [(v["file"], v["file_frame"], v["frame"]) for v in result["violations"]] == [
        (str(tmp_path / "b"), 3, len(datagrams) + 3)]
    assert "the files overlap in time" in result["warnings"][0]


def test_packets_that_the_snap_length_cut_off_a_merged_datagram_are_stated():
    large = max(V4, key=lambda d: len(d.payload))
    datagrams = V4 + [large._replace(time=V4[-1].time, payload=large.payload * 5)]
    result = audit("-", input=f.clean(datagrams, snap=256))
    assert result["srd_packets"] == len(V4) + 1
    assert ["cut about 4 packets off 1 frames" in text for text in result["warnings"]] == [True]
    assert audit("-", input=f.clean(V4, snap=256))["warnings"] == []


def compressed(tool, data):
    return subprocess.run([tool, "-c"], input=data, capture_output=True, check=True).stdout


COMPRESSORS = ["gzip", "zstd", "lz4", "xz", "bzip2"]


@pytest.mark.parametrize("tool", COMPRESSORS)
def test_a_compressed_capture_is_read(tool, expected):
    data = f.clean(V4)
    assert audited(compressed(tool, data)) == expected["4"]
    assert audited(compressed(tool, data[:999]) + compressed(tool, data[999:])) == expected["4"]
    filler = f.pcap(f.ETHERNET, [(EPOCH, random.Random(1).randbytes(200_000))] * 3)
    assert audited(compressed(tool, data + filler))["frames"] == len(V4) + 3


@pytest.mark.parametrize("first", COMPRESSORS)
def test_a_file_that_follows_in_another_compression_is_not_dropped_in_silence(first, tmp_path):
    data = f.clean(V4)
    for second in [data] + [compressed(tool, data) for tool in COMPRESSORS if tool != first]:
        (tmp_path / "joined").write_bytes(compressed(first, data) + second)
        assert "cannot be read" in (output := srdlab("audit", tmp_path / "joined", status=(0, 2))) \
            or f"its {first} data is" in output


def test_damage_to_gzip_data_costs_no_frame_before_it(tmp_path):
    data = bytearray(compressed("gzip", f.clean(V4)))
    assert audited(bytes(data) + bytes(999))["frames"] == len(V4)
    data[-5] ^= 1  # in the CRC
    (tmp_path / "damaged").write_bytes(data)
    result = audit(tmp_path / "damaged")
    assert result["frames"] == len(V4) and "gzip data is corrupt" in str(result["warnings"])


@pytest.mark.parametrize("tool", COMPRESSORS)
def test_a_compressed_log_is_read_rightly_or_refused(tool, tmp_path):
    rng = random.Random(1)
    text = "delay_us\n" + "".join(f"{rng.randrange(1, 999)}\n" for _ in range(200))
    data = compressed(tool, text.encode())
    (tmp_path / "log").write_text(text)
    right = srdlab("trace", tmp_path / "log", status=0)
    (tmp_path / "log").write_bytes(data)
    assert srdlab("trace", tmp_path / "log", status=0) == right
    for at in range(20, len(data) - 1, len(data) // 9):
        (tmp_path / "log").write_bytes(data[:at])
        assert f"its {tool} data is" in srdlab("trace", tmp_path / "log", status=2)
        (tmp_path / "log").write_bytes(data[:at] + bytes([data[at] ^ 1]) + data[at + 1:])
        output = srdlab("trace", tmp_path / "log", status=(0, 2))
        assert output == right or "format 1" not in output
