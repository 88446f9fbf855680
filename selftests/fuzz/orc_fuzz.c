// SPDX-License-Identifier: GPL-2.0
/* ORC and the rows made of it. The input is the addresses, the entries, and two patches. */
#include "base/scoped.h"
#include "fuzz/sound_rows.h"
#include "guest/orc.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct orc orc = { 0x1000, data, data + size / 10 * 4, size / 10 };

	orc_detect(&orc);
	for (enum orc_format format = ORC_4_14; size >= 4 && format <= ORC_7_1; format++) {
		g_autoptr(GArray) patches = g_array_new(false, false, sizeof(struct patch));
		SCOPED(rows) table = { 0x1000, 0x10000 };

		orc_convert(&orc, format, &table);
		for (const uint8_t *at = data + size - 4; at < data + size; at += 2)
			g_array_append_vals(patches,
					    &(struct patch){ 0x1000 + at[0],
							     0x1000 + at[1],
							     { GUESTCC_RULE_ROOT } },
					    1);
		rows_patch(&table, patches);
		rows_find(&table, 0x1000 + data[0]);
		expect_sound_rows(&table);
	}
	return 0;
}
