/* SPDX-License-Identifier: GPL-2.0 */
/* A session: the descriptor through which a collector samples and reads one VMM's guests. */
#ifndef GUESTCC_SESSION_H
#define GUESTCC_SESSION_H

#include <uapi/guestcc.h>

/* GUESTCC_ATTACH, for a caller whose permission has been checked. */
long guestcc_session_attach(struct guestcc_attach __user *user_args);

#endif
