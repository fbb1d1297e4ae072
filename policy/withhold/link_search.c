#include "policy/withhold/link_search.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>

#include "base/monotonic.h"
#include "base/path.h"
#include "base/readdir.h"
#include "base/scoped.h"

enum {
	MOST_THREADS = 4
};

struct link_search {
	const struct candidates *candidates;
	pthread_t threads[MOST_THREADS];
	int thread_count;
	atomic_bool is_stopped;

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t has_work;
	pthread_cond_t is_over;
	struct text_list waiting;
	size_t unfinished; /* directories that are waiting or being read */
	struct text_list names;
};

/* What one directory holds. */
struct visit {
	struct link_search *search;
	const char *path;
	struct host_fd directory;
	struct text_list subdirectories;
	struct text_list names;
};

/* Git's configuration stands for the files that it includes. */
static bool may_stand_for_another(const struct visit *visit, const char *name)
{
	struct stat status;

	return strcasestr(name, "config") ||
	       (fstatat(visit->directory.raw, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
		(S_ISLNK(status.st_mode) || (S_ISREG(status.st_mode) && status.st_nlink > 1)));
}

static int note_name(void *self, const struct dir_name *found)
{
	struct visit *visit = self;
	const bool is_object_store =
		text_equal(found->name, "objects") && text_equal(basename(visit->path), ".git");

	if ((found->type == DT_DIR || found->type == DT_UNKNOWN) && !is_object_store)
		text_list_add(&visit->subdirectories, path_join(visit->path, found->name));
	if (candidates_match_name(visit->search->candidates, found->name) &&
	    may_stand_for_another(visit, found->name))
		text_list_add(&visit->names, path_join(visit->path, found->name));
	return visit->search->is_stopped;
}

static void move_all(struct text_list *from, struct text_list *to)
{
	for (size_t i = 0; i < from->count; i++)
		text_list_add(to, move_pointer(&from->items[i]));
	text_list_free(from);
}

static void read_directory(struct link_search *search, const char *path)
{
	struct visit visit = {.search = search, .path = path, .directory = HOST_FD_NONE};

	if (host_fd_open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW, &visit.directory) == 0)
		readdir_each(visit.directory, note_name, &visit);
	host_fd_close(&visit.directory);

	pthread_mutex_lock(&search->lock);
	search->unfinished += visit.subdirectories.count;
	search->unfinished--;
	if (visit.subdirectories.count > 1 || search->unfinished == 0)
		pthread_cond_broadcast(&search->has_work);
	if (search->unfinished == 0)
		pthread_cond_broadcast(&search->is_over);
	move_all(&visit.subdirectories, &search->waiting);
	move_all(&visit.names, &search->names);
	pthread_mutex_unlock(&search->lock);
}

/* Returns NULL when the search is over. */
static char *take_directory(struct link_search *search)
{
	char *path = NULL;

	pthread_mutex_lock(&search->lock);
	while (search->waiting.count == 0 && search->unfinished > 0 && !search->is_stopped)
		pthread_cond_wait(&search->has_work, &search->lock);
	if (search->waiting.count > 0 && !search->is_stopped)
		path = move_pointer(&search->waiting.items[--search->waiting.count]);
	pthread_mutex_unlock(&search->lock);
	return path;
}

static void *work(void *search)
{
	for (char *path; (path = take_directory(search)); free(path))
		read_directory(search, path);
	return NULL;
}

static int count_processors(void)
{
	cpu_set_t allowed;

	return sched_getaffinity(0, sizeof(allowed), &allowed) < 0 ? 1 : CPU_COUNT(&allowed);
}

struct link_search *link_search_start(const char *top, const struct candidates *candidates)
{
	struct link_search *search = must_have(malloc(sizeof(*search)));
	const int processors = count_processors();

	*search = (struct link_search){.candidates = candidates,
				       .lock = PTHREAD_MUTEX_INITIALIZER,
				       .has_work = PTHREAD_COND_INITIALIZER,
				       .is_over = PTHREAD_COND_INITIALIZER,
				       .unfinished = 1};
	text_list_add(&search->waiting, text_copy(top));
	while (search->thread_count < MIN(processors, MOST_THREADS) &&
	       pthread_create(&search->threads[search->thread_count], NULL, work, search) == 0)
		search->thread_count++;
	if (search->thread_count == 0)
		work(search);
	return search;
}

void link_search_free(struct link_search **owner)
{
	scoped_free struct link_search *search = move_pointer(owner);

	if (!search)
		return;
	pthread_mutex_lock(&search->lock);
	search->is_stopped = true;
	pthread_cond_broadcast(&search->has_work);
	pthread_mutex_unlock(&search->lock);
	for (int i = 0; i < search->thread_count; i++)
		pthread_join(search->threads[i], NULL);
	text_list_free(&search->waiting);
	text_list_free(&search->names);
}

const struct text_list *link_search_wait(struct link_search *search, int milliseconds)
{
	const uint64_t end = clock_ns(CLOCK_MONOTONIC) + (uint64_t)milliseconds * 1000000;
	const struct timespec deadline = {(time_t)(end / 1000000000), (long)(end % 1000000000)};

	pthread_mutex_lock(&search->lock);
	while (search->unfinished > 0 && milliseconds > 0 &&
	       pthread_cond_clockwait(&search->is_over, &search->lock, CLOCK_MONOTONIC,
				      &deadline) == 0)
		continue;

	const bool is_over = search->unfinished == 0;

	pthread_mutex_unlock(&search->lock);
	return is_over ? &search->names : NULL;
}
