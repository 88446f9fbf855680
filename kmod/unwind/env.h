/* SPDX-License-Identifier: GPL-2.0 */
/* All that differs between this folder's build in the module and its build in the tool. */
#ifndef UNWIND_ENV_H
#define UNWIND_ENV_H

#ifdef __KERNEL__

#include <linux/types.h>
#include <linux/uaccess.h>

/* Windows lie in the VMM's address space, and the caller has disabled page faults. */
static __always_inline bool unwind_load64(const u8 __user *at, u64 *value)
{
	return !__get_user(*value, (const u64 __user *)at);
}

static __always_inline bool unwind_load32(const u8 __user *at, u32 *value)
{
	return !__get_user(*value, (const u32 __user *)at);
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
#endif
