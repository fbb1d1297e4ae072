/* The host's settings that explain why the kernel refuses a feature. */
#pragma once

#include <stdbool.h>

struct host_settings {
	int yama_scope;	  /* kernel.yama.ptrace_scope, or 0 */
	int memfd_noexec; /* vm.memfd_noexec, or 0 */
	bool traced;	  /* by a debugger or strace */
	bool wsl;
	char release[65];
};

void host_read_settings(struct host_settings *out);
