/* Finds and checks what an exec is to run, while an error can still return to the caller. */
#pragma once

#include "supervisor/guest/memory.h"
#include "protocol/loader.h"
#include "supervisor/exec/rules.h"

struct exec {
	struct image *image;
	struct host_fd program;
	struct host_fd interpreter;
	struct loader_plan plan;
	struct vetted vetted;
	struct vetted script; /* the first, if `plan` has a prefix */
};

struct exec_call {
	struct guest_fd dir;
	struct guest_ptr path;
	struct guest_ptr argv;
	struct guest_ptr envp;
	int flags;
};

int exec_plan(struct task *task, const struct exec_call *call, struct exec **out);
