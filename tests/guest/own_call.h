/* A system call from the program's own code, which cordon's stub never takes over. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>

/*
 * Returns a negative errno on failure. With `makes_a_task`, the new task exits at once, without
 * touching a stack that it may share.
 */
static inline long make_own_call(long number, const uint64_t arguments[6], bool makes_a_task)
{
	long never_a_child = !makes_a_task;

#if defined(__x86_64__)
	register uint64_t fourth __asm__("r10") = arguments[3];
	register uint64_t fifth __asm__("r8") = arguments[4];
	register uint64_t sixth __asm__("r9") = arguments[5];
	long result = number;

	__asm__ volatile("syscall\n"
			 "or %%rax, %[parent]\n"
			 "jnz 1f\n"
			 "mov %[exit], %%eax\n"
			 "syscall\n"
			 "1:"
			 : "+a"(result), [parent] "+&b"(never_a_child)
			 : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(fourth),
			   "r"(fifth), "r"(sixth), [exit] "i"(SYS_exit)
			 : "rcx", "r11", "memory", "cc");
#elif defined(__aarch64__)
	register long result __asm__("x0") = (long)arguments[0];
	register uint64_t second __asm__("x1") = arguments[1];
	register uint64_t third __asm__("x2") = arguments[2];
	register uint64_t fourth __asm__("x3") = arguments[3];
	register uint64_t fifth __asm__("x4") = arguments[4];
	register uint64_t sixth __asm__("x5") = arguments[5];
	register long call __asm__("x8") = number;

	__asm__ volatile("svc #0\n"
			 "orr %[parent], %[parent], x0\n"
			 "cbnz %[parent], 1f\n"
			 "mov x8, %[exit]\n"
			 "svc #0\n"
			 "1:"
			 : "+&r"(result), [parent] "+&r"(never_a_child)
			 : "r"(second), "r"(third), "r"(fourth), "r"(fifth), "r"(sixth),
			   "r"(call), [exit] "i"(SYS_exit)
			 : "memory");
#endif
	return result;
}
