# SPDX-License-Identifier: GPL-2.0
"""Reads stacks as guestcc and perf print them, and holds what the checks share."""
import bisect
import collections
import functools
import os
import re
import subprocess
from typing import Callable, Iterable, NamedTuple

TRAITS = os.environ["TRAITS"].split(",")
GUEST = os.environ["GUEST"]
BUILD = os.environ["BUILD"]


class Frame(NamedTuple):
    addr: int
    name: str
    dso: str
    kernel: bool


class Sample(NamedTuple):
    vm: int
    vcpu: int
    comm: str
    pid: int
    tid: int
    mode: str  # G: guest kernel, g: guest user, otherwise the host
    time: float
    end: str
    frames: list[Frame]  # the guest's, innermost first
    exit: str
    host: list[str]

    def names(self) -> list[str]:
        return [frame.name for frame in self.frames]


def output(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True, errors="replace").stdout


def parse_frame(line: str) -> Frame:
    addr, name, dso = re.fullmatch(r"\s*([0-9a-f]+) (.*) \((.*)\)", line).groups()
    return Frame(int(addr, 16), name, dso, int(addr, 16) >= (0xC0000000 if GUEST.startswith("686") else 1 << 63))


@functools.cache
def samples(name: str) -> list[Sample]:
    text = output("guestcc", "script", "-i", name + ".data", "-F",
                  "machine_pid,vcpu,comm,pid,tid,misc,time,end,ip,sym,dso")
    found = []
    for block in filter(None, text.split("\n\n")):
        head, *lines = block.strip("\n").split("\n")
        vm, vcpu, comm, pid, tid, mode, time, end = re.match(
            r"VM:\s*(\d+) VCPU:(\d+) (.*?)\s+(-?\d+)/(-?\d+)\s+(\S*)\s+([\d.]+):.*end:(\S+)", head).groups()
        frames = [parse_frame(line) for line in lines]
        split = 0 if mode in "Gg" else [frame.addr for frame in frames].index(0) + 1
        found.append(Sample(int(vm), int(vcpu), comm, int(pid), int(tid), mode, float(time), end, frames[split:],
                            frames[split - 1].name if split else "", [f.name for f in frames[:max(split - 1, 0)]]))
    return found


def planned(name: str) -> list[Sample]:
    """Those from when the kernel was learnt, which takes seconds under emulation."""
    every = samples(name)
    first = next(i for i, sample in enumerate(every) if sample.tid != -1)
    return every[first:]


def perf_samples(path: str, *options: str) -> list[tuple[str, list[Frame]]]:
    text = output("perf", "script", "-f", "-i", path, "--no-inline", "-F", "comm,ip,sym,dso", *options)
    blocks = [block.strip("\n").split("\n") for block in text.split("\n\n") if block.strip()]
    return [(head.strip(), [parse_frame(line) for line in lines]) for head, *lines in blocks]


def stats(name: str) -> dict[str, int]:
    lines = output("guestcc", "report", "--stats", "-i", name + ".data").splitlines()
    return {key: int(value) for key, value in (line.split(": ") for line in lines)}


def expect_share(what: str, among: Iterable[Sample], test: Callable[[Sample], bool], least: float,
                 enough: int = 100) -> None:
    among = list(among)
    wrong = collections.Counter(f"{s.comm} end:{s.end} " + " < ".join(s.names()[:3] + ["..."] + s.names()[-3:])
                                for s in among if not test(s))
    share = 1 - wrong.total() / max(len(among), 1)
    print(f"# {what}: {share:.2%} of {len(among)}")
    for text, count in wrong.most_common(6):
        print(f"#   {count} not: {text}")
    assert len(among) >= enough and share >= least


def read_kallsyms(path: str) -> list[tuple[int, str, str, str]]:
    """Address, type, name and module. /proc/kallsyms alone knows which of a module's are exported."""
    with open(path) as file:
        rows = [line.split() for line in file]
    return [(int(row[0], 16), row[1].lower() if row[3:] else row[1], row[2], "".join(row[3:])) for row in rows]


class Kallsyms:
    """The names that a guest's own /proc/kallsyms has for an address."""

    def __init__(self, path: str) -> None:
        self.names = collections.defaultdict(set)
        for addr, _, name, _ in read_kallsyms(path):
            if not name.startswith("__pfx_"):
                self.names[addr].add(name)
        self.starts = sorted(self.names)

    def at(self, addr: int) -> set[str]:
        return self.names[self.starts[bisect.bisect_right(self.starts, addr) - 1]]

    def agrees(self, frame: Frame) -> bool:
        return frame.name in self.at(frame.addr) | self.at(frame.addr - 1)
