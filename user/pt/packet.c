// SPDX-License-Identifier: GPL-2.0
#include "pt/packet.h"

#include <inttypes.h>

#include "pt/libipt.h"

/* Second bytes of packets that are newer than Debian's libipt. */
#define EXTENDED_BBP 0x63
#define EXTENDED_BEP 0x33 /* with the IP bit on top */
#define EXTENDED_CFE 0x13
#define EXTENDED_EVD 0x53

#define PSB_PACKETS_MAX 64

/* Wherever a PSB lies, it covers one whole word of any grid of words. */
const uint8_t *packet_find_psb(const uint8_t *from, const uint8_t *end)
{
	for (const uint8_t *at = from; end - at >= 8; at += 8) {
		if ((packet_word(at) & 0x7f7f7f7f7f7f7f7f) != 0x0202020202020202)
			continue;
		for (const uint8_t *psb = at - MIN(at - from, 7);
		     psb <= at && end - psb >= PSB_SIZE; psb++) {
			if (packet_word(psb) != PSB_WORD || packet_word(psb + 8) != PSB_WORD)
				continue;
			/* The packet before may end in the same bytes; the one after cannot start so. */
			for (int i = 0; i < 4 && end - psb >= PSB_SIZE + 2 &&
					packet_word(psb + 10) == PSB_WORD;
			     i++)
				psb += 2;
			return psb;
		}
	}
	return NULL;
}

void lexer_seek_psb(struct lexer *lexer)
{
	lexer->pos = packet_find_psb(lexer->pos, lexer->end) ?: lexer->end;
	lexer->pebs_item_size = 0;
}

/* Returns the size, or 0 if it is none of these. */
static size_t read_newer(struct lexer *lexer, struct packet *packet)
{
	uint8_t head[3] = {};

	memcpy(head, lexer->pos, MIN(sizeof(head), (size_t)(lexer->end - lexer->pos)));
	packet_set(packet, PACKET_OTHER, 0, 0);
	if (lexer->pebs_item_size && (head[0] & 7) == 4)
		return 1 + lexer->pebs_item_size;
	if (head[0] != OPCODE_EXTENDED)
		return 0;
	switch (head[1]) {
	case EXTENDED_BBP:
		lexer->pebs_item_size = head[2] & 0x80 ? 4 : 8;
		return 3;
	case EXTENDED_BEP:
	case EXTENDED_BEP | 0x80:
		lexer->pebs_item_size = 0;
		packet->extra = head[1] >> 7;
		return 2;
	case EXTENDED_CFE:
		packet->extra = head[2] >> 7;
		return 4;
	case EXTENDED_EVD:
		return 11;
	}
	return 0;
}

void lexer_next_rare(struct lexer *lexer, struct packet *packet)
{
	bool after_cyc = lexer->after_cyc == lexer->pos;
	int size;

	while (lexer->pos < lexer->end && !*lexer->pos)
		lexer->pos++;
	if (after_cyc)
		lexer->after_cyc = lexer->pos;
	packet->at = lexer->pos;
	size = lexer->pos < lexer->end ?
		       (int)read_newer(lexer, packet) ?: libipt_read(lexer, packet) :
		       LIBIPT_END;
	if (size == LIBIPT_END || size > lexer->end - lexer->pos) {
		packet->type = PACKET_END;
		lexer->pos = lexer->end;
		return;
	}
	if (size <= 0)
		packet->type = PACKET_BAD;
	lexer->pos += MAX(size, 1);
	if (packet->type == PACKET_CYC)
		lexer->after_cyc = lexer->pos;
	if (packet->type == PACKET_PSB || packet->type == PACKET_OVF)
		lexer->pebs_item_size = 0;
}

bool lexer_read_psb(struct lexer *lexer, struct psb_state *state)
{
	struct packet packet;

	*state = (struct psb_state){};
	for (int i = 0; i < PSB_PACKETS_MAX; i++) {
		lexer_next(lexer, &packet);
		switch (packet.type) {
		case PACKET_TSC:
			state->has_tsc = true;
			state->tsc = packet.value;
			break;
		case PACKET_TMA:
			state->has_tma = true;
			state->crystal = packet.value;
			state->fast = packet.extra;
			break;
		case PACKET_FUP:
			state->has_ip = packet.extra;
			state->ip = packet.extra ? ip_expand(packet.value, packet.extra, 0) : 0;
			break;
		case PACKET_PIP:
			state->in_guest = packet.extra;
			break;
		case PACKET_VMCS:
			state->vmcs = packet.value;
			break;
		case PACKET_EXEC:
		case PACKET_TSX:
		case PACKET_MTC:
		case PACKET_CYC:
		case PACKET_CBR:
		case PACKET_OTHER:
			break;
		default:
			return packet.type == PACKET_PSBEND;
		}
	}
	return false;
}

static void describe_bits(uint64_t bits, GString *text)
{
	unsigned int count = 0;

	for (; bits != BITS_EMPTY; bits <<= 1, count++)
		g_string_append_c(text, bits >> 63 ? 'T' : 'N');
	g_string_append_printf(text, " (%u)", count);
}

void packet_describe(const struct packet *p, GString *text)
{
	static const char *const names[] = {
		[PACKET_END] = "Cut packet",	[PACKET_BAD] = "Bad packet!",
		[PACKET_TNT] = "TNT ",		[PACKET_TIP] = "TIP",
		[PACKET_PGE] = "TIP.PGE",	[PACKET_PGD] = "TIP.PGD",
		[PACKET_FUP] = "FUP",		[PACKET_PSB] = "PSB",
		[PACKET_PSBEND] = "PSBEND",	[PACKET_OVF] = "OVF",
		[PACKET_STOP] = "TraceSTOP",	[PACKET_EXEC] = "MODE.Exec",
		[PACKET_TSX] = "MODE.TSX",	[PACKET_PIP] = "PIP",
		[PACKET_VMCS] = "VMCS",		[PACKET_TSC] = "TSC",
		[PACKET_TMA] = "TMA",		[PACKET_MTC] = "MTC",
		[PACKET_CYC] = "CYC",		[PACKET_CBR] = "CBR",
		[PACKET_POWER] = "Power event", [PACKET_OTHER] = "Other event",
	};

	g_string_append(text, names[p->type]);
	if (p->type == PACKET_TNT)
		describe_bits(p->value, text);
	else if (p->type >= PACKET_TIP && p->type <= PACKET_FUP)
		g_string_append_printf(text, p->extra ? " 0x%" PRIx64 : " no ip", p->value);
	else if (p->type == PACKET_EXEC)
		g_string_append_printf(text, " IF:%u %d", p->extra, 64 >> p->value);
	else if (p->type == PACKET_TSX)
		g_string_append_printf(text, " TXAbort:%d InTX:%d", !!(p->value & TSX_ABORT),
				       !!(p->value & TSX_IN));
	else if (p->type == PACKET_PIP)
		g_string_append_printf(text, " 0x%" PRIx64 " (NR=%u)", p->value >> 5, p->extra);
	else if (p->type == PACKET_TMA)
		g_string_append_printf(text, " CTC 0x%" PRIx64 " FC 0x%x", p->value, p->extra);
	else if (p->type >= PACKET_VMCS && p->type <= PACKET_CBR)
		g_string_append_printf(text, " 0x%" PRIx64, p->value);
}
