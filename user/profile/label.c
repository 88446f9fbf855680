// SPDX-License-Identifier: GPL-2.0
#include "profile/label.h"

#include <inttypes.h>

static bool is_harmless(gunichar c)
{
	GUnicodeType type = g_unichar_type(c);

	/* U+FFFE and U+FFFF are not allowed in XML. */
	return type != G_UNICODE_CONTROL && type != G_UNICODE_FORMAT && (c | 1) != 0xffff &&
	       type != G_UNICODE_LINE_SEPARATOR && type != G_UNICODE_PARAGRAPH_SEPARATOR;
}

char *label_printable(const char *text)
{
	char *safe = g_utf8_make_valid(text, -1), *to = safe;

	for (const char *from = safe, *next; *from; from = next) {
		next = g_utf8_next_char(from);
		if (g_ascii_isprint(*from) || is_harmless(g_utf8_get_char(from)))
			while (from < next)
				*to++ = *from++;
		else
			*to++ = '?';
	}
	*to = '\0';
	return safe;
}

char *label_frame(const struct profile *profile, const struct frame *frame)
{
	const char *path = profile_string(profile, profile_object(profile, frame->object)->path);
	const char *slash = strrchr(path, '/');
	uint32_t off = frame->flags & FRAME_UNNAMED ? frame->name_off : 0;
	g_autofree char *file = NULL;

	if (frame->name)
		return label_printable(profile_string(profile, frame->name));
	if (!*path || (*path == '[' && frame->object_addr == frame->addr))
		return g_strdup_printf("0x%" PRIx64, frame->addr - off);
	file = label_printable(slash ? slash + 1 : path);
	return g_strdup_printf("%s+0x%" PRIx64, file, frame->object_addr - off);
}

char *label_object(const struct profile *profile, const struct frame *frame)
{
	const char *path = profile_string(profile, profile_object(profile, frame->object)->path);

	return label_printable(g_str_has_suffix(path, "kernel.kallsyms]") ? "" : basename(path));
}

char *label_vm(const struct profile *profile, uint32_t id)
{
	const struct vm *vm = profile_vm(profile, id);

	if (vm->name)
		return label_printable(profile_string(profile, vm->name));
	return id ? g_strdup_printf("vm-%u", vm->pid) : g_strdup("host");
}

const char *label_space(enum space space)
{
	static const char *const names[] = {
		[SPACE_GUEST_USER] = "guest user", [SPACE_GUEST_KERNEL] = "guest kernel",
		[SPACE_EXIT] = "VM exit",	   [SPACE_HOST_KERNEL] = "host kernel",
		[SPACE_HOST_USER] = "host user",
	};

	_Static_assert(G_N_ELEMENTS(names) == SPACE_COUNT, "each space has a name");
	return names[space];
}

const char *label_activity(enum activity activity)
{
	static const char *const names[] = {
		[ACTIVITY_GUEST_USER] = "guest-user", [ACTIVITY_GUEST_KERNEL] = "guest-kernel",
		[ACTIVITY_EXIT] = "host-exit",	      [ACTIVITY_HALT_POLL] = "host-halt-poll",
		[ACTIVITY_VMM] = "host-vmm",	      [ACTIVITY_HOST] = "host-other",
	};

	_Static_assert(G_N_ELEMENTS(names) == ACTIVITY_COUNT, "each activity has a name");
	return names[activity];
}

const char *label_end(enum guestcc_end end)
{
	static const char *const names[] = {
		[GUESTCC_END_UNKNOWN] = "unknown",
		[GUESTCC_END_ROOT] = "root",
		[GUESTCC_END_NULL] = "null",
		[GUESTCC_END_MAX_STACK] = "max-stack",
		[GUESTCC_END_NOT_RISING] = "not-rising",
		[GUESTCC_END_BAD_FRAME] = "bad-frame",
		[GUESTCC_END_UNMAPPED] = "unmapped",
		[GUESTCC_END_NOT_RAM] = "not-ram",
		[GUESTCC_END_NO_RULE] = "no-rule",
		[GUESTCC_END_BUDGET] = "budget",
		[GUESTCC_END_COPY] = "copy",
		[GUESTCC_END_USER_BOUNDARY] = "user-boundary",
		[GUESTCC_END_NOT_ASKED] = "not-asked",
		[GUESTCC_END_NESTED] = "nested",
		[GUESTCC_END_SMM] = "smm",
		[GUESTCC_END_NO_STATE] = "no-state",
	};

	_Static_assert(G_N_ELEMENTS(names) == GUESTCC_END_COUNT, "each reason has a name");
	return names[end];
}

const char *label_unit(enum unit unit)
{
	static const char *const names[] = {
		[UNIT_SAMPLES] = "samples",
		[UNIT_INSTRUCTIONS] = "instructions",
		[UNIT_NANOSECONDS] = "nanoseconds",
	};

	_Static_assert(G_N_ELEMENTS(names) == UNIT_COUNT, "each unit has a name");
	return names[unit];
}
