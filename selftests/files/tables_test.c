// SPDX-License-Identifier: GPL-2.0
/* The rules of real programs agree with libdw, and holes in them only ever take answers away. */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <kselftest_harness.h>

#include "files/elfhead.h"
#include "files/fake_ram.h"
#include "files/no_files.h"
#include "symbols/binary.h"
#include "symbols/cfi_entry.h"

FIXTURE(program)
{
	struct binaries *set;
	struct fake_ram ram;
	struct binary *whole;
	struct elf_head head;
	uint64_t start, end; /* of its code */
};

FIXTURE_VARIANT(program)
{
	const char *path;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(program, perl) { "/usr/bin/perl" };
FIXTURE_VARIANT_ADD(program, libc) { "/lib/x86_64-linux-gnu/libc.so.6" };
FIXTURE_VARIANT_ADD(program, libstdcxx) { "/usr/lib/x86_64-linux-gnu/libstdc++.so.6" };
FIXTURE_VARIANT_ADD(program, libc_i386) { "/lib32/libc.so.6" };
FIXTURE_VARIANT_ADD(program, libc_arm64) { "/usr/aarch64-linux-gnu/lib/libc.so.6" };
/* clang-format on */

static struct binary *load(struct binaries *set, struct fake_ram *ram, uint32_t vm)
{
	struct guest_file file = fake_ram_file(ram, "/program");
	struct binary *binary;

	file.vm = vm;
	binary = binaries_find(set, &file);
	binary_load(binary, &file);
	return binary;
}

FIXTURE_SETUP(program)
{
	struct source source;

	self->ram = (struct fake_ram){ .percent = 100 };
	ASSERT_TRUE(g_file_get_contents(variant->path, (char **)&self->ram.bytes, &self->ram.size,
					NULL));
	self->set = binaries_new(no_files(), NULL, true);
	self->whole = load(self->set, &self->ram, 0);
	source = source_in_memory(self->ram.bytes, self->ram.size);
	ASSERT_TRUE(elf_head_read(&self->head, &source));
	for (unsigned int i = 0; i < self->head.segment_count; i++) {
		if (self->head.segments[i].p_flags & PF_X) {
			self->start = self->head.segments[i].p_vaddr;
			self->end = self->start + self->head.segments[i].p_filesz;
		}
	}
}

FIXTURE_TEARDOWN(program)
{
	binaries_free(self->set);
	g_free((char *)self->ram.bytes);
}

/* libdw says "the CFA" and "plus N" for a saved register, and nothing for one that is untouched. */
static bool is_saved_alike(Dwarf_Frame *frame, int reg, uint8_t how, int32_t off)
{
	Dwarf_Op space[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, reg, space, &ops, &count))
		return false;
	if (count && ops[0].atom == DW_OP_call_frame_cfa &&
	    (count == 1 || (count == 2 && ops[1].atom == DW_OP_plus_uconst)))
		return how == GUESTCC_SAVED_AT_CFA &&
		       off == (count == 2 ? (int64_t)ops[1].number : 0);
	return count ? how != GUESTCC_SAVED_AT_CFA : how == GUESTCC_SAVED_SAME;
}

static bool is_plain(Dwarf_Frame *frame, Dwarf_Op *cfa)
{
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(frame, &ops, &count) || count != 1 || ops->atom != DW_OP_bregx)
		return false;
	*cfa = *ops;
	return true;
}

static bool agrees(Dwarf_Frame *frame, const Dwarf_Op *cfa, const struct cfi_machine *machine,
		   const struct guestcc_rule *rule)
{
	return rule->cfa == GUESTCC_CFA_REG && rule->cfa_reg == cfa->number &&
	       rule->cfa_off == (int64_t)cfa->number2 &&
	       is_saved_alike(frame, dwarf_frame_info(frame, NULL, NULL, NULL), rule->pc,
			      rule->pc_off) &&
	       is_saved_alike(frame, machine->fp, rule->fp, rule->fp_off) &&
	       is_saved_alike(frame, machine->aux, rule->aux, rule->aux_off);
}

TEST_F(program, every_row_agrees_with_libdw)
{
	const struct cfi_machine *machine = cfi_machine_of(self->head.machine);
	unsigned int compared = 0, others = 0;
	Dwarf_CFI *cfi;

	elf_version(EV_CURRENT);
	cfi = dwarf_getcfi_elf(elf_memory((char *)self->ram.bytes, self->ram.size));
	for (uint64_t addr = self->start, end; addr < self->end; addr = end) {
		g_autofree Dwarf_Frame *frame = NULL;
		Dwarf_Op cfa;

		end = addr + 1;
		if (dwarf_cfi_addrframe(cfi, addr, &frame))
			continue;
		dwarf_frame_info(frame, NULL, &end, NULL);
		for (uint64_t at = addr; at < end && is_plain(frame, &cfa);
		     at = MAX(at + 1, end - 1)) {
			const struct guestcc_rule *rule = binary_rule(self->whole, at);

			ASSERT_NE(NULL, rule);
			others += rule->kind != GUESTCC_RULE_CALL;
			compared++;
			ASSERT_TRUE(rule->kind != GUESTCC_RULE_CALL ||
				    agrees(frame, &cfa, machine, rule))
			TH_LOG("at %#lx", at);
		}
	}
	EXPECT_GT(compared, 10000);
	EXPECT_LT(others, 40); /* _start, clone, longjmp, setcontext */
}

static struct frame frame_at(struct binary *binary, struct profile *profile, uint64_t addr)
{
	uint32_t ids[BINARY_FRAMES_MAX];

	binary_frames(binary, profile, &(struct frame){ .object_addr = addr }, ids);
	return *profile_frame(profile, ids[0]);
}

TEST_F(program, holes_never_give_a_wrong_rule_or_function)
{
	unsigned int rules = 0, names = 0, lost = 0;
	struct profile profile = {};

	for (uint32_t seed = 1; seed <= 12; seed++) {
		struct fake_ram ram = { self->ram.bytes, self->ram.size, 35 + 5 * seed, seed };
		struct binary *part = load(self->set, &ram, seed);

		for (uint64_t addr = self->start + seed; addr < self->end; addr += 211) {
			struct guestcc_rule truth =
				*(binary_rule(self->whole, addr) ?: &(struct guestcc_rule){});
			const struct guestcc_rule *rule = binary_rule(part, addr);
			struct frame found = frame_at(part, &profile, addr);

			if (rule && rule->kind != GUESTCC_RULE_STOP) {
				ASSERT_EQ(0, memcmp(rule, &truth, sizeof(truth)));
				rules++;
			} else if (truth.kind > GUESTCC_RULE_STOP) {
				ASSERT_TRUE(rule || self->head.machine == EM_AARCH64 ||
					    addr < self->start + 0x8000);
				lost++;
			}
			/* The name itself may be another alias's. */
			if (found.name) {
				struct frame named = frame_at(self->whole, &profile, addr);

				ASSERT_TRUE(named.name && named.name_off == found.name_off);
				names++;
			}
		}
	}
	EXPECT_TRUE(rules > 1000 && names > 1000 && lost > 1000);
	profile_release(&profile);
}

TEST_F(program, pages_that_arrive_later_complete_it)
{
	struct fake_ram ram = { self->ram.bytes, self->ram.size };
	struct binary *part = load(self->set, &ram, 1);
	uint32_t version = binary_version(part);
	uint64_t addr = (self->start + self->end) / 2;

	while (!binary_rule(self->whole, addr))
		addr++;
	EXPECT_TRUE(!binary_rule(part, addr) || binary_rule(part, addr)->kind == GUESTCC_RULE_STOP);
	while (!binary_is_wanting(part))
		usleep(10000);
	EXPECT_EQ(part, load(self->set, &self->ram, 1));
	EXPECT_NE(version, binary_version(part));
	EXPECT_EQ(GUESTCC_RULE_CALL, binary_rule(part, addr)->kind);
	EXPECT_FALSE(binary_is_wanting(part));
}

TEST_HARNESS_MAIN
