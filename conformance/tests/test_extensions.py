"""Negotiated extensions and ECN echo, through the adapter protocol, captures and real packets."""
import json

import pytest

from lab import BUILD, PLUGIN, TEMPLATE, altered, audit, report, srdlab

FIRST_HOST = "192.0.2.1:7373"
IPV4_ECT0, IPV4_CE = b"\x45\x02\x00", b"\x45\x03\x00"  # How a short packet's header begins.
PRIVATE = 0x100
# The reference with a private extension, which it grants if asked. CHANGE alters each ACK `p`.
WITH_PRIVATE = f"""
sys.path.append({str(TEMPLATE.parent)!r})
from wire import crc32c
if op == "configure":
    reply["extensions"] = on = request.get("extensions", 0) & {PRIVATE}
if op == "packet" and request["data"][2:4] == "01":
    asked = int(request["data"][80:84], 16)
for event in events:
    if event["event"] == "sent":
        p = bytearray.fromhex(event["data"])
        if p[1] == 2:
            p[40:42] = (asked & on).to_bytes(2, "big")
        if p[1] == 4:
            CHANGE
        event["data"] = (p[:-4] + crc32c(p[:-4])).hex()
"""


def run(folder, text, *options, status=0, env=None):
    """Runs one scenario, and gives its result. Its capture is folder/s.pcap."""
    (folder / "s.srd").write_text(text)
    srdlab("run", folder / "s.srd", *options, "--keep", "--out", folder, status=status, env=env)
    return report(folder)["tests"][0]


def broken(result):
    return [violation["requirement"] for violation in result["violations"]]


@pytest.mark.slow
def test_the_reference_passes_every_test_with_ecn_echo_on(tmp_path):
    srdlab("run", "--quick", "--plugin", PLUGIN, "--extensions", "ecn", "--out", tmp_path, status=0)
    tests = {test["name"]: test for test in report(tmp_path)["tests"]}
    assert {test["verdict"] for test in tests.values()} == {"pass"}
    assert tests["network/everything"]["checked"]["SRD-ECN-4"] > 0
    assert "SRD-ECN-4" not in tests["reliability/lost-rejection"]["checked"]


def test_no_extension_is_on_unless_a_test_asks(whole_run):
    listed = json.loads(srdlab("list", "--json", status=0))["tests"]
    asking = {test["name"] for test in listed if "ecn" in test["needs"]
              and test["profile"] == "wire" and not test["name"].startswith("sweeps/")}
    using = {test["name"] for test in report(whole_run)["tests"]
             if any(name.startswith("SRD-ECN") for name in test["checked"])}
    assert using and using == asking


@pytest.mark.parametrize("code, reason", [
    ("if op == 'hello': reply['capabilities'].remove('ecn')", "does not declare: ecn"),
    ("reply.pop('extensions', None)", "does not turn on the extensions")])
def test_an_iut_without_the_extension_is_unsupported(code, reason):
    assert reason in srdlab("run", "--iut", altered(code), "--filter", "ecn/capable", status=2)


@pytest.mark.parametrize("code, message", [
    ("if op == 'send': events[0]['ecn'] = 4", "not from 0 to 3"),
    ("if op == 'configure': reply['extensions'] = 1 << 16", "more than 16 bits"),
    ("if op == 'hello': reply['capabilities'].remove('ecn')", "does not declare the capability")])
def test_a_wrong_reply_about_extensions_is_named(code, message):
    assert message in srdlab("run", "--iut", altered(code), "--extensions", "ecn",
                             "--filter", "contexts/first-message", status=1)


@pytest.mark.parametrize("text", ["", "nce", "ecn,", "0x10000"])
def test_a_bad_list_of_extensions_is_named(text):
    error = srdlab("run", "--extensions", text, status=2)
    assert "an extension is 'ecn', 'stateless' or a number" in error
    assert "the device has only 'ecn'" in srdlab("exec", "--extensions", text, "true", status=2)


@pytest.mark.parametrize("change, unexplained", [
    ("p[4] |= 0x80", "SRD-PKT-2"), ("p[27] = 1", "SRD-PKT-2"), ("p[1] = 99", "SRD-PKT-1")])
def test_a_private_extension_passes_only_where_it_was_negotiated(change, unexplained, tmp_path):
    iut = "--iut", altered(WITH_PRIVATE.replace("CHANGE", change))
    steps = "post recv\nopen {}\ninject send\nwait 1ms\n"
    header = f"extensions {PRIVATE}\n"
    assert run(tmp_path, header + steps.format(""), *iut)["verdict"] == "pass"
    assert audit(tmp_path / "s.pcap")["broken"] == {}

    not_asked = run(tmp_path, header + steps.format("extensions=0"), *iut, status=1)
    assert broken(not_asked) == [unexplained.replace("PKT-2", "EXT-9")]
    assert list(audit(tmp_path / "s.pcap", status=1)["broken"]) == [unexplained]

    not_on = run(tmp_path, steps.format(f"extensions={PRIVATE}"), *iut, status=1)
    assert broken(not_on) == [unexplained]


@pytest.mark.parametrize("version", [4, 6])
def test_a_capture_keeps_the_marks_for_audit_and_replay(version, tmp_path):
    run(tmp_path, f"ip {version}\nextensions ecn\npost recv count=8\nopen\n"
                  "repeat 2\nrepeat 4\ninject send ecn=i\nend\nend\nwait 1ms\n")
    capture = tmp_path / "s.pcap"
    totals = audit(capture)["totals"]
    assert (totals["data"], totals["marked"], totals["echoed"]) == (8, 2, 2)
    for role, word in ("receiver", "ecn=ce"), ("sender", "marked=1"):
        scenario = srdlab("replay", capture, "--role", role, "--print", status=0)
        assert "extensions ecn\n" in scenario and scenario.count(word) == 2
        srdlab("replay", capture, "--role", role, "--keep", "--out", tmp_path / role, status=0)
        again = tmp_path / role / report(tmp_path / role)["tests"][0]["capture"]
        assert audit(again)["totals"]["echoed"] == 2


def test_only_a_complete_capture_shows_that_a_mark_was_not_echoed(tmp_path):
    run(tmp_path, "extensions ecn\npost recv\nopen\ninject send ecn=ect0\nwait 1ms\n")
    complete = "--complete-at", FIRST_HOST, "--timers", "latency=0"
    assert audit(tmp_path / "s.pcap", *complete)["checked"]["SRD-ECN-3"] == 1
    data = (tmp_path / "s.pcap").read_bytes()
    marked = data.replace(IPV4_ECT0, IPV4_CE, 1)  # The first such packet is the SEND.
    assert audit("-", input=marked)["totals"]["marked"] == 1
    (tmp_path / "marked.pcap").write_bytes(marked)
    assert "SRD-ECN-3" in audit(tmp_path / "marked.pcap", *complete, status=1)["broken"]


def test_emulated_devices_echo_the_networks_marks(tmp_path):
    stream = f'{BUILD}/bin/srd-stream "$SRDLAB_RACK/0" "$SRDLAB_RACK/1" 100'
    for options, has_marks in ([], False), (["--extensions", "ecn"], True):
        srdlab("exec", *options, "--netem", "loss 20% ecn", "--pcap", tmp_path / "run.pcap",
               "--", "sh", "-c", stream, status=0)
        assert (audit(tmp_path / "run.pcap")["totals"]["echoed"] > 0) == has_marks


def test_the_environment_configures_the_references_controller(tmp_path):
    text = "post send\nexpect open\n"
    fixed = {"SRD_REF_CONTROLLER": "fixed"}
    assert "needs SRD_REF_FIXED_WINDOW" in run(tmp_path, text, status=2, env=fixed)["reason"]
    run(tmp_path, text, env=fixed | {"SRD_REF_FIXED_WINDOW": "2"})
    for name in "CONTROLLER", "LINK_RATE", "BASE_RTT", "FIXED_WINDOW":
        result = run(tmp_path, text, status=2, env={f"SRD_REF_{name}": "fast"})
        assert f"SRD_REF_{name} is not" in result["reason"]
