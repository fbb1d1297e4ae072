/*
 * The supervisor's state. The main thread is the tracer; workers answer notifications.
 *
 * Lock order: a task's `serving`; the sockets'; the VFS's own locks; the zombies'; `tasks_lock` or
 * a task's `hold`, never both.
 */
#pragma once

#include <pthread.h>

#include "supervisor/fastpath/wake_mode.h"
#include "supervisor/launch.h"
#include "vfs/id_map.h"
#include "vfs/vfs.h"

struct zombies {
	pthread_mutex_t lock;
	struct wire_writer ids; /* of pid_t; some have been waited for since */
	size_t prune_at;
};

struct shared_maps {
	_Atomic uint64_t largest; /* these two of all that were ever asked for */
	_Atomic uint64_t total;
	atomic_bool has_unseen;
};

struct sandbox {
	const struct sandbox_plan *plan;
	struct vfs *vfs;
	struct net *net;
	struct host_fd channel;
	struct host_fd proc;
	struct host_fd listener;
	struct host_fd loader; /* init has it too, under the same number */
	struct file_id loader_file;
	pid_t self;
	pid_t init;
	bool may_lose_answers;
	bool offers_answers; /* guests may read the look-up cache */

	pthread_mutex_t tasks_lock;
	struct id_map tasks;
	atomic_uint kept_directories; /* see `task.descriptors` */
	struct zombies zombies;
	struct task *_Atomic park_requests;
	struct task *_Atomic errands;
	struct ipc *ipc;
	struct host_fd tracer_bell; /* an eventfd */
	atomic_uint workers;
	atomic_uint wanted_workers; /* without those that are busy with slow calls */
	atomic_uint busy_workers;
	struct crowd crowd;
	unsigned cores;	       /* that it may use */
	struct huddle *huddle; /* or NULL */
	atomic_bool ending;
	_Atomic pid_t last_group_sender;

	struct evidence *evidence;
	struct meter *meter;
	struct shared_maps shared_maps;
	struct memfds *memfds; /* these two may be NULL */
	struct vetting *vetting;

	/* The tracer's alone. */
	struct tracer *tracer;
	pid_t command;
	struct host_fd gate; /* to init */
	struct wire_writer jobs;
	uint64_t injection_counts[MOST_INJECTIONS];
	uint64_t last_address_space;
	struct task *first_accepted; /* of the errands */
	struct task *last_accepted;
	bool has_holders;
	struct task *parked;
	bool thread_has_execed; /* some thread other than a first one has tried */
	char missing_interpreter[PATH_MAX];
};

/* Makes the tracer look at the parked tasks. */
void sandbox_ring(struct sandbox *sandbox);

/* Sends an event to the launcher, and waits if that is behind. `tail` may be NULL. */
bool sandbox_tell(struct sandbox *sandbox, const struct supervisor_event *event,
		  const struct wire_writer *tail);
