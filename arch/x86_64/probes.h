#pragma once

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define I386_OPEN 5
#define X32_BIT 0x40000000L

/* Writes the MESSAGE_SIZE bytes that follow it, and exits. */
#define MESSAGE_SIZE 32
static const unsigned char print_code[] = {
	0x48, 0x8d,
	0x35, 26,
	0,    0,
	0, /* lea end(%rip), %rsi */
	0xbf, 1,
	0,    0,
	0, /* mov $1, %edi */
	0xba, MESSAGE_SIZE,
	0,    0,
	0, /* mov $MESSAGE_SIZE, %edx */
	0xb8, SYS_write,
	0,    0,
	0,	    /* mov $SYS_write, %eax */
	0x0f, 0x05, /* syscall */
	0x31, 0xff, /* xor %edi, %edi */
	0xb8, SYS_exit_group,
	0,    0,
	0,	    /* mov $SYS_exit_group, %eax */
	0x0f, 0x05, /* syscall */
};

/* A 32-bit program that prints the start of the file named by its argument. */
#define COMPAT_ELF_MACHINE EM_386
#define COMPAT_ELF_FLAGS 0
static const char compat_cat_code[] = "\x8b\x5c\x24\x08" /* mov 8(%esp), %ebx */
				      "\x31\xc9"	 /* xor %ecx, %ecx */
				      "\xb8\x05\0\0\0"	 /* mov $open, %eax */
				      "\xcd\x80"	 /* int $0x80 */
				      "\x89\xc3"	 /* mov %eax, %ebx */
				      "\x89\xe1"	 /* mov %esp, %ecx */
				      "\xba\x40\0\0\0"	 /* mov $64, %edx */
				      "\xb8\x03\0\0\0"	 /* mov $read, %eax */
				      "\xcd\x80"	 /* int $0x80 */
				      "\x85\xc0"	 /* test %eax, %eax */
				      "\x78\x0e"	 /* js 1f */
				      "\x89\xc2"	 /* mov %eax, %edx */
				      "\xbb\x01\0\0\0"	 /* mov $1, %ebx */
				      "\xb8\x04\0\0\0"	 /* mov $write, %eax */
				      "\xcd\x80"	 /* int $0x80 */
				      "\x31\xdb"	 /* 1: xor %ebx, %ebx */
				      "\xb8\x01\0\0\0"	 /* mov $exit, %eax */
				      "\xcd\x80"	 /* int $0x80 */
				      "\x0f\x0b";	 /* ud2 */

/* Opens a file for reading through the kernel's entry for 32-bit programs. */
static inline int arch_open_i386(const char *path)
{
	/* That entry reads only 32 bits of a pointer. */
	char *low = mmap(NULL, PATH_MAX, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
	int result = I386_OPEN;

	if (low == MAP_FAILED)
		return -1;
	snprintf(low, PATH_MAX, "%s", path);
	__asm__ volatile("int $0x80"
			 : "+a"(result)
			 : "b"(low), "c"(O_RDONLY), "d"(0)
			 : "memory", "r8", "r9", "r10", "r11");
	if (result >= 0)
		return result;
	errno = -result;
	return -1;
}

/* Opens a file for reading with the call numbers of the x32 ABI. */
static inline int arch_open_x32(const char *path)
{
	return (int)syscall(X32_BIT | SYS_open, path, O_RDONLY, 0);
}
