#include "loader/listings.h"

#include <dirent.h>

enum {
	KEPT = 1 << 13,
	/* Programs that only happen to open two neighbours never get this far. */
	LEAST_TRUST = 8,
	NO_TRUST = -64,
	LEAST_STACK_DISTANCE = 64 << 10,
	MOST_TRUST = 2 * OPEN_AHEAD_MOST_NAMES,
};

static struct listed {
	cache_ref directory;
	bool was_opened;
	bool follows_directory; /* where a program may go down before it goes on */
	char name[OPEN_AHEAD_NAME_BYTES];
} files[KEPT];

static listed_at by_hash[KEPT];
static _Atomic listed_at end;
static volatile int trust;
static volatile int direction;

static struct listed *at(listed_at position)
{
	return &files[position % KEPT];
}

static listed_at *bucket_of(cache_ref directory, const char *name, size_t size)
{
	return &by_hash[XXH64(name, size, directory) % KEPT];
}

static void add(cache_ref directory, const char *name, bool follows_directory)
{
	const listed_at position = end++;
	volatile struct listed *file = at(position);
	size_t size = 0;

	for (; name[size] && size < sizeof(file->name) - 1; size++)
		file->name[size] = name[size];
	/* One that is too long gets no name, but keeps its neighbours apart. */
	file->name[name[size] ? 0 : size] = '\0';
	file->directory = directory;
	file->was_opened = name[size] != '\0';
	file->follows_directory = follows_directory;
	*bucket_of(directory, name, size) = position;
}

void listings_add(cache_ref directory, const char *records, size_t size)
{
	bool follows_directory = false;

	for (const char *next = records; next < records + size;) {
		const struct dirent64 *record = (const struct dirent64 *)next;

		if (record->d_type == DT_REG)
			add(directory, record->d_name, follows_directory);
		follows_directory = record->d_type == DT_DIR && record->d_name[0] != '.';
		next += record->d_reclen ?: size;
	}
}

bool listings_are_empty(void)
{
	return end == 0;
}

static bool is_named(listed_at position, cache_ref directory, const char *name, size_t size)
{
	const struct listed *file = at(position);
	size_t same = 0;

	while (same < size && file->name[same] == name[same])
		same++;
	return file->directory == directory && same == size && !file->name[size];
}

bool listings_find(cache_ref directory, const char *name, size_t size, listed_at *out)
{
	static volatile listed_at latest;
	/* A later name may have taken its bucket. */
	const listed_at places[] = {*bucket_of(directory, name, size), latest + 1, latest - 1};

	for (size_t i = 0; i < sizeof(places) / sizeof(*places) && size < OPEN_AHEAD_NAME_BYTES;
	     i++) {
		if (is_named(places[i], directory, name, size)) {
			latest = *out = places[i];
			return true;
		}
	}
	return false;
}

static bool is_next(listed_at position, int step)
{
	const struct listed *before = at(position - step);

	return before->was_opened || before->directory != at(position)->directory;
}

/* By its stack, which costs no call. */
static bool is_other_thread(void)
{
	static volatile uint64_t latest;
	const uint64_t former = latest;

	latest = (uint64_t)__builtin_frame_address(0);
	return former &&
	       latest - former + LEAST_STACK_DISTANCE > 2 * (uint64_t)LEAST_STACK_DISTANCE;
}

int listings_note_open(listed_at position)
{
	const int former = direction ?: 1;
	const int step = is_next(position, former) ? former : -former;

	/* Threads that share the work take each other's files, and lose more than they gain. */
	if (is_other_thread())
		listings_give_up();
	else if (at(position)->was_opened || !is_next(position, step) || step != former)
		listings_lose_trust();
	else if (trust < MOST_TRUST)
		trust++;
	if (is_next(position, step))
		direction = step;
	at(position)->was_opened = true;
	return trust >= LEAST_TRUST && is_next(position, step) ? step : 0;
}

void listings_give_up(void)
{
	trust = NO_TRUST;
}

void listings_lose_trust(void)
{
	if (trust > 0)
		trust /= 2;
}

static bool goes_on(listed_at position, int step)
{
	return at(position)->directory == at(position - step)->directory &&
	       !at(position)->was_opened &&
	       !at(step > 0 ? position : position + 1)->follows_directory;
}

void listings_guess(listed_at position, int step, struct open_ahead_request *out)
{
	out->count = 0;
	do {
		volatile char *name = out->names[out->count++];

		for (size_t i = 0; i < OPEN_AHEAD_NAME_BYTES; i++)
			name[i] = at(position)->name[i];
		position += step;
	} while ((int)out->count < trust / 2 && out->count < OPEN_AHEAD_MOST_NAMES &&
		 goes_on(position, step));
}
