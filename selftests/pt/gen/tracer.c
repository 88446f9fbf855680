// SPDX-License-Identifier: GPL-2.0
#include "tracer.h"

#include <err.h>
#include <inttypes.h>

#define PACKET(kind, ...) (&(struct pt_packet){ .type = kind, .payload = { __VA_ARGS__ } })

void tracer_init(struct tracer *t, uint64_t tsc)
{
	struct pt_config config;

	pt_config_init(&config);
	config.begin = t->bytes = g_malloc(TRACER_BUFFER);
	config.end = config.begin + TRACER_BUFFER;
	t->encoder = pt_alloc_encoder(&config);
	t->tsc = t->cycle_tsc = tsc;
	t->next_mtc = tsc - tsc % MTC_TICKS + MTC_TICKS;
	t->bits = 64;
}

void tracer_rewind(struct tracer *t)
{
	pt_enc_sync_set(t->encoder, t->len = 0);
}

static void put(struct tracer *t, const struct pt_packet *packet)
{
	int size = t->muted ? 0 : pt_enc_next(t->encoder, packet);

	if (size < 0)
		errx(1, "cannot encode packet %d: %s", packet->type, pt_errstr(pt_errcode(size)));
	t->len += size;
	t->since_psb += size;
}

static void put_timed(struct tracer *t, const struct pt_packet *packet)
{
	uint64_t cycles = t->tsc * CORE_RATIO / BASE_RATIO - t->cycle_tsc * CORE_RATIO / BASE_RATIO;

	if (t->cyc && cycles)
		put(t, PACKET(ppt_cyc, .cyc = { cycles }));
	t->cycle_tsc = t->tsc;
	put(t, packet);
}

void tracer_flush(struct tracer *t)
{
	if (t->tnt_count)
		put_timed(t, PACKET(t->tnt_count > 6 ? ppt_tnt_64 : ppt_tnt_8,
				    .tnt = { t->tnt_count, t->tnt }));
	t->tnt = t->tnt_count = 0;
}

static void put_bit(struct tracer *t, bool taken)
{
	if (t->muted)
		return;
	t->tnt = t->tnt << 1 | taken;
	if (++t->tnt_count == (t->long_tnt ? 47 : 6))
		tracer_flush(t);
}

static struct pt_packet_ip compress(struct tracer *t, uint64_t ip)
{
	uint64_t changed = ip ^ t->last_ip;

	if (!ip)
		return (struct pt_packet_ip){ pt_ipc_suppressed };
	t->last_ip = ip;
	return (struct pt_packet_ip){ changed >> 32 ? pt_ipc_sext_48 :
				      changed >> 16 ? pt_ipc_update_32 :
						      pt_ipc_update_16,
				      ip };
}

static void put_mode(struct tracer *t)
{
	put(t, PACKET(ppt_mode,
		      .mode = { pt_mol_exec, .bits.exec = { t->bits == 64, t->bits == 32 } }));
	t->traced_bits = t->bits;
}

static void put_ip(struct tracer *t, enum pt_packet_type type, uint64_t ip)
{
	tracer_flush(t);
	if (t->bits != t->traced_bits && (type == ppt_tip || type == ppt_tip_pge))
		put_mode(t);
	put_timed(t, PACKET(type, .ip = compress(t, ip)));
}

static void put_pip(struct tracer *t)
{
	tracer_flush(t);
	put(t, PACKET(ppt_pip, .pip = { t->cr3, !!t->guest }));
}

void tracer_advance(struct tracer *t, uint64_t ticks)
{
	uint64_t end = t->tsc + ticks;

	for (; t->next_mtc <= end && !t->timeless; t->next_mtc += MTC_TICKS) {
		tracer_flush(t);
		t->tsc = t->next_mtc;
		put_timed(t, PACKET(ppt_mtc, .mtc = { t->tsc / MTC_TICKS }));
	}
	t->tsc = end;
}

void tracer_advance_to_mtc(struct tracer *t)
{
	tracer_advance(t, MTC_TICKS - t->tsc % MTC_TICKS);
}

static void put_tsx(struct tracer *t, bool aborts)
{
	put(t, PACKET(ppt_mode, .mode = { pt_mol_tsx, .bits.tsx = { t->in_tx, aborts } }));
}

void tracer_psb(struct tracer *t, uint64_t ip)
{
	tracer_flush(t);
	t->since_psb = t->last_ip = t->return_count = 0;
	put(t, PACKET(ppt_psb));
	if (!t->timeless) {
		put_timed(t,
			  PACKET(ppt_tsc,
				 .tsc = { (t->guest ? guest_tsc(t->guest, t->tsc) : t->tsc) << 8 >>
					  8 }));
		put(t, PACKET(ppt_tma, .tma = { t->tsc / CRYSTAL_RATIO, t->tsc % CRYSTAL_RATIO }));
	}
	put(t, PACKET(ppt_cbr, .cbr = { CORE_RATIO }));
	put_mode(t);
	put_tsx(t, false);
	if (t->cr3)
		put_pip(t);
	if (t->vmcs)
		put(t, PACKET(ppt_vmcs, .vmcs = { t->vmcs }));
	if (t->enabled)
		put(t, PACKET(ppt_fup, .ip = compress(t, ip)));
	put(t, PACKET(ppt_psbend));
}

/* As "script -F machine_pid,vcpu,tid,cpu,flags,ip,addr" with the CPU first and single spaces. */
static void tell(const struct tracer *t, struct who who, const char *flags, uint64_t from,
		 uint64_t to)
{
	if (!t->truth || t->muted)
		return;
	fprintf(t->truth, "%03d ", t->cpu);
	if (who.vm)
		fprintf(t->truth, "VM: %d VCPU:%03d ", who.vm, who.vcpu);
	fprintf(t->truth, "%d %s %" PRIx64 " => %" PRIx64 "\n", who.tid, flags, from, to);
}

void tracer_enable(struct tracer *t, uint64_t ip)
{
	put_ip(t, ppt_tip_pge, ip);
	t->enabled = true;
	tell(t, t->who, "tr strt", 0, ip);
}

static void put_target(struct tracer *t, uint64_t to)
{
	put_ip(t, to ? ppt_tip : ppt_tip_pgd, to);
	t->enabled = to;
}

static void put_return(struct tracer *t, uint64_t to)
{
	bool matches = t->return_count && t->returns[--t->return_top % 64] == to;

	t->return_count -= !!t->return_count;
	if (matches && !t->no_return_compression)
		put_bit(t, true);
	else
		put_target(t, to);
}

static void tell_step(const struct tracer *t, const struct insn *insn, uint64_t next)
{
	static const char *const names[] = {
		[INSN_JCC] = "jcc",	  [INSN_JMP] = "jmp",	      [INSN_CALL] = "call",
		[INSN_RET] = "return",	  [INSN_SYSCALL] = "syscall", [INSN_INT] = "int",
		[INSN_SYSRET] = "sysret", [INSN_IRET] = "iret",
	};
	char flags[32];

	snprintf(flags, sizeof(flags), "%s%s%s", next ? "" : "tr end ", names[insn->class],
		 t->in_tx ? " (x)" : "");
	tell(t, t->who, flags, insn->ip, next);
}

void tracer_step(struct tracer *t, const struct insn *insn, uint64_t next)
{
	uint64_t after = insn->ip + insn->len;

	if (insn->class == INSN_SET_CR3)
		put_pip(t);
	if (insn->class <= INSN_SET_CR3)
		return;
	if (insn->class == INSN_CALL && insn->target != after) {
		t->returns[t->return_top++ % 64] = after;
		t->return_count += t->return_count < 64;
	}
	if (insn->class == INSN_JCC)
		put_bit(t, next != after);
	else if (insn->class == INSN_RET)
		put_return(t, next);
	else if (!insn->target)
		put_target(t, next);
	if (t->truth && (insn->class != INSN_JCC || next != after))
		tell_step(t, insn, next);
}

void tracer_interrupt(struct tracer *t, uint64_t from, uint64_t to)
{
	put_ip(t, ppt_fup, from);
	put_target(t, to);
	tell(t, t->who, to ? "hw int" : "tr end async", from, to);
}

void tracer_load_vmcs(struct tracer *t, uint64_t vmcs)
{
	tracer_flush(t);
	if (vmcs != t->vmcs)
		put(t, PACKET(ppt_vmcs, .vmcs = { vmcs }));
	t->vmcs = vmcs;
}

void tracer_enter(struct tracer *t, struct who host, uint64_t from, uint64_t to)
{
	put_pip(t);
	put_target(t, to);
	tell(t, host, "vmentry", from, 0);
	tell(t, t->who, "vmentry", 0, to);
}

void tracer_exit(struct tracer *t, struct who guest, uint64_t from, uint64_t to)
{
	put_ip(t, ppt_fup, from);
	put_pip(t);
	put_target(t, to);
	tell(t, guest, "vmexit", from, 0);
	tell(t, t->who, "vmexit", 0, to);
}

/* An abort goes on where it was, so that the real execution stays whole. */
void tracer_transaction(struct tracer *t, uint64_t ip, bool aborts)
{
	tracer_flush(t);
	t->in_tx = !t->in_tx;
	put_tsx(t, aborts);
	put_ip(t, ppt_fup, ip);
	if (!aborts)
		return;
	put_target(t, ip);
	tell(t, t->who, "tx abrt", ip, ip);
}

void tracer_overflow(struct tracer *t, uint64_t ip)
{
	t->muted = false;
	t->return_count = 0;
	t->last_ip = ~ip;
	put_timed(t, PACKET(ppt_ovf));
	put_ip(t, ppt_fup, ip);
	tell(t, t->who, "tr strt", 0, ip);
}
