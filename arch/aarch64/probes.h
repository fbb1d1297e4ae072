#pragma once

#include <elf.h>
#include <stdint.h>
#include <sys/syscall.h>

#define MOVE_TO(destination, value) (0xd2800000 | (value) << 5 | (destination))

/* Writes the MESSAGE_SIZE bytes that follow it, and exits. */
#define MESSAGE_SIZE 32
static const uint32_t print_code[] = {
	0x10000101,		    /* adr x1, end */
	MOVE_TO(0, 1),		    /* mov x0, #1 */
	MOVE_TO(2, MESSAGE_SIZE),   /* mov x2, #MESSAGE_SIZE */
	MOVE_TO(8, SYS_write),	    /* mov x8, #SYS_write */
	0xd4000001,		    /* svc #0 */
	MOVE_TO(0, 0),		    /* mov x0, #0 */
	MOVE_TO(8, SYS_exit_group), /* mov x8, #SYS_exit_group */
	0xd4000001,		    /* svc #0 */
};

/*
 * A 32-bit program that prints the start of the file named by its argument. Only such a program can
 * make 32-bit calls: a 64-bit one has no instruction for them.
 */
#define COMPAT_ELF_MACHINE EM_ARM
#define COMPAT_ELF_FLAGS EF_ARM_EABI_VER5
static const uint32_t compat_cat_code[] = {
	0xe59d0008, /* ldr r0, [sp, #8] */
	0xe3a01000, /* mov r1, #O_RDONLY */
	0xe3a07005, /* mov r7, #open */
	0xef000000, /* svc #0 */
	0xe1a0100d, /* mov r1, sp */
	0xe3a02040, /* mov r2, #64 */
	0xe3a07003, /* mov r7, #read */
	0xef000000, /* svc #0 */
	0xe1b02000, /* movs r2, r0 */
	0xe3a00001, /* mov r0, #1 */
	0xe3a07004, /* mov r7, #write */
	0x5f000000, /* svcpl #0 */
	0xe3a00000, /* mov r0, #0 */
	0xe3a07001, /* mov r7, #exit */
	0xef000000, /* svc #0 */
	0xe7f000f0, /* udf #0 */
};
