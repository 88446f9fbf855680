# SPDX-License-Identifier: GPL-2.0
"""Judges scenes/life.sh."""
import re

from stacks import Kallsyms, expect_share, output, planned, samples, stats


def image_frames(sample):
    return [frame for frame in sample.frames if frame.dso == "[guest.kernel.kallsyms]" and frame.name != "[unknown]"]


def boots__recording_from_launch_gives_stacks_for_init_code():
    with open("kexec-time") as file:
        kexec = float(file.read())
    for boot in ([s for s in samples("boots") if s.time < kexec], [s for s in samples("boots") if s.time > kexec]):
        assert any("start_kernel" in s.names() and s.end == "root" for s in boot)
        assert any(re.search("do_one_initcall .*kernel_init ret_from_fork", " ".join(s.names())) for s in boot)


def boots__another_kernel_at_the_same_addresses_never_gets_the_old_names():
    first, second = Kallsyms("first"), Kallsyms("second")
    order = []
    for sample in samples("boots"):
        fits = [all(map(table.agrees, image_frames(sample))) for table in (first, second)]
        assert any(fits), sample
        if not all(fits):
            order.append(fits[1])
    assert order == sorted(order) and min(order.count(False), order.count(True)) > 300


def mach__gets_names_from_elf():
    inside = [s for s in samples("mach") if s.frames and s.frames[0].dso == "gnumach"]
    expect_share("named", inside, lambda s: s.names()[0] != "[unknown]", 0.95, 20)
    assert any("c_boot_entry" in s.names()[1:] or "setup_main" in s.names()[1:] for s in inside)


def waiting__an_idle_guest_is_called_idle():
    idle = stats("idle")
    assert idle["vcpu-run-ns"] < idle["vcpu-wall-ns"] / 3
    assert re.search(r"debian-\S+ +0 .* [6-9]\d\.\d%$|idle", output("guestcc", "report", "-i", "idle.data"), re.M)


def waiting__a_guest_that_wakes_every_100_us_shows_halt_polling():
    assert stats("polling")["host-halt-poll"] > 30
    assert any("hlt" in s.exit and "kvm_vcpu_halt" in s.host and "do_idle" in s.names() for s in planned("polling"))


def waiting__port_io_shows_the_guest_function_above_the_exit_and_its_host_cost():
    expect_share("under poke_port", (s for s in planned("port") if "port-io" in s.exit),
                 lambda s: s.names()[:2] == ["poke_port", "main"] and s.host, 0.95)


def two_vms__with_different_kernels_at_the_same_addresses_keep_their_own_names():
    tables = [Kallsyms("6.1-cloud"), Kallsyms("6.12-cloud")]
    for vm, table in zip(sorted({s.vm for s in samples("two_vms")}), tables, strict=True):
        expect_share(f"VM {vm}", (s for s in samples("two_vms") if s.vm == vm and image_frames(s)),
                     lambda s: all(map(table.agrees, image_frames(s))), 1, 300)


def upheavals__a_new_vcpu_resets_and_migrations_are_each_followed():
    tables = [Kallsyms(f"boot{boot}") for boot in range(3)]
    vms = {s.vm for s in samples("upheavals")}
    assert len(vms) == 3
    assert any(s.vcpu == 1 and s.comm == "kwork" for s in samples("upheavals"))
    for table in tables:
        assert sum(s.comm == "kwork" and len(image_frames(s)) > 3 and all(map(table.agrees, image_frames(s)))
                   for s in samples("upheavals")) > 50
    assert all(any(all(map(t.agrees, image_frames(s))) for t in tables) for s in samples("upheavals"))
    for vm in vms:
        assert any(s.vm == vm and s.names()[:2] == ["alpha_leaf", "alpha_middle"] for s in samples("upheavals"))
    counts = stats("upheavals")
    assert abs((counts["samples"] + counts["lost"]) * counts["period-ns"] / counts["vcpu-run-ns"] - 1) < 0.02
