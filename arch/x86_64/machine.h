#pragma once

#include <elf.h>
#include <linux/audit.h>
#include <stdint.h>

#define NATIVE_ELF_MACHINE EM_X86_64
#define NATIVE_AUDIT_ARCH AUDIT_ARCH_X86_64

/* The names that people and OCI images give to this processor. */
#define NATIVE_NAME "x86-64"
#define NATIVE_IMAGE_ARCHITECTURE "amd64"

/* The kernel's other sets of calls, which are all refused. */
#define FOREIGN_CALLS "i386 and x32"

/* The dynamic linkers of glibc and musl. */
#define NATIVE_LINKERS "/lib64/ld-linux-x86-64.so.2", "/lib/ld-musl-x86_64.so.1"

#define USER_ADDRESS_LIMIT (UINT64_C(1) << 47)

enum {
	PAGE_BYTES = 4096,
	SMALLEST_PAGE_BYTES = PAGE_BYTES,
	LARGEST_PAGE_BYTES = PAGE_BYTES,
};

static inline uint64_t address_without_tag(uint64_t address)
{
	return address;
}

/* Other processors see stores in the order in which they were made. */
static inline void order_stores(void)
{
}
