#include "supervisor/exec/prepare.h"

#include <stdio.h>
#include <string.h>
#include <sys/statvfs.h>

#include "base/text.h"
#include "supervisor/exec/arguments.h"
#include "supervisor/exec/headers.h"
#include "supervisor/limits/memfds.h"
#include "supervisor/observe/evidence.h"

/* A script's interpreter may be a script, four times over; see execve(2). */
enum {
	SCRIPT_LIMIT = 5
};

/* If this is why a command does not start, the launcher says so. Only the tracer uses it. */
static char missing_interpreter[PATH_MAX];

void exec_free(void *slot)
{
	scoped_free struct exec *exec = move_pointer(slot);

	if (!exec)
		return;
	loaded_program_release(exec->loaded);
	host_fd_close(&exec->program);
	host_fd_close(&exec->interpreter);
}

static int open_program(struct task *task, struct vfs_path path, struct exec *exec)
{
	vfs_program_release(move_pointer(&exec->loaded->node));
	host_fd_close(&exec->program);

	int err = vfs_open_program(&task->caller, path, &exec->program, &exec->loaded->node);

	if (err == 0 && !exec->loaded->node)
		err = memfds_note(exec->program);
	if (err == 0)
		err = exec_rules_check(task, &exec->program, &exec->hashed);
	exec->loaded->is_linker = exec->hashed.answer.is_linker;
	return err;
}

static struct vfs_path interpreter_path(const char *text)
{
	return (struct vfs_path){AT_FDCWD, text, .follow = true};
}

void exec_take_missing_interpreter(char out[PATH_MAX])
{
	snprintf(out, PATH_MAX, "%s", missing_interpreter);
	missing_interpreter[0] = '\0';
}

static int note_if_missing(struct task *task, const char *interpreter, int err)
{
	if (err == -ENOENT && !task->loaded && !missing_interpreter[0])
		snprintf(missing_interpreter, PATH_MAX, "%s", interpreter);
	return err;
}

static void prepend(struct loader_plan *plan, const char *text)
{
	size_t size = strlen(text) + 1;

	if (size > sizeof(plan->prefix) - plan->prefix_size)
		abort();
	memmove(plan->prefix + size, plan->prefix, plan->prefix_size);
	memcpy(plan->prefix, text, size);
	plan->prefix_size += (uint32_t)size;
	plan->prefix_count++;
}

static int follow_script(struct task *task, const struct program_head *head, struct exec *exec)
{
	struct script_line line;
	int err = program_parse_script(head, &line);

	if (err < 0)
		return err;
	if (exec->plan.prefix_count == 0) {
		prepend(&exec->plan, exec->plan.path);
		exec->script = exec->hashed;
	}
	if (line.has_argument)
		prepend(&exec->plan, line.argument);
	prepend(&exec->plan, line.interpreter);
	return note_if_missing(task, line.interpreter,
			       open_program(task, interpreter_path(line.interpreter), exec));
}

/* The loader could not map it, and by then there is no caller to return an error to. */
static int check_mappable(struct task *task, struct host_fd file)
{
	struct statfs system;

	if (fstatfs(file.raw, &system) < 0 || !(system.f_flags & ST_NOEXEC))
		return 0;

	struct supervisor_event event = {.kind = EVENT_DENIED_EXEC, .code = EXEC_ON_NOEXEC_MOUNT};

	event.of_host = vfs_describe_opened(file, event.object);
	evidence_deny(task, &event);
	return -EACCES;
}

static int plan_interpreter(struct task *task, const char *path, struct exec *exec)
{
	struct program_head head;
	struct node *node;
	char unused[PATH_MAX];
	int err =
		vfs_open_program(&task->caller, interpreter_path(path), &exec->interpreter, &node);

	if (err < 0)
		return note_if_missing(task, path, err);
	vfs_program_release(node);
	err = node ? 0 : memfds_note(exec->interpreter);
	if (err == 0)
		err = exec_rules_check(task, &exec->interpreter, &(struct hashed_program){0});
	if (err == 0)
		err = program_read_head(exec->interpreter, &head);
	if (err == 0)
		err = program_parse_elf(exec->interpreter, &head, &exec->plan.interpreter, unused);
	if (err == 0)
		err = check_mappable(task, exec->interpreter);
	return err == -ENOEXEC ? -ELIBBAD : err;
}

static int plan_images(struct task *task, bool reopenable, struct exec *exec)
{
	struct program_head head;
	char interpreter[PATH_MAX];
	int err = program_read_head(exec->program, &head);

	for (int scripts = 0; err == 0 && program_is_script(&head); scripts++) {
		if (!reopenable || scripts == SCRIPT_LIMIT)
			return reopenable ? -ELOOP : -ENOENT;
		err = follow_script(task, &head, exec);
		if (err == 0)
			err = program_read_head(exec->program, &head);
	}
	if (err == 0)
		err = program_parse_elf(exec->program, &head, &exec->plan.program, interpreter);
	if (err == 0)
		err = check_mappable(task, exec->program);
	return err != 0 || !interpreter[0] ? err : plan_interpreter(task, interpreter, exec);
}

/* Names the program as execveat(2) does. Returns whether an interpreter could open that name. */
static bool name_program(struct task *task, struct vfs_path path, struct exec *exec)
{
	struct loader_plan *plan = &exec->plan;
	bool by_descriptor = path.dir != AT_FDCWD && path.text[0] != '/';
	char real[PATH_MAX];

	if (by_descriptor)
		snprintf(plan->path, sizeof(plan->path), "/dev/fd/%d%s%s", path.dir,
			 path.text[0] ? "/" : "", path.text);
	else
		snprintf(plan->path, sizeof(plan->path), "%s", path.text);

	bool has_real = (!path.text[0] || text_starts(path.text, "/proc/")) &&
			vfs_readlink(&task->caller, (struct vfs_path){AT_FDCWD, .text = plan->path},
				     real) > 0;

	const char *name = basename(has_real ? real : plan->path);

	/* Run as /proc/self/exe, a program is called "exe". The operator is told its own name. */
	snprintf(plan->name, sizeof(plan->name), "%.15s",
		 path.text[0] ? basename(plan->path) : name);
	snprintf(exec->loaded->name, sizeof(plan->name), "%.15s", name);
	return !by_descriptor || !(vfs_descriptor_flags(&task->caller, path.dir) & O_CLOEXEC);
}

static int check_arguments(struct task *task, const struct exec_call *call, struct exec *exec)
{
	/* The kernel counts the path that it is given, which is the loader's. */
	size_t path_size = strlen(exec->plan.path) + 1;
	size_t extra = exec->plan.prefix_size + (path_size > 32 ? path_size : 32);

	return exec_check_arguments(task, call->argv, call->envp, extra);
}

static struct exec *exec_create(void)
{
	scoped_free struct exec *exec = calloc(1, sizeof(*exec));
	struct loaded_program *image = exec ? calloc(1, sizeof(*image)) : NULL;

	if (!image)
		return NULL;
	image->references = 1;
	exec->loaded = image;
	exec->program = exec->interpreter = image->file = HOST_FD_NONE;
	return move_pointer(&exec);
}

int exec_prepare(struct task *task, const struct exec_call *call, struct exec **out)
{
	__attribute__((cleanup(exec_free))) struct exec *exec = exec_create();
	struct guest_path copy;
	const struct vfs_path path = {call->dir.nr, copy.text, !(call->flags & AT_SYMLINK_NOFOLLOW),
				      .empty_ok = call->flags & AT_EMPTY_PATH};

	if (call->flags & ~(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH))
		return -EINVAL;

	int err = exec ? guest_copy_path(task, call->path, &copy) : -ENOMEM;

	if (err == 0)
		err = open_program(task, path, exec);
	if (err == 0)
		err = plan_images(task, name_program(task, path, exec), exec);
	if (err == 0)
		err = check_arguments(task, call, exec);
	if (err == 0)
		*out = move_pointer(&exec);
	return err;
}
