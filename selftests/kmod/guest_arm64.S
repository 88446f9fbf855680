/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The tiny guest for AArch64. It starts with the depth in x0, the work in x1, in x2 the frame
 * pointer to end up with, or 1 for the right one, and in x3 an address without memory.
 */
	.include "guest_code.inc"
	.section .rodata
	.balign	4

.macro enter signed, size
	.if \signed
	paciasp
	.endif
	stp	x29, x30, [sp, #-\size]!
	mov	x29, sp
.endm

.macro guest name, signed, leaf_has_frame
.Lstart\name:
	mov	x29, xzr
	bl	1f
.Lto_start\name:
	brk	#0

1:	enter	\signed, 16
	sub	sp, sp, #65536		/* the next frame is on another page */
	bl	2f
.Lto_outer\name:
	brk	#0

2:	enter	\signed, 48
	subs	x0, x0, #1
	b.mi	3f
	bl	2b
.Lto_recursion\name:
	brk	#0
3:	bl	4f
.Lto_inner\name:
	brk	#0

4:	.if \leaf_has_frame
	enter	\signed, 16
	cmp	x2, #1
	csel	x29, x29, x2, eq
	bl	7f			/* leaves in x30 what must not pass for a caller */
	.elseif \signed
	paciasp
	.endif
.Lleaf\name:
	str	wzr, [x3]
	cmp	x1, #1
	b.eq	.Lleaf\name
5:	cmp	x1, #2
	b.ne	5b
	mov	x0, #-1
	hvc	#0
	mov	x1, #2
	b	5b
7:	ret
.Lend\name:

	.globl	guest_\name
guest_\name:
	guest_code \name
.endm

	guest	plain, 0, 1
	guest	signed, 1, 1
	guest	leaf, 0, 0
	guest	signed_leaf, 1, 0

/* From guest_arm32.S, each of whose sections ends in its struct guest_code. */
.irp name, gcc, apcs, aapcs, thumb, thumb_leaf
	.incbin	"guest_\name\().bin"
	.globl	guest_\name
	guest_\name = . - 28
.endr

	.section .note.GNU-stack, "", @progbits
