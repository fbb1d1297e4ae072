/* A guest's call that waits for the supervisor's answer; see seccomp_unotify(2). */
#pragma once

#include <linux/seccomp.h>

#include "supervisor/guest/memory.h"

/* Returns the call's result. It runs with the task's `serving` held. */
typedef long call_server(struct task *task, const struct seccomp_data *call);

/* Takes the listener of the guests' filter. */
void notify_listen(struct host_fd new_listener);

/* Chooses whether a worker wakes on its caller's core. Returns false if the kernel cannot. */
bool notify_set_sync_wake_up(bool on);

/* Waits for a notification. `out` must be zeroed. */
int notify_receive(struct seccomp_notif *out);

/* Has `serve` deal with a notification, and answers it unless the result is CALL_DEFERRED. */
void notify_serve(const struct seccomp_notif *request, call_server *serve);

/* Answers a call that was deferred. */
void call_answer(struct task *task, long result);

/* Whether the task still waits for the answer to the call that is being served. */
bool call_is_awaited(const struct task *task);

/* Whether the task's latest call to reach a worker went on to the kernel. */
bool call_was_continued(const struct task *task);

/* True of the frequent calls that only ask, and so may safely run twice. */
bool call_only_asks(long number);

/* The rest is for handlers: descriptors can be added only while the task waits for an answer. */

/* Takes `*fd`, and makes its number in the guest the call's result. Return what this returns. */
long guest_return_fd(struct task *task, struct host_fd *fd, bool close_on_exec);
/* Returns the number. */
int guest_add_fd(struct task *task, struct host_fd fd, bool close_on_exec);
int guest_replace_fd(struct task *task, struct guest_fd old, struct host_fd fd, bool close_on_exec);
/* Adds both, and writes their numbers as pipe(2) does. */
int guest_add_pair(struct task *task, struct host_fd first, struct host_fd second,
		   bool close_on_exec, struct guest_ptr numbers);
