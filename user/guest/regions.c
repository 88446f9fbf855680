// SPDX-License-Identifier: GPL-2.0
#include "guest/regions.h"

#define REGIONS_MAX (GUESTCC_MAX_TABLES / 2) /* the module holds the old ones until a plan is set */
#define REGION_BYTES_MAX (48U << 20) /* the symbols and rows of all regions but the image's */

/* The index of the first region that ends above @addr. */
static guint first_above(const struct kernel *kernel, uint64_t addr)
{
	guint low = 0, high = kernel->regions->len;

	while (low < high) {
		guint middle = (low + high) / 2;
		const struct region *region = kernel->regions->pdata[middle];

		if (region->rows.start + region->rows.len <= addr)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct region *first_within(const struct kernel *kernel, uint64_t addr, uint64_t len)
{
	guint i = first_above(kernel, addr);
	struct region *region = i < kernel->regions->len ? kernel->regions->pdata[i] : NULL;

	return region && region->rows.start < addr + len ? region : NULL;
}

struct region *regions_find(const struct kernel *kernel, uint64_t addr)
{
	return first_within(kernel, addr, 1);
}

static size_t bytes_held(const struct kernel *kernel)
{
	size_t bytes = 0;

	for (guint i = 0; i < kernel->regions->len; i++) {
		const struct region *region = kernel->regions->pdata[i];

		if (region->owner)
			bytes += symtab_bytes(&region->own_symbols) + region->rows.len / 16 +
				 intern_bytes(&region->rows.rules, sizeof(struct guestcc_rule)) +
				 (region->rows.rows ?
					  region->rows.rows->len * sizeof(struct guestcc_row) :
					  0);
	}
	return bytes;
}

struct region *regions_prepare(struct kernel *kernel, uint64_t start, uint64_t len, uint64_t owner)
{
	struct region *region;

	if (!start || !len || len > GUESTCC_MAX_TABLE_SPAN || start + len < start ||
	    kernel->regions->len >= REGIONS_MAX || first_within(kernel, start, len) ||
	    bytes_held(kernel) > REGION_BYTES_MAX)
		return NULL;
	region = g_new0(struct region, 1);
	region->rows = (struct rows){ .start = start, .len = len };
	region->owner = owner;
	return region;
}

void regions_commit(struct kernel *kernel, struct region *region)
{
	symtab_add_end(&region->own_symbols, region->rows.start + region->rows.len);
	symtab_finish(&region->own_symbols);
	if (region->owner)
		guest_ram_refresh(kernel->space.ram);
	if (kernel_canaries_hold(kernel, region->canaries))
		g_ptr_array_insert(kernel->regions, first_above(kernel, region->rows.start),
				   region);
	else
		region_free(region);
}

struct guestcc_canary regions_canary(struct kernel *kernel, uint64_t gva)
{
	return (struct guestcc_canary){ gva, guest_uint(&kernel->space, gva, 8) };
}

static bool add_span(struct kernel *kernel, enum known_symbol start, enum known_symbol end)
{
	struct region *region = regions_prepare(kernel, kernel->known[start],
						kernel->known[end] - kernel->known[start], 0);

	if (region)
		regions_commit(kernel, region);
	return region;
}

bool regions_add_image(struct kernel *kernel)
{
	if (!add_span(kernel, SYM_STEXT, SYM_ETEXT))
		return false;
	add_span(kernel, SYM_SINITTEXT, SYM_EINITTEXT);
	return true;
}

bool regions_refresh(struct kernel *kernel, GPtrArray *gone, bool *broken)
{
	guint had = kernel->regions->len, kept = 0;

	for (guint i = 0; i < had; i++) {
		struct region *region = kernel->regions->pdata[i];

		if (kernel_canaries_hold(kernel, region->canaries))
			kernel->regions->pdata[kept++] = region;
		else
			g_ptr_array_add(gone, region);
	}
	g_ptr_array_set_size(kernel->regions, kept);
	*broken = !modules_add_regions(kernel);
	*broken |= !bpf_add_regions(kernel);
	return kept != had || kernel->regions->len != had;
}

const struct symtab *region_symbols(const struct kernel *kernel, const struct region *region)
{
	return region->owner ? &region->own_symbols : &kernel->symbols;
}

void region_free(struct region *region)
{
	rows_release(&region->rows);
	symtab_release(&region->own_symbols);
	g_free(region);
}
