/*
 * The sandbox's threads. Guests see the host's ids, which the host uses again. But an id stays
 * taken until the tracer has reaped its task, and the tracer first takes the task's hold, a lock,
 * and marks it gone. So while a task is held, its id is safe to pass to the kernel.
 */
#pragma once

#include <string.h>
#include <sys/resource.h>

#include "arch/tracee.h"
#include "base/vector.h"
#include "supervisor/runtime/context.h"

/* The program that an address space runs. Forked children share it. */
struct loaded_program {
	atomic_uint references;
	struct node *node; /* NULL for a memfd */
	char name[16];
	_Atomic uint64_t loader_path;	   /* the address of LOADER_PATH in the loader */
	_Atomic uint64_t call_instruction; /* the address of a syscall instruction in the loader */
	_Atomic uint64_t stub_state;	   /* the address of the loader's */
	_Atomic int64_t guessed_at;	   /* when files were last opened ahead for it, or 0 */
	_Atomic uint64_t plan;		   /* the address of its `struct loader_plan` */
	atomic_bool is_linker;		   /* a dynamic linker that has yet to open its program */
	_Atomic enum vfs_git_role git_role;
	uint64_t loader_start; /* set only while calls are traced */
	struct host_fd file;   /* likewise, and with --core-dir */
};

/* What every module may know of a task. The rest belongs to one module each; see TASK_LOCAL. */
struct task {
	pid_t tid;
	pid_t pid;
	struct loaded_program *loaded;	/* NULL for init, and for a command before its exec */
	_Atomic uint64_t address_space; /* equal for tasks that share one */
	atomic_bool undumpable;
	atomic_bool filtered;	      /* its process has tried to add a seccomp filter of its own */
	atomic_bool traps_ids;	      /* it has the filter of loader/id_filter.h */
	_Atomic uint64_t clone_flags; /* of its latest clone */
	struct lock serving; /* held by a worker for a call, and by the tracer for a stop */
	struct vfs_caller caller;
	struct vfs_wait wait; /* guarded by `serving` */
	struct tracee tracee; /* the tracer's alone */
};

/*
 * Gives the file that uses it a `type` of its own in every task, and a function `accessor(task)`
 * that points to it. It starts zeroed. `release`, which may be NULL, is called with that pointer
 * when the task is freed. The room is reserved before main() runs.
 */
#define TASK_LOCAL(type, accessor, release)                                          \
	static struct task_local accessor##_slot = {sizeof(type), release, 0, NULL}; \
	__attribute__((constructor)) static void accessor##_reserve(void)            \
	{                                                                            \
		task_local_reserve(&accessor##_slot);                                \
	}                                                                            \
	static inline __typeof__(type) *accessor(const struct task *task)            \
	{                                                                            \
		return (void *)((char *)task + accessor##_slot.offset);              \
	}                                                                            \
	_Static_assert(_Alignof(type) <= _Alignof(max_align_t), "malloc() aligns it")

struct task_local {
	size_t size;
	void (*release)(void *state);
	size_t offset;
	struct task_local *next;
};

void task_local_reserve(struct task_local *local);

void loaded_program_release(struct loaded_program *program);

static inline const char *task_program_name(const struct task *task)
{
	return task->loaded ? task->loaded->name : "cordon";
}

static inline const struct credentials *task_credentials(const struct task *task)
{
	return vfs_credentials_of(task ? &task->caller : NULL);
}

/* Enters a task in the table. It takes `context`, and a reference to `program`. */
struct task *task_create(pid_t tid, pid_t pid, struct vfs_context *context,
			 struct loaded_program *program);
/* Marks a task gone, and takes it out of the table. Its id may be used again after this. */
void task_retire(struct task *task);
bool task_is_gone(const struct task *task);
/* Stops all use of the task's id. An exec by any thread but the first frees its id unannounced. */
void task_disown_id(struct task *task);

/* Returns a new reference, or NULL. */
struct task *task_find(pid_t tid);
struct task *task_retain(struct task *task);
void task_release(struct task **task);
#define scoped_task __attribute__((cleanup(task_release))) struct task *
/*
 * For a task that turned out to be gone, perhaps only because an exec has put a new one in its
 * place. Swaps the reference for one to the new task, or for NULL.
 */
void task_move_to_successor(struct task **task);

/* As task_find(), and holds the task. */
struct task *task_hold(pid_t tid);
void task_unhold(struct task **task);
#define scoped_held_task __attribute__((cleanup(task_unhold))) struct task *

/* Holds a task that the caller has already. Returns a reference, or NULL if its id is unsafe. */
struct task *task_try_hold(struct task *task);

/* Opens the host's /proc/ID/`name`. Nothing here makes sure that the id is a guest's. */
int process_open_proc(pid_t id, const char *name, int flags, struct host_fd *out);

/* Each of these works on the host's /proc/TID/`name`, and gives -ESRCH if the task is gone. */
int task_open_proc(struct task *task, const char *name, int flags, struct host_fd *out);
int task_stat_proc(struct task *task, const char *name, struct statx *out);
int task_stat_descriptor(struct task *task, int number, struct statx *out);
/* Returns the length of the text, which the caller frees. */
int task_read_proc(struct task *task, const char *name, char **out);
int task_append_proc(struct task *task, const char *name, struct wire_writer *out);

/* Returns the soft limit, or 0 if the task is gone. */
rlim_t task_limit(struct task *task, int resource);

enum {
	TASKS_PROCESSES = 0, /* the first thread of each process */
	TASKS_ALL = -1,
};

/* `which` is one of the above, or a process whose threads are wanted. The caller frees the list. */
struct pid_list tasks_list(pid_t which);

struct task_cursor {
	struct pid_list ids;
	size_t next;
	struct task *task;
};

/* Visits the tasks of tasks_list() that are still there, as `each.task`, with no lock held. */
#define for_each_task(each, which)                                                              \
	for (__attribute__((cleanup(                                                            \
		     task_cursor_close))) struct task_cursor each = {.ids = tasks_list(which)}; \
	     task_cursor_advance(&(each));)

bool task_cursor_advance(struct task_cursor *cursor);
void task_cursor_close(struct task_cursor *cursor);

size_t tasks_count(void);
bool tasks_has_live(pid_t tid);

static inline bool task_runs(const struct task *task, const char *program)
{
	return strcmp(task_program_name(task), program) == 0;
}
