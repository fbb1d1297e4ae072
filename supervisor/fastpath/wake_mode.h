/*
 * Chooses how workers are woken. SYNC_WAKE_UP keeps a call and its answer on one core, which is ten
 * times as fast as waking an idle one. But when there are guests for every core it herds them onto
 * the same, and then there is no idle core to wake either.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Races between workers can only make these counts a little wrong. */
struct crowd {
	unsigned cores; /* 0 where there is no choice */
	_Atomic int64_t period;
	_Atomic int64_t last_crowded; /* a period */
	_Atomic pid_t last_caller;
	atomic_uint rivals;
	atomic_bool is_sync;
};

/* A task's part in that. */
struct turns {
	int64_t period;
	unsigned count;
};

struct sandbox;
struct task;

/* Returns whether the kernel offers the choice. */
bool crowd_start(struct sandbox *sandbox);
void crowd_note_call(struct task *task);
