#include "vfs/lower/freshness.h"

#include <sys/inotify.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "base/monotonic.h"
#include "base/seqpacket.h"
#include "vfs/api/events.h"
#include "vfs/lower/host_events.h"
#include "vfs/lower/origin.h"
#include "vfs/tree/channels.h"
#include "vfs/tree/lookup_cache.h"

/* A write to a mapping has no event of its own, but the end of the mapping counts as a close. */
#define FILE_EDITS (IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB)
#define NAME_EDITS (IN_CREATE | IN_DELETE | IN_MOVE | IN_MOVE_SELF)

enum {
	UNWATCHED_MS = 100,
	PERIOD_MS = 800,
	/* So many questions in a period cost about as much as setting up the watches. */
	BUSY_QUESTIONS = 128,
	RECENT_SECONDS = 2,
};

static struct freshness {
	atomic_bool busy;
	atomic_uint questions; /* to the host, in this period */
	_Atomic int64_t period_end;
	int64_t next_tick; /* the tracer's own */
	atomic_uint edits; /* counts those of the host's that have been noticed */

	struct lock reading; /* the events */
	atomic_bool is_reading;

	struct lock lock;      /* the rest */
	atomic_int inotify;    /* or -1 */
	atomic_uint phase;     /* counts the times that the sandbox has become busy, or quiet */
	atomic_int last_watch; /* the kernel numbers them from 1, so this is also their count */
	uint64_t local_device; /* the last that proved fit to be watched */
	struct id_map watched; /* the kernel's watch -> directory */
} freshness = {.inotify = -1};

void freshness_start(void)
{
	freshness = (struct freshness){.reading = LOCK_INIT(LOCK_HOST_EVENTS),
				       .lock = LOCK_INIT(LOCK_FRESHNESS),
				       .inotify = -1,
				       .phase = 1,
				       .watched.seed = vfs.seed};
	/* Files are stamped by a clock that lags, and an edit in this very tick must count too. */
	vfs.started = file_time_now();
	vfs.started.tv_nsec -= vfs.started.tv_nsec > 0;
	vfs.generations[GENERATION_WATCHED] = GENERATION_WATCHED;
	vfs.generations[GENERATION_UNWATCHED] = GENERATION_UNWATCHED;
}

void vfs_expire_unwatched(void)
{
	vfs.generations[GENERATION_UNWATCHED] += GENERATION_KINDS;
}

void vfs_expire_all(void)
{
	vfs.generations[GENERATION_WATCHED] += GENERATION_KINDS;
	vfs_expire_unwatched();
	cache_note_generations();
}

/*
 * The last close of an instance that has watches waits for a grace period, some 10 ms. Inside a
 * socket that only its own queue refers to, it is closed by the kernel's garbage collector instead.
 */
static void close_in_background(struct host_fd *inotify)
{
	scoped_fd sender = HOST_FD_NONE;
	scoped_fd holder = HOST_FD_NONE;

	if (host_fd_valid(*inotify) && seqpacket_pair(&sender, &holder) == 0)
		seqpacket_send(sender, "", 1, &(struct passed_fds){{*inotify, holder}, 2},
			       MSG_DONTWAIT);
	host_fd_close(inotify);
}

void freshness_rest(void)
{
	scoped_lock(&freshness.reading);
	scoped_lock(&freshness.lock);
	freshness.busy = false;
	freshness.phase++;
	vfs_expire_all();
	channels_take_back();
	close_in_background(&(struct host_fd){atomic_exchange(&freshness.inotify, -1)});
	id_map_free(&freshness.watched);
}

void freshness_retain(bool (*keep)(void *node))
{
	id_map_retain(&freshness.watched, keep);
}

static void become_busy(void)
{
	scoped_lock(&freshness.lock);
	if (freshness.busy)
		return;
	freshness.last_watch = 0;
	if (vfs.view.most_watches > 0)
		freshness.inotify = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	freshness.phase++;
	freshness.busy = true;
	vfs.guests.wake();
}

static void count_question(void)
{
	if (!freshness.busy && monotonic_ms() >= freshness.period_end) {
		freshness.period_end = monotonic_ms() + PERIOD_MS;
		freshness.questions = 0;
	}
	if (freshness.questions < BUSY_QUESTIONS)
		freshness.questions++;
	else if (!freshness.busy)
		become_busy();
}

/* A sandbox that has used up its share starts again, with the directories that it needs now. */
static void end_period(void)
{
	scoped_session();
	freshness.period_end = monotonic_ms() + PERIOD_MS;
	if (atomic_exchange(&freshness.questions, 0) < BUSY_QUESTIONS ||
	    (freshness.last_watch > 0 && freshness.last_watch >= vfs.view.most_watches))
		freshness_rest();
	else
		vfs_expire_all();
}

int vfs_host_edits_tick(void)
{
	const int64_t now = monotonic_ms();

	if (freshness.busy && now >= freshness.period_end)
		end_period();
	if (!freshness.busy)
		return -1;
	if (now >= freshness.next_tick) {
		freshness.next_tick = now + UNWATCHED_MS;
		vfs_expire_unwatched();
		cache_note_generations();
		channels_take_back();
	}
	return (int)(freshness.next_tick - now);
}

/* A watch ends with the busy phase, and is in doubt once the host may have replaced the inode. */
static uint64_t watch_term(const struct node *directory)
{
	return (uint64_t)freshness.phase << 32 | directory->directory->incarnation;
}

static bool add_watch(struct node *directory, struct host_pin host, uint64_t term)
{
	scoped_lock(&freshness.lock);
	if (freshness.inotify < 0 || freshness.last_watch >= vfs.view.most_watches)
		return false;
	if (directory->device != freshness.local_device && !host_reports_edits(host))
		return false;
	freshness.local_device = directory->device;

	const int watch =
		host_watch((struct host_fd){freshness.inotify}, host.fd, FILE_EDITS | NAME_EDITS);

	if (watch < 0)
		return false;
	freshness.last_watch = MAX(freshness.last_watch, watch);

	struct node *former = id_map_get(&freshness.watched, number_key(watch));

	/* The host has renamed the directory, or shows it in two places. */
	if (former && former != directory) {
		former->directory->freshness.term = 0;
		vfs_expire_all();
	}
	if (id_map_put(&freshness.watched, number_key(watch), directory) < 0)
		return false;
	directory->directory->freshness.term = term;
	return true;
}

bool freshness_watch(struct node *directory)
{
	struct host_pin host;

	count_question();
	if (!directory || !freshness.busy || mount_is_kernel(directory->mount))
		return false;

	const uint64_t term = watch_term(directory);

	if (directory->directory->freshness.tried == term)
		return false;
	directory->directory->freshness.tried = term;
	return origin_directory(directory, &host) == 0 && add_watch(directory, host, term);
}

struct lease freshness_lease(const struct node *directory)
{
	/* These are read first, since whatever ends a watch then starts new generations. */
	const uint64_t watched = vfs.generations[GENERATION_WATCHED] + GENERATION_KINDS;
	const uint64_t unwatched = vfs.generations[GENERATION_UNWATCHED] + GENERATION_KINDS;

	if (!freshness.busy)
		return (struct lease){0};

	const bool is_watched = directory && directory->directory &&
				directory->directory->freshness.term == watch_term(directory);

	return (struct lease){is_watched ? watched : unwatched, unwatched, freshness.edits};
}

bool freshness_is_recent_edit(const struct statx *status)
{
	return later_time(time_of(status->stx_ctime), vfs.started) &&
	       labs(file_time_now().tv_sec - status->stx_ctime.tv_sec) <= RECENT_SECONDS;
}

void freshness_expire_directory(struct node *node)
{
	scoped_lock(&node->lock);
	node->lower.expires = 0;
	node->directory->incarnation++;
	node->directory->host_names_expire = 0;
	cache_forget_directory(node);
}

static void expire_status(struct node *node)
{
	scoped_lock(&node->lock);
	node->lower.expires = 0;
	cache_update_node(node);
}

void freshness_expire(struct entry *entry)
{
	freshness.edits++;
	entry->expires = 0;
	cache_note_change(entry);
	expire_status(entry->parent);
	entry->parent->directory->host_names_expire = 0;
	if (entry->node)
		expire_status(entry->node);
}

bool freshness_edited_since(const struct lease *lease)
{
	return lease->edits != freshness.edits;
}

static struct node *watched_by(int watch)
{
	scoped_lock(&freshness.lock);
	return id_map_get(&freshness.watched, number_key(watch));
}

static void take_event(const struct inotify_event *event)
{
	struct node *directory = watched_by(event->wd);

	if (event->mask & IN_Q_OVERFLOW)
		vfs_expire_all();
	if (!directory)
		return;

	scoped_lock(&directory->directory->lock);

	struct entry *entry = event->len > 0 && (event->mask & FILE_EDITS)
				      ? directory_find(directory->directory, event->name)
				      : NULL;

	if (entry) {
		freshness_expire(entry);
	} else if (event->len == 0 || (event->mask & NAME_EDITS)) {
		freshness.edits++;
		freshness_expire_directory(directory);
	}
}

void freshness_catch_up(void)
{
	/* Events that have left the queue may still be in another thread's hands. */
	if (host_events_waiting(vfs_host_edits_fd()) == 0 && !freshness.is_reading)
		return;

	scoped_lock(&freshness.reading);
	freshness.is_reading = true;
	host_read_events(vfs_host_edits_fd(), take_event);
	freshness.is_reading = false;
}

bool vfs_program_is_shell(const struct node *program)
{
	static const char *const names[] = {"ash",   "bash", "busybox", "dash", "fish",
					    "ksh93", "mksh", "sh",	"tcsh", "zsh"};
	scoped_session();
	const struct entry *home = program ? program->home : NULL;

	for (size_t i = 0; home && i < ARRAY_LENGTH(names); i++) {
		if (text_equal(home->name, names[i]))
			return true;
	}
	return false;
}

void freshness_begin_walk(const struct vfs_caller *caller)
{
	if (freshness.busy && vfs_program_is_shell(caller->program))
		vfs_expire_unwatched();
	freshness_catch_up();
}

struct host_fd vfs_host_edits_fd(void)
{
	return (struct host_fd){freshness.inotify};
}

void vfs_host_edits_read(void)
{
	scoped_session();
	freshness_catch_up();
}
