#pragma once

#include <elf.h>
#include <linux/audit.h>
#include <stdint.h>

#define NATIVE_ELF_MACHINE EM_X86_64
#define NATIVE_AUDIT_ARCH AUDIT_ARCH_X86_64

/* The name that OCI images give to this processor. */
#define NATIVE_IMAGE_ARCHITECTURE "amd64"

/* The dynamic linkers of glibc and musl. */
#define NATIVE_LINKERS "/lib64/ld-linux-x86-64.so.2", "/lib/ld-musl-x86_64.so.1"

#define USER_ADDRESS_LIMIT (UINT64_C(1) << 47)

enum {
	PAGE_BYTES = 4096
};
