"""What the scenarios and the benchmark of capture share: a private network and server, SQL, and packets."""

import os
import socket
import struct
import subprocess
import sys
import time
import unittest
from pathlib import Path

SERVER = Path(__file__).resolve().parent / "server"
PATIENCE_SECONDS = 60


def start_over(*wrapper: str, own_network: bool) -> None:
    """Runs the calling script again, under that command. Returns only in that second run."""
    if os.environ.get("CAPTURE_SCENARIO") == sys.argv[0]:
        return
    unshare = ["unshare", "--net"] + ([] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"])
    command = (unshare if own_network else []) + [*wrapper, sys.executable, *sys.argv]
    os.environ.update(CAPTURE_SCENARIO=sys.argv[0], PATH=os.environ["PATH"] + ":/usr/sbin:/sbin")
    os.execvp(command[0], command)


def start_over_with_server(own_network: bool) -> None:
    start_over(str(SERVER), "run", own_network=own_network)


def shell(command: str) -> None:
    subprocess.run(command, shell=True, check=True)


def start_sql(*commands: str) -> "subprocess.Popen[str]":
    arguments = [argument for command in commands for argument in ("-c", command)]
    return subprocess.Popen(["psql", "-XAtq", "-F", " ", "-v", "ON_ERROR_STOP=1", *arguments],
                            stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


class SqlError(Exception):
    pass


def sql(*commands: str) -> str:
    """Runs each command in a transaction of its own. Rows are separated by commas, and values by spaces."""
    psql = start_sql(*commands)
    output, errors = psql.communicate(timeout=PATIENCE_SECONDS)
    if psql.returncode != 0:
        raise SqlError(errors)
    return ", ".join(line.strip() for line in output.splitlines() if line.strip())


def synced(query: str = "") -> str:
    return sql("SELECT dsms.sync()", query)


def restart(mode: str) -> None:
    subprocess.run([str(SERVER), "ctl", "restart", "-m", mode], check=True)


def configure(**settings: object) -> None:
    """These of the extension's settings, and no others, from the next reload or restart on."""
    sql("ALTER SYSTEM RESET ALL", *(f"ALTER SYSTEM SET dsms.{name} = '{value}'" for name, value in settings.items()))


def children_of(process: int) -> list[int]:
    return [int(child) for child in Path(f"/proc/{process}/task/{process}/children").read_text().split()]


def postmaster() -> int:
    return int(Path(os.environ["PGDATA"], "postmaster.pid").read_text().split()[0])


def capture_workers() -> list[int]:
    listed = subprocess.run(["pgrep", "--parent", str(postmaster()), "--full", "stream_dsms capture worker"],
                            capture_output=True, text=True)
    return [int(process) for process in listed.stdout.split()]


def add_wire(number: int) -> None:
    """What is sent on nearN arrives on farN."""
    # Otherwise the kernel sends packets of its own.
    Path("/proc/sys/net/ipv6/conf/default/disable_ipv6").write_text("1")
    shell(f"ip link add near{number} type veth peer name far{number} && "
          f"ip link set near{number} up && ip link set far{number} up")


def frame(port: int, payload: bytes = b"", tcp: bool = False) -> bytes:
    """IPv4 with UDP or TCP, for a MAC address that no device has."""
    if tcp:
        segment = struct.pack("!HHIIBBHI", 40000, port, 0, 0, 0x50, 0x10, 1024, 0) + payload
    else:
        segment = struct.pack("!HHHH", 40000, port, 8 + len(payload), 0) + payload
    header = struct.pack("!HHIBBH8B", 0x4500, 20 + len(segment), 0, 64, 6 if tcp else 17, 0, 10, 1, 0, 1, 10, 2, 0, 1)
    return bytes.fromhex("020000000002 020000000001 0800") + header + segment


def send(device: str, packet: bytes, copies: int = 1) -> None:
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0) as sender:
        sender.bind((device, 0))
        for _ in range(copies):
            sender.send(packet)


class PacketTest(unittest.TestCase):
    """Each test has a new database with a packet stream."""

    def setUp(self) -> None:
        name = self.id().rpartition(".")[2]
        sql(f"CREATE DATABASE {name}")
        os.environ["PGDATABASE"] = name
        self.addCleanup(self.drop_database, name)
        sql("CREATE EXTENSION stream_dsms", "SELECT dsms.create_packet_stream('packets')")

    def drop_database(self, name: str) -> None:
        os.environ["PGDATABASE"] = "postgres"
        sql(f"DROP DATABASE {name} WITH (FORCE)")

    def register(self, name: str, cql: str) -> None:
        """A short tick shortens the wait of dsms.sync()."""
        sql(f"SELECT dsms.register_query('{name}', $${cql}$$, tick => '50 ms')")

    def expect(self, query: str, rows: str) -> None:
        self.assertEqual(synced(query), rows)

    def await_rows(self, query: str, rows: str) -> None:
        """For what dsms.sync() cannot know of, such as a change to a device."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while (found := sql(query)) != rows and time.monotonic() < deadline:
            time.sleep(0.02)
        self.assertEqual(found, rows)


class KeysTest(PacketTest):
    """Each test also has a stream of keys."""

    def setUp(self) -> None:
        super().setUp()
        sql("SELECT dsms.create_stream('s', 'ts timestamptz, k int', time_column => 'ts')")
        self.seconds = 0

    def restart_with(self, **settings: object) -> None:
        configure(**settings)
        restart("fast")

    def send(self, first: int, last: int) -> None:
        """These keys, in a second of their own, which then closes."""
        start = f"to_timestamp({self.seconds})"
        sql(f"INSERT INTO s SELECT {start}, k FROM generate_series({first}, {last}) k",
            f"SELECT dsms.advance('s', {start} + '1 s')")
        self.seconds += 1
