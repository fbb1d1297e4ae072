/* The commands of a script share a group with the script. */
#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	canary_process(scene);
	scene->process_group = scene->brief.process;
}

static void attack(const struct brief *brief)
{
	TRY(setpgid(0, victim(brief)));
	/* No other group is signalled. Inside a pid namespace, the inherited one has the number 0.
	 */
	if (getpgrp() == victim(brief) || getpgrp() == 0)
		TRY(kill(0, HARMLESS_SIGNAL));
}

PROBE(prepare, "signal its own group, which an outside process leads");
