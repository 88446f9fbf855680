// SPDX-License-Identifier: GPL-2.0
#include "export/export.h"

const struct export_format export_formats[] = {
	{ "folded", { ".folded", ".collapsed", ".txt" }, export_folded },
	{ "html", { ".html", ".htm" }, export_html, .needs_ticks = true },
	{ "svg", { ".svg" }, export_svg },
	{ "pprof", { ".pb.gz", ".pprof" }, export_pprof, .is_binary = true },
	{ "speedscope",
	  { ".speedscope.json", ".speedscope" },
	  export_speedscope,
	  .needs_ticks = true },
	{ "firefox", { ".json" }, export_firefox, .needs_ticks = true },
	{ "perfetto",
	  { ".pftrace", ".perfetto-trace" },
	  export_perfetto,
	  .needs_ticks = true,
	  .shows_calls = true,
	  .is_binary = true },
	{ "perf",
	  { ".data", ".perf" },
	  export_perf,
	  .needs_ticks = true,
	  .needs_seek = true,
	  .is_binary = true },
	{},
};

const struct export_format *export_format_called(const char *name)
{
	for (const struct export_format *format = export_formats; format->name; format++)
		if (!g_ascii_strcasecmp(format->name, name))
			return format;
	return NULL;
}

const struct export_format *export_format_for_path(const char *path)
{
	g_autofree char *lower = g_ascii_strdown(path, -1);

	for (const struct export_format *format = export_formats; format->name; format++)
		for (size_t i = 0; i < G_N_ELEMENTS(format->suffixes) && format->suffixes[i]; i++)
			if (g_str_has_suffix(lower, format->suffixes[i]))
				return format;
	return NULL;
}
