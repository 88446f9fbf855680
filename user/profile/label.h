/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the entries of a profile are called in front of a user. Every string returned is valid
 * UTF-8 on one line, without control characters. The caller frees those that are not const.
 */
#ifndef PROFILE_LABEL_H
#define PROFILE_LABEL_H

#include "profile/profile.h"

/* @text with '?' for each character that could steer a terminal or reorder a line. */
char *label_printable(const char *text);

/* The function's name; else "object+0xADDR"; else the bare address. */
char *label_frame(const struct profile *profile, const struct frame *frame);
/* The file without its folder; empty for a kernel, which the frame's space says well enough. */
char *label_object(const struct profile *profile, const struct frame *frame);
/* The VM's name; else "vm-PID"; "host" for VM 0. */
char *label_vm(const struct profile *profile, uint32_t vm);

const char *label_space(enum space space);
const char *label_activity(enum activity activity);
const char *label_end(enum guestcc_end end);
const char *label_unit(enum unit unit);

#endif
