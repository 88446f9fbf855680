/* SPDX-License-Identifier: GPL-2.0 */
/* The packets that libipt reads. Debian has it only for x86, and elsewhere no trace is decoded. */
#ifndef PT_LIBIPT_H
#define PT_LIBIPT_H

#include "pt/packet.h"

#define LIBIPT_END (-1)
#define LIBIPT_BAD (-2)

extern const bool libipt_is_present;

/* Returns the packet's size, LIBIPT_END or LIBIPT_BAD. */
int libipt_read(struct lexer *lexer, struct packet *packet);

static inline void packet_set(struct packet *packet, enum packet_type type, uint64_t value,
			      uint32_t extra)
{
	packet->type = type;
	packet->value = value;
	packet->extra = extra;
}

#endif
