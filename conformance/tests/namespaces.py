"""Hosts in network namespaces on one bridge, in a user namespace, so that no root is needed."""
import contextlib
import subprocess

import pytest

from lab import ENVIRONMENT


class Host:
    def __init__(self, stack, enter, options):
        self.stack = stack
        self.enter = enter
        holder = self.start("unshare", *options, "sh", "-c", "echo; exec sleep 600")
        if not holder.stdout.readline():
            pytest.skip("NOT RUN: this user cannot make network namespaces")
        self.pid = holder.pid
        self.enter = ["nsenter", f"--target={holder.pid}", "--user", "--net",
                      "--preserve-credentials"]

    def start(self, *command, **options):
        process = self.stack.enter_context(subprocess.Popen(
            [*self.enter, *map(str, command)], env=ENVIRONMENT, text=True, stdin=subprocess.PIPE,
            stdout=subprocess.PIPE, **options))
        self.stack.callback(process.kill)
        return process

    def run(self, *command, input=None, status=0):
        done = subprocess.run([*self.enter, *map(str, command)], env=ENVIRONMENT, text=True,
                              input=input, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                              timeout=120)
        assert status is None or done.returncode == status, done.stdout
        return done.stdout

    def ip(self, *commands):
        return self.run("ip", "-batch", "-", input="\n".join(commands) + "\n")


@contextlib.contextmanager
def bridged(count):
    """The switch, and hosts whose eth0 has the addresses 192.0.2.N/24 and 2001:db8::N/64."""
    with contextlib.ExitStack() as stack:
        switch = Host(stack, [], ["--map-root-user", "--net"])
        hosts = [Host(stack, switch.enter, ["--net"]) for _ in range(count)]
        switch.ip("link add br0 up type bridge")
        for n, host in enumerate(hosts, 1):
            switch.ip(f"link add p{n} up master br0 type veth peer name eth0 netns {host.pid}")
            host.ipv4, host.ipv6 = f"192.0.2.{n}", f"2001:db8::{n}"
            host.ip("link set lo up", "link set eth0 gso_max_segs 1 up",
                    f"address add {host.ipv4}/24 dev eth0",
                    f"address add {host.ipv6}/64 dev eth0 nodad")
        yield switch, *hosts
