/*
 * Anonymous shared memory, under --memory. A region keeps all of its pages while any part of it is
 * mapped, and /proc shows only that part. So the tracer sees each one made, and notes its size.
 */
#pragma once

#include "supervisor/guest/task.h"

/* For init, before the guests' filter, which would stop this very call. */
int shared_maps_load_filter(const struct sandbox_plan *plan);

/* At a seccomp stop. Returns false if it is for another call. */
bool shared_maps_on_call(struct task *task);
/* A guest has /dev/zero open to read and write, and can make regions of any size unseen. */
void shared_maps_note_zero(struct sandbox *sandbox);

/* The most that this many regions can hold. */
uint64_t shared_maps_bound(const struct sandbox *sandbox, uint64_t regions);
