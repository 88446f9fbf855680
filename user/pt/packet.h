/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Intel PT packets (Intel SDM volume 3, "Trace Packets and Data Types"). libipt reads them, but
 * for the five kinds that make up nearly all of a trace, where a call would cost more than the work.
 */
#ifndef PT_PACKET_H
#define PT_PACKET_H

#include <endian.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define PSB_SIZE 16
#define PSB_WORD 0x8202820282028202ULL
#define PACKET_SIZE_MAX 16

#define OPCODE_EXTENDED 0x02
#define OPCODE_MTC 0x59
#define OPCODE_TIP 0x0d /* in the low five bits */

/* Branch bits, the next at the top, followed by a one. */
#define BITS_EMPTY (1ULL << 63)

#define TSX_IN 1
#define TSX_ABORT 2
#define TSC_MASK ((1ULL << 56) - 1)

enum code_mode {
	MODE_64,
	MODE_32,
	MODE_16,
};

enum packet_type {
	PACKET_END,
	PACKET_BAD,
	PACKET_TNT, /* value: the bits */
	PACKET_TIP, /* value: the address as it is compressed; extra: how, 0 if there is none */
	PACKET_PGE,
	PACKET_PGD,
	PACKET_FUP,
	PACKET_PSB,
	PACKET_PSBEND,
	PACKET_OVF,
	PACKET_STOP,
	PACKET_EXEC, /* value: enum code_mode; extra: the interrupt flag */
	PACKET_TSX,
	PACKET_PIP, /* value: CR3; extra: whether in a guest */
	PACKET_VMCS,
	PACKET_TSC,
	PACKET_TMA, /* value: the crystal clock; extra: the fast counter */
	PACKET_MTC,
	PACKET_CYC,
	PACKET_CBR,
	PACKET_POWER, /* extra: whether the next FUP belongs to it */
	PACKET_OTHER, /* likewise: PTWRITE, PEBS, event tracing, maintenance */
};

struct packet {
	enum packet_type type;
	uint32_t extra;
	uint64_t value;
	const uint8_t *at;
};

/* A copy reads on from the same place, to look ahead. Only the original is released. */
struct lexer {
	const uint8_t *pos, *begin, *end;
	const uint8_t *after_cyc; /* the next packet follows a CYC if it starts here */
	struct pt_packet_decoder *libipt;
	uint8_t pebs_item_size; /* inside a PEBS block, some TNT opcodes mean an item */
};

void lexer_init(struct lexer *lexer, const uint8_t *bytes, size_t len);
void lexer_release(struct lexer *lexer);
void lexer_next_rare(struct lexer *lexer, struct packet *packet);
/* Moves to the next PSB, or to the end. */
void lexer_seek_psb(struct lexer *lexer);
/* The first PSB that is wholly within the bytes, or NULL. */
const uint8_t *packet_find_psb(const uint8_t *from, const uint8_t *end);
/* Appends what "perf script -D" calls it. */
void packet_describe(const struct packet *packet, GString *text);

static inline uint64_t packet_word(const uint8_t *at)
{
	uint64_t word;

	memcpy(&word, at, sizeof(word));
	return le64toh(word);
}

static inline bool opcode_is_tnt(uint8_t opcode)
{
	return !(opcode & 1) && opcode > OPCODE_EXTENDED;
}

static inline uint64_t opcode_bits(uint8_t opcode)
{
	return ((uint64_t)opcode | 1) << (__builtin_clzll(opcode) + 1);
}

static inline bool opcode_is_cyc(uint8_t opcode)
{
	return (opcode & 3) == 3;
}

/* Returns the size, or 0 for a count of over 26 bits, which is left to libipt. */
static inline unsigned int packet_read_cyc(const uint8_t *at, uint64_t *cycles)
{
	unsigned int size = 1;

	*cycles = at[0] >> 3;
	for (bool more = at[0] & 4; more; more = at[size++] & 1) {
		if (size == 4)
			return 0;
		*cycles |= (uint64_t)(at[size] >> 1) << (size * 7 - 2);
	}
	return size;
}

/* The bytes of address that follow a TIP or FUP opcode; 0 for none and for reserved forms. */
static inline unsigned int ip_size(unsigned int form)
{
	return 0x08066420 >> form * 4 & 15;
}

/* @form has a size. Bits of @value past that size are ignored. */
static inline uint64_t ip_expand(uint64_t value, unsigned int form, uint64_t last_ip)
{
	uint64_t mask = ~0ULL >> (64 - ip_size(form) * 8);

	if (form == 3)
		last_ip = (int64_t)(value << 16) >> 16;
	return (value & mask) | (last_ip & ~mask);
}

static inline bool ip_form_is_whole(unsigned int form)
{
	return form == 3 || form == 6;
}

/* Skips padding. A bad packet is one byte long. */
static inline void lexer_next(struct lexer *lexer, struct packet *packet)
{
	const uint8_t *at = lexer->pos;
	unsigned int size;

	packet->at = at;
	if (lexer->end - at < PACKET_SIZE_MAX || lexer->pebs_item_size) {
		lexer_next_rare(lexer, packet);
	} else if (opcode_is_tnt(*at)) {
		packet->type = PACKET_TNT;
		packet->value = opcode_bits(*at);
		lexer->pos++;
	} else if (opcode_is_cyc(*at) && (size = packet_read_cyc(at, &packet->value))) {
		packet->type = PACKET_CYC;
		lexer->after_cyc = lexer->pos += size;
	} else if (*at == OPCODE_MTC) {
		packet->type = PACKET_MTC;
		packet->value = at[1];
		lexer->pos += 2;
	} else if ((*at & 0x1f) == OPCODE_TIP && (size = ip_size(*at >> 5))) {
		packet->type = PACKET_TIP;
		packet->extra = *at >> 5;
		packet->value = packet_word(at + 1) & ~0ULL >> (64 - size * 8);
		lexer->pos += 1 + size;
	} else {
		lexer_next_rare(lexer, packet);
	}
}

/* The state that a PSB+ repeats. */
struct psb_state {
	uint64_t tsc, vmcs, ip;
	uint16_t crystal, fast;
	bool has_tsc, has_tma, has_ip, in_guest;
};

/* @lexer stands after the PSB, and is left after the PSBEND. False if that is not reached. */
bool lexer_read_psb(struct lexer *lexer, struct psb_state *state);

#endif
