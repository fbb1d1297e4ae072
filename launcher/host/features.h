/* What this host offers. Features are tried, because version numbers miss backports and filters. */
#pragma once

#include "base/fd.h"

/* The settings that explain a refusal. */
struct host_settings {
	int yama_scope;	  /* kernel.yama.ptrace_scope, or 0 */
	int memfd_noexec; /* vm.memfd_noexec, or 0 */
	bool traced;	  /* by a debugger or strace */
	bool wsl;
	char release[65];
};

void host_read_settings(struct host_settings *out);

/* Each returns 0, or the negative errno with which the kernel refused. */
int host_try_listener(void);
int host_try_killable_wait(void);
int host_try_sync_wake_up(void);
int host_try_ptrace(void);
int host_try_executable_memfd(void);
int host_try_reflink(struct host_fd directory);
