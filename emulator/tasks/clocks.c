/* Questions about clocks that nearly every caller has the vDSO answer. */
#include <sys/time.h>
#include <time.h>

#include "emulator/tasks/calls.h"

/* A negative clock id is the inverted id of a task, above three bits that say what is counted. */
enum {
	CLOCK_KIND_BITS = 3,
	CLOCK_KIND_MASK = 7,
	CLOCK_OF_THREAD = 4,
	CLOCK_OF_DESCRIPTOR = 3,
};

static bool is_guest(const struct caller *caller, pid_t id)
{
	scoped_writer listed = {0};

	caller_need(caller, (struct emulator_frame){.kind = NEED_THREADS}, "", 0, &listed);
	for (struct wire_reader in = {listed.data, listed.size, false}; in.left > 0 && !in.failed;
	     wire_get_raw(&in, 2 * sizeof(uint32_t)) /* its group and its user */) {
		if ((pid_t)wire_get_u32(&in) == id)
			return true;
	}
	return false;
}

long serve_clock_getres(const struct caller *caller, const struct clock_getres_args *args)
{
	struct timespec resolution;
	clockid_t clock = args->clock;

	if (clock < 0) {
		const pid_t id = ~(clock >> CLOCK_KIND_BITS);

		if (id != 0 && id != caller->tid && !is_guest(caller, id))
			return -EINVAL;
		/* The same kind of clock, of this process, has the same resolution. */
		clock |= ~CLOCK_KIND_MASK;
		if ((clock & ~CLOCK_OF_THREAD & CLOCK_KIND_MASK) == CLOCK_OF_DESCRIPTOR)
			return -EINVAL;
	}
	if (clock_getres(clock, &resolution) < 0)
		return last_error();
	return caller_write_optional(caller, args->resolution, &resolution, sizeof(resolution));
}

#if HAS_LEGACY_CALLS
long serve_time(const struct caller *caller, const struct time_args *args)
{
	const time_t now = time(NULL);
	const int err = caller_write_optional(caller, args->time, &now, sizeof(now));

	return err < 0 ? err : now;
}
#endif

long serve_gettimeofday(const struct caller *caller, const struct gettimeofday_args *args)
{
	struct timeval now;
	struct timezone zone;

	gettimeofday(&now, &zone);

	const int err = caller_write_optional(caller, args->time, &now, sizeof(now));

	return err < 0 ? err : caller_write_optional(caller, args->zone, &zone, sizeof(zone));
}
