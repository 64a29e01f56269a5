"""Several hosts on one machine. Each has its own network, name and shared memory, and they share the disk.

Their switch lies in a namespace too, so nothing is added to the machine's own network, and no route leads out.
"""

import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

NAMESPACES = ["--net", "--uts", "--ipc", "--mount"]


def can_be_made():
    return subprocess.run(["unshare", *NAMESPACES, "true"], capture_output=True).returncode == 0


class Hosts:
    def __init__(self, folder, count):
        self.folder, self.names = folder, [f"host{n}" for n in range(1, count + 1)]
        self.holders = {name: self.hold() for name in ["switch", *self.names]}
        addresses = {name: f"10.77.0.{n}" for n, name in enumerate(self.names, 1)}
        (folder / "hosts").write_text(
            "".join(f"{a} {name}\n" for name, a in (addresses | {"localhost": "127.0.0.1"}).items())
        )
        (folder / "scratch").mkdir()
        self.shell("switch", "ip link add br0 type bridge; ip link set br0 up")
        for name, address in addresses.items():
            pid = self.holders[name].pid
            self.shell(
                "switch", f"ip link add {name} type veth peer name eth0 netns {pid}; ip link set {name} master br0 up"
            )
            self.shell(
                name, f"hostname {name}; ip link set lo up; ip address add {address}/24 dev eth0; ip link set eth0 up"
            )
            self.shell(name, f"mount --bind {folder}/hosts /etc/hosts")
            self.shell(name, f"mount -t tmpfs none /dev/shm; mount -t tmpfs none {folder}/scratch")
        # mpirun calls this as it would ssh.
        cases = "".join(f'{name}) shift; exec {" ".join(self.enter(name))} sh -c "$*";;\n' for name in self.names)
        (folder / "enter").write_text(f"#!/bin/sh\ncase $1 in\n{cases}esac\n")
        (folder / "enter").chmod(0o755)

    @staticmethod
    def hold():
        holder = subprocess.Popen(
            ["unshare", *NAMESPACES, "sh", "-c", "echo; exec cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert holder.stdout.readline(), "no namespace was made"
        return holder

    def enter(self, name):
        return ["nsenter", f"--target={self.holders[name].pid}", *NAMESPACES, "env", f"TMPDIR={self.folder}/scratch"]

    def shell(self, name, script):
        subprocess.run([*self.enter(name), "sh", "-ec", script], check=True)

    def start(self, slots, words, **environment):
        """`slots` is as for mpirun's --host, and the launcher runs on the first."""
        settings = {
            "plm_rsh_agent": self.folder / "enter",
            "pml": "ob1",
            "btl": "self,vader,tcp",
            "mpi_yield_when_idle": 1,
        }
        launcher = ["mpirun", "--host", slots, "--bind-to", "none"]
        launcher += [str(word) for pair in settings.items() for word in ("--mca", *pair)]
        launcher += [
            word for name, value in ({"OMP_NUM_THREADS": 1} | environment).items() for word in ("-x", f"{name}={value}")
        ]
        return subprocess.Popen(
            [*self.enter(slots.split(":")[0]), *launcher, *words],
            stdin=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )

    def processes(self, name):
        holder = self.holders[name].pid
        network, found = Path(f"/proc/{holder}/ns/net").readlink(), {}
        for folder in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (folder / "ns/net").readlink() == network and int(folder.name) != holder:
                    found[int(folder.name)] = (folder / "comm").read_text().strip()
        return found

    def await_end_of(self, program, seconds):
        deadline = time.monotonic() + seconds
        while any(program in self.processes(name).values() for name in self.names):
            assert time.monotonic() < deadline, f"{program} still runs"
            time.sleep(0.1)

    def crash(self, name):
        for pid in self.processes(name):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def close(self):
        for name, holder in self.holders.items():
            self.crash(name)
            holder.communicate()
