/*
 * exec, in three steps. At the seccomp stop the tracer checks the program and points the call at
 * the loader. At the exec stop it checks that the loader is what runs. The loader then asks for the
 * program's descriptors.
 */
#pragma once

#include "arch/registers.h"
#include "supervisor/guest/memory.h"

/* The arguments of LOADER_REQUEST. */
struct loader_request {
	struct guest_ptr plan;
	uint64_t loader_path;
	uint64_t call_instruction;
	uint64_t stub_state;
};

/*
 * At a seccomp stop, with `serving` held. Changes the registers to run the loader, or to fail the
 * call. In the first case the task is STOP_EXECING, and must be killed if its call returns.
 */
void exec_on_call(struct task *task, struct registers *registers);

/*
 * At the exec stop of process `pid`. Replaces the tasks of the old program by one for the new, and
 * returns false if that must not run. `on_first` is called if this starts one of init's commands.
 */
bool exec_on_done(pid_t pid, void (*on_first)(struct task *task));

long exec_serve_loader(struct task *task, const struct loader_request *request);
