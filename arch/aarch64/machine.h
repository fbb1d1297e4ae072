#pragma once

#include <elf.h>
#include <linux/audit.h>
#include <stdint.h>
#include <unistd.h>

#define NATIVE_ELF_MACHINE EM_AARCH64
#define NATIVE_AUDIT_ARCH AUDIT_ARCH_AARCH64

/* The names that people and OCI images give to this processor. */
#define NATIVE_NAME "arm64"
#define NATIVE_IMAGE_ARCHITECTURE "arm64"

/* The kernel's other sets of calls, which are all refused. */
#define FOREIGN_CALLS "AArch32"

/* The dynamic linkers of glibc and musl. */
#define NATIVE_LINKERS "/lib/ld-linux-aarch64.so.1", "/lib/ld-musl-aarch64.so.1"

/* A kernel gives out higher addresses only to a program that asks for them. */
#define USER_ADDRESS_LIMIT (UINT64_C(1) << 48)

/* Each kernel is built for one size. */
#define PAGE_BYTES getpagesize()

enum {
	SMALLEST_PAGE_BYTES = 4 << 10,
	LARGEST_PAGE_BYTES = 64 << 10,
};

/* The kernel ignores the top byte of an address in most calls; see its tagged-address-abi.rst. */
static inline uint64_t address_without_tag(uint64_t address)
{
	return address & (uint64_t)((int64_t)(address << 8) >> 8);
}

/* Other processors see the stores before this one ahead of those after it. */
static inline void order_stores(void)
{
	__asm__ volatile("dmb ishst" : : : "memory");
}
