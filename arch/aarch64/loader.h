#pragma once

#include <elf.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "arch/aarch64/machine.h"

static inline long kernel_call(long number, long first, long second, long third, long fourth,
			       long fifth, long sixth)
{
	register long x8 __asm__("x8") = number;
	register long x0 __asm__("x0") = first;
	register long x1 __asm__("x1") = second;
	register long x2 __asm__("x2") = third;
	register long x3 __asm__("x3") = fourth;
	register long x4 __asm__("x4") = fifth;
	register long x5 __asm__("x5") = sixth;

	/* The kernel changes x8 when it resumes a sleep. */
	__asm__ volatile("svc #0"
			 : "+r"(x0), "+r"(x8)
			 : "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
			 : "memory");
	return x0;
}

/* x0 would be a function for atexit(3). Unlike a jump, `ret` needs no landing pad. */
static inline _Noreturn void enter_program(const uint64_t *stack, uint64_t entry)
{
	register const uint64_t *x1 __asm__("x1") = stack;
	register uint64_t x16 __asm__("x16") = entry;

	__asm__ volatile("mov sp, %0\n"
			 "mov x0, xzr\n"
			 "mov x29, xzr\n"
			 "mov x30, xzr\n"
			 "ret %1\n"
			 :
			 : "r"(x1), "r"(x16)
			 : "memory");
	__builtin_unreachable();
}

/* SIGSEGV, as from the kernel when an exec fails after the old program has gone. */
static inline _Noreturn void give_up(void)
{
	for (;;)
		__asm__ volatile("str xzr, [%0]" : : "r"(-16L));
}

/* Whether the note at `address` says that all the code has landing pads for indirect branches. */
static inline bool note_allows_guards(uint64_t address, uint64_t size)
{
	struct {
		uint32_t type;
		uint32_t size;
		uint32_t value;
	} property = {0};

	for (uint64_t at = sizeof(Elf64_Nhdr) + sizeof(ELF_NOTE_GNU);
	     at + sizeof(property) <= size &&
	     guarded_copy(&property, (const void *)(address + at), sizeof(property));
	     at += 8 + (((uint64_t)property.size + 7) & ~UINT64_C(7))) {
		if (property.type == GNU_PROPERTY_AARCH64_FEATURE_1_AND)
			return property.value & GNU_PROPERTY_AARCH64_FEATURE_1_BTI;
	}
	return false;
}

/* What Linux adds to the protection of the code that it enters, given its headers in memory. */
static inline long extra_code_protection(const Elf64_Phdr *headers, unsigned count, uint64_t bias)
{
	Elf64_Phdr header = {0};

	for (unsigned i = 0; i < count && guarded_copy(&header, headers + i, sizeof(header)); i++) {
		if (header.p_type == PT_GNU_PROPERTY)
			return note_allows_guards(bias + header.p_vaddr, header.p_filesz) ? PROT_BTI
											  : 0;
	}
	return 0;
}
