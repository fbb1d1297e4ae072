/*
 * exec, in three steps. At the seccomp stop the tracer checks the program and points the call at
 * the loader. At the exec stop it checks that the loader is what runs. The loader then asks for the
 * program's descriptors.
 */
#pragma once

#include "supervisor/guest/memory.h"

/* The arguments of LOADER_REQUEST. */
struct loader_request {
	struct guest_ptr plan;
	uint64_t loader_path;
	uint64_t call_instruction;
	uint64_t stub_switch;
};

struct exec;

void exec_free(struct exec *exec);

/* With `serving` held. Sets `in_exec` if the call goes on; if it then returns, kill the task. */
void exec_on_call(struct task *task);

/*
 * At the exec stop of process `pid`. Replaces the tasks of the old program by one for the new, and
 * returns false if that must not run.
 */
bool exec_on_done(struct sandbox *sandbox, pid_t pid);

long exec_serve_loader(struct task *task, const struct loader_request *request);
