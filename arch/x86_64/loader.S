/* The entry points of the loader and of the stub. */
#include "arch/x86_64/call_site.h"

	.text
	.globl _start, call_instruction, guarded_copy, trampolines
	.hidden call_instruction, guarded_copy, trampolines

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

/* Calls r11 with a `struct trampoline_frame` and rcx, and goes on where that says. */
enter:
	lea -128(%rsp), %rsp /* the red zone */
	push %r9
	push %r8
	push %r10
	push %rdx
	push %rsi
	push %rdi
	push %rax
	mov %rsp, %rdi
	mov %rcx, %rsi
	push %rbp
	mov %rsp, %rbp
	and $-16, %rsp
	call *%r11
	mov %rax, %rcx
	leave
	pop %rax
	pop %rdi
	pop %rsi
	pop %rdx
	pop %r10
	pop %r8
	pop %r9
	lea 128(%rsp), %rsp
	jmp *%rcx

/* A script's arguments grow down over what the kernel put below them, so the loader steps aside. */
_start:
	mov %rsp, %rdi
	sub $8192, %rsp
	call loader_main
	hlt

	.section .note.GNU-stack, "", @progbits
