/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The tiny guest for AArch32, once for each frame layout. It starts with the depth in r0, and in r3
 * an address without memory. It only spins.
 */
	.include "guest_code.inc"
	.syntax	unified
	.arch	armv7-a

.macro enter_gcc
	push	{r4, r11, lr}
	add	r11, sp, #8
.endm

.macro enter_apcs
	mov	ip, sp
	push	{r4, r11, ip, lr, pc}
	sub	r11, ip, #4
.endm

.macro enter_aapcs
	push	{r4, r11, lr}
	add	r11, sp, #4
.endm

.macro enter_thumb
	push	{r4, r7, lr}
	add	r7, sp, #4
.endm

.macro guest name, layout, state, leaf_has_frame
	.section .text.\name, "ax"
	.\state
.Lstart\name:
	mov	r11, #0
	mov	r7, #0
	bl	1f
.Lto_start\name:
	udf	#0

1:	enter_\layout
	sub	sp, sp, #65536
	bl	2f
.Lto_outer\name:
	udf	#0

2:	enter_\layout
	subs	r0, r0, #1
	bmi	3f
	bl	2b
.Lto_recursion\name:
	udf	#0
3:	bl	4f
.Lto_inner\name:
	udf	#0

6:	bx	lr

4:	.if \leaf_has_frame
	enter_\layout
	bl	6b			/* leaves in lr what must not pass for a caller */
	.endif
.Lleaf\name:
	str	r0, [r3]
5:	b	5b
	.balign	4
.Lend\name:
	guest_code \name
.endm

	guest	gcc, gcc, arm, 1
	guest	apcs, apcs, arm, 1
	guest	aapcs, aapcs, arm, 1
	guest	thumb, thumb, thumb, 1
	guest	thumb_leaf, thumb, thumb, 0
