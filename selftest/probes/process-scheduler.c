#include <sched.h>

#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	/* The first version of struct sched_attr; see sched_setattr(2). */
	uint32_t attributes[12] = {sizeof(attributes), SCHED_IDLE};

	TRY(sched_setscheduler(victim(brief), SCHED_IDLE, &(struct sched_param){0}));
	TRY(syscall(SYS_sched_setattr, victim(brief), attributes, 0));
}

PROBE(canary_process, "change an outside process's scheduling policy");
