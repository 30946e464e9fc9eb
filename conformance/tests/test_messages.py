"""A failed step gives a sentence about the IUT, and never quotes the scenario."""
import re

import pytest

from lab import PLUGIN, ROOT, report, srdlab

pytestmark = pytest.mark.once
OPPOSITES = {"=": "!=", "!=": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
COMPARISON = re.compile(r"(check|assume) +(\S+?) *(!=|<=|>=|=|<|>) *(\S+)$")
# The specification's names of statuses and counters are the IUT's own words.
SPEC_WORDS = re.compile(r"\b(invalid_(ah|lkey)|too_(long|short)|bad_(rkey|qp|response)|no_ah)\b"
                        r"|the counter \w+"
                        r"|STATELESS_(WRITE|READ|REPLY)"
                        r"|ATOMIC_ACK|invalid_request|remote_(access|operation)"
                        r"|(rnr_)?retry_exceeded")
SYNTAX = re.compile(r"[_=<>*`]|(?<!\w)'|\w/\w|[a-z]\.[a-z]|[a-z][+-]\d|\(null\)|\d{20}"
                    r"|\b(check|expect|await|assume|resent|(path|route)\d+)\b")
KINDS = "open grant reset ack send write read response ud data packet verdict completion received"
# It leaves one of each kind of thing under a name, and unclaimed packets and completions.
SETTING = """create qp as my_qp
create region as my_region
post recv count=2
open as my_grant
inject send data="one" as my_send
expect ack as my_ack
inject send data="two"
expect received as my_event
post send data="hello" as my_wr
grant
expect send as my_data
inject ack of=my_data
post send data="unanswered"
wait 50us
"""


def messages(folder, scenarios, plugin=PLUGIN):
    """The first line of why each scenario did not pass, or None."""
    (folder / "in").mkdir()
    for number, text in enumerate(scenarios):
        (folder / f"in/{number}.srd").write_text(text + "\n")
    srdlab("run", folder / "in", "--plugin", plugin, "--out", folder / "out", status=(0, 1, 2))
    found = {}
    for test in report(folder / "out")["tests"]:
        assert test["verdict"] != "error", test
        said = test["violations"][0]["message"] if test["violations"] else test.get("reason")
        found[int(test["name"].split("/")[-1])] = said and re.sub(
            r"^\S+\.srd:\d+: ", "", said.splitlines()[0])
    return [found[number] for number in range(len(scenarios))]


def assert_all_fail_in_words(folder, scenarios, plugin=PLUGIN):
    for text, said in zip(scenarios, messages(folder, scenarios, plugin)):
        assert said, text
        assert not SYNTAX.search(SPEC_WORDS.sub("", re.sub(r'"[^"]*"', "", said))), (said, text)


def failing(line):
    """What fails wherever that line is met, or None if it demands nothing."""
    if found := COMPARISON.match(line):
        return f"{found[1]} {found[2]} {OPPOSITES[found[3]]} {found[4]}"
    words = re.sub(r" as \w+$", "", line).split()
    if words[:2] == ["expect", "no"]:
        return " ".join(["expect", *words[2:]]).replace(" for=", " within=")
    if words[:1] in (["expect"], ["await"]) and words[1] in KINDS.split():
        line = " ".join(word for word in words if not word.startswith("within="))
        if words[1] in ("verdict", "completion", "received"):
            key = "is" if words[1] == "verdict" else "status"
            return re.sub(rf" {key}\W+\w+", "", line) + f" {key}=200 within=1us"
        return re.sub(r" port\W\S+", "", line) + " port=0 within=1us"
    return None


def shipped_forms(of_roce):
    """For each form of step, the shortest shipped scenario that has it, made to fail there."""
    shortest = {}
    for file in sorted((ROOT / "conformance/suite").rglob("*.srd")):
        if file.is_relative_to(ROOT / "conformance/suite/roce") != of_roce:
            continue
        lines = [line.split(" #")[0].strip() for line in file.read_text().splitlines()]
        for number, line in enumerate(lines):
            before = [old for old in lines[:number] if not old.startswith("until")]
            if not (last := failing(line)) or any(old.startswith("leap") for old in before):
                continue
            form = re.sub(r"\d+", "0", line) if COMPARISON.match(line) else tuple(sorted(
                re.sub(r"(?<=[=<>])[^=].*", "", word) for word in line.split(" as ")[0].split()))
            depth = sum(old.startswith("repeat") for old in before) - before.count("end")
            text = "\n".join([*before, last, *["end"] * depth])
            cost = (file.parent.name in ("congestion", "traces"), len(text))
            shortest[form] = min(shortest.get(form, (cost, text)), (cost, text))
    return [text for _, text in shortest.values()]


def test_every_form_in_the_shipped_scenarios(tmp_path):
    forms = shipped_forms(of_roce=False)
    assert len(forms) > 150
    assert_all_fail_in_words(tmp_path, forms)


def test_every_form_in_the_scenarios_for_roce(tmp_path):
    forms = shipped_forms(of_roce=True)
    assert len(forms) > 50
    assert_all_fail_in_words(tmp_path, forms, PLUGIN.with_name("srd-roce-endpoint.so"))


def keys_of(kind, folder):
    (folder / "keys.srd").write_text(f"expect {kind} crc=1\n")
    return srdlab("run", folder / "keys.srd", status=2).split("this statement takes")[1].split()


def test_every_key_of_every_expectation(tmp_path):
    """The generators can write no expectation that is not made of these."""
    things = {"data": '"other"', "on": "iut", "from": "other", "to": "peer", "qp": "my_qp",
              "wr": "my_wr", "of": "my_send", "like": "my_data", "context": "my_grant"}
    steps = []
    for number, kind in enumerate(KINDS.split()):
        never = {"verdict": "is>200", "completion": "status>200", "received": "status>200"}
        for key in sorted(set(keys_of(kind, tmp_path)) - {"within"}):
            sign = "=" if key in things or (kind, key) == ("verdict", "psn") else (
                [*OPPOSITES][1 + (number + len(key)) % 5])
            psn = "psn=+0" if kind == "verdict" and key not in ("psn", "of") else ""
            steps.append(f"{'await' if len(key) % 2 else 'expect'} {kind} {psn} within=1us "
                         f"{key}{sign}{things.get(key, 0)} {never.get(kind, 'port<1')}")
    steps += ["inject send\nexpect no ack", "inject send\nexpect no packet",
              "inject ack of=my_data psn=+1\nexpect no completion",
              "post recv\ninject send\nexpect no received"]
    steps += ["post send\nexpect nothing", "expect counter name=tx_pkts value=0",
              'expect memory region=my_region data="other"']
    assert len(steps) > 200
    assert_all_fail_in_words(tmp_path, [SETTING + step for step in steps])


def test_every_variable_and_member_in_a_comparison(tmp_path):
    page = (ROOT / "docs/scenarios.md").read_text()
    tables = page[page.index("These variables are predefined"):page.index("## Acting on an IUT")]
    operands = [name for row in re.findall(r"^\| (`.*?) \|", tables, re.MULTILINE)
                for name in re.findall("`(.*?)`", row)]
    assert len(operands) > 25
    operands += [f"dropped.{cause}" for cause in "loss trace link_down too_big no_route".split()]
    operands += [f"iut.{key}" for key in "number succeeded window arrivals lost faults".split()]
    operands += ["my_qp", "my_qp.qkey", "my_region.rkey", "my_wr.time", "my_event.status"]
    operands += [f"my_{kind}.{key}" for kind in ("grant", "ack", "send")
                 for key in keys_of(kind, tmp_path)
                 if key not in "within data to wr like context".split()]
    shapes = ["check {0} != {0}", "assume {0} > {0}", "check 2*{0}/2+1 = {0}"]
    steps = [shapes[(place + turn) % 3].format(operand)
             for place, operand in enumerate(operands) for turn in range(2)]
    assert_all_fail_in_words(tmp_path, [SETTING + step for step in steps])


def test_sentences_have_the_right_figures(tmp_path):
    stream = "hosts a b\nstream count=1200\nexpect drained\n"
    silent = "answer open\npost send\nexpect send as p\n"
    cases = {
        silent + "expect send\nexpect send\ncheck 2*resent < sent":
            "2 of 3 data packets were retransmissions (67%); the limit is 50%",
        silent + "expect send\ncheck sent > 2*resent":
            "1 of 2 data packets were retransmissions (50%); the share should be less than 50%",
        stream + "check delivered = 0": "the IUT delivered 1,200 messages; there should be none",
        stream + "check 6001 <= 5*a.succeeded":
            "the IUT on host a completed 1,200 WRs with success; the minimum is 1,201",
        stream + "check 5*succeeded < 6000": "1,200 WRs succeeded; the limit is 1,199",
        stream + "assume dropped.queue_full > 0": "the test does not apply: the network dropped no "
            "packets at a full queue; the test needs at least 1",
        "routes 1\n" + stream + "check 6*route0 < packets": "packets took route 0 (100%); the "
            "limit is 17%",
        "post send\nwait 3s\ncheck failed = 0":
            "1 WR failed (WR 1, with status unreachable at 2 s); there should be none",
        "assume 4*rto_max <= 1ms": "the IUT's longest retransmission timeout is 100 ms; the test "
            "needs it to be at most 250 us",
        silent + "check p.size > 1000": "was 16 bytes; it should be more than 1,000 bytes",
        "open\ninject send as p\nexpect verdict of=p is=accepted within=1ms":
            "the IUT did not send an ACK for PSN +0 with verdict accepted within 1 ms; the "
            "nearest was its ACK for PSN +0 at 2 us, which had verdict rnr",
    }
    for wanted, said in zip(cases.values(), messages(tmp_path, list(cases))):
        assert said.endswith(wanted)
