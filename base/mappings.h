/* The memory mappings of a task, from the text of /proc/TID/maps. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

/* The strings point into the text, and last only as long as the loop. */
struct mapping {
	uint64_t start;
	uint64_t end;
	const char *permissions; /* four letters, such as r-xp, with no NUL after them */
	uint64_t offset;
	uint64_t device;
	uint64_t inode;
	const char *path; /* empty unless a file is mapped */
	char *text;
	char *rest;
};

/* Visits each mapping as `each`. It takes `lines`, which is from malloc(3) or is NULL. */
#define for_each_mapping_in(each, lines)                                                       \
	for (__attribute__((cleanup(mappings_close))) struct mapping each = {.text = (lines)}; \
	     mappings_advance(&(each));)

bool mappings_advance(struct mapping *mapping);

static inline void mappings_close(struct mapping *mapping)
{
	free(mapping->text);
}

/* The bits of an entry; see proc_pid_pagemap(5). */
enum {
	PAGE_OF_FILE_BIT = 61,
	PAGE_SWAPPED_BIT,
	PAGE_PRESENT_BIT,
	PAGES_AT_ONCE = 2048,
};
