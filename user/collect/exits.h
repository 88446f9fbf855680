/* SPDX-License-Identifier: GPL-2.0 */
#ifndef COLLECT_EXITS_H
#define COLLECT_EXITS_H

#include <stdint.h>

#define EXIT_NAME_MAX 32

/* What struct guestcc_sample's exit is called, alike on every CPU. May use @text. */
const char *exit_name(uint32_t exit, char text[EXIT_NAME_MAX]);

#endif
