/* SPDX-License-Identifier: GPL-2.0 */
#ifndef FILES_DEBUG_PATH_H
#define FILES_DEBUG_PATH_H

#include <glib.h>

#include "base/buildid.h"

/* @folder/.build-id/xx/yyyy@suffix, for g_free(). */
static inline char *debug_path(const char *folder, const struct build_id *id, const char *suffix)
{
	GString *path = g_string_new(folder);

	g_string_append(path, "/.build-id/");
	for (uint32_t i = 0; i < id->len; i++)
		g_string_append_printf(path, i ? "%02x" : "%02x/", id->bytes[i]);
	return g_string_free(g_string_append(path, suffix), FALSE);
}

#endif
