/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The shape of a kernel, for the generator to walk: it takes each conditional branch at random, and
 * acts at the labels that it knows. Built as the host's, as a guest's with other code at the same
 * addresses, and as a 32-bit guest's.
 */
#define FUNCTION(name) .globl name; .type name, @function; name

#ifdef __x86_64__
#define SET_CR3 mov %rax, %cr3
#define IRET iretq
#define SYSRET sysretq
#else
#define SET_CR3 mov %eax, %cr3
#define IRET iret
#define SYSRET iret
#endif

	.text
FUNCTION(_text):
#ifdef GUEST
	.fill 7, 1, 0xcc
#endif
	int3
FUNCTION(syscall_entry):
	SET_CR3
	call do_syscall
	SET_CR3
	SYSRET
FUNCTION(irq_entry):
	SET_CR3
	call do_irq
	SET_CR3
	IRET
FUNCTION(do_syscall):
	call poke_text
	call static_key
#ifdef GUEST
	call module_work
#endif
	jz 1f
	call schedule
1:	ret
FUNCTION(do_irq):
1:	nop
	jz 1b
	call schedule
	ret
FUNCTION(do_exit):
	call schedule
	ud2
FUNCTION(poke_text):
	nop
	ret
FUNCTION(static_key):
	.byte 0x0f, 0x1f, 0x44, 0x00, 0x00
	ret
FUNCTION(static_key_on):
	call helper
	ret
FUNCTION(helper):
	nop
	ret
FUNCTION(schedule):
	call __perf_event_task_sched_out
FUNCTION(unless_alone):
	jz 1f
	call __switch_to_asm
	call finish_switch
1:	ret
FUNCTION(__perf_event_task_sched_out):
	nop
	ret
FUNCTION(__switch_to_asm):
	SET_CR3
	jmp __switch_to
FUNCTION(__switch_to):
	nop
	ret
FUNCTION(finish_switch):
	nop
	ret
FUNCTION(ret_from_fork):
	call finish_switch
	SET_CR3
	IRET
#ifndef GUEST
FUNCTION(vcpu_thread):
	call finish_switch
FUNCTION(vcpu_loop):
	call vcpu_run
	jz vcpu_loop
	call schedule
	jmp vcpu_loop
FUNCTION(vcpu_run):
	nop
	vmresume
FUNCTION(vm_exit):
	call helper
	ret
#endif
FUNCTION(_etext):
	int3

#ifdef GUEST
	.section .module, "ax"
FUNCTION(module_work):
1:	call helper
	jz 1b
	ret
#endif
