// SPDX-License-Identifier: GPL-2.0
#include "guest/types.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <glib.h>

#define MAX_NESTING 8
#define MAX_STRUCT_BYTES (1U << 20)
/* Members looked at in all. Anonymous structures that hold each other would go on for ever. */
#define MAX_STEPS 1000000

#define TYPES_FIELD(name, type, paths) [name] = { type, paths },
static const struct {
	const char *type, *paths;
} wanted[] = { KERNEL_FIELDS(TYPES_FIELD) };

#define TYPES_CONSTANT(name, text) [name] = (text),
static const char *const wanted_constants[] = { KERNEL_CONSTANTS(TYPES_CONSTANT) };

struct search {
	struct btf *btf;
	GHashTable *structs; /* the ids of those wanted, by name */
	GHashTable *enumerators; /* the struct btf_enum of those wanted, by name */
	unsigned int steps;
};

static const char *name_at(const struct search *search, uint32_t offset)
{
	return btf__name_by_offset(search->btf, offset) ?: "";
}

/* The type under any typedefs and qualifiers. */
static const struct btf_type *type_of(const struct search *search, uint32_t id)
{
	int resolved = btf__resolve_type(search->btf, id);

	return resolved > 0 ? btf__type_by_id(search->btf, resolved) : NULL;
}

/* Steps *@id and *@offset into the member @name, which may be in an anonymous one. */
static bool enter_member(struct search *search, const char *name, int depth, uint32_t *id,
			 uint64_t *offset)
{
	const struct btf_type *type = type_of(search, *id);

	if (!type || !btf_is_composite(type) || depth > MAX_NESTING)
		return false;
	for (int i = 0; i < btf_vlen(type) && search->steps++ < MAX_STEPS; i++) {
		const struct btf_member *member = btf_members(type) + i;
		const char *own = name_at(search, member->name_off);
		uint64_t at = *offset + btf_member_bit_offset(type, i) / 8;
		uint32_t inner = member->type;

		if (*own ? !strcmp(own, name) :
			   enter_member(search, name, depth + 1, &inner, &at)) {
			*id = inner;
			*offset = at;
			return true;
		}
	}
	return false;
}

static bool enter(struct search *search, const char *step, uint32_t *id, uint64_t *offset)
{
	const struct btf_enum *index = g_hash_table_lookup(search->enumerators, step);
	const struct btf_type *type = type_of(search, *id);

	if (!type || !btf_is_array(type))
		return enter_member(search, step, 0, id, offset);
	if (!index || (uint32_t)index->val >= btf_array(type)->nelems)
		return false;
	*id = btf_array(type)->type;
	*offset += (uint64_t)index->val * btf__resolve_size(search->btf, *id);
	return true;
}

static bool follow(struct search *search, uint32_t id, const char *path, struct member *member)
{
	g_auto(GStrv) steps = g_strsplit(path, ".", -1);
	uint64_t offset = 0;
	int64_t size;

	for (char **step = steps; *step; step++)
		if (!enter(search, *step, &id, &offset))
			return false;
	size = btf__resolve_size(search->btf, id);
	if (size < 0 || size > MAX_STRUCT_BYTES || offset > MAX_STRUCT_BYTES || (!size && !*path))
		return false;
	*member = (struct member){ offset, size, true };
	return true;
}

static void find_field(struct search *search, enum field field, struct member *member)
{
	uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(search->structs, wanted[field].type));
	g_auto(GStrv) paths = g_strsplit(wanted[field].paths, "|", -1);

	if (id && !*paths)
		follow(search, id, "", member);
	for (char **path = paths; id && *path && !follow(search, id, *path, member); path++)
		;
}

/* The first of a name holds. */
static void note(GHashTable *table, const char *name, const void *value)
{
	gpointer key, old;

	if (g_hash_table_lookup_extended(table, name, &key, &old) && !old)
		g_hash_table_insert(table, key, (gpointer)value);
}

/* One pass for all names: libbpf's own search reads every type for each. */
static void index_types(struct search *search)
{
	for (size_t i = 0; i < FIELD_COUNT; i++)
		g_hash_table_insert(search->structs, (gpointer)wanted[i].type, NULL);
	for (size_t i = 0; i < CONSTANT_COUNT; i++)
		g_hash_table_insert(search->enumerators, (gpointer)wanted_constants[i], NULL);
	g_hash_table_insert(search->enumerators, "MOD_TEXT", NULL);
	g_hash_table_insert(search->enumerators, "MOD_INIT_TEXT", NULL);
	for (uint32_t id = 1; id < btf__type_cnt(search->btf); id++) {
		const struct btf_type *type = btf__type_by_id(search->btf, id);

		if (btf_is_struct(type))
			note(search->structs, name_at(search, type->name_off),
			     GUINT_TO_POINTER(id));
		for (int i = 0; btf_is_enum(type) && i < btf_vlen(type); i++)
			note(search->enumerators, name_at(search, btf_enum(type)[i].name_off),
			     btf_enum(type) + i);
	}
}

bool kernel_types_parse(struct kernel_types *types, const void *btf, size_t len)
{
	g_autoptr(GHashTable) structs = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) enumerators = g_hash_table_new(g_str_hash, g_str_equal);
	struct search search = { .structs = structs, .enumerators = enumerators };

	*types = (struct kernel_types){};
	libbpf_set_print(NULL);
	search.btf = len <= BTF_BYTES_MAX ? btf__new(btf, len) : NULL;
	if (!search.btf)
		return false;
	index_types(&search);
	for (size_t i = 0; i < FIELD_COUNT; i++)
		find_field(&search, i, &types->fields[i]);
	for (size_t i = 0; i < CONSTANT_COUNT; i++) {
		const struct btf_enum *found =
			g_hash_table_lookup(enumerators, wanted_constants[i]);

		types->constants[i] = found ? found->val : -1;
	}
	btf__free(search.btf);
	return true;
}
