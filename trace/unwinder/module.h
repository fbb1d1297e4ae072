/* An ELF file that a guest has mapped. */
#pragma once

#include <libelf.h>

#include "protocol/unwinding.h"

struct module {
	const struct unwinding_module *mapping;
	struct host_fd file;
	Elf *elf; /* NULL if it cannot be read */
	uint64_t bias;
	uint64_t frame_index; /* where .eh_frame_hdr is in the guest, or 0 */
};

struct module module_open(const struct unwinding_module *mapping, struct host_fd file);

/* Reads what the guest has at `address`, if that comes from this file. */
bool module_read(const struct module *module, uint64_t address, void *out, size_t size);

/*
 * For a file without an index, as `cc -static` makes: where the entry of .eh_frame that describes
 * `address` is in the guest, or 0; and where its function starts.
 */
uint64_t module_frame_entry_at(const struct module *module, uint64_t address, uint64_t *start);

/* The function that holds an address as linked, and where it starts; or "". */
const char *module_function_at(const struct module *module, uint64_t address, uint64_t *start);
