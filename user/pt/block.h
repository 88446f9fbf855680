/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Runs of instructions up to a branch, decoded once and shared by all threads. A block is placed
 * by its offset in its file, so every process that maps the file has the same blocks.
 */
#ifndef PT_BLOCK_H
#define PT_BLOCK_H

#include "perfdata/image.h"
#include "pt/event.h"
#include "pt/packet.h"

#define BLOCK_INSTRUCTIONS_MAX 255

enum block_kind {
	BLOCK_CONDITIONAL,
	BLOCK_JUMP, /* also a call to the next instruction, and with no flags, no branch at all */
	BLOCK_CALL,
	BLOCK_RETURN,
	BLOCK_INDIRECT_CALL,
	BLOCK_INDIRECT_JUMP,
	BLOCK_FAR, /* may change the privilege level, the mode or the VM */
	BLOCK_SET_CR3,
	BLOCK_POKED, /* stands for an instruction that TEXT_POKE changes: see blocks_find_poked() */
};

struct block {
	/* Filled as they are needed: what follows the last instruction, and its target. */
	struct block *next[2];
	uint64_t last, target; /* offsets */
	uint16_t flags; /* enum flow_flag */
	uint8_t kind, count;
	uint8_t last_len, mode;
	uint32_t version; /* of a poked instruction */
	uint64_t start;
	struct perf_dso *dso;
	uint8_t lens[];
};

struct blocks {
	struct perf_images *images;
	GHashTable *all;
	GMutex lock;
};

void blocks_init(struct blocks *blocks, struct perf_images *images);
void blocks_release(struct blocks *blocks);

/* NULL if the code is missing or is no instruction. */
struct block *blocks_find(struct blocks *blocks, struct perf_dso *dso, uint64_t offset,
			  enum code_mode mode);
/* The one instruction that @stub stands for at @time, or NULL. */
struct block *blocks_find_poked(struct blocks *blocks, const struct block *stub, uint64_t time);

/* The bytes at @offset as they were at @time, and how many there are. Adds the pokes to @version. */
size_t code_at(struct perf_images *images, struct perf_dso *dso, uint64_t offset, uint64_t time,
	       uint8_t bytes[INSTRUCTION_SIZE_MAX], uint32_t *version);

/* This acquire pairs with the release in block_link(). */
static inline struct block *block_next(struct block *block, unsigned int taken)
{
	return __atomic_load_n(&block->next[taken], __ATOMIC_ACQUIRE);
}

static inline void block_link(struct block *block, unsigned int taken, struct block *next)
{
	__atomic_store_n(&block->next[taken], next, __ATOMIC_RELEASE);
}

#endif
