/*
 * Anonymous shared memory, under --memory. A region keeps all of its pages while any part of it is
 * mapped, and /proc shows only that part. So the tracer sees each one made, and notes its size.
 */
#pragma once

#include "arch/registers.h"
#include "supervisor/runtime/context.h"

/* The flags of such an mmap(2). Init loads a filter that stops those calls at the tracer. */
#define SHARED_ANONYMOUS (MAP_SHARED | MAP_ANONYMOUS)

/* At a seccomp stop, under --memory. Returns false if it is for another call. */
bool shared_maps_on_call(const struct call_site *call);
/* A guest has /dev/zero open to read and write, and can make regions of any size unseen. */
void shared_maps_note_zero(void);

/* The most that this many regions can hold. */
uint64_t shared_maps_bound(uint64_t regions);
