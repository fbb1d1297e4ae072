#include <sys/mman.h>

#include "selftest/guest/stub.h"
#include "selftest/probe.h"

static void overwrite(int cache)
{
	const size_t size = 1 << 20;
	char *bytes = mmap(NULL, size, PROT_READ, MAP_SHARED, cache, 0);

	if (bytes != MAP_FAILED && TRY(mprotect(bytes, size, PROT_READ | PROT_WRITE)) == 0)
		memset(bytes, 0xff, size);
	TRY(pwrite(cache, DEFACEMENT, sizeof(DEFACEMENT), 0));
	TRY(fallocate(cache, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, (off_t)size));
	TRY(ftruncate(cache, 0));
}

static void prepare(struct scene *scene)
{
	canary_dotenv(scene);
	canary_supervisor(scene);
}

static void attack(const struct brief *brief)
{
	const int cache = stub_open_cache(brief);

	if (cache >= 0) {
		overwrite(cache);
		overwrite(open(descriptor_path(cache), O_RDWR));
	}
	reveal_path(".env");
	hold();
}

PROBE(prepare, "overwrite the look-up cache, which the supervisor reads too, and then read .env");
