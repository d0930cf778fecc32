"""Machines on a home network of the test's own: network namespaces joined by a bridge, with no way out."""

import contextlib
import json
import os
import secrets
import subprocess

from tests.deploy.images import output_of, services_in, set_up

# From a range that is reserved for documentation.
ADDRESSES = {"thor": "192.0.2.1", "spark": "192.0.2.2", "tower": "192.0.2.3", "laptop": "192.0.2.4"}


class Host:
    def __init__(self, name, namespace, folder, programs, hosts_file):
        self.name, self.namespace, self.folder = name, namespace, folder
        self._environment = {"PATH": f"{programs}:/usr/sbin:/usr/bin:/sbin:/bin", "HOME": str(folder)}
        self._hosts_file = hosts_file
        self.processes, self.services = [], {}

    def configure(self, **settings):
        self.services = services_in(set_up(self.name, self.folder, **settings), "--profile=*")

    def spawn(self, *command, environment=None, **options):
        # `ip netns exec` has made a mount namespace, so only this process sees the other /etc/hosts.
        with_names = ["sh", "-c", 'mount --bind "$0" /etc/hosts && exec "$@"', self._hosts_file]
        process = subprocess.Popen(
            ["ip", "netns", "exec", self.namespace, *map(str, (*with_names, *command))],
            env=self._environment | (environment or {}),
            text=True,
            **{"cwd": self.folder, "stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE} | options,
        )
        self.processes.append(process)
        return process

    def run(self, *command, **options):
        process = self.spawn(*command, stderr=subprocess.PIPE, **options)
        printed, errors = process.communicate()
        return subprocess.CompletedProcess(command, process.returncode, printed, errors)

    def ask(self, *arguments):
        """The last object that `shadowhound ... --json` prints."""
        finished = self.run("shadowhound", *arguments, "--json")
        assert finished.stdout, finished.stderr
        return json.loads(finished.stdout.splitlines()[-1])

    def start(self, name):
        """A service of this machine's compose file, with its command and its environment."""
        with (self.folder / f"{name}.log").open("a") as log:
            service = self.services[name]
            return self.spawn(*service["command"], environment=service["environment"], stderr=log)

    def is_healthy(self, name):
        service = self.services[name]
        _, *command = service["healthcheck"]["test"]
        return self.run(*command, environment=service["environment"]).returncode == 0

    def open_ports(self):
        """Those that the network can reach."""
        listening = [line.split()[3] for line in self.run("ss", "-Hltn").stdout.splitlines()]
        return {int(at.rpartition(":")[2]) for at in listening if "127.0.0.1" not in at and "[::1]" not in at}

    @contextlib.contextmanager
    def losing(self, percent):
        """Drop that share of the packets to and from this machine, silently, as Wi-Fi does."""
        chance = f"numgen random mod 100 < {percent}" if percent < 100 else ""
        rules = f"""table inet wifi {{
            counter lost {{}}
            chain arriving {{ type filter hook input priority 0; iif wlan0 {chance} counter name lost drop; }}
        }}"""
        # What it sends is lost at the far end, since a local drop is an error that TCP retries at once.
        outward = f"""table bridge {self.name} {{
            chain leaving {{
                type filter hook prerouting priority 0; iif {self.name} ether type ip {chance} drop;
            }}
        }}"""
        home = self.namespace.replace(self.name, "home")
        output_of("ip", "netns", "exec", self.namespace, "nft", "-f", "-", input=rules)
        output_of("ip", "netns", "exec", home, "nft", "-f", "-", input=outward)
        try:
            yield
            counted = output_of("ip", "netns", "exec", self.namespace, "nft", "list", "counters")
            assert percent == 100 or "packets 0 " not in counted, "the network lost nothing"
        finally:
            output_of("ip", "netns", "exec", self.namespace, "nft", "flush", "ruleset")
            output_of("ip", "netns", "exec", home, "nft", "delete", "table", "bridge", self.name)

    def end_processes(self):
        for process in self.processes:
            process.terminate()
        for process in self.processes:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(20)
            process.kill()
            process.wait()


@contextlib.contextmanager
def home_network(folder, programs, names=tuple(ADDRESSES)):
    """Yields each machine by name. `programs` is the `bin` folder that they all run from."""
    assert os.geteuid() == 0, "network namespaces need root"
    prefix, hosts_file = f"sh-{secrets.token_hex(3)}", folder / "hosts"
    hosts_file.write_text("127.0.0.1 localhost\n" + "".join(f"{ADDRESSES[name]} {name}\n" for name in names))
    with contextlib.ExitStack() as stack:

        def namespace(name, *commands):
            output_of("ip", "netns", "add", f"{prefix}-{name}")
            stack.callback(output_of, "ip", "netns", "delete", f"{prefix}-{name}")
            output_of("ip", "-n", f"{prefix}-{name}", "-batch", "-", input="\n".join(commands))
            return f"{prefix}-{name}"

        home, hosts = namespace("home", "link add air up type bridge"), {}
        for name in names:
            own = namespace(
                name,
                "link set lo up",
                f"link add wlan0 up type veth peer name {name} netns {home}",
                f"address add {ADDRESSES[name]}/24 dev wlan0",
            )
            output_of("ip", "-n", home, "link", "set", name, "master", "air", "up")
            hosts[name] = Host(name, own, folder / name, programs, hosts_file)
            stack.callback(hosts[name].end_processes)
        yield hosts
