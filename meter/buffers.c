#include "meter/buffers.h"

#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>

#include "arch/machine.h"
#include "base/id_map.h"
#include "base/scoped.h"
#include "base/text.h"
#include "meter/accounts.h"
#include "meter/sockets.h"

#define USUAL_PIPE_BYTES (16 * (uint64_t)PAGE_BYTES)
/* Its own structures, and the pages that it keeps for the next write. */
#define EMPTY_PIPE_BYTES (2 * (uint64_t)PAGE_BYTES + 2048)

/* Sets of inode numbers. */
struct registry {
	struct id_map pipes;
	struct id_map sockets;
	size_t entries;
};

static void add_inode(struct id_map *set, uint64_t data)
{
	if (id_map_put(set, (struct file_id){.inode = data >> 1}, set) < 0)
		abort();
}

static void read_registry(struct registry *out)
{
	static const char label[] = " data:";
	scoped_free char *path = text_format("/proc/self/fdinfo/%d", METER_BUFFERS_FD);
	scoped_free char *text = account_read(path);
	const char *end = text + strlen(text);

	for (char *at = text; (at = memmem(at, (size_t)(end - at), label, strlen(label)));) {
		const uint64_t data = strtoull(at + strlen(label), &at, 16);

		add_inode(data & 1 ? &out->sockets : &out->pipes, data);
		out->entries++;
	}
}

/* A pipe that has lost its readers does not show whether it is empty. */
static uint64_t count_pipes_in_use(size_t entries)
{
	scoped_free struct epoll_event *events = must_have(calloc(entries, sizeof(*events)));
	const int count = epoll_wait(METER_BUFFERS_FD, events, (int)entries, 0);
	struct id_map used = {0};

	for (int i = 0; i < count; i++) {
		if (!(events[i].data.u64 & 1) && (events[i].events & (EPOLLIN | EPOLLERR)))
			add_inode(&used, events[i].data.u64);
	}

	const uint64_t result = used.count;

	id_map_free(&used);
	return result;
}

static uint64_t largest_pipe(uint32_t sizes)
{
	uint64_t size = USUAL_PIPE_BYTES;

	while (size < sizes)
		size *= 2;
	return MIN(size, account_setting("/proc/sys/fs/pipe-max-size", size));
}

/* Only a holder of a pipe can ask how full it is, so one that is not empty counts as full. */
static uint64_t measure_pipes(const struct registry *registry,
			      const struct meter_question *question)
{
	const uint64_t used = registry->pipes.count ? count_pipes_in_use(registry->entries) : 0;
	const uint64_t resized = MIN(used, question->pipes_resized);

	return registry->pipes.count * EMPTY_PIPE_BYTES + (used - resized) * USUAL_PIPE_BYTES +
	       (resized ? resized * largest_pipe(question->pipe_sizes) : 0);
}

uint64_t buffers_measure(const struct meter_question *question)
{
	struct registry registry = {0};

	read_registry(&registry);

	const uint64_t bytes =
		measure_pipes(&registry, question) + sockets_measure(&registry.sockets);

	id_map_free(&registry.pipes);
	id_map_free(&registry.sockets);
	return bytes;
}
