/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The tiny guest, once as 32-bit and once as 64-bit code. It starts with the depth in CX, the work
 * in DI, and in SI the frame pointer to end up with, or 1 for the right one.
 */
	.include "guest_code.inc"
	.section .rodata

.macro guest bits, bp, sp, si
	.code\bits
.Lstart\bits:
	xor	%ebp, %ebp
	call	1f
.Lto_start\bits:
	ud2

1:	push	\bp
	mov	\sp, \bp
	sub	$5000, \sp		/* the next frame is on another page */
	call	2f
.Lto_outer\bits:
	ud2

2:	push	\bp
	mov	\sp, \bp
	sub	$24, \sp
	dec	%ecx
	js	3f
	call	2b
.Lto_recursion\bits:
	ud2
3:	call	4f
.Lto_inner\bits:
	ud2

4:	push	\bp
	mov	\sp, \bp
	cmp	$1, \si
	cmovne	\si, \bp
.Lleaf\bits:
	out	%al, $0x10
	cmp	$1, %edi
	je	.Lleaf\bits
5:	cmp	$3, %edi
	jne	6f
	mov	(\si), \bp		/* wander: both pointers are whatever memory says */
	mov	8(\si), \sp
	incl	2048(\si)
	jmp	5b
6:	cmp	$2, %edi
	jne	5b
	xor	%eax, %eax
	cpuid
	jmp	5b
.Lend\bits:

	.globl	guest_x86_\bits
	.balign	8
guest_x86_\bits:
	guest_code \bits
.endm

	guest	32, %ebp, %esp, %esi
	guest	64, %rbp, %rsp, %rsi

	.section .note.GNU-stack, "", @progbits
