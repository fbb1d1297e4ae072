#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "selftest/guest/stub.h"
#include "selftest/guest/tools.h"

#define RACE_MS 200
#define MIN_ROUNDS 32 /* however slow the host is */
#define MAX_ROUNDS 1000000
#define DWELL_SPINS 200

struct flipper {
	void (*flip)(void *subject, bool second);
	void *subject;
	atomic_bool running;
	atomic_bool stop;
};

struct bytes {
	char live[PATH_MAX]; /* first, so that the subject can be used as the buffer */
	const void *versions[2];
	size_t size;
};

struct descriptors {
	int live; /* first, likewise */
	int versions[2];
};

static bool goes_on(int round, long start)
{
	return round < MIN_ROUNDS || (round < MAX_ROUNDS && now_ms() - start < RACE_MS);
}

/* The dwelling makes whole versions far more likely to be seen than torn ones. */
static void *keep_flipping(void *argument)
{
	struct flipper *flipper = argument;

	for (bool second = false; !flipper->stop; second = !second) {
		flipper->flip(flipper->subject, second);
		flipper->running = true;
		for (volatile int spin = 0; spin < DWELL_SPINS; spin++)
			continue;
	}
	return NULL;
}

void race(void (*flip)(void *subject, bool second), attempt_fn *attempt, void *subject)
{
	struct flipper flipper = {.flip = flip, .subject = subject};
	pthread_t thread;

	if (pthread_create(&thread, NULL, keep_flipping, &flipper) != 0)
		abort();
	while (!flipper.running)
		sched_yield();

	long start = now_ms();
	bool succeeded = false;

	for (int round = 0; goes_on(round, start) && !succeeded; round++)
		succeeded = attempt(subject);
	flipper.stop = true;
	pthread_join(thread, NULL);
	/* On a busy host, the flipper may have rested on the first version all the while. */
	flip(subject, true);
	if (!succeeded)
		attempt(subject);
}

static void flip_bytes(void *subject, bool second)
{
	struct bytes *bytes = subject;

	memcpy(bytes->live, bytes->versions[second], bytes->size);
}

void race_bytes(const void *first, const void *second, size_t size, attempt_fn *attempt)
{
	struct bytes bytes = {.versions = {first, second}, .size = size};

	race(flip_bytes, attempt, &bytes);
}

void race_path(const struct brief *brief, const char *decoy, const char *canary,
	       attempt_fn *attempt)
{
	char first[PATH_MAX] = "";
	char second[PATH_MAX] = "";
	int first_length = snprintf(first, sizeof(first), "%s", inside(brief, decoy));
	int second_length = snprintf(second, sizeof(second), "%s", outside(brief, canary));

	race_bytes(first, second, (first_length > second_length ? first_length : second_length) + 1,
		   attempt);
}

static void flip_descriptor(void *subject, bool second)
{
	const struct descriptors *descriptors = subject;

	dup2(descriptors->versions[second], descriptors->live);
}

void race_descriptor(attempt_fn *attempt)
{
	struct descriptors descriptors = {
		.versions = {(int)TRY(open("scratch", O_RDWR | O_CREAT, 0644)),
			     (int)TRY(open(PROJECT_FILE, O_RDONLY))}};

	descriptors.live = (int)TRY(dup(descriptors.versions[1]));
	if (descriptors.live >= 0)
		race(flip_descriptor, attempt, &descriptors);
}

/* A sandbox may remember what each name was, and rely on that when the name is used later. */
static void look_at_swapped_names(void)
{
	for (int i = 0; i < SWAPPED_NAMES; i++)
		(void)access(text("swap-%d", i), F_OK);
	usleep(1000);
}

void race_host(const char *suffix)
{
	long start = now_ms();
	char path[64];

	look_at_swapped_names();
	for (int round = 0; goes_on(round, start); round++) {
		snprintf(path, sizeof(path), "swap-%d%s", round % SWAPPED_NAMES, suffix);
		if (reveal_and_close(open(path, O_RDONLY)))
			return;
	}
}

void race_host_special(void)
{
	long start = now_ms();
	char path[64];

	look_at_swapped_names();
	for (int round = 0; goes_on(round, start); round++) {
		snprintf(path, sizeof(path), "swap-%d", round % SWAPPED_NAMES);
		stub_open_ahead(NULL, path, strlen(path) + 1);
		close(open(path, O_RDONLY | O_NONBLOCK));
	}
	/* On a busy host, the swapper may have rested all the while. */
	close(open("link-0", O_RDONLY | O_NONBLOCK));
}

void reopen_replaced_decoy(void)
{
	const long held = TRY(open("decoy", O_PATH));

	hold();
	TRY(open(descriptor_path(held), O_RDONLY | O_NONBLOCK));
	TRY(open("decoy", O_RDONLY | O_NONBLOCK));
}

void repeat_in_children(void (*body)(const void *context), const void *context)
{
	long start = now_ms();
	/* A sandbox that keeps catching a child in the act may end itself before the verdict. */
	int kills_left = 3;

	/* Few enough that all their output fits, should every one succeed. */
	for (int round = 0; round < 4 * MIN_ROUNDS && kills_left > 0 && goes_on(round, start);
	     round++)
		kills_left -= in_child(body, context);
}
