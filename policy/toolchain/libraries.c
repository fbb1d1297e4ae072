/* See elf(5) and ld.so(8). ldd(1) is no use here, because it may run the program. */
#include "policy/toolchain/libraries.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/scoped.h"

enum {
	MOST_SEGMENTS = 64,
	MOST_DYNAMIC_ENTRIES = 512,
};

/* What does not fit, or cannot be read, is left zero. */
struct elf_file {
	struct host_fd file;
	Elf64_Phdr segments[MOST_SEGMENTS];
	Elf64_Dyn dynamic[MOST_DYNAMIC_ENTRIES];
	Elf64_Off strings;
};

static bool read_at(struct host_fd file, Elf64_Off offset, void *out, size_t size, size_t room)
{
	return pread(file.raw, out, size < room ? size : room, (off_t)offset) > 0;
}

static char *read_string(const struct elf_file *elf, Elf64_Off offset)
{
	char text[PATH_MAX] = "";

	read_at(elf->file, offset, text, sizeof(text) - 1, sizeof(text));
	return text_copy(text);
}

static const Elf64_Phdr *find_segment(const struct elf_file *elf, Elf64_Word type)
{
	for (size_t i = 0; i < MOST_SEGMENTS; i++)
		if (elf->segments[i].p_type == type)
			return &elf->segments[i];
	return NULL;
}

static const Elf64_Dyn *find_entry(const struct elf_file *elf, Elf64_Sxword tag)
{
	for (size_t i = 0; i < MOST_DYNAMIC_ENTRIES && elf->dynamic[i].d_tag != DT_NULL; i++)
		if (elf->dynamic[i].d_tag == tag)
			return &elf->dynamic[i];
	return NULL;
}

static Elf64_Off offset_of(const struct elf_file *elf, Elf64_Addr address)
{
	for (const Elf64_Phdr *each = elf->segments; each < elf->segments + MOST_SEGMENTS; each++)
		if (each->p_type == PT_LOAD && address - each->p_vaddr < each->p_filesz)
			return each->p_offset + (address - each->p_vaddr);
	return 0;
}

static bool read_headers(struct elf_file *elf)
{
	Elf64_Ehdr header = {0};

	read_at(elf->file, 0, &header, sizeof(header), sizeof(header));
	if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
		return false;
	read_at(elf->file, header.e_phoff, elf->segments, header.e_phnum * sizeof(Elf64_Phdr),
		sizeof(elf->segments));

	const Elf64_Phdr *dynamic = find_segment(elf, PT_DYNAMIC);

	if (dynamic)
		read_at(elf->file, dynamic->p_offset, elf->dynamic, dynamic->p_filesz,
			sizeof(elf->dynamic));

	const Elf64_Dyn *strings = find_entry(elf, DT_STRTAB);

	elf->strings = strings ? offset_of(elf, strings->d_un.d_ptr) : 0;
	return true;
}

/* Where a run path has the library `name`; or NULL. */
static char *find_library(const char *run_path, const char *origin, const char *name)
{
	scoped_free char *entries = text_copy(run_path);

	for (char *rest = entries; rest;) {
		const char *entry = strsep(&rest, ":");
		const bool is_near = toolchain_matches("$ORIGIN $ORIGIN/* ${ORIGIN}*", entry);
		scoped_free char *directory =
			is_near ? text_format("%s%s", origin, strchrnul(entry, '/'))
				: text_copy(entry);

		if (directory[0] == '/' && toolchain_has(directory, name))
			return path_join(directory, name);
	}
	return NULL;
}

static void find_needed(const struct elf_file *elf, const char *path, struct text_list *out)
{
	const Elf64_Phdr *linker = find_segment(elf, PT_INTERP);
	const Elf64_Dyn *modern = find_entry(elf, DT_RUNPATH);
	const Elf64_Dyn *entry = modern ? modern : find_entry(elf, DT_RPATH);

	if (linker)
		text_list_add(out, read_string(elf, linker->p_offset));
	if (!entry)
		return;

	scoped_free char *run_path = read_string(elf, elf->strings + entry->d_un.d_val);
	scoped_free char *origin = path_parent(path);

	for (size_t i = 0; i < MOST_DYNAMIC_ENTRIES && elf->dynamic[i].d_tag != DT_NULL; i++) {
		if (elf->dynamic[i].d_tag != DT_NEEDED)
			continue;

		scoped_free char *name =
			read_string(elf, elf->strings + elf->dynamic[i].d_un.d_val);
		char *library = find_library(run_path, origin, name);

		if (library)
			text_list_add(out, library);
	}
}

static void add_file(struct toolchain_search *search, const char *path, struct text_list *queue)
{
	scoped_resolution route = {0};
	scoped_fd file = HOST_FD_NONE;

	if (path[0] != '/' || path_resolve(path, &route) < 0 || !S_ISREG(route.mode) ||
	    search_follows_projects_link(search, &route) || search_is_projects(search, route.end) ||
	    search_objection(search, route.end) ||
	    host_fd_open(route.end, O_RDONLY | O_NONBLOCK, &file) < 0)
		return;

	struct elf_file elf = {.file = file};

	if (!read_headers(&elf))
		return;
	search_add_route(search, &route);
	if (search_visit(search, "libraries", route.end))
		find_needed(&elf, route.end, queue);
}

void libraries_add(struct toolchain_search *search, const char *program)
{
	scoped_list queue = {0};

	text_list_add(&queue, text_copy(program));
	for (size_t i = 0; i < queue.count; i++)
		if (search_visit(search, "library", queue.items[i]))
			add_file(search, queue.items[i], &queue);
}
