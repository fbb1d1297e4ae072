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
#include "policy/withhold/link_notes.h"

enum {
	MOST_THREADS = 4
};

struct link_search {
	const struct candidates *candidates;
	char *top;
	const char *notes_place;
	pthread_t threads[MOST_THREADS];
	int thread_count;
	atomic_bool is_stopped;

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t has_work;
	pthread_cond_t is_over;
	struct text_list waiting;
	size_t unfinished; /* directories that are waiting or being read */
	struct text_list names;
	uint64_t began;		 /* in nanoseconds */
	uint64_t latest;	 /* when the last directory was handed in */
	struct link_notes notes; /* the earlier ones are read without the lock */
};

struct visit {
	struct link_search *search;
	const char *path;
	struct stat status;
	struct directory_names names;
	enum {
		VISIT_FAILED,
		VISIT_RECALLED,
		VISIT_READ,
	} outcome;
};

/* Git's configuration stands for the files that it includes. */
static bool may_stand_for_another(const char *path)
{
	struct stat status;

	return strcasestr(basename(path), "config") ||
	       (lstat(path, &status) == 0 &&
		(S_ISLNK(status.st_mode) || (S_ISREG(status.st_mode) && status.st_nlink > 1)));
}

static int note_name(void *self, const struct dir_name *found)
{
	struct visit *visit = self;
	const bool is_object_store =
		text_equal(found->name, "objects") && text_equal(basename(visit->path), ".git");

	if ((found->type == DT_DIR || found->type == DT_UNKNOWN) && !is_object_store)
		text_list_add(&visit->names.subdirectories, text_copy(found->name));
	if (candidates_match_name(visit->search->candidates, found->name))
		text_list_add(&visit->names.candidates, text_copy(found->name));
	return visit->search->is_stopped;
}

static void find_names(struct visit *visit)
{
	scoped_fd directory = HOST_FD_NONE;

	if (lstat(visit->path, &visit->status) < 0 || !S_ISDIR(visit->status.st_mode))
		return;
	if (link_notes_recall(&visit->search->notes, visit->path, &visit->status, &visit->names))
		visit->outcome = VISIT_RECALLED;
	else if (host_fd_open(visit->path, O_PATH | O_DIRECTORY | O_NOFOLLOW, &directory) == 0 &&
		 readdir_each(directory, note_name, visit) == 0)
		visit->outcome = VISIT_READ;
}

/* Returns whether this was the last directory. It takes the items of `links`. */
static bool hand_in(const struct visit *visit, struct text_list *links)
{
	struct link_search *search = visit->search;
	const struct text_list *below = &visit->names.subdirectories;

	pthread_mutex_lock(&search->lock);
	if (visit->outcome != VISIT_FAILED)
		link_notes_add(&search->notes, visit->path, &visit->status, &visit->names,
			       visit->outcome == VISIT_READ);
	for (size_t i = 0; i < below->count; i++)
		text_list_add(&search->waiting, path_join(visit->path, below->items[i]));
	for (size_t i = 0; i < links->count; i++)
		text_list_add(&search->names, move_pointer(&links->items[i]));
	search->unfinished += below->count;
	search->latest = clock_ns(CLOCK_MONOTONIC);

	const bool is_last = --search->unfinished == 0;

	if (below->count > 1 || is_last)
		pthread_cond_broadcast(&search->has_work);
	if (is_last)
		pthread_cond_broadcast(&search->is_over);
	pthread_mutex_unlock(&search->lock);
	return is_last;
}

static void visit_directory(struct link_search *search, const char *path)
{
	struct visit visit = {.search = search, .path = path};
	scoped_list links = {0};

	/* No other thread has work until the top is handed in. */
	if (text_equal(path, search->top))
		link_notes_open(&search->notes, search->notes_place, path,
				search->candidates->patterns);
	find_names(&visit);
	for (size_t i = 0; i < visit.names.candidates.count; i++) {
		scoped_free char *candidate = path_join(path, visit.names.candidates.items[i]);

		if (may_stand_for_another(candidate))
			text_list_add(&links, move_pointer(&candidate));
	}
	if (hand_in(&visit, &links))
		link_notes_save(&search->notes);
	text_list_free(&visit.names.subdirectories);
	text_list_free(&visit.names.candidates);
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
		visit_directory(search, path);
	return NULL;
}

static int count_processors(void)
{
	cpu_set_t allowed;

	return sched_getaffinity(0, sizeof(allowed), &allowed) < 0 ? 1 : CPU_COUNT(&allowed);
}

struct link_search *link_search_start(const char *top, const struct candidates *candidates,
				      const char *notes_place)
{
	struct link_search *search = must_have(malloc(sizeof(*search)));
	const int processors = count_processors();

	*search = (struct link_search){.candidates = candidates,
				       .top = text_copy(top),
				       .notes_place = notes_place,
				       .lock = PTHREAD_MUTEX_INITIALIZER,
				       .has_work = PTHREAD_COND_INITIALIZER,
				       .is_over = PTHREAD_COND_INITIALIZER,
				       .began = clock_ns(CLOCK_MONOTONIC),
				       .unfinished = 1};
	text_list_add(&search->waiting, text_copy(top));
	while (search->thread_count < MIN(processors, MOST_THREADS) &&
	       pthread_create(&search->threads[search->thread_count], NULL, work, search) == 0)
		search->thread_count++;
	if (search->thread_count == 0)
		work(search);
	return search;
}

const struct text_list *link_search_stop(struct link_search *search)
{
	pthread_mutex_lock(&search->lock);
	search->is_stopped = true;
	pthread_cond_broadcast(&search->has_work);
	pthread_mutex_unlock(&search->lock);
	while (search->thread_count > 0)
		pthread_join(search->threads[--search->thread_count], NULL);
	return &search->names;
}

uint64_t link_search_duration(const struct link_search *search)
{
	return (MAX(search->latest, search->began) - search->began) / 1000000;
}

void link_search_free(struct link_search **owner)
{
	scoped_free struct link_search *search = move_pointer(owner);

	if (!search)
		return;
	link_search_stop(search);
	text_list_free(&search->waiting);
	text_list_free(&search->names);
	link_notes_free(&search->notes);
	free(search->top);
}

bool link_search_wait(struct link_search *search, int milliseconds)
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
	return is_over;
}
