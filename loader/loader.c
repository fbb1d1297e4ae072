/*
 * Every exec in the sandbox runs this, since the kernel would look for the program, its ELF
 * interpreter and its `#!` line on the host. It maps them from descriptors and jumps in.
 *
 * It is a static PIE with no C library and no relocations.
 */
#include <elf.h>
#include <fcntl.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "loader/arguments.h"
#include "loader/calls.h"
#include "loader/guesses.h"
#include "loader/id_filter.h"
#include "loader/layout.h"
#include "loader/stub.h"
#include "loader/trampolines.h"

_Noreturn void loader_main(uint64_t *stack);

enum {
	RANDOM_BYTES = 16,
	PLATFORM_BYTES = 16,
};

static uint64_t page_down(uint64_t address)
{
	return address & ~(uint64_t)(PAGE_BYTES - 1);
}

static uint64_t page_up(uint64_t address)
{
	return page_down(address + PAGE_BYTES - 1);
}

static void copy(volatile char *to, const char *from, size_t size)
{
	while (size-- > 0)
		*to++ = *from++;
}

static size_t string_size(const volatile char *text)
{
	size_t size = 1;

	while (*text++)
		size++;
	return size;
}

static uint64_t map(uint64_t address, uint64_t size, long protection, long flags, long fd,
		    uint64_t offset)
{
	long result = kernel_call(SYS_mmap, (long)address, (long)size, protection,
				  MAP_PRIVATE | flags, fd, (long)offset);

	if (result < 0)
		give_up();
	return (uint64_t)result;
}

static void map_segment(const Elf64_Phdr *segment, uint64_t bias, int fd)
{
	uint64_t start = bias + segment->p_vaddr;
	uint64_t file_end = start + segment->p_filesz;
	uint64_t zeros = segment->p_filesz ? page_up(file_end) : page_down(start);
	uint64_t end = page_up(start + segment->p_memsz);
	long protection = layout_protection(segment);

	if (segment->p_filesz)
		map(page_down(start), zeros - page_down(start), protection, MAP_FIXED, fd,
		    page_down(segment->p_offset));
	if (segment->p_filesz && protection == (PROT_READ | PROT_EXEC) && stub_cache)
		trampolines_take_known(fd, start, segment->p_filesz, segment->p_offset,
				       (int)protection);
	if (segment->p_memsz == segment->p_filesz)
		return;
	for (uint64_t at = file_end; at < zeros && (protection & PROT_WRITE); at++)
		*(volatile char *)at = 0;
	if (end > zeros)
		map(zeros, end - zeros, protection, MAP_FIXED | MAP_ANONYMOUS, -1, 0);
}

/* Returns how far the image lies from where it was linked. */
static uint64_t map_image(const struct loader_image *image)
{
	const long reserved = MAP_ANONYMOUS | MAP_NORESERVE;
	const struct image_span span = layout_span(image);
	uint64_t size = span.end - span.start;
	uint64_t bias = 0;

	if (image->header.e_type == ET_EXEC) {
		map(span.start, size, PROT_NONE, reserved | MAP_FIXED_NOREPLACE, -1, 0);
	} else {
		uint64_t room =
			map(0, size + span.alignment - PAGE_BYTES, PROT_NONE, reserved, -1, 0);

		bias = (room - span.start + span.alignment - 1) & ~(span.alignment - 1);
	}
	for (uint32_t i = 0; i < image->segment_count; i++)
		map_segment(&image->segments[i], bias, image->fd);
	kernel_call(SYS_close, image->fd, 0, 0, 0, 0, 0);
	return bias;
}

/* The kernel would do this for the image that it enters. A dynamic linker does it for the rest. */
static void guard_code(const struct loader_image *image, uint64_t bias)
{
	const uint64_t headers = layout_headers(image);
	const long extra = headers ? extra_code_protection((const Elf64_Phdr *)(bias + headers),
							   image->header.e_phnum, bias)
				   : 0;

	/* A processor that has no such guards refuses, and the code stays as it is. */
	for (uint32_t i = 0; extra && i < image->segment_count; i++) {
		const Elf64_Phdr *segment = &image->segments[i];
		const uint64_t start = page_down(bias + segment->p_vaddr);
		const uint64_t end = page_up(bias + segment->p_vaddr + segment->p_memsz);

		if (segment->p_flags & PF_X)
			kernel_call(SYS_mprotect, (long)start, (long)(end - start),
				    layout_protection(segment) | extra, 0, 0, 0);
	}
}

/* What the auxiliary vector is to say, and the bytes that it points at. */
struct auxiliary {
	struct loader_plan *plan;
	uint64_t program_bias;
	uint64_t interpreter_bias;
	char random[RANDOM_BYTES];
	char platform[PLATFORM_BYTES];
};

static void allow_stack_execution(uint64_t top)
{
	if (kernel_call(SYS_mprotect, (long)page_down(top), PAGE_BYTES,
			PROT_READ | PROT_WRITE | PROT_EXEC | PROT_GROWSDOWN, 0, 0, 0) < 0)
		give_up();
}

static uint64_t auxiliary_value(struct auxiliary *auxiliary, uint64_t type, uint64_t value)
{
	const struct loader_image *program = &auxiliary->plan->program;
	const struct loader_ids *ids = &auxiliary->plan->ids;

	if (type == AT_PHDR)
		return auxiliary->program_bias + layout_headers(program);
	if (type == AT_PHNUM)
		return program->header.e_phnum;
	if (type == AT_ENTRY)
		return auxiliary->program_bias + program->header.e_entry;
	if (type == AT_BASE)
		return auxiliary->interpreter_bias;
	if (type == AT_UID || type == AT_EUID)
		return type == AT_UID ? ids->uid : ids->effective_uid;
	if (type == AT_GID || type == AT_EGID)
		return type == AT_GID ? ids->gid : ids->effective_gid;
	if (type == AT_SECURE)
		return value || ids->is_secure;
	if (type == AT_EXECFN) {
		if (program->wants_executable_stack)
			allow_stack_execution(value);
		return (uint64_t)auxiliary->plan->path;
	}
	if (type == AT_RANDOM) {
		copy(auxiliary->random, (const char *)value, RANDOM_BYTES);
		return (uint64_t)auxiliary->random;
	}
	if (type == AT_PLATFORM && string_size((const char *)value) <= PLATFORM_BYTES) {
		copy(auxiliary->platform, (const char *)value, string_size((const char *)value));
		return (uint64_t)auxiliary->platform;
	}
	return value;
}

static size_t words_on(const uint64_t *stack)
{
	const uint64_t *at = stack + 1 + stack[0] + 1;

	while (*at++)
		continue;
	while (at[0] != AT_NULL)
		at += 2;
	return (size_t)(at + 2 - stack);
}

static void keep_vector(struct loader_auxv *out, const volatile uint64_t *start, size_t count)
{
	out->size = count * sizeof(*start) <= sizeof(out->words) ? count * sizeof(*start) : 0;
	copy((char *)out->words, (const char *)start, out->size);
}

/* Programs that set their own title take all the argument strings to be one block. */
static void build_stack(volatile uint64_t *to, const uint64_t *from, struct auxiliary *auxiliary)
{
	const struct loader_plan *plan = auxiliary->plan;
	char *prefix = (char *)from[1] + string_size((char *)from[1]) - plan->prefix_size;
	uint64_t dropped = plan->prefix_count > 0;
	size_t offset = 0;

	*to++ = from[0] - dropped + plan->prefix_count;
	for (uint32_t i = 0; i < plan->prefix_count; i++) {
		*to++ = (uint64_t)(prefix + offset);
		offset += string_size(plan->prefix + offset);
	}
	from += 1 + dropped;
	for (int lists = 0; lists < 2; lists += !*from++)
		*to++ = *from;

	const volatile uint64_t *vector = to;

	for (; from[0] != AT_NULL; from += 2) {
		*to++ = from[0];
		*to++ = auxiliary_value(auxiliary, from[0], from[1]);
	}
	to[0] = AT_NULL;
	to[1] = 0;
	keep_vector(&auxiliary->plan->auxv, vector, (size_t)(to + 2 - vector));
	copy(prefix, plan->prefix, plan->prefix_size);
}

static void start_stub(const struct loader_plan *plan)
{
	copy((char *)&stub_plan, (const char *)&plan->stub, sizeof(stub_plan));
	/* Once there are threads, growing the table for the stub's descriptors would stall them. */
	if (stub_plan.is_on)
		close_fd(plain_call(SYS_fcntl, plan->program.fd, F_DUPFD, FIRST_TRAPPED_FD - 1, 0));
	guesses_start();
}

/* This frame lies above the new stack, so the program can go on pointing into it. */
void loader_main(uint64_t *stack)
{
	struct loader_plan plan;
	struct auxiliary auxiliary;

	kernel_will_fill(plan);
	if (kernel_call(SYS_prctl, LOADER_REQUEST, (long)&plan, (long)LOADER_PATH,
			(long)call_instruction, (long)&stub_state, 0) < 0)
		give_up();
	if (plan.ids.needs_filter && id_filter_add() < 0)
		give_up();
	kernel_call(SYS_prctl, PR_SET_NAME, (long)plan.name, 0, 0, 0, 0);
	start_stub(&plan);
	auxiliary.plan = &plan;
	auxiliary.program_bias = map_image(&plan.program);
	auxiliary.interpreter_bias = 0;

	uint64_t entry = auxiliary.program_bias + plan.program.header.e_entry;

	if (plan.interpreter.segment_count > 0) {
		auxiliary.interpreter_bias = map_image(&plan.interpreter);
		entry = auxiliary.interpreter_bias + plan.interpreter.header.e_entry;
		guard_code(&plan.interpreter, auxiliary.interpreter_bias);
	} else {
		guard_code(&plan.program, auxiliary.program_bias);
	}

	uint64_t *fresh = __builtin_alloca_with_align(
		(words_on(stack) + plan.prefix_count) * sizeof(uint64_t), 128);

	build_stack(fresh, stack, &auxiliary);
	arguments_take_notes((const char *const *)fresh + 1, &plan);
	enter_program(fresh, entry);
}
