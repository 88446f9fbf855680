# SPDX-License-Identifier: GPL-2.0
"""Judges scenes/user.sh."""
import re
import subprocess

from stacks import TRAITS, expect_share, perf_samples, planned, samples

PROGRAMS = "python3", "perl", "xz", "gzip", "threads", "plain32"


def chains__processes_at_the_same_addresses_each_have_their_known_chain():
    for comm in "chain-alpha", "chain-omega", "chain32-alpha", "chain32-omega":
        known = [f"{comm[-5:]}_{part}" for part in ("leaf", "middle", "outer")]
        own = [s for s in planned("chains") if s.comm == comm and s.mode == "g"]
        expect_share(comm, own, lambda s: s.names()[:4] == known + ["main" if s.pid == s.tid else "worker"], 0.99)
        assert len({s.tid for s in own}) == 2
    assert {s.vcpu for s in planned("chains")} == {0, 1}


def user_frames(sample):
    return [frame for frame in sample.frames if not frame.kernel]


def programs__reach_the_start_of_the_program_or_thread():
    # A stripped program's _start has no name, but its unwind entry says that it is the outermost.
    for comm in PROGRAMS:
        expect_share(comm, (s for s in planned("programs") if s.comm == comm and user_frames(s)),
                     lambda s: s.end == "root" and re.match(r"(_dl)?_start|_*clone|\[unknown|[\w.-]+\+0x", s.names()[-1]), 0.99)


def programs__have_cxx_inline_signal_vdso_and_32_bit_frames():
    stacks = {";".join(f"{f.name}@{f.dso}" for f in s.frames) for s in planned("programs")}

    def seen(*parts):
        return any(all(part in stack for part in parts) for stack in stacks)

    assert seen("__introsort_loop", "shop::Sorter::round", "shop::work")
    assert seen("std::__unguarded_partition", "shop::work")
    assert seen("[vdso]", "shop::watch_clock", "raise", "main@/opt/threads")
    assert seen("narrow_leaf@/opt/plain32;narrow_middle", "_start")
    assert seen("_PyEval_EvalFrameDefault", "Py_BytesMain", "_start")


def programs__leave_no_stack_bytes_in_the_recording():
    with open("programs.data", "rb") as file:
        parts = file.read().split(b"\x28\xb5\x2f\xfd")
    plain = b"".join(subprocess.run(["zstd", "-dc"], input=b"\x28\xb5\x2f\xfd" + part, capture_output=True).stdout
                     for part in parts[1:]) + b"".join(parts)
    assert b"shop::work" in plain and b"hunter-two" not in plain and b"hunter-t"[::-1] not in plain


def programs__agree_with_perf_in_the_guest():
    if "perf" not in TRAITS:
        return "perf was not run in this guest"

    def place(frame, further=0):
        """A file, and the bits of an address that loading leaves alone."""
        return frame.dso.split("/")[-1].split(".")[0], (frame.addr + further) % 4096

    def calls(places):
        return list(zip(places, places[1:]))

    theirs = perf_samples("dwarf.data", "--symfs", "../../guest/root")
    for comm in PROGRAMS[:5]:
        ours = {call for s in samples("steady") if s.comm == comm
                for call in calls([place(f) for f in user_frames(s) if f.dso != "inlined"])}
        callers = {outer for _, outer in ours}
        # perf takes one from a return address, but not from one that a signal has interrupted.
        pairs = [call for name, frames in theirs if name == comm for call in calls(
            [place(f, place(f, 1) in callers) for f in frames if not f.kernel and f.dso != "[unknown]"][1:])]
        share = sum(pair in ours for pair in pairs) / max(len(pairs), 1)
        print(f"# {comm}: {share:.1%} of perf's {len(pairs)} caller-callee pairs are ours")
        assert len(pairs) > 100 and share > 0.97
    return None


def changes__two_programs_at_one_path_get_their_own_names():
    leaves = [(s.pid, s.names()[0]) for s in planned("changes") if s.comm == "same" and s.names()[0].endswith("_leaf")]
    print("# pids and names:", *dict.fromkeys(leaves))
    assert [name for _, name in dict.fromkeys(leaves)] == ["alpha_leaf", "omega_leaf"]


def changes__libraries_that_take_turns_at_one_address_are_never_confused():
    inside = [s for s in planned("changes") if s.comm == "loader" and s.names()[0].endswith("_plugin")]
    expect_share("right", inside, lambda s: f"use_{s.names()[0][:5]}" in s.names(), 1)
    assert len({s.frames[0].addr >> 12 for s in inside}) == 1 and len({s.names()[0] for s in inside}) == 2
    expect_share("named", (s for s in planned("changes") if s.comm == "loader" and s.mode == "g" and s.names()[0] != "lie"),
                 lambda s: s.end == "root", 0.6)


def changes__jit_code_is_named_by_its_perf_map_and_unwound_by_frame_pointer():
    expect_share("jit", (s for s in planned("changes") if s.names()[:1] == ["JS:*hot loop"]),
                 lambda s: s.names()[1:3] == ["use_jit", "main"] and s.end == "root", 0.99, 50)


def changes__a_wrong_unwind_table_puts_no_word_of_the_stack_in_the_recording():
    expect_share("cut", (s for s in planned("changes") if s.names()[:1] == ["lie"]),
                 lambda s: len(s.frames) == 1 and s.end == "bad-frame", 1, 50)


def short_lived__most_processes_are_named():
    own = [s for s in planned("short_lived") if s.comm in ("env", "true", "plain-alpha") and s.mode == "g"]
    named = {s.pid for s in own if s.frames[0].dso != "[unknown]"}
    print(f"# {len(named)} of {len({s.pid for s in own})} processes that were sampled in user mode")
    expect_share("in a known file", own, lambda s: s.frames[0].dso != "[unknown]", 0.7)


def crowd__the_collector_stays_under_250_mib_with_500_processes():
    with open("crowd-collector") as file:
        peak = int(file.read())
    named = {s.pid for s in planned("crowd") if s.end == "root" and s.comm in ("perl", "python3")}
    print(f"# {len(named)} processes with whole stacks, in {peak} KiB")
    assert len(named) >= 500 and peak < 250 * 1024
