/*
 * The second half of a replacement; see replace_fds.h. Each mapping of the host's file is
 * made again, at the same place, from the copy. The guest does that itself, with injected calls.
 */
#pragma once

#include "supervisor/ptrace/request.h"

/* At the start of a replacement. */
void replace_maps_begin(void);
bool replace_maps_has_any(struct task *task);
/* Notes those of a process that is suspended, and stays so. */
void replace_maps_add(struct task *thread);
/* Replaces all that were noted, and then runs `next`. */
long replace_maps_run(struct request *request, request_step *next);
