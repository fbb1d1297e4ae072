#include "supervisor/guest/zombies.h"

#include "base/proc_stat.h"

enum {
	FIRST_PRUNING_AT = 64,
	STAT_TEXT_LIMIT = 4096,
};

static struct lock lock = LOCK_INIT(LOCK_ZOMBIES);
static struct pid_list zombies; /* some have been waited for since */
static size_t prune_at;

bool zombies_include(pid_t id)
{
	scoped_fd fd = HOST_FD_NONE;
	scoped_free char *text = NULL;

	if (id <= 0 || process_open_proc(id, "stat", O_RDONLY, &fd) < 0 ||
	    host_fd_read_all(fd, STAT_TEXT_LIMIT, &text) < 0)
		return false;
	return proc_stat_field(text, PROC_STAT_STATE)[0] == 'Z' &&
	       tasks_has_live((pid_t)proc_stat_number(text, PROC_STAT_PARENT));
}

bool tasks_include(pid_t id)
{
	return tasks_has_live(id) || zombies_include(id);
}

/* If the id is a guest's after the opening, the file is of that guest or of someone dead. */
int zombie_open_proc(pid_t id, const char *name, struct host_fd *out)
{
	scoped_fd fd = HOST_FD_NONE;

	if (id <= 0 || process_open_proc(id, name, O_RDONLY, &fd) < 0 || !zombies_include(id))
		return -ESRCH;
	*out = host_fd_move(&fd);
	return 0;
}

static void prune(void)
{
	size_t kept = 0;

	vector_for_each(id, &zombies) {
		if (zombies_include(*id))
			zombies.items[kept++] = *id;
	}
	zombies.count = kept;
	prune_at = 2 * kept;
}

void zombies_add(pid_t pid)
{
	scoped_lock(&lock);
	if (zombies.count >= prune_at + FIRST_PRUNING_AT)
		prune();
	vector_push(&zombies, pid);
}

void zombies_list(struct pid_list *out)
{
	scoped_lock(&lock);
	prune();
	vector_for_each(id, &zombies)
		vector_push(out, *id);
}

bool tasks_reach(size_t limit)
{
	const size_t live = tasks_count();

	scoped_lock(&lock);
	if (live < limit && live + zombies.count >= limit)
		prune();
	return live + zombies.count >= limit;
}
