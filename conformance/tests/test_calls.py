"""The example in which many clients call one stateless server."""
import re

from lab import BUILD
from namespaces import bridged

CALLS = BUILD / "bin/srd-calls"
CLIENTS, EACH = 12, 40
TROUBLE = """table netdev t { chain c { type filter hook ingress devices = { p1, p2 } priority 0
    udp length > 8 numgen random mod 100 < 10 counter drop
    iifname p2 udp length > 8 numgen random mod 100 < 20 counter dup to p1
}; }"""


def test_each_call_is_carried_out_once_under_loss_and_duplication():
    with bridged(2) as (switch, server, host):
        switch.run("nft", "-f", "-", input=TROUBLE)
        server.start(CALLS, "serve", server.ipv4)
        clients = [host.start(CALLS, "call", server.ipv4, EACH) for _ in range(CLIENTS)]
        sums = [int(line) for client in clients for line in client.stdout]
        assert [client.wait() for client in clients] == [0] * CLIENTS
        assert sorted(sums) == list(range(1, CLIENTS * EACH + 1))
        counts = re.findall(r"packets (\d+)", switch.run("nft", "list", "ruleset"))
        assert len(counts) == 2 and min(map(int, counts)) > 50
