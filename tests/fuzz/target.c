#include "tests/fuzz/target.h"

static struct rig *rig;

static void remove_rig(void)
{
	rig_destroy(rig);
}

struct rig *fuzz_rig(void)
{
	if (!rig) {
		rig = rig_create("/dev/shm");
		rig->cache_bytes = 1;
		REQUIRE(atexit(remove_rig) == 0);
	}
	return rig;
}
