// SPDX-License-Identifier: GPL-2.0
#include "kmod/device.h"

#include <fcntl.h>

#include "base/scoped.h"

#define ROWS 64

int attach_fd(struct guestcc_attach *args)
{
	SCOPED_FD device = open("/dev/guestcc", O_RDWR);
	int fd = device < 0 ? -1 : ioctl(device, GUESTCC_ATTACH, args);

	return fd < 0 ? -errno : fd;
}

struct session *attach_session(struct guestcc_attach args)
{
	int fd = attach_fd(&args);
	struct error err;

	return fd < 0 ? NULL : session_open(fd, &(struct vmm){ args.pid }, &args, &err);
}

uint32_t first_vm(struct session *session)
{
	g_autoptr(GArray) vcpus = g_array_new(false, false, sizeof(struct guestcc_vcpu));

	session_list_vcpus(session, vcpus);
	return vcpus->len ? g_array_index(vcpus, struct guestcc_vcpu, 0).who.vm : 0;
}

/* Mostly small, so that walks go on; now and then anything. */
static int32_t roll(GRand *dice, int32_t usual)
{
	return g_rand_int(dice) % 16 ? g_rand_int_range(dice, 0, usual) : (int32_t)g_rand_int(dice);
}

static struct guestcc_rule random_rule(GRand *dice, bool is_64bit)
{
	return (struct guestcc_rule){
		.kind = roll(dice, 4) ? GUESTCC_RULE_CALL : roll(dice, GUESTCC_RULE_KINDS),
		.cfa = roll(dice, GUESTCC_CFA_KINDS),
		.cfa_reg = (is_64bit ? 6 : 4) + roll(dice, 2),
		.pc = roll(dice, 8) ? GUESTCC_SAVED_AT_CFA : roll(dice, GUESTCC_SAVED_KINDS),
		.fp = roll(dice, GUESTCC_SAVED_KINDS),
		.aux = roll(dice, GUESTCC_SAVED_KINDS),
		.cfa_add = roll(dice, 64),
		.cfa_off = roll(dice, 4096) & ~7,
		.pc_off = roll(dice, 64) & ~7,
		.fp_off = roll(dice, 64),
		.aux_off = roll(dice, 64),
		.sp_off = roll(dice, 64) & ~7,
	};
}

int set_random_plan(int fd, GRand *dice, uint32_t vm, uint64_t code, uint32_t len)
{
	struct guestcc_rule rules[ROWS];
	struct guestcc_row rows[ROWS];
	struct guestcc_table table = { sizeof(table),	 len,  code, {}, (uintptr_t)rows,
				       (uintptr_t)rules, ROWS, ROWS };
	struct guestcc_plan plan = {
		.size = sizeof(plan),
		.vm = vm,
		.id = g_rand_int(dice) | 1,
		.flags = g_rand_int(dice) & GUESTCC_PLAN_FLAGS,
		.root_clear = roll(dice, 2) * 0x1000LL,
		.recipe = { roll(dice, 4096), 4 << g_rand_boolean(dice),
			    g_rand_int(dice) % (GUESTCC_TASK_WORDS + 1) },
		.table_count = 1,
	};
	int handle;

	for (uint32_t i = 0; i < ROWS; i++) {
		rules[i] = random_rule(dice, code >> 32);
		rows[i] = (struct guestcc_row){ len / ROWS * i, g_rand_int(dice) % ROWS };
	}
	for (uint32_t i = 0; i < GUESTCC_TASK_WORDS; i++)
		plan.recipe.fields[i] =
			(struct guestcc_field){ roll(dice, 4096), g_rand_int(dice) % (i + 1) };
	handle = ioctl(fd, GUESTCC_ADD_TABLE, &table);
	plan.tables = (uintptr_t)&handle;
	return handle < 0 ? handle : ioctl(fd, GUESTCC_SET_PLAN, &plan);
}
