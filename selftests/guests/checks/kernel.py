# SPDX-License-Identifier: GPL-2.0
"""Judges scenes/kernel.sh."""
import collections
import math
import re

from stacks import TRAITS, Kallsyms, expect_share, perf_samples, planned, read_kallsyms, samples, stats

# call rel32, a call through a register or memory, or the far return that starts 6.1's CPUs,
# as the last bytes of a hexadecimal string
CALL = re.compile(r"(48cb|e8.{8}|ff(d[0-7]|1[0-367]|14..|5[0-35-7]..|54.{4}|(15|9[0-35-7]).{8}|(1425|94..).{8}))$")
# The first idle task started in __init code, which is gone by now.
FREED = "start_kernel", "arch_call_rest_init", "x86_64_start_reservations", "x86_64_start_kernel"


def is_whole(sample):
    return sample.end in ("root", "user-boundary") or not sample.frames[-1].kernel


def is_interrupt_entry(name):
    """The labels of entry_64.S under which the next frame is interrupted code, not a caller."""
    return name.startswith(("asm_", "entry_", "error_", "__irqentry_text", "irq_entries_start", "spurious_entries_start",
                            "common_interrupt_return", "swapgs_restore", "restore_regs", "early_xen_iret_patch",
                            "native_irq_return", "syscall_return_via_sysret", "first_nmi", "repeat_nmi",
                            "end_repeat_nmi", "nmi_no_fsgsbase", "nmi_swapgs", "nmi_restore"))


def symbols__equal_the_guests_own_with_modules():
    ours, theirs = ({row for row in read_kallsyms(path) if row[3] != "[bpf]"} for path in ("recovered", "kallsyms"))
    print(f"# {len(ours)} recovered, {len(theirs)} in /proc/kallsyms; {sorted(ours ^ theirs)[:5]}")
    assert ours == theirs and any(module == "[virtio_blk]" for *_, module in ours)


def mix__kernel_samples_reach_the_user_boundary_or_a_root():
    expect_share("whole", (s for s in planned("mix") if s.mode == "G"), is_whole, 0.95 if "pti" in TRAITS else 0.99, 1000)


def mix__samples_taken_while_learning_are_unwound_and_none_is_lost():
    def is_whole_as_far_as_copied(sample):
        """Only the stack in use is copied, and that of interrupts ends where they switched to it."""
        return is_whole(sample) or sample.end == "copy" and re.match(
            "sysvec_|common_interrupt|do_softirq|(__)?irq_exit_rcu", sample.names()[-1])

    early = [s for s in samples("mix") if s.mode == "G" and s.tid == -1]
    expect_share("whole", early, is_whole_as_far_as_copied, 0.9, 1)
    assert stats("mix")["lost-ring-full"] == 0


def mix__stacks_go_through_calls_faults_modules_interrupts_and_bpf_to_the_program():
    def seen(comm, inner, outer):
        return any(s.comm == comm and re.search(f"{inner}.* {outer}", " ".join(s.names())) for s in planned("mix"))

    assert seen("kwork", "pipe_write", "make_calls main")
    assert seen("kwork", "handle_mm_fault .*asm_exc_page_fault", "take_faults main")
    assert seen("kwork", "virtio_queue_rqs? .*ext4_sync_file", "use_disk main")
    assert seen("kwork", "asm_sysvec_apic_timer_interrupt .*do_syscall_64", "main")
    assert seen("kwork", "bpf_user_rnd_u32 bpf_prog_[0-9a-f]+_gambler .*bpf_prog_test_run_skb", "run_bpf main")


def mix__every_return_address_follows_a_call_or_an_interrupt():
    with open("code") as file:
        code = {int(addr, 16): text for addr, text in map(str.split, file)}

    def follows_calls(sample):
        return all(CALL.search(code[outer.addr]) or is_interrupt_entry(inner.name)
                   for inner, outer in zip(sample.frames, sample.frames[1:])
                   if outer.kernel and outer.name not in FREED)

    expect_share("sound", samples("mix"), follows_calls, 1, 1000)


def footprint__learning_stays_under_64_mib_and_makes_no_guest_memory_resident():
    with open("resident") as resident, open("collector") as collector:
        before, after = map(int, resident)
        peak = int(collector.read())
    print(f"# the guest had {before} KiB and then {after}; the collector's peak was {peak}")
    # The running guest touches a few pages itself. It has 4 GiB that it has never touched.
    assert after - before < 256 and peak < 64 * 1024


def shares_and_callers(stacks):
    shares, callers = collections.Counter(), collections.defaultdict(collections.Counter)
    for names in stacks:
        shares.update(set(names))
        for inner, outer in set(zip(names, names[1:])):
            callers[inner][outer] += 1
    return shares, callers


def like_perf__the_20_hottest_functions_have_its_shares_and_callers():
    table = Kallsyms("kallsyms")

    def in_system_calls(stacks):
        """perf's timer cannot fire in an interrupt, in entering and leaving the kernel, or in crng_make_state()."""
        chains = ([min(table.at(f.addr - (i > 0))) for i, f in enumerate(frames) if f.addr >> 32 == 0xffffffff]
                  for frames in stacks)
        return [names for names in chains if any(name.startswith(("__x64_sys", "__do_sys", "ksys_")) for name in names)
                and not any(name.startswith(("asm_sysvec", "asm_common", "crng_make_state")) for name in names)]

    ours = in_system_calls(s.frames for s in planned("like_perf") if s.comm == "kwork" and s.mode == "G")
    theirs = in_system_calls(frames for _, frames in perf_samples("perf.data"))
    (our_shares, our_callers), (their_shares, their_callers) = map(shares_and_callers, (ours, theirs))
    print(f"# {'function':32} {'perf':>7} {'guestcc':>7} sigmas   ({len(theirs)} and {len(ours)} samples)")
    worst = 0
    for name, count in their_shares.most_common(20):
        pooled = (count + our_shares[name]) / (len(theirs) + len(ours))
        error = math.sqrt(pooled * (1 - pooled) * (1 / len(theirs) + 1 / len(ours)))
        sigmas = (our_shares[name] / len(ours) - count / len(theirs)) / (error or 1)
        print(f"# {name:32} {count / len(theirs):7.1%} {our_shares[name] / len(ours):7.1%} {sigmas:+6.1f}")
        worst = max(worst, abs(sigmas))
        for one, other in (our_callers[name], their_callers[name]), (their_callers[name], our_callers[name]):
            assert all(caller in other for caller, calls in one.items() if calls > one.total() / 10), name
    assert min(len(ours), len(theirs)) > 1000 and worst < 4.5


def modules__a_guest_that_spins_with_interrupts_off_shows_its_stack():
    for name in "alpha", "omega":
        expect_share(name, (s for s in planned("modules") if s.comm == "sh" and f"{name}_leaf" in s.names()[:1]),
                     lambda s: s.names()[1:3] == [f"{name}_spin", f"{name}_with_irqs_off"] and is_whole(s), 0.95)


def modules__init_code_is_named():
    assert any(s.names()[:2] == ["omega_leaf", "omega_setup"] and "do_one_initcall" in s.names()
               for s in planned("modules"))


def modules__one_loaded_in_anothers_place_never_gets_its_names():
    with open("places") as file:
        places = {line.split()[0] for line in file}
    order = [f.name[:5] for s in samples("modules") for f in s.frames if f.name.endswith(("_leaf", "_spin"))]
    assert order == sorted(order) and {"alpha", "omega"} <= set(order)
    return None if len(places) == 1 else "the guest put the second module elsewhere"


def kernel_only__no_user_address_is_recorded():
    every = samples("kernel_only")
    assert all(frame.kernel for s in every for frame in s.frames)
    assert any(s.mode == "g" and s.comm == "chain-alpha" for s in every)
    expect_share("whole", (s for s in planned("kernel_only") if s.mode == "G"), is_whole, 0.95)


def i686__the_kernel_gives_named_chains_into_user_code():
    late = samples("i686")[len(samples("i686")) // 2:]
    expect_share("whole", (s for s in late if s.mode == "G"), lambda s: is_whole(s) and "[unknown]" not in s.names()[:1], 0.85)
    assert any(re.search(r"vfs_write ksys_write", " ".join(s.names())) and not s.frames[-1].kernel for s in late)
    with open("i686.log") as log:
        assert log.read().count("no processes or modules: the kernel lists no data symbols") == 1


def nmi__stacks_go_through_the_nmi_into_what_it_interrupted():
    expect_share("whole", (s for s in planned("nmi") if "exc_nmi" in s.names() and s.comm == "kwork"),
                 lambda s: is_whole(s) and s.names()[-1] != "end_repeat_nmi", 0.9, 10)
