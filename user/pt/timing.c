// SPDX-License-Identifier: GPL-2.0
#include "pt/timing.h"

#define CRYSTAL_BITS 16 /* in a TMA packet */
#define CRYSTAL_SLACK 256 /* an MTC may be written just before a TMA that was made earlier */
#define RATE_EXCESS_MAX 1.25 /* slower than this, the core was stopped for some of the time */
#define MEASURE_PACKETS_MAX 4096

void timing_init(struct timing *t, const struct trace_setup *setup)
{
	*t = (struct timing){ setup, .measured_rate = -1, .nominal_rate = -1 };
	if (setup->crystal_d && !(setup->crystal_n % setup->crystal_d))
		t->whole_ratio = setup->crystal_n / setup->crystal_d;
}

static void restart_cycles(struct timing *t)
{
	t->cycle_tsc = t->now;
	t->cycles = 0;
}

void timing_set_tsc(struct timing *t, uint64_t tsc, bool after_cyc)
{
	t->has_crystal = false;
	t->tsc = tsc;
	t->now = MAX(t->now, tsc);
	if (after_cyc) {
		restart_cycles(t);
		t->measured_rate = -1;
	}
}

void timing_set_crystal(struct timing *t, uint32_t crystal, uint32_t fast)
{
	uint32_t past_mtc = crystal & ((1U << t->setup->mtc_shift) - 1);

	if (!t->setup->crystal_d)
		return;
	t->crystal_base = crystal - past_mtc;
	t->crystal_tsc = t->tsc - fast - timing_crystal_to_tsc(t, past_mtc);
	t->crystal_ticks = 0;
	t->has_crystal = true;
	t->mtc_is_first = t->setup->mtc_shift + 8 > CRYSTAL_BITS;
}

/* With a long period, an MTC has high bits that the TMA lacks: they are the next that fit. */
void timing_place_first_mtc(struct timing *t, uint32_t mtc)
{
	uint64_t crystal = (uint64_t)mtc << t->setup->mtc_shift;

	t->crystal_base =
		crystal - (((crystal - t->crystal_base - 1) & ((1 << CRYSTAL_BITS) - 1)) + 1);
	t->mtc_is_first = false;
}

uint64_t timing_by_crystal(const struct timing *t, uint32_t crystal, uint32_t fast)
{
	uint64_t from = t->crystal_ticks - MIN(t->crystal_ticks, CRYSTAL_SLACK);
	uint64_t ticks = from + ((crystal - t->crystal_base - from) & ((1 << CRYSTAL_BITS) - 1));

	return t->crystal_tsc + timing_crystal_to_tsc(t, ticks) + fast;
}

void timing_set_cbr(struct timing *t, uint32_t cbr)
{
	if (cbr == t->cbr)
		return;
	t->cbr = cbr;
	t->nominal_rate = cbr ? (double)t->setup->base_ratio / cbr : -1;
	restart_cycles(t);
}

/* Returns the cycles in the run of branch and CYC packets that @ahead stands at. */
static uint64_t skip_branches(struct lexer *ahead)
{
	const uint8_t *at = ahead->pos, *after_cyc = ahead->after_cyc;
	const uint8_t *limit = ahead->end - MIN(ahead->end - at, PACKET_SIZE_MAX);
	uint64_t total = 0, cycles;
	unsigned int size;

	while (at < limit && !ahead->pebs_item_size) {
		if (opcode_is_cyc(*at) && (size = packet_read_cyc(at, &cycles))) {
			total += cycles;
			after_cyc = at += size;
			at += opcode_is_tnt(*at);
		} else if (opcode_is_tnt(*at)) {
			at++;
		} else if ((*at & 0x1f) == OPCODE_TIP && (size = ip_size(*at >> 5))) {
			at += 1 + size;
		} else {
			break;
		}
	}
	ahead->pos = at;
	ahead->after_cyc = after_cyc;
	return total;
}

/* Follows @later up to the next MTC after a CYC, unless the clock is disturbed before that. */
static bool run_to_mtc(struct timing *later, struct lexer *ahead)
{
	struct packet packet;

	for (int i = 0; i < MEASURE_PACKETS_MAX; i++) {
		later->cycles += skip_branches(ahead);
		lexer_next(ahead, &packet);
		if (packet.type == PACKET_CYC) {
			later->cycles += packet.value;
		} else if (packet.type == PACKET_MTC) {
			timing_add_mtc(later, packet.value);
			if (packet.at == ahead->after_cyc)
				return true;
		} else if (packet.type == PACKET_CBR) {
			later->cbr = packet.value;
		} else if (1 << packet.type &
			   (1 << PACKET_END | 1 << PACKET_BAD | 1 << PACKET_TSC | 1 << PACKET_TMA |
			    1 << PACKET_PGD | 1 << PACKET_STOP | 1 << PACKET_POWER |
			    1 << PACKET_OVF)) {
			break;
		}
	}
	return false;
}

void timing_measure(struct timing *t, struct lexer ahead)
{
	struct timing later;
	double rate;

	restart_cycles(t);
	t->measured_rate = -1;
	later = *t;
	if (!run_to_mtc(&later, &ahead) || !later.cycles || later.now == t->now)
		return;
	rate = (double)(later.now - t->now) / later.cycles;
	if (!later.cbr || rate / ((double)t->setup->base_ratio / later.cbr) <= RATE_EXCESS_MAX)
		t->measured_rate = rate;
}
