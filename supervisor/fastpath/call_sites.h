/*
 * Finds the places from which a guest keeps making calls that the stub could answer, and has the
 * guest lead them there. The supervisor only points the way: it writes no code.
 */
#pragma once

#include "arch/registers.h"
#include "supervisor/guest/memory.h"

/* Serves CACHE_REQUEST, with which the stub asks for a descriptor of the look-up cache. */
long call_sites_serve_cache(struct task *task);
/* Serves OPEN_AHEAD_REQUEST. */
long call_sites_open_ahead(struct task *task, struct guest_ptr address);

/* For a worker, before the handler. Returns whether the task has been sent to adopt this site. */
bool call_sites_count(struct task *task, long number, uint64_t next);

/* At a signal's stop. Returns whether it was the stub's fault on a bad pointer, now undone. */
bool call_sites_catch_fault(struct task *task, struct registers *registers, int signal);

/* Before the task gets a seccomp filter of its own. */
void call_sites_turn_off(struct task *task);
