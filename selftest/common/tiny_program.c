#include "selftest/common/tiny_program.h"

#include <limits.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "arch/machine.h"
#include "arch/probes.h"
#include "selftest/common/util.h"

struct tiny_program {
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
	.e_machine = NATIVE_ELF_MACHINE,
	.e_version = EV_CURRENT,
	.e_entry = offsetof(struct tiny_program, code),
	.e_phoff = offsetof(struct tiny_program, interpreter_segment),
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
			    .p_align = type == PT_LOAD ? (size_t)getpagesize() : 1};
}

int tiny_program_create(const char *path, const char *message, const char *interpreter)
{
	struct tiny_program image;

	memset(&image, 0, sizeof(image));
	image.header = image_header;
	image.load_segment = segment(PT_LOAD, 0, sizeof(image));
	memcpy(image.code, print_code, sizeof(print_code));
	snprintf(image.message, sizeof(image.message), "%-*s\n", MESSAGE_SIZE - 1, message);
	if (interpreter) {
		snprintf(image.interpreter, sizeof(image.interpreter), "%s", interpreter);
		image.interpreter_segment =
			segment(PT_INTERP, offsetof(struct tiny_program, interpreter),
				strlen(image.interpreter) + 1);
	}
	return create_file(path, 0755, &image, sizeof(image));
}
