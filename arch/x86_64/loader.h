#pragma once

#include <elf.h>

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

/* What Linux adds to the protection of the code that it enters. */
static inline long extra_code_protection(const Elf64_Phdr *headers, unsigned count, uint64_t bias)
{
	(void)headers;
	(void)count;
	(void)bias;
	return 0;
}
