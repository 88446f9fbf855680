// SPDX-License-Identifier: GPL-2.0
#include "table.h"

#include <linux/slab.h>

static void *copy_array(u64 from, u32 count, size_t size)
{
	void *array = kvmalloc_array(count, size, GFP_KERNEL_ACCOUNT);

	if (!array)
		return ERR_PTR(-ENOMEM);
	if (!copy_from_user(array, u64_to_user_ptr(from), count * size))
		return array;
	kvfree(array);
	return ERR_PTR(-EFAULT);
}

/* The rules need no check: the unwinder is safe with any. */
static int index_rows(struct guestcc_code *code, const struct guestcc_table *args, u32 blocks)
{
	u32 block = 0;

	for (u32 i = 0; i < args->row_count; i++) {
		const struct guestcc_row *row = &code->rows[i];

		if (row->start >= code->len || row->rule >= args->rule_count ||
		    (i && row->start <= row[-1].start))
			return -EINVAL;
		while (block <= row->start / GUESTCC_CODE_BLOCK)
			code->rows_before[block++] = i;
	}
	while (block <= blocks)
		code->rows_before[block++] = args->row_count;
	return 0;
}

struct guestcc_code *guestcc_code_load(const struct guestcc_table *args, size_t max_bytes)
{
	u32 blocks = DIV_ROUND_UP(args->len, GUESTCC_CODE_BLOCK);
	struct guestcc_code *code;
	u64 bytes;
	int ret;

	if (!args->len || args->len > GUESTCC_MAX_TABLE_SPAN ||
	    args->start + args->len < args->start)
		return ERR_PTR(-EINVAL);
	bytes = struct_size(code, rows_before, blocks + 1) +
		(u64)args->row_count * sizeof(*code->rows) +
		(u64)args->rule_count * sizeof(*code->rules);
	if (bytes > max_bytes)
		return ERR_PTR(-E2BIG);
	code = kvzalloc(struct_size(code, rows_before, blocks + 1), GFP_KERNEL_ACCOUNT);
	if (!code)
		return ERR_PTR(-ENOMEM);
	code->start = args->start;
	code->len = args->len;
	code->bytes = bytes;
	memcpy(code->canaries, args->canaries, sizeof(code->canaries));
	code->rules = copy_array(args->rules, args->rule_count, sizeof(*code->rules));
	code->rows = copy_array(args->rows, args->row_count, sizeof(*code->rows));
	ret = PTR_ERR_OR_ZERO(code->rules) ?: PTR_ERR_OR_ZERO(code->rows);
	ret = ret ?: index_rows(code, args, blocks);
	if (!ret)
		return code;
	guestcc_code_free(code);
	return ERR_PTR(ret);
}

void guestcc_code_free(struct guestcc_code *code)
{
	if (!IS_ERR(code->rules))
		kvfree(code->rules);
	if (!IS_ERR(code->rows))
		kvfree(code->rows);
	kvfree(code);
}
