# SPDX-License-Identifier: GPL-2.0
"""Judges scenes/arm64.sh, on this machine: so its recordings are also read on another architecture."""
import re

from stacks import TRAITS, Kallsyms, expect_share, perf_samples, planned


def is_whole(sample):
    return sample.end in ("root", "user-boundary") or not sample.frames[-1].kernel


def is_switching(sample):
    """The next task's page tables may be in use, so that this one's user stack is out of reach."""
    return "__schedule" in sample.names()


def arm64_kernel__samples_are_whole_and_have_the_guests_own_names():
    table = Kallsyms("kallsyms")
    own = [s for s in planned("arm64_kernel") if s.mode == "G"]
    expect_share("whole and named", own, lambda s: is_whole(s) and all(table.agrees(f) for f in s.frames if f.kernel and f.name != "entry_trampoline"),
                 0.99, 500)


def arm64_kernel__stacks_go_through_calls_faults_modules_and_interrupts_to_the_program():
    stacks = {" ".join(s.names()) for s in planned("arm64_kernel") if s.comm == "kwork"}
    for pattern in ("pipe_write .*el0t_64_sync .*make_calls main", "handle_mm_fault .*el0t_64_sync take_faults main",
                    "ext4_sync_file .*use_disk main", "call_on_irq_stack .*el1h_64_irq .*el0t_64_sync .*main"):
        assert any(re.search(pattern, stack) for stack in stacks), pattern
    expect_share("to _start", (s for s in planned("arm64_kernel") if s.comm == "kwork" and s.mode in "Gg" and not is_switching(s)
                               and s.names()[0] != "entry_trampoline"),
                 lambda s: s.names()[-1] == "_start", 0.99)
    assert any(stack.startswith("entry_trampoline") for stack in stacks) == ("pti" in TRAITS)


def arm64_perf__its_kernel_calls_are_ours():
    table = Kallsyms("kallsyms")

    def calls(frames):
        """Not of the innermost two: perf leaves out a leaf's caller, and we do not."""
        names = [min(table.at(f.addr - 1)) for f in frames[1:] if f.kernel]
        return list(zip(names, names[1:]))

    ours = {call for s in planned("arm64_perf") for call in calls(s.frames)}
    theirs = [call for _, frames in perf_samples("perf.data") for call in calls(frames)]
    share = sum(call in ours for call in theirs) / len(theirs)
    print(f"# {share:.2%} of perf's {len(theirs)} caller-callee pairs are ours")
    assert len(theirs) > 5000 and share > 0.99


def arm64_programs__reach_their_start():
    for comm in "python3", "perl", "xz", "gzip", "signals":
        expect_share(comm, (s for s in planned("arm64_programs") if s.comm == comm and s.mode == "g"),
                     lambda s: s.end == "root" and len(s.frames) >= 2, 0.99)


def arm64_programs__go_through_the_vdso_a_signal_and_signed_return_addresses():
    expect_share("in the handler", (s for s in planned("arm64_programs") if s.comm == "signals" and s.frames[0].dso == "[vdso]"),
                 lambda s: re.search("handle .*raise interrupted main", " ".join(s.names())), 0.99, 30)


def aarch32__each_compilers_frames_give_the_known_chain():
    def is_right(sample):
        """The trampoline has borrowed the frame pointer, and leaves only the address to go by."""
        names = " ".join(f.name for f in sample.frames if not f.kernel)
        if sample.names()[0] == "entry_trampoline" and sample.end == "no-rule":
            return names in ("leaf", "call_kernel", "middle", "outer", "_start")
        return re.fullmatch("((leaf |call_kernel )?middle )?(outer )?_start", names)

    for layout in "gcc", "apcs", "clang", "thumb":
        own = [s for s in planned("aarch32") if s.comm == "aarch32-" + layout and not s.frames[-1].kernel and not is_switching(s)]
        expect_share(layout, own, is_right, 0.99)
        assert layout == "thumb" or any("el0t_32_sync call_kernel middle" in " ".join(s.names()) for s in own)
