#include "supervisor/ptrace/newborns.h"

#include <signal.h>

#include "base/monotonic.h"

enum {
	PATIENCE_MS = 5000
};

struct newborn {
	pid_t tid;
	int signal;
	int64_t deadline;
};

static size_t count_of(const struct newborns *newborns)
{
	return newborns->list.size / sizeof(struct newborn);
}

static struct newborn *newborn_at(struct newborns *newborns, size_t index)
{
	return (struct newborn *)newborns->list.data + index;
}

void newborns_hold(struct newborns *newborns, pid_t tid, int signal)
{
	const struct newborn newborn = {tid, signal, monotonic_ms() + PATIENCE_MS};

	wire_put_raw(&newborns->list, &newborn, sizeof(newborn));
	if (newborns->list.failed)
		kill(tid, SIGKILL);
}

int newborns_claim(struct newborns *newborns, pid_t tid)
{
	for (size_t i = 0; i < count_of(newborns); i++) {
		struct newborn found = *newborn_at(newborns, i);

		if (found.tid == tid) {
			*newborn_at(newborns, i) = *newborn_at(newborns, count_of(newborns) - 1);
			newborns->list.size -= sizeof(struct newborn);
			return found.signal;
		}
	}
	return 0;
}

int newborns_expire(struct newborns *newborns)
{
	for (size_t i = 0; i < count_of(newborns); i++) {
		if (monotonic_ms() > newborn_at(newborns, i)->deadline)
			kill(newborn_at(newborns, i)->tid, SIGKILL);
	}
	return count_of(newborns) > 0 ? PATIENCE_MS / 10 : -1;
}

void newborns_kill_all(struct newborns *newborns)
{
	for (size_t i = 0; i < count_of(newborns); i++)
		kill(newborn_at(newborns, i)->tid, SIGKILL);
}

void newborns_free(struct newborns *newborns)
{
	wire_writer_free(&newborns->list);
}
