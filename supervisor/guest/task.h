/*
 * The sandbox's threads. Guests see the host's ids, which the host uses again. But an id stays
 * taken until the tracer has reaped its task, and the tracer first takes the task's `hold` and
 * marks it gone. So while a task is held, its id is safe to pass to the kernel.
 */
#pragma once

#include <sys/resource.h>

#include "supervisor/runtime/context.h"
#include "arch/x86_64/registers.h"

/* The program that an address space runs. Forked children share it. */
struct image {
	atomic_uint references;
	struct node *program;
	char name[16];
	int64_t argument_shift;		   /* how far below the kernel's the arguments start */
	_Atomic uint64_t loader_path;	   /* the address of LOADER_PATH in the loader */
	_Atomic uint64_t call_instruction; /* and of a syscall instruction */
	_Atomic uint64_t stub_switch;	   /* and of `stub_is_off` */
	atomic_bool is_linker;		   /* a dynamic linker that has yet to open its program */
	_Atomic enum vfs_git_role git_role;
	uint64_t loader_start; /* these two are only for traces and stacks */
	struct host_fd file;
};

enum park_state {
	PARK_NONE,
	PARK_REQUESTED,	   /* the call is still unanswered */
	PARK_INTERRUPTING, /* answered, and on its way to a stop */
	PARK_SLEEPING,
	PARK_RETRYING, /* sent back to make the call again */
};

struct parking {
	enum park_state state;
	uint64_t notification;
	struct call_site call;
	int64_t deadline;
	struct task *next_request;
	struct task *next_parked;
	bool listed;
};

/* A timed wait that ignored signals keep starting afresh. */
struct restarted_wait {
	struct call_site call;
	int64_t first;
	int64_t last;
};

enum detention_state {
	DETENTION_NONE,
	DETENTION_WANTED,
	DETENTION_STOPPED,
	DETENTION_ENTERING, /* a call of the tracer's */
	DETENTION_LEAVING,
};

struct detention {
	enum detention_state state;
	bool borrowed; /* the next two are what it is to go on with */
	struct registers registers;
	uint64_t mask;
	_Atomic pid_t holder;	/* the guest thread that has attached to it */
	atomic_bool unreported; /* to the holder's wait4 */
};

struct task;
typedef long errand_work(struct task *caller, const uint64_t arguments[4]);

struct errand {
	errand_work *work;
	uint64_t arguments[4];
	uint64_t notification;
	bool accepted;
	struct task *next;
};

struct site_count {
	uint64_t next; /* the address after the call */
	uint64_t calls;
};

struct replacement {
	struct host_fd file; /* borrowed */
	int number;
	bool close_on_exec;
	bool pending;
};

/* The call that it is in, while every call stops at the tracer. */
struct traced_call {
	struct registers entry;
	bool is_running; /* between the two stops of a call that is not cordon's own */
	bool is_open;	 /* its start has been reported, and its end has not */
	long restart;	 /* the kernel's mark, if it is to be made again; else 0 */
	int injected;	 /* an errno */
	bool denied;
};

struct task {
	struct sandbox *sandbox;
	pid_t tid;
	pid_t pid;
	struct image *image; /* NULL for init, and for the command before its exec */
	struct vfs_caller caller;
	atomic_uint references;
	atomic_bool undumpable;
	atomic_bool
		filtered; /* its process has, or has tried to add, a seccomp filter of its own */
	uint64_t address_space;	      /* equal for tasks that share one */
	struct detention detention;   /* the tracer's */
	_Atomic uint64_t clone_flags; /* of its latest clone */
	atomic_bool clones_in_huddle;
	atomic_bool awaits_child; /* which has been counted already */

	pthread_mutex_t hold;
	bool gone;
	struct thread_name *name; /* if it has been named through /proc */
	bool id_in_doubt; /* an exec by a thread other than the first frees its id unannounced */
	struct host_fd descriptors; /* its fd/ in /proc, once that is much used */
	unsigned descriptor_lookups;

	pthread_mutex_t serving; /* held for a call or a stop; guards the rest */
	uint64_t notification;
	struct host_fd reply_fd;
	bool reply_closes_on_exec;
	bool continued; /* its latest call to reach a worker went on to the kernel */
	struct vfs_wait wait;
	struct parking parking;
	struct errand errand;
	atomic_bool has_errand; /* from the request until the tracer is done with it */
	struct replacement replacement;
	struct restarted_wait restarted;
	struct site_count sites[12];
	struct turns turns;
	struct traced_call traced;
	struct exec *exec; /* from the call until the loader has asked for it */
	bool in_exec;	   /* the rewritten call is running */
	bool reported_stop;
};

void image_release(struct image *image);

static inline const char *task_program(const struct task *task)
{
	return task->image ? task->image->name : "cordon";
}

/* Enters a task in the table. It takes `context`, and a reference to `image`. */
struct task *task_create(struct sandbox *sandbox, pid_t tid, pid_t pid, struct vfs_context *context,
			 struct image *image);
/* Takes it out of the table. Its id may be used again after this. */
void task_retire(struct task *task);

/* A new reference, or NULL. */
struct task *task_find(struct sandbox *sandbox, pid_t tid);
void task_release(struct task **task);
#define scoped_task __attribute__((cleanup(task_release))) struct task *
/*
 * For a task that turned out to be gone, perhaps only because an exec has put a new one in its
 * place. Swaps the reference for one to the new task, or for NULL.
 */
bool task_move_to_successor(struct task **task);

/* As task_find(), and holds the task. */
struct task *task_hold(struct sandbox *sandbox, pid_t tid);
void task_unhold(struct task **task);
#define scoped_held_task __attribute__((cleanup(task_unhold))) struct task *

/* The host's /proc/ID/`name`. Nothing here makes sure that the id is a guest's. */
int process_open_proc(struct sandbox *sandbox, pid_t id, const char *name, int flags,
		      struct host_fd *out);

/* The host's /proc/TID/`name`. */
int task_open_proc(struct task *task, const char *name, int flags, struct host_fd *out);
int task_stat_proc(struct task *task, const char *name, struct statx *out);
int task_stat_descriptor(struct task *task, int number, struct statx *out);
/* The soft limit; 0 if the task is gone. */
rlim_t task_limit(struct task *task, int resource);
/* Returns the length of the text, which the caller frees. */
int task_read_proc(struct task *task, const char *name, char **out);

enum {
	TASKS_PROCESSES = 0,
	TASKS_ALL = -1,
};

/* Appends pid_t values. `which` is one of the above, or a process whose threads are wanted. */
void tasks_list(struct sandbox *sandbox, pid_t which, struct wire_writer *out);
size_t tasks_count(struct sandbox *sandbox);
bool tasks_has_live(struct sandbox *sandbox, pid_t tid);
void tasks_set_filtered(struct sandbox *sandbox, pid_t pid);
void tasks_set_undumpable(struct sandbox *sandbox, pid_t pid, bool undumpable);
