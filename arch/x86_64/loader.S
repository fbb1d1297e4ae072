/* The entry points of the loader and of the stub. */
#include "arch/x86_64/call_site.h"
#include "arch/x86_64/core_file.h"

#define FRAME_BYTES 56 /* the registers in a `struct trampoline_frame` */

	.text
	.globl _start, call_instruction, guarded_copy, trampolines, go_trampoline, go_call
	.hidden call_instruction, guarded_copy, trampolines, go_trampoline, go_call

	.balign 16
call_instruction:
	syscall
	hlt

	.org call_instruction + STUB_COPY_AT - 3
guarded_copy:
	mov %rdx, %rcx
	rep movsb
	mov $1, %eax
	ret

	.org call_instruction + STUB_COPY_FAILED_AT
	xor %eax, %eax
	ret

/* The tracer sends a thread here from a call that it is to make again; rcx is the call's address. */
	.org call_instruction + STUB_ADOPT_AT
	lea trampoline_adopt(%rip), %r11
	jmp enter

/* The same, from a call that is to be emulated. */
	.org call_instruction + EMULATION_AT
	lea emulate_call(%rip), %r11
	jmp enter

/* Call sites jump to these. A call destroys rcx and r11, so they are free. */
	.balign TRAMPOLINE_BYTES
trampolines:
	.set index, 0
	.rept TRAMPOLINE_COUNT
	mov $index, %ecx
	jmp serve
	.balign TRAMPOLINE_BYTES
	.set index, index + 1
	.endr

serve:
	lea trampoline_serve(%rip), %r11

/*
 * Calls r11 with a `struct trampoline_frame`, rcx and a `struct stub_caller`, and leaves its result
 * in r11. The instruction `find_stack` puts the caller's stack pointer in rdx, given the frame in rdi.
 */
.macro call_with_frame find_stack:vararg
	push %r9
	push %r8
	push %r10
	push %rdx
	push %rsi
	push %rdi
	push %rax
	mov %rsp, %rdi
	mov %rcx, %rsi
	\find_stack
	push %rbp
	push %rbx
	push %r12
	push %r13
	push %r14
	push %r15
	push %rdx
	push %rcx
	push $STUB_CALLER_MARK
	mov %rsp, %rdx
	mov %rsp, %rbp
	and $-16, %rsp
	call *%r11
	mov %rax, %r11
	movl $0, (%rbp)
	lea 64(%rbp), %rsp
	pop %rbp
	pop %rax
	pop %rdi
	pop %rsi
	pop %rdx
	pop %r10
	pop %r8
	pop %r9
.endm

/* Goes on where that result says. */
enter:
	lea -128(%rsp), %rsp /* the red zone */
	call_with_frame lea FRAME_BYTES + 128(%rdi), %rdx
	lea 128(%rsp), %rsp
	jmp *%r11

/* All of a Go program's calls come here. Its signal handlers have stacks of their own. */
go_trampoline:
	mov %rbx, %rdi
	cmp $STUB_CALL_LIMIT, %rax
	jae 2f
	bt %rax, stub_calls(%rip)
	jnc 2f
	xor %ecx, %ecx
1:	lock btsl %ecx, borrowed_stacks(%rip)
	jnc 3f
	inc %ecx
	cmp $SPARE_STACK_COUNT, %ecx
	jb 1b
2:	jmp *go_call(%rip)
3:	lea spare_stacks + (1 << SPARE_STACK_SHIFT)(%rip), %r11
	shl $SPARE_STACK_SHIFT, %ecx
	add %rcx, %r11
	xchg %r11, %rsp
	push %r11
	push %rcx
	lea trampoline_serve_go(%rip), %r11
	call_with_frame mov FRAME_BYTES + 8(%rdi), %rdx
	pop %rcx
	pop %rsp
	shr $SPARE_STACK_SHIFT, %ecx
	lock btrl %ecx, borrowed_stacks(%rip)
	jmp *%r11

/* A script's arguments grow down over what the kernel put below them, so the loader steps aside. */
_start:
	mov %rsp, %rdi
	sub $8192, %rsp
	call loader_main
	hlt

	.bss
	.balign 16
go_call:
	.skip 8
borrowed_stacks:
	.skip 8
spare_stacks:
	.skip SPARE_STACK_COUNT << SPARE_STACK_SHIFT

	.section .note.GNU-stack, "", @progbits
