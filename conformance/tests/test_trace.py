"""Traces from ping logs, tables and captures."""
import gzip
import re
import subprocess

import pytest

import frames as f
from lab import CAPTURES, ENVIRONMENT, PLUGIN, SRDLAB, audit, report, srdlab

UNITS = {"us": 1, "ms": 1000}


def outcomes(text):
    """For each packet None, or its delay in microseconds, or that and its copy's."""
    packets = []
    for count, outcome in re.findall(r"^(\d* ?)((?:drop|pass|delay).*)", text, re.MULTILINE):
        times = [float(n) * UNITS[unit] for n, unit in re.findall(r"([\d.]+)([um]s)", outcome)]
        times = [0] * outcome.startswith("pass") + times + [0] * outcome.endswith("duplicate")
        packet = None if outcome == "drop" else tuple(times) if times[1:] else times[0]
        packets += [packet] * int(count or 1)
    return packets


def traced(tmp_path, content, *options, status=0):
    (tmp_path / "log").write_bytes(content if isinstance(content, bytes) else content.encode())
    output = srdlab("trace", tmp_path / "log", *options, status=status)
    return output if status else outcomes(output)


LINUX = "PING gw (192.0.2.1) 56(84) bytes of data.\n"


def reply(number, time, note=""):
    return f"64 bytes from gw (192.0.2.1): icmp_seq={number} ttl=64 time={time} ms{note}\n"


def totals(sent, received):
    return (f"\n--- gw ping statistics ---\n{sent} packets transmitted, {received} received, "
            "+1 duplicates, 50% packet loss, time 7ms\nrtt min/avg/max/mdev = 1/2/3/4 ms\n")


@pytest.mark.parametrize("log, expected", [
    (LINUX + reply(2, 2) + reply(2, 3, " (DUP!)") + "no answer yet for icmp_seq=3\n"
     + "no answer yet for icmp_seq=4\n" + reply(5, 0.05) + reply(3, 2400)
     + "From 192.0.2.9 icmp_seq=6 Destination Host Unreachable\n" + totals(8, 3),
     [None, (1000, 500), 1200000, None, 25, None, None, None]),
    (reply(65534, 2) + reply(0, 4) + reply(65535, 6) + reply(2, 8), [1000, 3000, 2000, None, 4000]),
    (LINUX + reply(1, 2) + reply(40000, 2) + reply(1, 4) + totals(65538, 3),
     [1000] + [None] * 39998 + [1000] + [None] * 25536 + [2000, None]),
    (LINUX + totals(3, 0), [None] * 3),
    (reply(7, 2) + totals(8, 7), [1000, None]),
    ((LINUX + reply(2, 2) + totals(2, 1)) * 2, [None, 1000] * 2),
    (LINUX + "[1700000000.123] " + reply(1, 2) + reply(2, 2)[:-20], [1000]),
    ((reply(1, 2) + reply(2, 4)) * 2 + reply(1, 6), [1000, 2000, 1000, 2000, 3000]),
    ("gw : [0], 64 bytes, 2.00 ms (2.00 avg, 0% loss)\ngw : [1], timed out (2.00 avg, 50% loss)\n",
     [1000, None]),
    ("PING ::1(::1) 56 data bytes\n" + reply(1, 2), [1000]),
    (LINUX + "64 Bytes von gw: icmp_seq=1 ttl=64 Zeit=0,5 ms\n--- gw Ping-Statistiken ---\n"
     "2 Pakete übertragen, 1 empfangen, 50% Paketverlust, Zeit 1ms\n", [250, None]),
    ("PING gw (192.0.2.1): 56 data bytes\nRequest timeout for icmp_seq 0\n" + reply(1, 2)
     + "--- gw ping statistics ---\n3 packets transmitted, 1 packets received, 66.7% packet loss\n",
     [None, 1000, None]),
    ("PING gw (192.0.2.1): 56 data bytes\n64 bytes from 192.0.2.1: seq=1 ttl=64 time=2.000 ms\n",
     [None, 1000]),
    ("\r\nPinging gw with 32 bytes of data:\r\nReply from 192.0.2.1: bytes=32 time=4ms TTL=64\r\n"
     "Request timed out.\r\nReply from 192.0.2.9: Destination host unreachable.\r\n"
     "Reply from 192.0.2.1: bytes=32 time<1ms TTL=64\r\n    Minimum = 0ms, Maximum = 4ms\r\n"
     .encode("utf-16"), [2000, None, None, 250]),
    ("Reply from 192.0.2.1: bytes=32 time=4ms TTL=64\r\nReply from 192.0.2.1: bytes=32 ti", [2000]),
    ("Reply from 192.0.2.1: bytes=32 time=4ms TTL=64\r\nReply from gw: TTL expired in transit.",
     [2000, None]),
    ("a  : [0], timed out (NaN avg, 100% loss)\na  : [1], 64 bytes, 2 ms (2 avg, 50% loss)\n"
     "bb : [0], 64 bytes, 4 ms (4 avg, 0% loss)\n", [None, 1000, 2000])], ids=range(17))
def test_a_ping_log_gives_each_probes_outcome(log, expected, tmp_path):
    assert traced(tmp_path, log) == expected


def test_real_ping_through_a_firewall_and_a_pipe():
    if subprocess.run(["unshare", "--map-root-user", "--net", "true"]).returncode != 0:
        pytest.skip("NOT TESTED: ping needs a network namespace, and this machine allows none")
    script = ("PATH=$PATH:/usr/sbin:/sbin; ip link set lo up; nft 'table ip t { chain c { type "
              "filter hook input priority 0; icmp type echo-request numgen inc mod 3 == 2 drop; "
              "}; }'"
              '; ping -O -c 9 -i 0.01 -W 0.2 127.0.0.1 | "$0" trace -')
    text = subprocess.run(["unshare", "--map-root-user", "--net", "sh", "-ec", script, SRDLAB],
                          check=True, capture_output=True, text=True, env=ENVIRONMENT).stdout
    assert [outcome is None for outcome in outcomes(text)] == [False, False, True] * 3


TABLE = [1500, None, 250, 1234500]


@pytest.mark.parametrize("text", [
    "delay_ms,lost\n1.5,0\n,1\n0.25,0\n1234.5,0\n",
    "Messung vom 3.1.2026: delay, loss\r\n\r\nDelay (ms);Lost\r\n1,5;0\r\n;1\r\n0,25;0\r\n"
    "1.234,5;0\r\n;\r\n",
    '\ufeffsep=,\n"note","Latency [ms]","dropped"\n"a, ""b""\nc","1,5",no\n,0,YES\n,"0,25",No\n'
    ',"1234,5",FALSE\n',
    "delayUs\treceived\n1'500\ttrue\n\tfalse\n250\ttrue\n1\u202f234\u202f500\ttrue\n",
    "seq  rtt_s\n 12  5e-4\n 10  0.003\n 13  2.469\n",
    "# a comment\nowd\n1.5 ms\nlost\n250µs\n1.2345s\n",
    'delay_ms\n1.5\n""\n0.25\ndelay_ms\n"1,234.5"\n\n',
    "time received|status|delay ms|jitter ms\n1|ok|1.5|9\n2|timeout||\n3|OK|.25|9\n4|ok|1234.5|9\n"
    "Total||1236.25|\n",
    "delay_ms,\n1.5,\n-1,\n0.25,\n1234.5,",
    "n;delay\n-;[ms]\n1;1,5\n2;#N/A\n3;0,25\n4;1234,5\n",
    "seq,delay_ms,lost_total\n65534,1.5,0\n0,0.25,1\n1,1234.5,1\n",
    '"Home" link, 3" cable\ndelay,note\n"1.5" ms,"a"b\nlost,5" disk\n250us,\n"1234.5"ms,""',
    'seq "delay ms"\n1 \t"1.5"\n2 \n3  .25\n4 1234.5\n'], ids=range(13))
def test_a_table_however_it_was_saved(text, tmp_path):
    assert traced(tmp_path, text) == TABLE
    assert traced(tmp_path, gzip.compress(text.encode("utf-16"))) == TABLE


@pytest.mark.parametrize("text, cause, options, expected", [
    ("delay\n3\n", "log:2: the delay '3' has no unit", ["--unit", "ms"], [3000]),
    ("n;delay_us\n1;7\n2;1.500\n", "log:3: '1.500' may have decimals or thousands",
     ["--decimal", "comma"], [7, 1500]),
    ('n,delay_us\n1,"1,500"\n', "may have decimals", ["--decimal", "comma"], [1.5]),
    ("rtt_ms,owd_ms\n8,3\n", "'rtt_ms' and 'owd_ms' could both", ["--column", "RTT_ms"], [4000]),
    ("a,b_ms\n1,2\n", "log:1: not a trace, a capture or a ping log", ["--column", "b_ms"], [2000]),
    ("n,delay_ms\n1,2,5\n", "log:2: the row has 3 cells", None, None),
    ("n;delay_ms\n1;2,5\n2;2.5\n", "log:3: '2.5' is not a delay", None, None),
    ("delay_ms,loss\n1,0.05\n", "'0.05' under 'loss' is not yes or no", None, None),
    ("delay_ms,lost\n,0\n", "it has no delay", None, None),
    ('delay_ms\n1\n"2\n', "log:3: a quote is not closed", None, None),
    ("seq,lost\n1,0\n99999999999,0\n", "at most 4194304 packets", None, None),
    ("delay_ms\n1\n#DIV/0!\n", "log:3: '#DIV/0!' is not a delay", None, None),
    ("n\trtt_us\n1\t1.500\n2\t900\n", "may have decimals", ["--decimal", "comma"], [750, 450]),
    ("a,t_ms\n1,2\n", "--column", ["--column", "t_ms", "--round-trip"], [1000]),
    ("delay_ms\n1\n\n2\n", "log:4: the empty line above may be a loss", None, None),
    ("n rtt_ms ttl\n1 2 64\n2   64\n", "log:3: the row lacks a cell", None, None),
    ("tcp.seq,rtt_ms\n1,2\n1449,2\n", "'tcp.seq' skips more numbers", None, None),
    ("seq,rtt_ms\n1,2\n2,2\n1,2\n2,2\n", "'seq' repeats many numbers", None, None),
    ("delay_ms,lost\n", "no row follows", None, None),
    (LINUX + totals(5, 5), "without -q", None, None),
    ("".join(f"{host} : [{n}], timed out (NaN avg, 100% loss)\n" for n in (0, 1) for host in "ab"),
     "log:3: the log is of several hosts", None, None),
    ("us delay (ms)\n3\n", "has no unit", ["--unit", "ms"], [3000]),
    ("n,s3_latency\n1,3\n", "has no unit", ["--unit", "ms"], [3000]),
    ("title\n" * 50 + "n,delay_ms\n1,3\n", "within the first 50 rows", None, None),
    ("2 pass\n3 dorp\n", "log:2: 'dorp' is not pass", None, None)], ids=range(25))
def test_an_ambiguous_table_needs_an_option(text, cause, options, expected, tmp_path):
    assert cause in traced(tmp_path, text, status=2)
    if options:
        assert traced(tmp_path, text, *options) == expected


@pytest.mark.parametrize("name", [
    "us-east-1 latency (ms)", "delay_ms_us_west", "s3_latency_ms", "ns1_owd_ms", "delay to US (ms)",
    "Server's delay (ms)", "Server\u2019s delay (ms)", "delay_ms_avg"])
def test_only_a_unit_is_taken_for_one(name, tmp_path):
    assert traced(tmp_path, f"seq,{name},c2s_timeout_ms\n1,20,500\n") == [20000]


@pytest.mark.parametrize("label", ["Grand Total,", "Total:,", ",Total", "a Average,", "Summe,"])
def test_a_row_of_totals_is_no_packet(label, tmp_path):
    assert traced(tmp_path, f"host,note,delay_ms\na,total,1\na,,2\n{label},3\n") == [1000, 2000]


@pytest.mark.parametrize("hosts", ["a b", "b a"], ids=["at the sender", "at the receiver"])
def test_a_trace_comes_back_from_a_capture_of_its_run(hosts, tmp_path):
    (tmp_path / "in.trace").write_text("4 pass\ndrop\n2 pass\n2 drop\n999 pass\n")
    (tmp_path / "s.srd").write_text(
        f"hosts {hosts}\nnetem delay 70us\nstream on=a to=b count=1\nexpect drained\n"
        f"trace {'forward' if hosts[0] == 'a' else 'reverse'} in.trace\n"
        "stream on=a to=b count=12\nexpect drained\n")
    srdlab("run", tmp_path / "s.srd", "--plugin", PLUGIN, "--keep", "--out", tmp_path, status=0)
    ok = 70 if hosts[0] == "a" else 0
    assert outcomes(srdlab("trace", tmp_path / "s.pcap", status=0)) == (
        [ok] * 5 + [None, ok, ok, None, None] + [ok] * 6)


def test_a_captures_duplicates_and_reordering_are_kept(tmp_path):
    capture = CAPTURES / "duplicates.pcap"
    found = outcomes(srdlab("trace", capture, status=0))
    duplicates = sum(isinstance(outcome, tuple) for outcome in found)
    assert duplicates == audit(capture)["totals"]["duplicates"]
    capture = CAPTURES / "reordering.pcap"
    found = outcomes(srdlab("trace", capture, status=0))
    assert sum(outcome > 0 for outcome in found) == audit(capture)["totals"]["reordered"] > 20
    assert "whether any data packet arrived" in traced(
        tmp_path, f.clean(f.read(capture)[:2]), status=2)


def test_run_takes_each_kind_directly(tmp_path):
    (tmp_path / "ping.txt").write_text(LINUX + reply(1, 2) + reply(2, 2) * 2 + reply(4, 3))
    (tmp_path / "t.csv").write_text("delay ms;lost\n1;0\n1,5;0\n;1\n2;0\n")
    for path in tmp_path / "ping.txt", tmp_path / "t.csv", CAPTURES / "dead-path.pcap":
        srdlab("trace", path, "--out", tmp_path / "t.trace", status=0)
        runs = []
        for trace in path, tmp_path / "t.trace":
            srdlab("run", "--filter", "network/reorder", "--plugin", PLUGIN, "--trace", trace,
                   "--out", tmp_path, status=0)
            runs.append(report(tmp_path)["tests"][0])
        assert runs[0]["checked"] == runs[1]["checked"] and runs[0]["checked"]["SRD-SEQ-6"] > 0
    assert "would overwrite" in srdlab("trace", "t.csv", "-o", "./t.csv", cwd=tmp_path, status=2)


FRENCH = "PING gw (192.0.2.1) 56(84) octets de données.\n"


@pytest.mark.parametrize("time", ["temps=20.0\xa0ms", "temps=20,0\u202fms", "temps=\xa020\u2009ms"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_translated_pings_spaces_hide_no_time(time, encoding, tmp_path):
    line = "64 octets de gw\xa0: icmp_seq={} ttl=64 {}"
    log = FRENCH + line.format(1, time) + "\n" + line.format(2, "temps=2")
    assert traced(tmp_path, log.encode(encoding)) == [10000]


@pytest.mark.parametrize("line", [
    "icmp_seq=1 ttl=64 temps=20.0 µs", "icmp_seq=1 ttl=64 time=1 234 ms",
    "icmp_seq=1 ttl=64 χρόνος=20.0 χιλ.δευτ.", "номер=1 ttl=64 час=20.0 мс"], ids=range(4))
def test_a_ping_that_cannot_be_read_is_refused_with_advice(line, tmp_path):
    assert "LC_ALL=C" in traced(tmp_path, f"{FRENCH}64 octets de gw: {line}\n", status=2)


def test_a_ping_too_small_for_a_time_has_no_delay(tmp_path):
    assert traced(tmp_path, LINUX + "8 bytes from gw: icmp_seq=1 ttl=64\n") == [0]


@pytest.mark.parametrize("rows", ["1,1.0,0", "1,1.0,0\n2,,1", "1,1.0,0\n2,1000,1", "1,,0\n2,,0"])
def test_a_status_of_0_that_may_mean_success_is_refused(rows, tmp_path):
    assert "if 0 is success" in traced(tmp_path, f"seq,rtt_ms,status\n{rows}\n", status=2)


@pytest.mark.parametrize("text, expected", [
    ("status\n1,1.0,1\n2,,0", [500, None]), ("status\n1,1.0,1\n2,0,0", [500, None]),
    ("status\n1,1.0,1\n2,1000,0", [500, None]), ("lost\n1,1.0,0", [500]),
    ("received\n1,1.0,0", [None])])
def test_a_0_whose_meaning_is_plain_is_read(text, expected, tmp_path):
    assert traced(tmp_path, f"seq,rtt_ms,{text}\n") == expected
