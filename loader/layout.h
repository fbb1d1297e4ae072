/* Where the segments of an ELF file are to lie. Addresses are as linked. */
#pragma once

#include "protocol/loader.h"

struct image_span {
	uint64_t start; /* of the pages that the segments cover */
	uint64_t end;
	uint64_t alignment;
};

/* As on Linux, a segment that cannot be mapped kills the process. */
struct image_span layout_span(const struct loader_image *image);
/* The address of the table of program headers, or 0 if no segment holds it. */
uint64_t layout_headers(const struct loader_image *image);
long layout_protection(const Elf64_Phdr *segment);
