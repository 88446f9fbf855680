/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Stacks merged by function, each under its process. A tree keeps its own printable names, so it
 * can take the stacks of two profiles, or outlast one. Node 0 is the root of all, and a node's id
 * is higher than its parent's.
 */
#ifndef PROFILE_CALLTREE_H
#define PROFILE_CALLTREE_H

#include "profile/roster.h"

#define SPACE_OWNER SPACE_COUNT /* no function: the VM or process at the root of a stack */

/* A comparison weighs each node twice. */
enum side {
	SIDE_NOW,
	SIDE_BEFORE,
	SIDES
};

struct function {
	uint32_t name, object; /* strings of the tree; the object without its folder */
	uint64_t space; /* enum space, or SPACE_OWNER */
};

struct call {
	uint32_t parent, function;
};

struct node {
	uint64_t self[SIDES], total[SIDES];
	uint32_t first_child, next_sibling; /* in the order of their names */
	uint32_t next_outermost; /* see struct cost */
};

struct memo {
	struct call
		*of; /* by an id of the source: under which node it was put, and what it became */
	size_t len;
};

/* A zeroed tree is empty. */
struct calltree {
	struct profile text; /* only its strings */
	struct intern functions;
	struct trie calls;
	struct node *nodes; /* after calltree_weigh() */
	uint32_t node_count;
	bool anonymous; /* leave VMs' names out, so that two VMs can be compared */
	struct memo frames, stacks, tasks;
};

uint32_t calltree_add_function(struct calltree *tree, const char *name, const char *object,
			       unsigned int space);
/* The function of one of the source's frames. */
uint32_t calltree_function_of(struct calltree *tree, const struct profile *source, uint32_t frame);
/* The node at which @row's stack ends. */
uint32_t calltree_place(struct calltree *tree, const struct roster *roster, const struct row *row);
/* Call this before placing the rows of another profile, or of one whose ids have started again. */
void calltree_forget_source(struct calltree *tree);

/* Places all rows of the chosen event and makes their weights those of @side. */
void calltree_weigh(struct calltree *tree, const struct tally *tally, enum side side);
/* Links each node to its children, for calltree_step(). */
void calltree_link(struct calltree *tree);
void calltree_release(struct calltree *tree);

/* Fills @path with the ids of the nodes that lead to @node, root first and without node 0. */
void calltree_path(const struct calltree *tree, uint32_t node, GArray *path);

/* A walk enters each node, visits its children and leaves it. Zeroed, it has entered the root. */
struct walk {
	uint32_t node, depth;
	bool leaving;
};

/* Returns false on getting back to the root. Set @walk->leaving to skip a node's children. */
bool calltree_step(const struct calltree *tree, struct walk *walk);

static inline const struct call *calltree_call(const struct calltree *tree, uint32_t node)
{
	return trie_key(&tree->calls, node);
}

static inline const struct function *calltree_function(const struct calltree *tree, uint32_t id)
{
	return intern_key(&tree->functions, id, sizeof(struct function));
}

static inline const char *calltree_name(const struct calltree *tree, uint32_t function)
{
	return profile_string(&tree->text, calltree_function(tree, function)->name);
}

static inline const char *calltree_object(const struct calltree *tree, uint32_t function)
{
	return profile_string(&tree->text, calltree_function(tree, function)->object);
}

/* What follows a name where nothing else can show its space: "_[k]", "_[h]" or "". */
const char *calltree_suffix(const struct calltree *tree, uint32_t function);

#endif
