#include "loader/layout.h"

#include <stddef.h>
#include <sys/mman.h>

#include "arch/loader.h"
#include "arch/machine.h"

static bool is_mappable(const Elf64_Phdr *header)
{
	return header->p_filesz <= header->p_memsz && header->p_memsz < USER_ADDRESS_LIMIT &&
	       header->p_vaddr < USER_ADDRESS_LIMIT - header->p_memsz &&
	       header->p_offset < INT64_MAX - header->p_filesz &&
	       (header->p_filesz == 0 || (header->p_vaddr - header->p_offset) % PAGE_BYTES == 0);
}

struct image_span layout_span(const struct loader_image *image)
{
	const uint64_t page_mask = ~(uint64_t)(PAGE_BYTES - 1);
	struct image_span span = {UINT64_MAX, 0, PAGE_BYTES};

	for (uint32_t i = 0; i < image->segment_count; i++) {
		const Elf64_Phdr *segment = &image->segments[i];
		const uint64_t start = segment->p_vaddr & page_mask;
		const uint64_t end =
			(segment->p_vaddr + segment->p_memsz + PAGE_BYTES - 1) & page_mask;
		const uint64_t alignment = segment->p_align;

		if (!is_mappable(segment))
			give_up();
		if (start < span.start)
			span.start = start;
		if (end > span.end)
			span.end = end;
		if (alignment > span.alignment && alignment < USER_ADDRESS_LIMIT &&
		    (alignment & (alignment - 1)) == 0)
			span.alignment = alignment;
	}
	return span;
}

uint64_t layout_headers(const struct loader_image *image)
{
	const uint64_t table = image->header.e_phoff;
	uint64_t address = 0;

	for (uint32_t i = 0; i < image->segment_count; i++) {
		const Elf64_Phdr *segment = &image->segments[i];

		if (segment->p_offset <= table && table - segment->p_offset < segment->p_filesz)
			address = segment->p_vaddr + (table - segment->p_offset);
	}
	return address;
}

long layout_protection(const Elf64_Phdr *segment)
{
	return (segment->p_flags & PF_R ? PROT_READ : 0) |
	       (segment->p_flags & PF_W ? PROT_WRITE : 0) |
	       (segment->p_flags & PF_X ? PROT_EXEC : 0);
}
