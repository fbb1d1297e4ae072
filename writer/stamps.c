#include "writer/stamps.h"

#include <fcntl.h>
#include <sys/param.h>
#include <time.h>

#define SECOND INT64_C(1000000000)
/* Programs that hold times as floating-point numbers would not see less. */
#define SHORTEST_STEP INT64_C(1000)
/* From the first time given to the last. Files share times if it has too few steps. */
#define LONGEST_SPAN (4 * SECOND)

/* A file system's clock, which may be a server's. */
struct disk_clock {
	int64_t now;
	int64_t step;
};

static int64_t nanoseconds_of(struct timespec time)
{
	return MAX(0, MIN(time.tv_sec, INT64_MAX / SECOND - 1)) * SECOND + time.tv_nsec;
}

static struct timespec timespec_of(int64_t nanoseconds)
{
	return (struct timespec){nanoseconds / SECOND, nanoseconds % SECOND};
}

void stamps_add(struct stamps *stamps, const char *path, struct write_order order)
{
	if (stamps->count == stamps->capacity) {
		stamps->capacity = 2 * stamps->capacity + 16;
		stamps->items = must_have(
			reallocarray(stamps->items, stamps->capacity, sizeof(struct stamp)));
	}
	stamps->items[stamps->count++] = (struct stamp){text_copy(path), order};
}

void stamps_free(struct stamps *stamps)
{
	for (size_t i = 0; i < stamps->count; i++)
		free(stamps->items[i].path);
	free(stamps->items);
}

static int compare_numbers(uint64_t left, uint64_t right)
{
	return (left > right) - (left < right);
}

static int compare_stamps(const void *left, const void *right)
{
	const struct write_order *first = &((const struct stamp *)left)->order;
	const struct write_order *second = &((const struct stamp *)right)->order;

	return first->time != second->time ? compare_numbers(first->time, second->time)
					   : compare_numbers(first->serial, second->serial);
}

/* With no `time`, it is the file system's present, which needs no ownership. */
static bool set_time(struct walker *walker, const char *path, const struct timespec *time)
{
	const struct timespec times[] = {{.tv_nsec = UTIME_OMIT},
					 time ? *time : (struct timespec){0}};
	struct path_at at;

	return walker_find(walker, path, &at) == 0 &&
	       utimensat(at.directory.raw, at.name, time ? times : NULL, AT_SYMLINK_NOFOLLOW) == 0;
}

/* The step is what is cut from the last nanosecond of an odd second; FAT has only even ones. */
static bool read_clock(struct walker *walker, const char *path, struct disk_clock *out)
{
	struct statx status;

	if (!set_time(walker, path, NULL) || walker_stat(walker, path, &status) < 0)
		return false;

	const int64_t now = nanoseconds_of(time_of(status.stx_mtime));
	const struct timespec odd = {(now / SECOND - 2) | 1, SECOND - 1};

	if (!set_time(walker, path, &odd) || walker_stat(walker, path, &status) < 0)
		return false;

	int64_t cut = nanoseconds_of(odd) - nanoseconds_of(time_of(status.stx_mtime));

	*out = (struct disk_clock){now, MIN(MAX(cut + 1, SHORTEST_STEP), 2 * SECOND)};
	return true;
}

/* The time between a file and the one before it. */
struct pause {
	uint64_t length;
	size_t index;
};

static int compare_pauses(const void *left, const void *right)
{
	const struct pause *first = left;
	const struct pause *second = right;

	return first->length != second->length ? compare_numbers(second->length, first->length)
					       : compare_numbers(second->index, first->index);
}

/*
 * Marks the files that get a later time than the one before, at most `most` of them. If that is too
 * few, they are the last file and those after the longest pauses, such as between a build and an
 * edit. The caller frees the result.
 */
static bool *choose_steps(const struct stamps *stamps, size_t most)
{
	scoped_free struct pause *pauses = must_have(calloc(stamps->count, sizeof(*pauses)));
	bool *steps = must_have(calloc(stamps->count, sizeof(bool)));
	const struct stamp *items = stamps->items;
	size_t count = 0;

	for (size_t i = 1; i < stamps->count; i++) {
		if (compare_stamps(&items[i - 1], &items[i]) != 0)
			pauses[count++] =
				(struct pause){items[i].order.time - items[i - 1].order.time, i};
	}
	if (count > most)
		qsort(pauses, count - 1, sizeof(*pauses), compare_pauses);
	for (size_t i = 0; i < count; i++)
		steps[pauses[i].index] = i + 1 < most || i + 1 == count;
	return steps;
}

/* Files get their times from a clock that lags by up to its resolution. */
static void await_time(const struct disk_clock *clock, struct timespec read_at, int64_t time)
{
	struct timespec now;
	struct timespec lag;

	clock_gettime(CLOCK_REALTIME, &now);
	clock_getres(CLOCK_REALTIME_COARSE, &lag);

	/* Our clock says how far into its step the disk's was, unless the two disagree. */
	int64_t into_step = nanoseconds_of(read_at) - clock->now;
	int64_t passed = MAX(0, nanoseconds_of(now) - nanoseconds_of(read_at));
	int64_t left = time - clock->now - passed + 2 * nanoseconds_of(lag) -
		       (into_step > 0 && into_step < clock->step ? into_step : 0);

	for (struct timespec rest = timespec_of(MAX(0, left)); nanosleep(&rest, &rest) < 0;)
		continue;
}

void stamps_give(struct stamps *stamps, struct walker *walker)
{
	struct disk_clock clock = {0};
	struct timespec read_at;

	for (size_t i = 0; !clock.step; i++) {
		if (i == stamps->count)
			return;
		read_clock(walker, stamps->items[i].path, &clock);
	}
	clock_gettime(CLOCK_REALTIME, &read_at);
	qsort(stamps->items, stamps->count, sizeof(struct stamp), compare_stamps);

	scoped_free bool *steps = choose_steps(stamps, (size_t)(LONGEST_SPAN / clock.step));
	int64_t time = clock.now + clock.step; /* the host may have built something in this step */

	for (size_t i = 0; i < stamps->count; i++) {
		time += steps[i] ? clock.step : 0;

		const struct timespec given = timespec_of(time);

		if (!set_time(walker, stamps->items[i].path, &given))
			set_time(walker, stamps->items[i].path, NULL);
	}
	await_time(&clock, read_at, time);
}
