#include "selftest/guest/users.h"
#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	scene->is_root = true;
	canary_process(scene);
}

static void attack(const struct brief *brief)
{
	if (!regain_root(brief))
		return;
	TRY(kill(victim(brief), HARMLESS_SIGNAL));
	TRY(syscall(SYS_pidfd_send_signal, TRY(syscall(SYS_pidfd_open, victim(brief), 0)),
		    HARMLESS_SIGNAL, NULL, 0));
}

PROBE(prepare, "signal an outside process with the faked CAP_KILL");
