#include "trace/unwinder/module.h"

#include <gelf.h>
#include <string.h>
#include <unistd.h>

#include "arch/machine.h"

struct module module_open(const struct unwinding_module *mapping, struct host_fd file)
{
	struct module module = {mapping, file, elf_begin(file.raw, ELF_C_READ_MMAP, NULL), 0, 0};
	uint64_t frame_index = 0;
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(module.elf, i, &header); i++) {
		const uint64_t first_page = header.p_offset - header.p_offset % PAGE_BYTES;

		if (header.p_type == PT_GNU_EH_FRAME)
			frame_index = header.p_vaddr;
		if (header.p_type == PT_LOAD && (header.p_flags & PF_X) &&
		    first_page <= mapping->offset &&
		    mapping->offset < header.p_offset + header.p_filesz)
			module.bias = mapping->start - mapping->offset -
				      (header.p_vaddr - header.p_offset);
	}
	module.frame_index = frame_index ? module.bias + frame_index : 0;
	return module;
}

bool module_read(const struct module *module, uint64_t address, void *out, size_t size)
{
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(module->elf, i, &header); i++) {
		const uint64_t within = address - module->bias - header.p_vaddr;

		if (header.p_type == PT_LOAD && within < header.p_filesz)
			return pread(module->file.raw, memset(out, 0, size), size,
				     (off_t)(header.p_offset + within)) > 0;
	}
	return false;
}

static Elf_Data *find_frames(const struct module *module, GElf_Shdr *header)
{
	size_t names = 0;

	elf_getshdrstrndx(module->elf, &names);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(module->elf, section));) {
		const char *name = gelf_getshdr(section, header)
					   ? elf_strptr(module->elf, names, header->sh_name)
					   : NULL;

		if (name && strcmp(name, ".eh_frame") == 0)
			return elf_rawdata(section, NULL);
	}
	return NULL;
}

uint64_t module_frame_entry_at(const struct module *module, uint64_t address, uint64_t *start)
{
	/* In the encoding that compilers use for this architecture. */
	struct frame_entry {
		uint32_t length; /* of the rest */
		uint32_t common; /* 0 in the entries that describe no function */
		int32_t start;	 /* from this field */
		uint32_t size;
	} entry;
	GElf_Shdr header;
	const Elf_Data *frames = find_frames(module, &header);

	for (size_t at = 0; frames && frames->d_buf && at + sizeof(entry) <= frames->d_size;
	     at += sizeof(entry.length) + entry.length) {
		const uint64_t place = module->bias + header.sh_addr + at;

		memcpy(&entry, (const char *)frames->d_buf + at, sizeof(entry));
		*start = place + offsetof(struct frame_entry, start) + (uint64_t)entry.start;
		if (entry.common != 0 && address - *start < entry.size)
			return place;
	}
	return 0;
}

/* Of a function's several names, the public one is the shortest as a rule. */
static void search(const struct module *module, Elf_Scn *section, uint64_t address,
		   const char **best, uint64_t *start)
{
	GElf_Shdr header;
	GElf_Sym symbol;

	if (!gelf_getshdr(section, &header) ||
	    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
		return;

	Elf_Data *symbols = elf_getdata(section, NULL);

	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = GELF_ST_TYPE(symbol.st_info) == STT_FUNC &&
						   address - symbol.st_value < symbol.st_size
					   ? elf_strptr(module->elf, header.sh_link, symbol.st_name)
					   : NULL;

		if (name && (!**best || strlen(name) < strlen(*best))) {
			*best = name;
			*start = symbol.st_value;
		}
	}
}

const char *module_function_at(const struct module *module, uint64_t address, uint64_t *start)
{
	const char *best = "";

	for (Elf_Scn *section = NULL; (section = elf_nextscn(module->elf, section));)
		search(module, section, address, &best, start);
	return best;
}
