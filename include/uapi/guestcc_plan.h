/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * What the collector has learnt of a guest's kernel, in terms that name no operating system.
 * Without a plan that holds, a sample carries the vCPU's state and a copy of its stack.
 */
#ifndef _UAPI_GUESTCC_PLAN_H
#define _UAPI_GUESTCC_PLAN_H

#include <uapi/guestcc_ring.h>

/* What depends on a canary holds only while the word at @gva has @value. @gva 0: unused. */
struct guestcc_canary {
	__u64 gva;
	__u64 value;
};

#define GUESTCC_CANARIES 2

#define GUESTCC_MAX_TABLES 8192
#define GUESTCC_MAX_TABLE_SPAN (256U << 20)
#define GUESTCC_MAX_TABLE_BYTES (64U << 20) /* all of a session's together */

/* Rules for the @len bytes of code at @start. */
struct guestcc_table {
	__u32 size;
	__u32 len;
	__u64 start;
	struct guestcc_canary canaries[GUESTCC_CANARIES];
	__u64 rows, rules; /* arrays of struct guestcc_row and struct guestcc_rule */
	__u32 row_count, rule_count;
};

/* The word @offset bytes into the task if @base is 0, else into what word @base - 1 points to. */
struct guestcc_field {
	__u32 offset;
	__u32 base;
};

/*
 * The address of the current task is stored @current_offset bytes from the CPU's anchor. On x86
 * that is a physical distance, for the GDT is mapped apart from the data around it.
 */
struct guestcc_recipe {
	__s64 current_offset;
	__u32 word_size; /* of the guest's pointers */
	__u32 field_count; /* 0: no recipe */
	struct guestcc_field fields[GUESTCC_TASK_WORDS];
};

#define GUESTCC_PLAN_KERNEL_FP 1 /* kernel code without a rule keeps frame pointers */
#define GUESTCC_PLAN_COPY_KERNEL 2 /* stop at kernel code that no table covers, and copy */
#define GUESTCC_PLAN_COPY_USER 4 /* copy the user stack, and do not walk it */
#define GUESTCC_PLAN_FLAGS 7

/* A session has one plan. Setting it frees the tables that it does not list. */
struct guestcc_plan {
	__u32 size;
	__u32 vm;
	__u32 id; /* for samples to quote; not 0 */
	__u32 flags;
	__u64 root_clear; /* bits to try without, in a root that hides the kernel */
	__u64 high_root; /* arm64: the table that maps the kernel, for those just below that hide it */
	struct guestcc_canary canaries[GUESTCC_CANARIES];
	struct guestcc_recipe recipe;
	__u64 tables; /* __u32 handles, in order of address */
	__u32 table_count;
	__u32 reserved;
};

#endif
