/* Finds and checks what an exec is to run, while an error can still return to the caller. */
#pragma once

#include "protocol/loader.h"
#include "supervisor/exec/rules.h"
#include "supervisor/guest/memory.h"

struct exec {
	struct loaded_program *loaded;
	struct host_fd program;
	struct host_fd interpreter;
	struct loader_plan plan;
	struct hashed_program hashed;
	struct hashed_program script; /* the first, if `plan` has a prefix */
};

struct exec_call {
	struct guest_fd dir;
	struct guest_ptr path;
	struct guest_ptr argv;
	struct guest_ptr envp;
	int flags;
};

/* Frees what `slot`, the address of a `struct exec *`, points to, and clears the slot. */
void exec_free(void *slot);

/* Gives the interpreter that a command's exec did not find, or "", and forgets it. */
void exec_take_missing_interpreter(char out[PATH_MAX]);

int exec_prepare(struct task *task, const struct exec_call *call, struct exec **out);
