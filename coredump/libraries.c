#include "coredump/libraries.h"

#include <link.h>
#include <string.h>

enum {
	MOST_ENTRIES = 4096 /* of each list, which a guest may have made endless */
};

/* Returns the address of the program's dynamic section, or 0. */
static uint64_t find_dynamic(const struct process *process)
{
	const uint64_t headers = process_auxiliary(process, AT_PHDR);
	const uint64_t count = process_auxiliary(process, AT_PHNUM);
	uint64_t bias = 0;
	Elf64_Phdr header;

	for (size_t i = 0; i < count && i < MOST_ENTRIES; i++) {
		if (!process_read(process, headers + i * sizeof(header), &header, sizeof(header)))
			break;
		if (header.p_type == PT_PHDR)
			bias = headers - header.p_vaddr;
		else if (header.p_type == PT_DYNAMIC)
			return bias + header.p_vaddr;
	}
	return 0;
}

/* Returns the address of the list's first entry, which is the program's; or 0. */
static uint64_t find_list(const struct process *process)
{
	const uint64_t dynamic = find_dynamic(process);
	struct r_debug debug;
	Elf64_Dyn entry;

	for (size_t i = 0; i < MOST_ENTRIES; i++) {
		if (!process_read(process, dynamic + i * sizeof(entry), &entry, sizeof(entry)) ||
		    entry.d_tag == DT_NULL)
			break;
		if (entry.d_tag == DT_DEBUG &&
		    process_read(process, entry.d_un.d_ptr, &debug, sizeof(debug)))
			return (uint64_t)debug.r_map;
	}
	return 0;
}

void libraries_find(const struct process *process, struct libraries *out)
{
	uint64_t address = find_list(process);
	struct link_map entry;

	for (size_t i = 0;
	     i < MOST_ENTRIES && process_read(process, address, &entry, sizeof(entry));
	     i++, address = (uint64_t)entry.l_next) {
		const struct area *area = process_area_at(process, (uint64_t)entry.l_ld);

		if (i == 0 || !area || !area->file)
			continue;
		vector_push(&out->changes,
			    (struct pointer_change){address + offsetof(struct link_map, l_name),
						    LIBRARY_PATHS_ADDRESS + out->paths.size});
		wire_put_raw(&out->paths, area->file, strlen(area->file) + 1);
	}
	wire_reserve(&out->paths, -out->paths.size % PAGE_BYTES);
}
