// SPDX-License-Identifier: GPL-2.0
#include "base/trie.h"

#include <glib.h>

#define FIRST_ROOM 64

static uint32_t append(struct trie *trie, uint32_t parent, uint32_t label)
{
	trie->nodes[++trie->last] = (struct trie_node){ parent, label };
	return trie->last;
}

static uint32_t add_later_child(struct trie *trie, uint32_t parent, uint32_t label)
{
	uint32_t key[2] = { parent, label }, known = trie->later_children.last;
	uint32_t index = intern_add(&trie->later_children, key, sizeof(key));

	if (index <= known)
		return trie->later_ids[index];
	if (index >= trie->later_room) {
		trie->later_room = MAX(FIRST_ROOM, 2 * trie->later_room);
		trie->later_ids = g_renew(uint32_t, trie->later_ids, trie->later_room);
	}
	return trie->later_ids[index] = append(trie, parent, label);
}

uint32_t trie_add(struct trie *trie, uint32_t parent, uint32_t label)
{
	uint32_t first;

	if (!parent && !label)
		return 0;
	if (trie->last + 1 >= trie->room) {
		trie->room = MAX(FIRST_ROOM, 2 * trie->room);
		trie->nodes = g_renew(struct trie_node, trie->nodes, trie->room);
		if (!trie->last)
			*trie->nodes = (struct trie_node){};
	}
	first = trie->nodes[parent].first_child;
	if (!first)
		return trie->nodes[parent].first_child = append(trie, parent, label);
	return trie->nodes[first].label == label ? first : add_later_child(trie, parent, label);
}

size_t trie_bytes(const struct trie *trie)
{
	return trie->last * sizeof(*trie->nodes) +
	       trie->later_children.last * sizeof(*trie->later_ids) +
	       intern_bytes(&trie->later_children, 2 * sizeof(uint32_t));
}

void trie_release(struct trie *trie)
{
	g_free(trie->nodes);
	g_free(trie->later_ids);
	intern_release(&trie->later_children);
	*trie = (struct trie){};
}
