/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CLI_VERSION_H
#define CLI_VERSION_H

/* packaging/build.mk reads this line. */
#define GUESTCC_VERSION "0.1.0"

#endif
