/* SPDX-License-Identifier: GPL-2.0 */
/* The colour and the name of each space, the same in every picture. */
#ifndef EXPORT_PALETTE_H
#define EXPORT_PALETTE_H

#include "profile/calltree.h"
#include "profile/label.h"

#define PALETTE_SIZE (SPACE_OWNER + 1)

struct colour {
	unsigned int hue, saturation; /* as in CSS */
	const char *firefox; /* the nearest of the Firefox Profiler's */
};

static inline struct colour palette_colour(unsigned int space)
{
	static const struct colour colours[PALETTE_SIZE] = {
		[SPACE_GUEST_USER] = { 130, 50, "green" },
		[SPACE_GUEST_KERNEL] = { 32, 95, "orange" },
		[SPACE_EXIT] = { 0, 85, "red" },
		[SPACE_HOST_KERNEL] = { 208, 80, "blue" },
		[SPACE_HOST_USER] = { 265, 65, "purple" },
		[SPACE_OWNER] = { 0, 0, "grey" },
	};

	return colours[space];
}

static inline const char *palette_name(unsigned int space)
{
	return space == SPACE_OWNER ? "VM or process" : label_space(space);
}

#endif
