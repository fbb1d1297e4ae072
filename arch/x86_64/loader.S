/* The entry points of the loader and of the stub. */
#include "loader/trampolines.h"
#include "protocol/loader.h"

	.text
	.globl _start, call_instruction, guarded_copy, gates
	.hidden call_instruction, guarded_copy, gates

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
	lea gate_adopt(%rip), %r11
	jmp enter

/* Call sites jump to these. A call destroys rcx and r11, so they are free. */
	.balign GATE_BYTES
gates:
	.set index, 0
	.rept GATE_COUNT
	mov $index, %ecx
	jmp serve
	.balign GATE_BYTES
	.set index, index + 1
	.endr

serve:
	lea gate_serve(%rip), %r11

/* Calls r11 with a `struct gate_frame` and rcx, and goes on where that says. */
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
