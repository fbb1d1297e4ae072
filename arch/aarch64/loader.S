/*
 * The entry points of the loader and of the stub. Its C code is compiled to leave x9 to x15, x18
 * and x28 alone, so those are not saved. Go's signal handlers expect to find their thread in x28.
 */
#include "arch/aarch64/call_site.h"
#include "arch/aarch64/core_file.h"

#define AT_PAGESZ 6

/* On the stack are a `struct stub_caller`, a `struct trampoline_frame` with the rest of the
 * registers, and the return record, which holds x16, x30 and x8. */
#define CALLER_CALL 8
#define CALLER_KEPT 24
#define CALLER_LINK 104
#define FRAME 112
#define FRAME_LINK (FRAME + 72)
#define RECORD (FRAME + 96)

/* From where a veneer's call returns to its `index`; see patching.h. */
#define VENEER_INDEX 32

	.text
	.globl _start, call_instruction, guarded_copy, trampoline, go_trampoline, go_call, getpagesize
	.hidden call_instruction, guarded_copy, trampoline, go_trampoline, go_call, getpagesize

	.balign 16
call_instruction:
	svc #0
	udf #0

	.org call_instruction + STUB_COPY_AT
guarded_copy:
	subs x2, x2, #8
	b.lo 1f
	ldr x3, [x1], #8
	str x3, [x0], #8
	b guarded_copy
1:	adds x2, x2, #8
	b.eq 3f
2:	ldrb w3, [x1], #1
	strb w3, [x0], #1
	subs x2, x2, #1
	b.ne 2b
3:	mov w0, #1
	ret

	.org call_instruction + STUB_COPY_FAILED_AT
	mov w0, #0
	ret

/* The tracer sends a thread here from a call that it is to make again. */
	.org call_instruction + STUB_ADOPT_AT
	stp x16, x30, [sp, #-RETURN_RECORD_BYTES]!
	adr x16, trampoline_adopt
	b enter

/* The same, from a call that is to be emulated. */
	.org call_instruction + EMULATION_AT
	stp x16, x30, [sp, #-RETURN_RECORD_BYTES]!
	adr x16, emulate_call
	b enter

/* Goes on below the return record. It keeps x16 and x30. */
.macro save_registers
	sub sp, sp, #RECORD
	stp x19, x20, [sp, #CALLER_KEPT]
	stp x21, x22, [sp, #CALLER_KEPT + 16]
	stp x23, x24, [sp, #CALLER_KEPT + 32]
	stp x25, x26, [sp, #CALLER_KEPT + 48]
	stp x27, x29, [sp, #CALLER_KEPT + 64]
	str x8, [sp, #RECORD + 16]
	sxtw x8, w8
	stp x8, x0, [sp, #FRAME]
	stp x1, x2, [sp, #FRAME + 16]
	stp x3, x4, [sp, #FRAME + 32]
	stp x5, x6, [sp, #FRAME + 48]
	stp x7, x30, [sp, #FRAME + 64]
	mrs x0, nzcv
	stp x17, x0, [sp, #FRAME + 80]
	ldr x0, [sp, #RECORD + 8]
	str x0, [sp, #CALLER_LINK]
	add x0, sp, #RECORD + RETURN_RECORD_BYTES
	stp x30, x0, [sp, #CALLER_CALL]
	ldr x0, =STUB_CALLER_MARK
	str x0, [sp]
.endm

/* x0 is where the thread is to go on. Leaves in x16 how far after the call that is. */
.macro restore_registers
	ldr x16, [sp, #CALLER_CALL]
	subs x16, x0, x16
	str xzr, [sp]
	ldp x8, x0, [sp, #FRAME]
	csel x0, x0, x8, eq
	ldp x17, x1, [sp, #FRAME + 80]
	msr nzcv, x1
	ldp x1, x2, [sp, #FRAME + 16]
	ldp x3, x4, [sp, #FRAME + 32]
	ldp x5, x6, [sp, #FRAME + 48]
	ldp x7, x30, [sp, #FRAME + 64]
	ldr x8, [sp, #RECORD + 16]
	add sp, sp, #RECORD
.endm

/*
 * After save_registers: calls x16 with the frame, the call's address and the `struct stub_caller`,
 * or goes to `if_none` if every stack is in use. Go's signal handlers have stacks of their own.
 */
.macro call_on_spare_stack if_none
	adr x3, borrowed_stacks
	mov w4, #1
	mov x7, #0
1:	add x8, x3, x7
	add x7, x7, #1
2:	ldaxrb w5, [x8]
	stxrb w6, w4, [x8]
	cbnz w6, 2b
	cbz w5, 3f
	cmp x7, #SPARE_STACK_COUNT
	b.lo 1b
	b \if_none
3:	mov x19, sp
	mov x20, x8
	adrp x21, spare_stacks
	add x21, x21, :lo12:spare_stacks
	add x21, x21, x7, lsl #SPARE_STACK_SHIFT
	/* A core file's writer looks for the `struct stub_caller` above the stack pointer. */
	mov x4, #FRAME
4:	sub x4, x4, #8
	ldr x5, [x19, x4]
	str x5, [x21, #-8]!
	cbnz x4, 4b
	mov sp, x21
	add x0, x19, #FRAME
	ldr x1, [x21, #CALLER_CALL]
	mov x2, x21
	blr x16
	ldr x1, [x21, #CALLER_CALL]
	mov sp, x19
	str xzr, [x21]
	str x1, [sp, #CALLER_CALL]
	stlrb wzr, [x20]
	ldp x19, x20, [sp, #CALLER_KEPT]
	ldr x21, [sp, #CALLER_KEPT + 16]
.endm

/* Calls x16, and has the tracer send the thread where that says. */
enter:
	and x30, x8, #(1 << CALL_ADDRESS_BITS) - 1
	lsr x8, x8, #CALL_ADDRESS_BITS
	save_registers
	/* As site_kind_of() does, this knows Go by the two instructions after the call. */
	str xzr, [sp, #-16]!
	mov x0, sp
	add x1, x30, #4
	mov x2, #8
	bl guarded_copy
	ldp w0, w1, [sp], #16
	ldr w2, =CMN_X0_4095
	ldr w3, =B_IF_MASK
	ldr w4, =B_IF_LOWER
	and w1, w1, w3
	cmp w0, w2
	ccmp w1, w4, #0, eq
	b.ne 7f
	call_on_spare_stack 7f
	b 8f
7:	add x0, sp, #FRAME
	ldr x1, [sp, #CALLER_CALL]
	mov x2, sp
	blr x16
8:	restore_registers
	add x16, x30, x16
	str x16, [sp, #16]
	ldp x16, x30, [sp]
	stp x0, x8, [sp]
	ldr x0, =LOADER_RETURN_MARK
	mov x8, #LOADER_RETURN_CALL
	svc #0
	/* A filter of the guest's own has refused that. Little code keeps a value in x17. */
	ldr x17, [sp, #16]
	ldp x0, x8, [sp], #RETURN_RECORD_BYTES
	ret x17

trampoline:
	save_registers
	add x0, sp, #FRAME
	ldr x1, [x30, #VENEER_INDEX]
	mov x2, sp
	bl trampoline_serve
leave:
	restore_registers
	ret

/* All of a Go program's calls come here. */
go_trampoline:
	save_registers
	adr x16, trampoline_serve_go
	call_on_spare_stack 7f
	b leave
7:	ldr x0, [sp, #CALLER_CALL]
	b leave

getpagesize:
	ldr w0, page_bytes
	ret

/* A script's arguments grow down over what the kernel put below them, so the loader steps aside. */
_start:
	mov x0, sp
	ldr x1, [x0]
	add x1, x0, x1, lsl #3
	add x1, x1, #16
1:	ldr x2, [x1], #8 /* past the environment */
	cbnz x2, 1b
2:	ldp x2, x3, [x1], #16
	cmp x2, #AT_PAGESZ
	b.ne 2b
	adr x1, page_bytes
	str w3, [x1]
	sub sp, sp, #8192
	bl loader_main
	udf #0

	.data
	.balign 8
go_call:
	.skip 8
page_bytes:
	.skip 4
borrowed_stacks:
	.skip SPARE_STACK_COUNT

	.bss
	.balign 16
spare_stacks:
	.skip SPARE_STACK_COUNT << SPARE_STACK_SHIFT

	.section .note.GNU-stack, "", @progbits
