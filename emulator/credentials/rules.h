/*
 * How calls change a task's credentials, after credentials(7) and capabilities(7). Each function
 * edits `own` and returns the call's result. After an error, `own` is to be thrown away.
 */
#pragma once

#include "emulator/caller/caller.h"
#include "syscalls/table/argument_structs.h"

/* Answers EMULATOR_CREDENTIALS. */
int credentials_answer(const struct caller *caller, int64_t number, const uint64_t arguments[],
		       struct wire_writer *out);

/* For a caller that has no capability, so that nothing can change. */
long serve_capset(const struct caller *caller, const struct capset_args *args);
int capabilities_take(const struct caller *caller, const struct capset_args *args,
		      struct credentials *own);

/* setuid(2), setgid(2) and their like; -ENOSYS for any other call. */
int ids_set(struct credentials *own, int64_t number, const uint64_t arguments[]);

/* What follows from a change of the user ids, which were `before`. */
void capabilities_follow_user(struct credentials *own, struct id_set before);
void capabilities_follow_file_user(struct credentials *own, uint32_t before);
int capabilities_set(struct credentials *own, uint64_t effective, uint64_t permitted,
		     uint64_t inheritable);
int capabilities_control(struct credentials *own, const uint64_t arguments[]);
