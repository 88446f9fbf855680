// SPDX-License-Identifier: GPL-2.0
#include "profile/profile.h"

static guint string_hash(gconstpointer text)
{
	return hash_bytes(text, strlen(text));
}

uint32_t profile_add_string(struct profile *profile, const char *text)
{
	uint32_t id;
	char *copy;

	if (!text || !*text)
		return 0;
	if (!profile->text) {
		profile->text = g_string_chunk_new(1 << 16);
		profile->strings = g_ptr_array_new();
		profile->string_ids = g_hash_table_new(string_hash, g_str_equal);
	}
	id = GPOINTER_TO_UINT(g_hash_table_lookup(profile->string_ids, text));
	if (id)
		return id;
	copy = g_string_chunk_insert(profile->text, text);
	profile->text_bytes += strlen(copy) + 1 + 4 * sizeof(copy);
	g_ptr_array_add(profile->strings, copy);
	g_hash_table_insert(profile->string_ids, copy, GUINT_TO_POINTER(profile->strings->len));
	return profile->strings->len;
}

const char *profile_string(const struct profile *profile, uint32_t id)
{
	return id ? profile->strings->pdata[id - 1] : "";
}

uint32_t profile_last_string(const struct profile *profile)
{
	return profile->strings ? profile->strings->len : 0;
}

size_t profile_bytes(const struct profile *profile)
{
	return profile->text_bytes + intern_bytes(&profile->objects, sizeof(struct object)) +
	       intern_bytes(&profile->frames, sizeof(struct frame)) + trie_bytes(&profile->stacks) +
	       intern_bytes(&profile->tasks, sizeof(struct task));
}

void profile_release(struct profile *profile)
{
	intern_release(&profile->objects);
	intern_release(&profile->frames);
	trie_release(&profile->stacks);
	intern_release(&profile->vms);
	intern_release(&profile->tasks);
	intern_release(&profile->events);
	if (profile->text) {
		g_string_chunk_free(profile->text);
		g_ptr_array_unref(profile->strings);
		g_hash_table_unref(profile->string_ids);
	}
	*profile = (struct profile){};
}
