"""srd-tunnel between hosts in namespaces, under programs that know nothing of it."""
import os
import re
import signal
import subprocess
import sys

import pytest

from lab import BUILD, ROOT, descendants, wait_for
from namespaces import bridged

TUNNEL = BUILD / "bin/srd-tunnel"
TRANSFER = [sys.executable, "-S", ROOT / "conformance/tests/programs/transfer.py"]
both_versions = pytest.mark.parametrize("version", ["ipv4", "ipv6"])


@pytest.fixture
def network():
    with bridged(3) as (switch, *hosts):
        for host in hosts[1:]:
            assert host.start(*TRANSFER, "serve").stdout.readline() == "ready\n"
        yield switch, *hosts


def start_tunnel(host, *options):
    tunnel = host.start(TUNNEL, "--interface", "eth0", *options, stderr=subprocess.PIPE)
    while "carrying eth0's" not in (line := tunnel.stderr.readline()):
        assert line
    return tunnel


def counter(host, name):
    return int(re.search(rf"\b{name}: (\d+)", host.run(TUNNEL, "--status"))[1])


def way_to(host, address):
    found = re.search(rf"peer {re.escape(address)}: (.*)", host.run(TUNNEL, "--status"))
    return found[1] if found else ""


class Connection:
    def __init__(self, host, address, *interface):
        self.host, self.address = host, address
        self.client = host.start(*TRANSFER, "tcp", address, *interface)

    def begin(self, size):
        print(size, file=self.client.stdin, flush=True)

    def finish(self):
        verdict, self.mss = self.client.stdout.readline().split()
        assert verdict == "same"

    def move(self, size):
        self.begin(size)
        self.finish()

    def use_until(self, words):
        assert wait_for(lambda: self.move(100) or words in way_to(self.host, self.address))


def connect_over_srd(a, b, version="ipv4"):
    connection = Connection(a, getattr(b, version))
    connection.use_until("over SRD")
    assert wait_for(lambda: "over SRD" in way_to(b, getattr(a, version)))
    return connection


def drop(switch, condition):
    switch.run("nft", "-f", "-", input="flush ruleset\ntable bridge t { chain c { type filter hook "
               f"forward priority 0; {condition} counter drop; }}; }}")


def dropped(switch):
    return int(re.search(r"packets (\d+)", switch.run("nft", "list", "ruleset"))[1])


def settings(host):
    return host.run("sh", "-c", "ip rule; ip -6 rule; ip -brief link; ip -4 route show table all;"
                    "cat /proc/sys/net/ipv4/conf/eth0/rp_filter")


@both_versions
def test_a_file_crosses_a_lossy_network_that_lets_no_plain_tcp_through(network, version):
    switch, a, b, _ = network
    start_tunnel(a), start_tunnel(b)
    connection = connect_over_srd(a, b, version)
    drop(switch, "meta l4proto tcp drop; meta l4proto udp numgen random mod 100 < 5")
    connection.move(2_000_000)
    assert dropped(switch) > 50
    assert int(connection.mss) == {"ipv4": 1364, "ipv6": 1324}[version]
    assert counter(b, "ena_srd_rx_pkts") > 2_000_000 / 1364
    # Both may still rise, so the smaller is read first.
    assert 1400 < counter(a, "ena_srd_tx_pkts") <= counter(a, "ena_srd_eligible_tx_pkts")
    assert counter(a, "ena_srd_mode") == 1 and counter(a, "ena_srd_resource_utilization") > 0


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_connection_lives_through_a_restart_and_the_host_is_left_as_it_was(network, ending):
    switch, a, b, _ = network
    for host in a, b:
        host.run("sh", "-c", "echo 1 >/proc/sys/net/ipv4/conf/eth0/rp_filter")
    before = settings(b)
    start_tunnel(a)
    tunnel = start_tunnel(b, "--udp")
    connection = connect_over_srd(a, b)
    drop(switch, "meta l4proto udp numgen random mod 100 < 2")
    connection.begin(30_000_000)
    assert wait_for(lambda: counter(b, "ena_srd_rx_pkts") > 200)
    tunnel.send_signal(ending)
    assert tunnel.wait() == (0 if ending == signal.SIGTERM else -ending)
    connection.finish()
    connection.use_until("plain IP")
    assert wait_for(lambda: settings(b) == before)
    start_tunnel(b)
    connection.use_until("over SRD")
    connection.move(500_000)
    assert counter(b, "ena_srd_rx_pkts") > 300


@both_versions
def test_a_peer_without_the_tunnel_gets_plain_ip_and_the_status_says_why(network, version):
    _, a, _, c = network
    start_tunnel(a)
    connection = Connection(a, getattr(c, version))
    connection.move(2_000_000)
    connection.use_until("plain IP: no answer")
    assert int(connection.mss) == {"ipv4": 1448, "ipv6": 1428}[version]
    assert counter(a, "ena_srd_eligible_tx_pkts") == 0


@pytest.mark.parametrize("blocked, reason", [
    ("meta l4proto udp", "no answer"), ("udp length > 1000", "packets of the full size do not")])
def test_a_network_that_stops_carrying_srd_is_left_to_plain_ip(network, blocked, reason):
    switch, a, b, _ = network
    start_tunnel(a), start_tunnel(b)
    connection = connect_over_srd(a, b)
    drop(switch, blocked)
    connection.move(500_000)
    connection.use_until(reason)


def test_a_full_table_and_peers_decide_who_gets_plain_ip(network):
    _, a, b, c = network
    tunnel = start_tunnel(a, "--max-peers", 1, "--max-flows", 1)
    start_tunnel(b), start_tunnel(c)
    first = connect_over_srd(a, b)
    first.move(100_000)
    Connection(a, b.ipv4).move(100_000)
    Connection(a, c.ipv4).move(100_000)
    assert counter(a, "plain_no_room") > 0 and counter(a, "peer_table_full") > 0
    tunnel.terminate()
    start_tunnel(a, "--peers", f"{c.ipv4}/32,2001:db8::/32")
    connect_over_srd(a, c)
    first.move(100_000)
    assert way_to(a, b.ipv4) == "" and "plain IP" in way_to(b, a.ipv4)


@both_versions
def test_udp_comes_in_order_under_loss_and_what_is_too_large_goes_plain(network, version):
    switch, a, b, _ = network
    start_tunnel(a, "--udp"), start_tunnel(b, "--udp")
    connect_over_srd(a, b, version)
    largest = {"ipv4": 1388, "ipv6": 1348}[version]

    def echoes(*sizes):
        return [int(n) for n in a.run(*TRANSFER, "udp", getattr(b, version), *sizes).split()]

    def shed():
        return counter(a, "queue_dropped") + counter(b, "queue_dropped")

    def all_come_back():
        """A tunnel that a busy machine holds up sheds its queue. No other loss is allowed."""
        before = shed()
        numbers = echoes(*range(largest - 39, largest + 1))
        assert numbers == sorted(set(numbers)) and len(numbers) == 40 - (shed() - before)
        return len(numbers) == 40

    assert sorted(echoes(largest + 1, 1452, 1473, 9000)) == [0, 1, 2, 3]
    assert counter(a, "plain_too_large") == 2
    drop(switch, "udp dport != 7380 drop; meta l4proto udp numgen inc mod 15 == 7")
    assert wait_for(all_come_back)
    assert dropped(switch) > 5


def test_fragments_whose_identification_is_0_stay_one_datagram(network):
    _, a, b, _ = network
    start_tunnel(a, "--udp")
    assert a.run(*TRANSFER, "fragments", "srd2", a.ipv4, b.ipv4) == "32\n"


def test_udp_is_plain_unless_both_ends_ask_for_it(network):
    _, a, b, _ = network
    start_tunnel(a, "--udp=unordered"), start_tunnel(b)
    connect_over_srd(a, b)
    assert "TCP only" in way_to(a, b.ipv4) and counter(a, "ena_srd_mode") == 7
    assert a.run(*TRANSFER, "udp", b.ipv4, 100) == "0\n" and counter(b, "rx_refused") == 0


def test_it_follows_a_new_address_and_a_new_mtu(network):
    _, a, b, _ = network
    start_tunnel(a), start_tunnel(b)
    first = connect_over_srd(a, b)
    b.ip("address add 192.0.2.102/24 dev eth0", "link set eth0 mtu 1400")
    a.ip("link set eth0 mtu 1400")
    first.use_until("MTU 1316")
    second = Connection(a, "192.0.2.102")
    second.use_until("over SRD")
    second.move(200_000), first.move(200_000)


def test_new_connections_outlive_the_address_that_a_route_began_with(network):
    _, a, b, _ = network
    a.run("sh", "-c", "echo 1 >/proc/sys/net/ipv4/conf/eth0/promote_secondaries")
    a.ip("address add 192.0.2.101/24 dev eth0")
    assert a.start(*TRANSFER, "serve").stdout.readline() == "ready\n"
    start_tunnel(a), start_tunnel(b)
    incoming = Connection(b, "192.0.2.101")
    incoming.use_until("over SRD")
    a.ip(f"address delete {a.ipv4}/24 dev eth0")
    assert wait_for(lambda: incoming.move(100)
                    or f"src {a.ipv4} " not in a.run("ip", "route", "show", "table", "all"))
    Connection(a, b.ipv4).move(1000)


def test_a_stopped_tunnel_swallows_nothing_and_carries_on_afterwards(network):
    switch, a, b, _ = network
    start_tunnel(a)
    tunnel = start_tunnel(b)
    connections = [connect_over_srd(a, b, version) for version in ("ipv4", "ipv6")]
    tunnel.send_signal(signal.SIGSTOP)
    for connection in connections:
        connection.move(100_000)
    tunnel.send_signal(signal.SIGCONT)
    connections[0].use_until("over SRD")
    drop(switch, "meta l4proto tcp")
    connections[0].move(100_000)


@pytest.mark.parametrize("change", ["link set srd2 down", "address flush dev srd2"])
def test_it_puts_its_device_right(network, change):
    switch, a, b, _ = network
    start_tunnel(a), start_tunnel(b)
    connection = connect_over_srd(a, b)
    drop(switch, "meta l4proto tcp")
    b.ip(change)
    connection.move(100_000)


def test_ipv6_is_plain_if_new_devices_do_not_get_it(network):
    _, a, b, _ = network
    b.run("sh", "-c", "cd /proc/sys/net/ipv6/conf; echo 1 >default/disable_ipv6")
    start_tunnel(a), start_tunnel(b)
    connect_over_srd(a, b)
    Connection(a, b.ipv6).use_until("no answer")
    assert "IPv6 is plain" in b.run(TUNNEL, "--status")


@both_versions
def test_redirect_serves_sockets_and_firewalls_that_name_the_interface(network, version):
    _, a, b, _ = network
    for host in a, b:
        host.run("nft", "-f", "-", input="table inet t { chain c { type filter hook prerouting "
                 "priority 0; meta l4proto ipv6-icmp accept; iifname != eth0 drop; "
                 "fib saddr . iif oif missing drop; }; }")
        start_tunnel(host, "--redirect", "--udp")
    connect_over_srd(a, b, version)
    Connection(a, getattr(b, version), "eth0").move(500_000)
    assert counter(a, "ena_srd_rx_pkts") > 300
    echoes = a.run(*TRANSFER, "udp", getattr(b, version), 100, 1450, 9000)
    assert sorted(echoes.split()) == ["0", "1", "2"]


@both_versions
@pytest.mark.parametrize("options", [[], ["--redirect"]], ids=["default", "redirect"])
def test_a_busy_connection_that_moves_leaves_the_real_routes_mtu_alone(network, version, options):
    _, a, b, _ = network
    address = getattr(b, version)
    connection = Connection(a, address)
    start_tunnel(a, *options)
    for _ in range(3):
        tunnel = start_tunnel(b, *options)
        assert wait_for(lambda: connection.move(2_000_000) or "over SRD" in way_to(a, address))
        connection.move(200_000)
        assert f"MTU {dict(ipv4=1416, ipv6=1396)[version]}" in way_to(a, address)
        tunnel.terminate()
        assert tunnel.wait() == 0
        connection.move(200_000)
        assert "mtu" not in a.run("ip", "route", "get", address)


def test_it_outlives_a_hangup_under_nohup_and_cleans_up_without_its_child():
    with bridged(1) as (_, host):
        host.run("sh", "-c", "echo 1 >/proc/sys/net/ipv4/conf/eth0/rp_filter")
        before = settings(host)
        tunnel = host.start("nohup", TUNNEL, "--interface", "eth0")
        assert wait_for(lambda: "ena_srd_mode" in host.run(TUNNEL, "--status", status=None))
        tunnel.send_signal(signal.SIGHUP)
        assert counter(host, "ena_srd_mode") == 1
        os.kill(*descendants(tunnel.pid), signal.SIGKILL)
        tunnel.terminate()
        assert tunnel.wait() == 0 and settings(host) == before


@pytest.mark.parametrize("given, taken", [(0, -15), (3, 3)])
def test_it_raises_its_priority_unless_the_user_chose_one(given, taken):
    if subprocess.run(["nice", "-n", "-40", "unshare", "--net", "true"],
                      capture_output=True).stderr:
        pytest.skip("NOT RUN: this user cannot raise a priority in a new network namespace")
    with subprocess.Popen(["nice", "-n", str(given - os.nice(0)), "unshare", "--net", TUNNEL,
                           "--interface", "lo"], stderr=subprocess.PIPE) as tunnel:
        started = any(b"carrying" in line for line in tunnel.stderr)
        niceness = os.getpriority(os.PRIO_PROCESS, tunnel.pid)
        tunnel.terminate()
    assert started and niceness == taken


@pytest.mark.parametrize("options, status, message", [
    ([], 2, "name the interface"), (["--interface", "eth9"], 2, "no interface 'eth9'"),
    (["--interface", "eth0", "--peers", "10.0.0.0/33"], 2, "not '10.0.0.0/33'"),
    (["--interface", "eth0", "--peers", ",".join(["::1"] * 257)], 2, "at most 256"),
    (["--interface", "eth0", "--port", "-1"], 2, "--port takes a number"),
    (["--interface", "eth0", "--udp", "unordered"], 2, "after '='"),
    (["--status"], 1, "no tunnel is running")])
def test_a_mistake_is_named(options, status, message):
    with bridged(1) as (_, host):
        assert message in host.run(TUNNEL, *options, status=status)


def test_it_says_what_it_lacks_and_leaves_a_running_tunnel_alone(network):
    _, a, b, _ = network
    for capability in "net_admin", "net_raw":
        assert f"needs CAP_{capability.upper()}" in a.run(
            "setpriv", f"--bounding-set=-{capability}", TUNNEL, "--interface", "eth0", status=1)
    start_tunnel(a), start_tunnel(b)
    assert "already running on eth0" in a.run(TUNNEL, "--interface", "eth0", status=1)
    connect_over_srd(a, b).move(100_000)
    assert counter(a, "ena_srd_tx_pkts") > 70
