/*
 * ELF headers and `#!` lines, through the whole of exec_prepare(). The input is up to three files,
 * named 0, 1 and 2, with SEPARATOR between them; 0 is executed. The loader checks only where the
 * segments lie, so the rest of a plan must be sound as it stands.
 */
#include <unistd.h>

#include "protocol/supervisor.h"
#include "supervisor/exec/prepare.h"
#include "tests/fuzz/target.h"

#define SEPARATOR "<next>"

static const char *const file_names[] = {"0", "1", "2"};

static void write_files(struct rig *rig, const uint8_t *data, size_t size)
{
	for (size_t i = 0; i < ARRAY_LENGTH(file_names); i++) {
		const uint8_t *separator = memmem(data, size, SEPARATOR, strlen(SEPARATOR));
		size_t length = separator ? (size_t)(separator - data) : size;
		size_t used = separator ? length + strlen(SEPARATOR) : size;
		scoped_fd file = HOST_FD_NONE;

		/* ETXTBSY here would mean that the last plan still holds its program. */
		REQUIRE(vfs_open(&rig->caller, rig_path(file_names[i]),
				 O_WRONLY | O_CREAT | O_TRUNC, 0755, &file) == 0);
		REQUIRE(host_fd_write_all(file, data, length) == 0);
		data += used;
		size -= used;
	}
}

static void check_image(const struct loader_image *image)
{
	REQUIRE(image->segment_count > 0 && image->segment_count <= LOADER_SEGMENT_LIMIT);
	for (size_t i = 0; i < image->segment_count; i++)
		REQUIRE(image->segments[i].p_type == PT_LOAD && image->segments[i].p_memsz > 0);
}

static void check_plan(const struct exec *exec)
{
	const struct loader_plan *plan = &exec->plan;
	size_t strings = 0;

	check_image(&plan->program);
	REQUIRE(host_fd_valid(exec->interpreter) == (plan->interpreter.segment_count > 0));
	if (host_fd_valid(exec->interpreter))
		check_image(&plan->interpreter);
	REQUIRE(plan->prefix_size <= sizeof(plan->prefix));
	for (size_t i = 0; i < plan->prefix_size; i++)
		strings += plan->prefix[i] == '\0';
	REQUIRE(strings == plan->prefix_count && !memchr(plan->prefix, '\n', plan->prefix_size));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct sandbox_plan plan = {.digests = {-1}};
	struct rig *rig = fuzz_rig();
	const char *const argv[] = {"name", "argument", NULL};
	const struct exec_call call = {
		.dir = {AT_FDCWD}, .path = {(uint64_t)file_names[0]}, .argv = {(uint64_t)argv}};
	struct exec *exec = NULL;

	if (!rig->is_started)
		REQUIRE(rig_start(rig) == 0);
	supervisor.plan = &plan;

	struct task *task =
		task_create(gettid(), getpid(), vfs_context_share(rig->caller.context), NULL);

	REQUIRE(task != NULL);
	write_files(rig, data, size);
	if (exec_prepare(task, &call, &exec) == 0)
		check_plan(exec);
	exec_free(&exec);
	task_retire(task);
	return 0;
}
