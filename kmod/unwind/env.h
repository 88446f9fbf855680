/* SPDX-License-Identifier: GPL-2.0 */
/* All that differs between this folder's build in the module and its build in the tool. */
#ifndef UNWIND_ENV_H
#define UNWIND_ENV_H

#ifdef __KERNEL__

#include <linux/types.h>
#include <linux/uaccess.h>

/* Windows lie in the VMM's address space, and the caller has disabled page faults. */
#ifdef CONFIG_ARM64

/* __get_user() would check and mask the address, which KVM has done for the whole memslot. */
/* clang-format off */
#define UNWIND_LOAD(width, at, value) ({				\
	int error = 0;							\
									\
	uaccess_ttbr0_enable();						\
	asm volatile("1: ldtr %" width "1, [%2]\n2:\n"			\
		     _ASM_EXTABLE_UACCESS_ERR(1b, 2b, %w0)		\
		     : "+r"(error), "=r"(value) : "r"(at));		\
	uaccess_ttbr0_disable();					\
	!error;								\
})
/* clang-format on */

#else
#define UNWIND_LOAD(width, at, value) (!__get_user(value, at))
#endif

static __always_inline bool unwind_load64(const u8 __user *at, u64 *value)
{
	return UNWIND_LOAD("x", (const u64 __user *)at, *value);
}

static __always_inline bool unwind_load32(const u8 __user *at, u32 *value)
{
	return UNWIND_LOAD("w", (const u32 __user *)at, *value);
}

#else

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define __user

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int64_t s64;

static inline bool unwind_load64(const u8 *at, u64 *value)
{
	memcpy(value, at, sizeof(*value));
	return true;
}

static inline bool unwind_load32(const u8 *at, u32 *value)
{
	memcpy(value, at, sizeof(*value));
	return true;
}

#endif

/*
 * For a run of loads from one window, between which no function may be called. On x86 each single
 * load would be a call, a fence and two changes of the right to access user memory.
 */
#if defined(__KERNEL__) && defined(CONFIG_X86)
#define unwind_run_begin(bytes, len) user_access_begin(bytes, len)
#define unwind_run_load64(at, value, fault) unsafe_get_user(value, (const u64 __user *)(at), fault)
#define unwind_run_end() user_access_end()
#else
#define unwind_run_begin(bytes, len) true
#define unwind_run_load64(at, value, fault)       \
	do {                                      \
		if (!unwind_load64(at, &(value))) \
			goto fault;               \
	} while (0)
#define unwind_run_end() ((void)0)
#endif

#endif
