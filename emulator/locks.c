#include "emulator/locks.h"

#include <inttypes.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "protocol/emulator.h"

static bool take(struct wire_reader *facts, void *out, size_t size)
{
	const void *bytes = wire_get_raw(facts, size);

	if (bytes)
		memcpy(out, bytes, size);
	return bytes;
}

void locks_write(struct wire_reader facts, struct wire_writer *out)
{
	struct lock_fact lock;

	for (int number = 1; take(&facts, &lock, sizeof(lock)); number++) {
		const char *style = lock.pid < 0 ? "OFDLCK" : "POSIX ";

		wire_print(out, "%d: %s ADVISORY  %s %d %02x:%02x:%" PRIu64 " %" PRId64, number,
			   lock.is_flock ? "FLOCK " : style, lock.is_exclusive ? "WRITE" : "READ",
			   lock.pid, major(lock.file.device), minor(lock.file.device),
			   lock.file.inode, lock.first);
		if (lock.last == INT64_MAX)
			wire_print(out, " EOF\n");
		else
			wire_print(out, " %" PRId64 "\n", lock.last);
	}
}
