#include "supervisor/guest/zombies.h"

#include "base/proc_stat.h"
#include "base/scoped.h"

enum {
	FIRST_PRUNING_AT = 64,
	STAT_TEXT_LIMIT = 4096,
};

bool zombies_include(struct sandbox *sandbox, pid_t id)
{
	scoped_fd fd = HOST_FD_NONE;
	scoped_free char *text = NULL;

	if (id <= 0 || process_open_proc(sandbox, id, "stat", O_RDONLY, &fd) < 0 ||
	    host_fd_read_all(fd, STAT_TEXT_LIMIT, &text) < 0)
		return false;
	return proc_stat_field(text, PROC_STAT_STATE)[0] == 'Z' &&
	       tasks_has_live(sandbox, (pid_t)proc_stat_number(text, PROC_STAT_PARENT));
}

bool tasks_include(struct sandbox *sandbox, pid_t id)
{
	return tasks_has_live(sandbox, id) || zombies_include(sandbox, id);
}

/* If the id is a guest's after the opening, the file is of that guest or of someone dead. */
int zombie_open_proc(struct sandbox *sandbox, pid_t id, const char *name, struct host_fd *out)
{
	scoped_fd fd = HOST_FD_NONE;

	if (id <= 0 || process_open_proc(sandbox, id, name, O_RDONLY, &fd) < 0 ||
	    !zombies_include(sandbox, id))
		return -ESRCH;
	*out = host_fd_move(&fd);
	return 0;
}

static size_t count_of(const struct zombies *zombies)
{
	return zombies->ids.size / sizeof(pid_t);
}

static void prune(struct sandbox *sandbox)
{
	struct zombies *zombies = &sandbox->zombies;
	pid_t *ids = (pid_t *)zombies->ids.data;
	size_t kept = 0;

	for (size_t i = 0; i < count_of(zombies); i++) {
		if (zombies_include(sandbox, ids[i]))
			ids[kept++] = ids[i];
	}
	zombies->ids.size = kept * sizeof(pid_t);
	zombies->prune_at = 2 * kept;
}

void zombies_add(struct sandbox *sandbox, pid_t pid)
{
	struct zombies *zombies = &sandbox->zombies;

	scoped_lock(&zombies->lock);
	if (count_of(zombies) >= zombies->prune_at + FIRST_PRUNING_AT)
		prune(sandbox);
	wire_put_raw(&zombies->ids, &pid, sizeof(pid));
}

void zombies_list(struct sandbox *sandbox, struct wire_writer *out)
{
	struct zombies *zombies = &sandbox->zombies;

	scoped_lock(&zombies->lock);
	prune(sandbox);
	if (zombies->ids.size > 0)
		wire_put_raw(out, zombies->ids.data, zombies->ids.size);
}

bool tasks_reach(struct sandbox *sandbox, size_t limit)
{
	struct zombies *zombies = &sandbox->zombies;
	size_t live = tasks_count(sandbox);

	scoped_lock(&zombies->lock);
	if (live < limit && live + count_of(zombies) >= limit)
		prune(sandbox);
	return live + count_of(zombies) >= limit;
}
