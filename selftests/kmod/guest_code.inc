/* SPDX-License-Identifier: GPL-2.0 */
/* The struct guest_code of the guest whose labels end in \name. It follows that guest's code. */
.macro guest_code name
9:	.long	9b - .Lstart\name
	.long	.Lto_start\name - .Lstart\name
	.long	.Lto_outer\name - .Lstart\name
	.long	.Lto_recursion\name - .Lstart\name
	.long	.Lto_inner\name - .Lstart\name
	.long	.Lleaf\name - .Lstart\name
	.long	.Lend\name - .Lstart\name
.endm
