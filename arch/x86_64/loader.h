#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The tracer points a thread here to make it run a call. */
__attribute__((visibility("hidden"))) extern const char call_instruction[];

/* There are TRAMPOLINE_COUNT of these, TRAMPOLINE_BYTES apart. */
__attribute__((visibility("hidden"))) extern const char trampolines[];

/* Go's one site jumps here, and `go_call` is that site. */
__attribute__((visibility("hidden"))) extern const char go_trampoline[];
__attribute__((visibility("hidden"))) extern uint64_t go_call;

/* As memcpy(3), but a bad address gives false: the tracer sees the fault, and steps past it. */
__attribute__((visibility("hidden"))) bool guarded_copy(void *to, const void *from, size_t size);

static inline long kernel_call(long number, long first, long second, long third, long fourth,
			       long fifth, long sixth)
{
	register long r10 __asm__("r10") = fourth;
	register long r8 __asm__("r8") = fifth;
	register long r9 __asm__("r9") = sixth;
	long result;

	__asm__ volatile("syscall"
			 : "=a"(result)
			 : "a"(number), "D"(first), "S"(second), "d"(third), "r"(r10), "r"(r8),
			   "r"(r9)
			 : "rcx", "r11", "memory");
	return result;
}

/* Tells the static analyser that the next call will fill in this object. */
#define kernel_will_fill(object) __asm__("" : "=m"(object))

/* rdx would be a function for atexit(3). */
static inline _Noreturn void enter_program(const uint64_t *stack, uint64_t entry)
{
	__asm__ volatile("mov %0, %%rsp\n"
			 "xor %%edx, %%edx\n"
			 "xor %%ebp, %%ebp\n"
			 "jmp *%1\n"
			 :
			 : "D"(stack), "a"(entry)
			 : "memory");
	__builtin_unreachable();
}

/* SIGSEGV, as from the kernel when an exec fails after the old program has gone. */
static inline _Noreturn void give_up(void)
{
	for (;;)
		__asm__ volatile("hlt");
}
