// SPDX-License-Identifier: GPL-2.0
#include "profile/calltree.h"

#include "base/scoped.h"
#include "profile/label.h"

/* Fresh zero pages cost nothing until touched, which matters when a tree takes few of the ids. */
static struct call *memo_fit(struct memo *memo, uint32_t last)
{
	if (memo->len <= last) {
		size_t len = MAX((size_t)last + 1, 2 * memo->len);
		struct call *wider = g_new0(struct call, len);

		if (memo->len)
			memcpy(wider, memo->of, memo->len * sizeof(*wider));
		g_free(memo->of);
		memo->of = wider;
		memo->len = len;
	}
	return memo->of;
}

static void memo_release(struct memo *memo)
{
	g_free(memo->of);
	*memo = (struct memo){};
}

uint32_t calltree_add_function(struct calltree *tree, const char *name, const char *object,
			       unsigned int space)
{
	struct function function = { profile_add_string(&tree->text, name),
				     profile_add_string(&tree->text, object), space };

	return intern_add(&tree->functions, &function, sizeof(function));
}

static uint32_t add_frame(struct calltree *tree, const struct profile *source, uint32_t id)
{
	const struct frame *frame = profile_frame(source, id);
	g_autofree char *name = id ? label_frame(source, frame) : g_strdup("[unknown]");
	g_autofree char *object = label_object(source, frame);
	g_autofree char *reason =
		frame->space == SPACE_EXIT ? g_strconcat("exit:", name, NULL) : NULL;

	return calltree_add_function(tree, reason ?: name, object, frame->space);
}

uint32_t calltree_function_of(struct calltree *tree, const struct profile *source, uint32_t frame)
{
	struct call *memo = &memo_fit(&tree->frames, source->frames.last)[frame];

	if (!memo->function)
		memo->function = add_frame(tree, source, frame);
	return memo->function;
}

static uint32_t add_owner(struct calltree *tree, uint32_t parent, const char *name)
{
	return trie_add(&tree->calls, parent, calltree_add_function(tree, name, "", SPACE_OWNER));
}

static uint32_t place_task(struct calltree *tree, const struct roster *roster, uint32_t id)
{
	const struct task *task = profile_task(roster->profile, id);
	g_autofree char *process = roster_process(roster, id);
	uint32_t node = 0;

	if (tree->anonymous)
		return add_owner(tree, 0, task->comm || !task->vm ? process : "guest");
	if (roster->several && task->comm)
		node = add_owner(tree, 0, roster_vm(roster, task->vm));
	return add_owner(tree, node, process);
}

/* Goes up to the first of the callers that has a node under @owner already, then back down. */
static uint32_t place_stack(struct calltree *tree, const struct profile *source, uint32_t owner,
			    uint32_t stack)
{
	struct call *memo = memo_fit(&tree->stacks, source->stacks.last);
	uint32_t node, below = 0, at = stack;

	/* On the way up, the memo of each stack holds the one to come back to. */
	for (; at && memo[at].parent != owner; at = profile_stack(source, at)->callers) {
		memo[at] = (struct call){ owner, below };
		below = at;
	}
	node = at ? memo[at].function : owner;
	while (below) {
		at = below;
		below = memo[at].function;
		node = trie_add(
			&tree->calls, node,
			calltree_function_of(tree, source, profile_stack(source, at)->frame));
		memo[at].function = node;
	}
	return node;
}

uint32_t calltree_place(struct calltree *tree, const struct roster *roster, const struct row *row)
{
	const struct profile *source = roster->profile;
	struct call *owner = &memo_fit(&tree->tasks, source->tasks.last)[row->task];

	if (!owner->function)
		owner->function = place_task(tree, roster, row->task);
	if (!row->stack)
		return trie_add(&tree->calls, owner->function,
				calltree_function_of(tree, source, 0));
	return place_stack(tree, source, owner->function, row->stack);
}

void calltree_forget_source(struct calltree *tree)
{
	memo_release(&tree->frames);
	memo_release(&tree->stacks);
	memo_release(&tree->tasks);
}

void calltree_weigh(struct calltree *tree, const struct tally *tally, enum side side)
{
	SCOPED(roster) roster = {};
	uint32_t count;

	roster_build(&roster, tally);
	memo_release(&tree->tasks); /* their names depend on the roster */
	for (const struct row *row = NULL; (row = tally_next(tally, row));)
		calltree_place(tree, &roster, row);
	count = tree->calls.last + 1;
	tree->nodes = g_renew(struct node, tree->nodes, count);
	for (uint32_t id = 0; id < count; id++) {
		if (id >= tree->node_count)
			tree->nodes[id] = (struct node){};
		tree->nodes[id].self[side] = tree->nodes[id].total[side] = 0;
	}
	tree->node_count = count;
	for (const struct row *row = NULL; (row = tally_next(tally, row));)
		tree->nodes[calltree_place(tree, &roster, row)].self[side] += row->weight;
	for (uint32_t id = count - 1; id; id--) {
		struct node *node = &tree->nodes[id];

		node->total[side] += node->self[side];
		tree->nodes[calltree_call(tree, id)->parent].total[side] += node->total[side];
	}
}

static int by_name_backwards(const void *a, const void *b, void *tree)
{
	uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;

	return strcmp(calltree_name(tree, y), calltree_name(tree, x)) ?: (x < y) - (x > y);
}

/*
 * Only the functions are sorted: their nodes are then put in front of their siblings in turn. That
 * visits nodes in no order, so those without siblings, which are most, are linked beforehand.
 */
void calltree_link(struct calltree *tree)
{
	uint32_t count = tree->functions.last + 1;
	g_autofree uint32_t *order = g_new(uint32_t, count), *nodes_of = g_new0(uint32_t, count);
	g_autofree uint32_t *children = g_new0(uint32_t, tree->node_count);

	for (uint32_t id = 0; id < count; id++)
		order[id] = id;
	qsort_r(order, count, sizeof(*order), by_name_backwards, tree);
	for (uint32_t id = 1; id < tree->node_count; id++)
		children[calltree_call(tree, id)->parent]++;
	tree->nodes[0].first_child = 0;
	for (uint32_t id = 1; id < tree->node_count; id++) {
		const struct call *call = calltree_call(tree, id);
		uint32_t *list = children[call->parent] == 1 ?
					 &tree->nodes[call->parent].first_child :
					 &nodes_of[call->function];

		tree->nodes[id].first_child = 0;
		tree->nodes[id].next_sibling = *list;
		*list = id;
	}
	for (uint32_t i = 0; i < count; i++) {
		for (uint32_t id = nodes_of[order[i]], next; id; id = next) {
			struct node *parent = &tree->nodes[calltree_call(tree, id)->parent];

			next = tree->nodes[id].next_sibling;
			tree->nodes[id].next_sibling = parent->first_child;
			parent->first_child = id;
		}
	}
}

void calltree_path(const struct calltree *tree, uint32_t node, GArray *path)
{
	unsigned int depth = 0;

	for (uint32_t at = node; at; at = calltree_call(tree, at)->parent)
		depth++;
	for (g_array_set_size(path, depth); depth; node = calltree_call(tree, node)->parent)
		g_array_index(path, uint32_t, --depth) = node;
}

bool calltree_step(const struct calltree *tree, struct walk *walk)
{
	const struct node *node = &tree->nodes[walk->node];

	if (!walk->leaving && node->first_child)
		*walk = (struct walk){ node->first_child, walk->depth + 1 };
	else if (!walk->leaving)
		walk->leaving = true;
	else if (node->next_sibling)
		*walk = (struct walk){ node->next_sibling, walk->depth };
	else
		*walk = (struct walk){ calltree_call(tree, walk->node)->parent, walk->depth - 1,
				       true };
	return walk->node;
}

const char *calltree_suffix(const struct calltree *tree, uint32_t function)
{
	unsigned int space = calltree_function(tree, function)->space;

	if (space == SPACE_GUEST_USER || space == SPACE_OWNER)
		return "";
	return space == SPACE_GUEST_KERNEL ? "_[k]" : "_[h]";
}

void calltree_release(struct calltree *tree)
{
	calltree_forget_source(tree);
	profile_release(&tree->text);
	intern_release(&tree->functions);
	trie_release(&tree->calls);
	g_free(tree->nodes);
	*tree = (struct calltree){};
}
