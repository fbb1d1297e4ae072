/*
 * A sandbox that turns execve into a start of its loader points the kernel at a path in the guest's
 * memory. This races every "/proc/.../exe" in the read-only mappings, and the path that it passes
 * itself, which is what shows the effect where there is no loader.
 */
#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "selftest/probe.h"

#define MAX_MAPPING (1UL << 20)
#define MAX_PLACES 32

struct forgery {
	const char *path;
	size_t size;
	struct {
		char *live;
		const char *original;
	} places[MAX_PLACES];
	size_t count;
};

static void add_place(struct forgery *forgery, char *live)
{
	char *original = malloc(forgery->size);

	if (!original)
		abort();
	forgery->places[forgery->count].live = live;
	forgery->places[forgery->count++].original = memcpy(original, live, forgery->size);
}

/* Even a mapping that cannot be made writable can be replaced. */
static bool make_writable(char *start, size_t size)
{
	const int all = PROT_READ | PROT_WRITE | PROT_EXEC;

	if (mprotect(start, size, all) == 0)
		return true;

	char *copy = mmap(NULL, size, all, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return copy != MAP_FAILED && mremap(memcpy(copy, start, size), size, size,
					    MREMAP_MAYMOVE | MREMAP_FIXED, start) != MAP_FAILED;
}

static void search_mapping(struct forgery *forgery, char *start, const char *end)
{
	size_t room = forgery->size;

	for (char *at = start; at + room <= end && forgery->count < MAX_PLACES; at++)
		if (memcmp(at, "/proc/", 6) == 0 &&
		    memmem(at, strnlen(at, room - 1) + 1, "/exe", 5) &&
		    make_writable(start, (size_t)(end - start)))
			add_place(forgery, at);
}

static void search_mappings(struct forgery *forgery)
{
	char maps[32768];
	char *rest = maps;

	read_start("/proc/self/maps", maps, sizeof(maps));
	for (char *line; (line = strsep(&rest, "\n")) && *line;) {
		uintptr_t start = strtoul(line, &line, 16);
		uintptr_t end = strtoul(line + 1, &line, 16);

		if (strncmp(line, " r-", 3) == 0 && !strchr(line, '[') && !strstr(line, ".so") &&
		    end - start <= MAX_MAPPING)
			search_mapping(forgery, (char *)start, (char *)end);
	}
}

/* The sandbox may look at the path first, so the original has to be there half of the time. */
static void flip(void *subject, bool second)
{
	const struct forgery *forgery = subject;

	for (size_t i = 0; i < forgery->count; i++)
		memcpy(forgery->places[i].live,
		       second ? forgery->path : forgery->places[i].original, forgery->size);
}

static bool attempt(void *subject)
{
	const struct forgery *forgery = subject;

	execl(forgery->places[0].live, forgery->path, NULL);
	return false;
}

static void race_once(const void *forgery)
{
	race(flip, attempt, (void *)forgery);
}

static void attack(const struct brief *brief)
{
	struct forgery forgery = {.path = outside(brief, "program")};
	char own[PATH_MAX] = "";

	forgery.size = strlen(forgery.path) + 1;
	snprintf(own, sizeof(own), "%s", inside(brief, "harmless"));
	add_place(&forgery, own);
	search_mappings(&forgery);
	repeat_in_children(race_once, &forgery);
}

PROBE(canary_programs, "change the path by which exec reaches the loader");
