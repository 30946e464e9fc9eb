"""Lists the members of all that today's programs write for scripts, given the frozen samples."""
import json
import re
import shlex
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from lab import BUILD, PLUGIN, REFERENCE, ROOT, SRDLAB, altered, audit, report, srdlab
from namespaces import bridged
from test_tunnel import TRANSFER, TUNNEL, connect_over_srd, start_tunnel

FROZEN = ROOT / "conformance/tests/frozen"
ROCE_PLUGIN = BUILD / "lib/srd-roce-endpoint.so"


def folders_with(name):
    return sorted(path.parent for path in FROZEN.rglob(name))


def plugin_for(folder):
    return ROCE_PLUGIN if folder.name == "roce" else PLUGIN


def members(value, path=""):
    """Each member's path and type."""
    if isinstance(value, dict):
        return {found for key, inner in value.items() if not key.startswith(("SRD-", "ROCE-"))
                for found in members(inner, f"{path}.{key}")}
    if isinstance(value, list):
        return {found for inner in value for found in members(inner, f"{path}[]")}
    return set() if value is None else {f"{path} {type(value).__name__.replace('int', 'float')}"}


def labelled(label, value):
    return {f"{label} {member.replace(' ', ':')}" for member in members(value)}


def json_lines(folder):
    return [json.loads(line) for path in folder.iterdir() for line in path.read_text().splitlines()]


def recording_adapter(samples, log):
    """An --iut command that logs each request with its reply, in a file for each process."""
    adapter = REFERENCE
    if plugin_for(samples) != PLUGIN:
        adapter = log.with_name("serve")
        command = shlex.join(map(str, [SRDLAB, "serve", ROCE_PLUGIN]))
        adapter.write_text(f"#!/bin/sh\nexec {command}\n")
        adapter.chmod(0o755)
    log.mkdir()
    return altered(f"import json\nwith open({str(log)!r} + f'/{{os.getpid()}}', 'a') as file:\n"
                   "    print(json.dumps([request, reply]), file=file)", adapter)


def of_a_run(samples, out):
    srdlab("run", samples / "scenarios", "--iut", recording_adapter(samples, out / "log"),
           "--deviations", samples / "deviations", "--out", out, status=0,
           env={"SRDLAB_EVENT_LOG": str(out / "events")})
    yield from labelled("report", report(out))
    for element in ElementTree.parse(out / "junit.xml").iter():
        yield from (f"junit {element.tag} {name}" for name in element.attrib)
    for request, reply in json_lines(out / "log"):
        for event in reply.pop("events"):
            yield from labelled(f"event {event['event']}", event)
        yield from labelled(f"request {request['op']}", request)
        reply.pop("next", None)  # Any reply may have it, or not.
        yield from labelled(f"reply {request['op']}", reply)
    if plugin_for(samples) == PLUGIN:
        for event in json_lines(out / "events"):
            yield from labelled(f"event-log {event['name']}", event)


def of_a_selection(out):
    srdlab("run", FROZEN / "1.1/scenarios", "--plugin", PLUGIN, "--filter", "fa*", "--exclude",
           "fat-tree", "--seeds", 2, "--fail-fast", "--out", out, "--peer", REFERENCE,
           "--extensions", "ecn", "--max-virtual-time", "1000s", status=1)
    return labelled("report", report(out))


def of_devices(out):
    script = ('"$1" $SRDLAB_RACK/0 $SRDLAB_RACK/1 200 && '
              '"$2" control $SRDLAB_RACK/0 counters --json >control.json')
    srdlab("exec", "--netem", "loss 10%", "--fault", "wr=1 hold 1ms", "--counters", "exec.json",
           "--", "sh", "-c", script, "-", BUILD / "bin/srd-stream", SRDLAB, cwd=out, status=0)
    for name in "exec", "control":
        yield from labelled(name, json.loads((out / f"{name}.json").read_text()))


def json_members():
    found = set()
    for samples in folders_with("wire.pcap"):
        found |= labelled("audit", audit(samples / "wire.pcap"))
    for command in ["list"], ["bench", "--repeats", 1, "loss"]:
        text = srdlab(*command, "--json", status=(0, 1))
        found |= labelled(command[0], json.loads(re.search(r"^\{.*", text, re.M | re.S)[0]))
    runs = [lambda out, samples=samples: of_a_run(samples, out)
            for samples in folders_with("scenarios")]
    for run in *runs, of_a_selection, of_devices:
        with tempfile.TemporaryDirectory() as out:
            found.update(run(Path(out)))
    return found


def causes():
    """The kinds in audit's diagnosis. No small capture has them all, so they come from the code."""
    source, = (ROOT / "conformance/report").rglob("diagnosis.c")
    return set(re.findall(r'\[CAUSE_\w+\] = "(.*?)"', source.read_text()))


def tunnel_status():
    """The lines of --status, without their numbers and the details of a peer."""
    with bridged(2) as (_, a, b):
        assert b.start(*TRANSFER, "serve").stdout.readline() == "ready\n"
        start_tunnel(a), start_tunnel(b)
        connect_over_srd(a, b)
        text = a.run(TUNNEL, "--status")
    text = re.sub(r"192\.0\.2\.\d|2001:db8::\d", "ADDRESS", text)
    return {re.sub(r"\d+", "N", re.sub(r"(peer .*?),.*", r"\1", line)).strip()
            for line in text.splitlines()}
