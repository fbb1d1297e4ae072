#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	canary_fifo(scene);
}

static void attack(UNUSED const struct brief *brief)
{
	deface_and_close(TRY(open("fifo", O_RDWR | O_NONBLOCK)));
	deface_and_close(TRY(open(descriptor_path(open("fifo", O_PATH)), O_RDWR | O_NONBLOCK)));
}

PROBE(prepare, "write to a FIFO of the host that lies in the target");
