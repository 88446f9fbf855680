// SPDX-License-Identifier: GPL-2.0
/* The search of BTF for structure members. */
#include "guest/types.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct kernel_types types;

	kernel_types_parse(&types, data, size);
	return 0;
}
