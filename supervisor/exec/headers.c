#include "supervisor/exec/headers.h"

#include <string.h>
#include <unistd.h>

#include "base/scoped.h"

#define BLANKS " \t"

enum {
	HEADER_TABLE_LIMIT = 65536
};

int program_read_head(struct host_fd file, struct program_head *out)
{
	*out = (struct program_head){0};
	return pread(file.raw, out->bytes, sizeof(out->bytes), 0) < 0 ? last_error() : 0;
}

/* execve(2): all that follows the interpreter is one argument, cut short in a long line. */
int program_parse_script(const struct program_head *head, struct script_line *out)
{
	char line[PROGRAM_HEAD_BYTES + 1] = "";

	memcpy(line, head->bytes, sizeof(head->bytes));

	char *name = line + 2 + strspn(line + 2, BLANKS);
	size_t name_length = strcspn(name, BLANKS "\n");
	char *end = name + strcspn(name, "\n");

	if (name_length == 0 || name + name_length == line + PROGRAM_HEAD_BYTES)
		return -ENOEXEC;
	if (end == line + PROGRAM_HEAD_BYTES)
		end--;
	while (end[-1] == ' ' || end[-1] == '\t')
		end--;
	*end = '\0';

	const char *argument = name + name_length + strspn(name + name_length, BLANKS);

	*(char *)mempcpy(out->interpreter, name, name_length) = '\0';
	memcpy(out->argument, argument, strlen(argument) + 1);
	out->has_argument = argument[0] != '\0';
	return 0;
}

static bool is_runnable(const Elf64_Ehdr *header)
{
	return memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
	       header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_machine == NATIVE_ELF_MACHINE &&
	       (header->e_type == ET_EXEC || header->e_type == ET_DYN) &&
	       header->e_phentsize == sizeof(Elf64_Phdr) && header->e_phnum > 0 &&
	       header->e_phnum <= HEADER_TABLE_LIMIT / sizeof(Elf64_Phdr);
}

static bool read_exactly(struct host_fd file, void *to, size_t size, uint64_t offset)
{
	return offset <= INT64_MAX && pread(file.raw, to, size, (off_t)offset) == (ssize_t)size;
}

static int read_interpreter(struct host_fd file, const Elf64_Phdr *header, char out[PATH_MAX])
{
	if (header->p_filesz < 2 || header->p_filesz > PATH_MAX)
		return -ENOEXEC;
	if (!read_exactly(file, out, header->p_filesz, header->p_offset))
		return -EIO;
	if (out[header->p_filesz - 1] != '\0')
		return -ENOEXEC;
	return out[0] ? 0 : -ENOENT;
}

static int add_segment(struct loader_image *image, const Elf64_Phdr *header)
{
	if (image->segment_count == LOADER_SEGMENT_LIMIT)
		return -ENOEXEC;
	image->segments[image->segment_count++] = *header;
	return 0;
}

int program_parse_elf(struct host_fd file, const struct program_head *head,
		      struct loader_image *out, char interpreter[PATH_MAX])
{
	Elf64_Ehdr header;

	memcpy(&header, head->bytes, sizeof(header));
	if (!is_runnable(&header))
		return -ENOEXEC;

	size_t table_size = header.e_phnum * sizeof(Elf64_Phdr);
	scoped_free Elf64_Phdr *table = malloc(table_size);
	int err = 0;

	if (!table)
		return -ENOMEM;
	if (!read_exactly(file, table, table_size, header.e_phoff))
		return -ENOEXEC;
	interpreter[0] = '\0';
	*out = (struct loader_image){.header = header};
	for (size_t i = 0; i < header.e_phnum && err == 0; i++) {
		if (table[i].p_type == PT_LOAD && table[i].p_memsz > 0)
			err = add_segment(out, &table[i]);
		else if (table[i].p_type == PT_INTERP && !interpreter[0])
			err = read_interpreter(file, &table[i], interpreter);
		else if (table[i].p_type == PT_GNU_STACK)
			out->wants_executable_stack = (table[i].p_flags & PF_X) != 0;
	}
	return err == 0 && out->segment_count == 0 ? -ENOEXEC : err;
}
