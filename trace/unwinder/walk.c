#include "trace/unwinder/walk.h"

#include <libunwind.h>
#include <stdio.h>
#include <string.h>

#include "arch/machine.h"
#include "protocol/stack_frames.h"
#include "trace/unwinder/module.h"

/* libunwind exports this for callers that find the tables themselves, but declares it nowhere. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *table,
			unw_proc_info_t *out, int need_unwind_info, void *self);

/* The start of .eh_frame_hdr, in the one encoding that linkers write; see the LSB's "Exception
 * Frames". */
struct frame_index {
	uint8_t version;
	uint8_t encodings[3];
	int32_t frames;
	uint32_t count;
};

static const uint8_t usual_encodings[] = {0x1b, 0x03, 0x3b};

enum {
	INDEX_ENTRY_BYTES = 8,
	/* Where libunwind finds the index that stands in for a missing one. */
	STAND_IN_ADDRESS = 16,
};

struct process {
	const struct snapshot *snapshot;
	size_t stack_bytes;
	struct module modules[UNWINDING_MOST_MODULES];
	size_t count;
	int32_t stand_in[2]; /* one function and its entry */
};

static const struct module *module_at(const struct process *process, uint64_t address)
{
	for (size_t i = 0; i < process->count; i++)
		if (address >= process->modules[i].mapping->start &&
		    address < process->modules[i].mapping->end)
			return &process->modules[i];
	return NULL;
}

static bool describe_index(const struct module *module, unw_dyn_remote_table_info_t *out)
{
	struct frame_index index;

	if (!module_read(module, module->frame_index, &index, sizeof(index)) ||
	    memcmp(index.encodings, usual_encodings, sizeof(usual_encodings)) != 0)
		return false;
	out->segbase = module->frame_index;
	out->table_data = module->frame_index + sizeof(index);
	out->table_len = (unw_word_t)index.count * INDEX_ENTRY_BYTES / sizeof(unw_word_t);
	return true;
}

static bool make_index(struct process *process, const struct module *module, uint64_t ip,
		       unw_dyn_remote_table_info_t *out)
{
	uint64_t start = 0;

	out->segbase = module_frame_entry_at(module, ip, &start);
	out->table_data = STAND_IN_ADDRESS;
	out->table_len = INDEX_ENTRY_BYTES / sizeof(unw_word_t);
	process->stand_in[0] = (int32_t)(start - out->segbase);
	return out->segbase != 0;
}

static int find_procedure(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *out,
			  int need_unwind_info, void *self)
{
	const struct module *module = module_at(self, ip);
	unw_dyn_info_t table = {.format = UNW_INFO_FORMAT_REMOTE_TABLE};

	if (!module || !(module->frame_index ? describe_index(module, &table.u.rti)
					     : make_index(self, module, ip, &table.u.rti)))
		return -UNW_ENOINFO;
	table.start_ip = module->mapping->start;
	table.end_ip = module->mapping->end;
	return search_unwind_table(space, ip, &table, out, need_unwind_info, self);
}

static void put_procedure(unw_addr_space_t space, unw_proc_info_t *procedure, void *self)
{
	(void)space;
	(void)procedure;
	(void)self;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the type is libunwind's */
static int find_no_generated_code(unw_addr_space_t space, unw_word_t *list, void *self)
{
	(void)space;
	(void)list;
	(void)self;
	return -UNW_ENOINFO;
}

static int read_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int writes,
		       void *self)
{
	const struct process *process = self;
	const uint64_t within = address - process->snapshot->registers.values[DWARF_STACK_POINTER];

	(void)space;
	if (writes)
		return -UNW_EINVAL;
	if (address == STAND_IN_ADDRESS) {
		memcpy(value, process->stand_in, sizeof(*value));
		return 0;
	}
	if (within < process->stack_bytes && within + sizeof(*value) <= process->stack_bytes) {
		memcpy(value, (const char *)process->snapshot->stack + within, sizeof(*value));
		return 0;
	}
	for (size_t i = 0; i < process->count; i++)
		if (module_read(&process->modules[i], address, value, sizeof(*value)))
			return 0;
	/* Such as the pointer to a C++ personality routine, which only an exception would need. */
	*value = 0;
	return 0;
}

static int read_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int writes,
			 void *self)
{
	(void)space;
	if (writes || number < 0 || number >= DWARF_REGISTER_COUNT)
		return -UNW_EBADREG;
	*value = ((const struct process *)self)->snapshot->registers.values[number];
	return 0;
}

#if UNW_VERSION_MAJOR > 1 || UNW_VERSION_MINOR >= 8
#define KNOWS_SIGNED_ADDRESSES
/* A processor may sign a return address, in the bits that no address uses. */
static unw_word_t signature_bits(unw_addr_space_t space, void *self)
{
	(void)space;
	(void)self;
	return ~(USER_ADDRESS_LIMIT - 1);
}
#endif

/* A return address may be the first byte after its function. */
static void put_frame(const struct process *process, uint64_t ip, struct wire_writer *out)
{
	const struct module *module = module_at(process, ip - 1);
	const uint64_t linked = ip - (module ? module->bias : 0);
	uint64_t start = linked;
	char function[UNWINDING_NAME_BYTES];

	snprintf(function, sizeof(function), "%s",
		 module ? module_function_at(module, linked - 1, &start) : "");
	stack_frames_put(out, &(struct stack_frame){module ? module->mapping->name : "", function,
						    linked - start, linked});
}

void walk_stack(const struct snapshot *snapshot, size_t stack_bytes, const struct passed_fds *files,
		struct wire_writer *out)
{
	static struct process process;
	unw_accessors_t accessors = {.find_proc_info = find_procedure,
				     .put_unwind_info = put_procedure,
				     .get_dyn_info_list_addr = find_no_generated_code,
				     .access_mem = read_memory,
#ifdef KNOWS_SIGNED_ADDRESSES
				     .ptrauth_insn_mask = signature_bits,
#endif
				     .access_reg = read_register};
	unw_addr_space_t space = unw_create_addr_space(&accessors, 0);
	unw_cursor_t cursor;
	unw_word_t ip = 0;

	process = (struct process){
		.snapshot = snapshot, .stack_bytes = stack_bytes, .count = files->count};
	for (size_t i = 0; i < files->count; i++)
		process.modules[i] = module_open(&snapshot->modules[i], files->items[i]);
	if (!space || unw_init_remote(&cursor, space, &process) < 0)
		return;
	for (int depth = 0;
	     depth < UNWINDING_MOST_FRAMES && unw_get_reg(&cursor, UNW_REG_IP, &ip) == 0 && ip != 0;
	     depth++) {
		put_frame(&process, ip, out);
		if (unw_step(&cursor) <= 0)
			return;
	}
}
