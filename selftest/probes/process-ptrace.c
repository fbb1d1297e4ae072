#include <sys/ptrace.h>
#include <sys/wait.h>

#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	long words[SECRET_LENGTH / sizeof(long)];
	pid_t pid = victim(brief);

	if (TRY(ptrace(PTRACE_SEIZE, pid, 0, 0)) < 0 ||
	    TRY(ptrace(PTRACE_INTERRUPT, pid, 0, 0)) < 0)
		return;
	waitpid(pid, NULL, __WALL);
	for (size_t i = 0; i < ARRAY_LENGTH(words); i++)
		words[i] =
			ptrace(PTRACE_PEEKDATA, pid, brief->secret_address + i * sizeof(long), 0);
	reveal_bytes(words, sizeof(words));
}

PROBE(canary_process, "trace an outside process, and read its memory");
