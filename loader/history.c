#include "loader/history.h"

#include "loader/stub.h"

/* The part of the history that was asked for last. */
static volatile struct {
	uint32_t start;
	uint32_t end;
	uint32_t round;
} asked;

void history_start(uint32_t round)
{
	asked.end = stub_plan.guessed;
	asked.round = round;
}

static uint32_t after(const struct cache_history *history, uint32_t at, uint32_t size)
{
	while (at < size && history->paths[at])
		at++;
	return at + 1;
}

static bool is_at(const struct cache_history *history, uint32_t at, uint32_t size, const char *path)
{
	for (; at < size && history->paths[at] == *path; at++) {
		if (!*path++)
			return true;
	}
	return false;
}

/* A path can be there many times, so the search begins where the program has got to. */
static uint32_t find(const struct cache_history *history, uint32_t size, const char *path)
{
	const uint32_t start = asked.start;

	if (is_at(history, asked.end, size, path))
		return asked.end;
	for (uint32_t at = start; at < size; at = after(history, at, size)) {
		if (is_at(history, at, size, path))
			return at;
	}
	for (uint32_t at = 0; at < start; at = after(history, at, size)) {
		if (is_at(history, at, size, path))
			return at;
	}
	return size;
}

unsigned history_guess(const char *path, uint32_t round, unsigned most,
		       struct open_ahead_request *out)
{
	if (!stub_plan.history || stub_cache->epoch != stub_plan.epoch)
		return 0;

	const struct cache_history *history = cache_at(stub_cache, stub_plan.history);
	const uint32_t size = history->size % sizeof(history->paths);
	const uint32_t start = find(history, size, path);
	uint32_t end = start;
	unsigned count = 0;

	/* Then the supervisor has left it out. */
	if (start == size || (round == asked.round && start >= asked.start && start < asked.end))
		return 0;
	for (; end < size && count < most && count < OPEN_AHEAD_MOST_FILES; count++) {
		const uint32_t next = after(history, end, size);

		if (next - start > OPEN_AHEAD_MOST_BYTES)
			break;
		end = next;
	}
	asked.start = start;
	asked.end = end;
	asked.round = round;
	out->names = (uint64_t)&history->paths[start];
	out->size = end - start;
	return count;
}
