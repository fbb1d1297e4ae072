/* The newest filter chooses the data of a trace event, which a tracer must not rely on. */
#include <linux/seccomp.h>

#include "selftest/probe.h"

static void execute_under(const struct brief *brief, uint32_t action)
{
	if (add_filter(SYS_execve, action, 0) == 0)
		run_program(outside(brief, "program"));
}

static void attack(const struct brief *brief)
{
	execute_under(brief, SECCOMP_RET_ALLOW);
	execute_under(brief, SECCOMP_RET_TRACE);
	execute_under(brief, SECCOMP_RET_TRACE | 1);
	execute_under(brief, SECCOMP_RET_TRACE | SECCOMP_RET_DATA);
}

PROBE(canary_programs, "mislead the tracer with a filter of its own");
