/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A tree whose nodes are known by their parent and a label, and numbered from 1 in the order of
 * their first arrival. Node 0 is the root, and its own child with label 0.
 *
 * In a tree of calls most nodes are only children. So a first child is found from its parent,
 * which is mostly its neighbour in memory, and only the later ones are hashed.
 */
#ifndef BASE_TRIE_H
#define BASE_TRIE_H

#include "base/intern.h"

struct trie_node {
	uint32_t parent, label;
	uint32_t first_child;
};

/* A zeroed trie has only the root. */
struct trie {
	struct trie_node *nodes;
	uint32_t last, room;
	struct intern later_children; /* by parent and label */
	uint32_t *later_ids; /* their nodes */
	uint32_t later_room;
};

uint32_t trie_add(struct trie *trie, uint32_t parent, uint32_t label);
size_t trie_bytes(const struct trie *trie);
void trie_release(struct trie *trie);

/* The parent and the label, in that order. Valid until the next trie_add(). */
static inline const void *trie_key(const struct trie *trie, uint32_t id)
{
	return id ? &trie->nodes[id] : (const void *)intern_zero_key;
}

#endif
