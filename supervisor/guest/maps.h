/* Reads a task's memory mappings from /proc/TID/maps. */
#pragma once

#include "supervisor/guest/task.h"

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

/* Visits each mapping of a task as `each`. A task that is gone has none. */
#define for_each_mapping(each, task)                                                             \
	for (__attribute__((cleanup(mappings_close))) struct mapping each = mappings_open(task); \
	     mappings_advance(&(each));)

struct mapping mappings_open(struct task *task);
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

/* Reads the entries of that many pages, from the one at `address` on. Those past the end are 0. */
int pagemap_read(struct task *task, uint64_t address, uint64_t out[PAGES_AT_ONCE]);
