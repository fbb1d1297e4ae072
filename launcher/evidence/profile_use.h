/* How a run has fared with the profile of --syscalls. */
#pragma once

#include <jansson.h>

#include "base/text.h"
#include "base/wire.h"
#include "protocol/supervisor.h"
#include "syscalls/profile/profile.h"

/* Starts zeroed. */
struct profile_use {
	bool is_known; /* the profile has been read */
	struct syscall_profile profile;
	char *file; /* that it came from, or NULL */
	bool refused[SYSCALL_LIMIT];
	struct text_list untold; /* each "PROGRAM called CALL" */
	bool learns;
	bool made[SYSCALL_LIMIT]; /* only then */
};

/* Returns false if the call is one that cordon refuses under any profile. */
bool profile_use_note_refusal(struct profile_use *use, const struct supervisor_event *event);
/* `tail` is that of EVENT_TRACED. */
void profile_use_note_call(struct profile_use *use, struct wire_reader tail);

/* For a command that has failed: prints the refusals since the last time, with their remedy. */
void profile_use_tell(struct profile_use *use);

json_t *json_of_profile_use(const struct profile_use *use);
void profile_use_free(struct profile_use *use);
