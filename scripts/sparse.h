/* SPDX-License-Identifier: GPL-2.0 */
/* Lets sparse read the system's headers. */
#define XXH_VECTOR 0
#define __STDC_NO_VLA__ 1
