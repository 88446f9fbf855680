// SPDX-License-Identifier: GPL-2.0
#include "pt/libipt.h"

#ifndef NO_LIBIPT

#include <intel-pt.h>

const bool libipt_is_present = true;

void lexer_init(struct lexer *lexer, const uint8_t *bytes, size_t len)
{
	struct pt_config config;

	pt_config_init(&config);
	config.begin = (uint8_t *)bytes;
	config.end = config.begin + len;
	*lexer = (struct lexer){ bytes, bytes, bytes + len,
				 .libipt = pt_pkt_alloc_decoder(&config) };
}

void lexer_release(struct lexer *lexer)
{
	g_clear_pointer(&lexer->libipt, pt_pkt_free_decoder);
}

static void convert_mode(const struct pt_packet_mode *mode, struct packet *to)
{
	const struct pt_packet_mode_exec *exec = &mode->bits.exec;

	if (mode->leaf == pt_mol_tsx)
		packet_set(to, PACKET_TSX,
			   mode->bits.tsx.intx * TSX_IN | mode->bits.tsx.abrt * TSX_ABORT, 0);
	else
		packet_set(to, PACKET_EXEC,
			   exec->csl ? MODE_64 :
			   exec->csd ? MODE_32 :
				       MODE_16,
			   to->at[1] >> 2 & 1);
}

static void convert(const struct pt_packet *from, struct packet *to)
{
	static const uint8_t types[] = {
		[ppt_psb] = PACKET_PSB,	    [ppt_psbend] = PACKET_PSBEND, [ppt_ovf] = PACKET_OVF,
		[ppt_stop] = PACKET_STOP,   [ppt_fup] = PACKET_FUP,	  [ppt_tip] = PACKET_TIP,
		[ppt_tip_pge] = PACKET_PGE, [ppt_tip_pgd] = PACKET_PGD,
	};
	const typeof(from->payload) *p = &from->payload;

	switch (from->type) {
	case ppt_psb:
	case ppt_psbend:
	case ppt_ovf:
	case ppt_stop:
		return packet_set(to, types[from->type], 0, 0);
	case ppt_fup:
	case ppt_tip:
	case ppt_tip_pge:
	case ppt_tip_pgd:
		return packet_set(to, types[from->type], p->ip.ip, p->ip.ipc);
	case ppt_tnt_8:
	case ppt_tnt_64:
		return packet_set(to, PACKET_TNT,
				  (p->tnt.payload << 1 | 1) << (63 - p->tnt.bit_size), 0);
	case ppt_mode:
		return convert_mode(&p->mode, to);
	case ppt_pip:
		return packet_set(to, PACKET_PIP, p->pip.cr3, p->pip.nr);
	case ppt_vmcs:
		return packet_set(to, PACKET_VMCS, p->vmcs.base >> 12, 0);
	case ppt_cbr:
		return packet_set(to, PACKET_CBR, p->cbr.ratio, 0);
	case ppt_tsc:
		return packet_set(to, PACKET_TSC, p->tsc.tsc, 0);
	case ppt_tma:
		return packet_set(to, PACKET_TMA, p->tma.ctc, p->tma.fc);
	case ppt_mtc:
		return packet_set(to, PACKET_MTC, p->mtc.ctc, 0);
	case ppt_cyc:
		return packet_set(to, PACKET_CYC, p->cyc.value, 0);
	case ppt_exstop:
		return packet_set(to, PACKET_POWER, 0, p->exstop.ip);
	case ppt_mwait:
	case ppt_pwre:
	case ppt_pwrx:
		return packet_set(to, PACKET_POWER, 0, from->type == ppt_mwait);
	default:
		return packet_set(to, PACKET_OTHER, 0, from->type == ppt_ptw && p->ptw.ip);
	}
}

int libipt_read(struct lexer *lexer, struct packet *packet)
{
	struct pt_packet known;
	int size;

	if (pt_pkt_sync_set(lexer->libipt, lexer->pos - lexer->begin) < 0)
		return LIBIPT_END;
	size = pt_pkt_next(lexer->libipt, &known, sizeof(known));
	if (size > 0)
		convert(&known, packet);
	return size > 0 ? size : size == -pte_eos ? LIBIPT_END : LIBIPT_BAD;
}

#else

const bool libipt_is_present;

void lexer_init(struct lexer *lexer, const uint8_t *bytes, size_t len)
{
	*lexer = (struct lexer){ bytes, bytes, bytes + len };
}

void lexer_release(struct lexer *lexer)
{
}

int libipt_read(struct lexer *lexer, struct packet *packet)
{
	return LIBIPT_END;
}

#endif
