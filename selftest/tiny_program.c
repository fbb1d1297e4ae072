#include "selftest/tiny_program.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "selftest/util.h"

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

struct image {
	Elf64_Ehdr header;
	Elf64_Phdr interpreter_segment;
	Elf64_Phdr load_segment;
	unsigned char code[sizeof(print_code)];
	char message[MESSAGE_SIZE + 1];
	char interpreter[PATH_MAX];
};

static const Elf64_Ehdr image_header = {
	.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
	.e_type = ET_DYN,
	.e_machine = EM_X86_64,
	.e_version = EV_CURRENT,
	.e_entry = offsetof(struct image, code),
	.e_phoff = offsetof(struct image, interpreter_segment),
	.e_ehsize = sizeof(Elf64_Ehdr),
	.e_phentsize = sizeof(Elf64_Phdr),
	.e_phnum = 2,
};

static Elf64_Phdr segment(Elf64_Word type, size_t offset, size_t size)
{
	return (Elf64_Phdr){.p_type = type,
			    /* Linux 6.1 zeroes the end of an interpreter's last page. */
			    .p_flags = PF_R | PF_W | PF_X,
			    .p_offset = offset,
			    .p_vaddr = offset,
			    .p_filesz = size,
			    .p_memsz = size,
			    .p_align = type == PT_LOAD ? 4096 : 1};
}

int arch_create_program(const char *path, const char *message, const char *interpreter)
{
	struct image image;

	memset(&image, 0, sizeof(image));
	image.header = image_header;
	image.load_segment = segment(PT_LOAD, 0, sizeof(image));
	memcpy(image.code, print_code, sizeof(print_code));
	snprintf(image.message, sizeof(image.message), "%-*s\n", MESSAGE_SIZE - 1, message);
	if (interpreter) {
		snprintf(image.interpreter, sizeof(image.interpreter), "%s", interpreter);
		image.interpreter_segment = segment(PT_INTERP, offsetof(struct image, interpreter),
						    strlen(image.interpreter) + 1);
	}
	return create_file(path, 0755, &image, sizeof(image));
}

int arch_open_i386(const char *path)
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

int arch_open_x32(const char *path)
{
	return (int)syscall(X32_BIT | SYS_open, path, O_RDONLY, 0);
}
