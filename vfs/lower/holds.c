#include "vfs/lower/holds.h"

#include <poll.h>
#include <signal.h>
#include <sys/file.h>

#include "base/hash.h"
#include "base/monotonic.h"

enum {
	ADMISSION_MS = 800,
	/* SQLite's writers try again at least every 100 ms. */
	REST_MS = 120,
	WATCH_MS = 20,
};

struct turn {
	int64_t began;
	int64_t left; /* when the last hold did */
	unsigned holds;
};

static struct {
	struct lock lock;
	struct hold *locked;
	/* Files that share a slot share their turns, and no guest can make us forget one. */
	struct turn turns[4096];
	bool is_watched;
	size_t alarm_count;
	timer_t alarms[2];
} holds = {.lock = LOCK_INIT(LOCK_HOLDS)};

/*
 * A stopped process keeps its locks, so while we have any, a timer stands ready to send us SIGCONT.
 * One that has fired is spent, because we block the signal and a stop discards it. So the watcher
 * keeps putting the alarm off, and there is a later one in case a busy machine delays the watcher.
 */
static void set_alarm(bool on)
{
	static const struct itimerspec delays[] = {{.it_value.tv_nsec = 100L * 1000000},
						   {.it_value.tv_sec = 2}};
	struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCONT};

	while (holds.alarm_count < ARRAY_LENGTH(holds.alarms) &&
	       timer_create(CLOCK_MONOTONIC, &event, &holds.alarms[holds.alarm_count]) == 0)
		holds.alarm_count++;
	for (size_t i = 0; i < holds.alarm_count; i++)
		timer_settime(holds.alarms[i], 0, on ? &delays[i] : &(struct itimerspec){0}, NULL);
}

static int set_lock(const struct hold *hold, struct lock_span span, short type)
{
	const int fd = hold->file.fd.raw;
	struct flock range = span_as_range(span, type);

	return (int)checked(span.is_flock ? flock(fd, type == F_UNLCK ? LOCK_UN : LOCK_SH | LOCK_NB)
					  : fcntl(fd, F_OFD_SETLK, &range));
}

static void leave_turn(struct hold *hold)
{
	struct hold **link = &holds.locked;

	set_lock(hold, (struct lock_span){true, 0, INT64_MAX}, F_UNLCK);
	set_lock(hold, (struct lock_span){false, 0, INT64_MAX}, F_UNLCK);
	while (*link != hold)
		link = &(*link)->next;
	*link = hold->next;
	hold->began = 0;
	hold->turn->holds--;
	hold->turn->left = monotonic_ms();
	if (!holds.locked)
		set_alarm(false);
}

static void lapse(struct hold *hold)
{
	if (!hold->lapsed)
		hold->lapsed = hold_mtime(hold);
	leave_turn(hold);
}

/* This has a thread to itself, since a guest can keep any other busy for long. */
static void *watch(void *unused)
{
	for (bool goes_on = true; goes_on;) {
		poll(NULL, 0, WATCH_MS);
		scoped_lock(&holds.lock);
		for (struct hold *hold = holds.locked; hold; hold = hold->next) {
			if (monotonic_ms() - hold->began >= TURN_MS - 2 * WATCH_MS)
				lapse(hold);
		}
		goes_on = holds.is_watched = holds.locked != NULL;
		set_alarm(goes_on);
	}
	return unused;
}

static void join_turn(struct hold *hold)
{
	pthread_t thread;

	if (!holds.locked)
		set_alarm(true);
	hold->next = holds.locked;
	holds.locked = hold;
	hold->began = hold->turn->began;
	hold->turn->holds++;
	if (holds.is_watched)
		return;
	holds.is_watched = pthread_create(&thread, NULL, watch, NULL) == 0;
	if (holds.is_watched)
		pthread_detach(thread);
	else
		lapse(hold);
}

int hold_open(struct host_pin pin, struct hold *out)
{
	struct statx status;
	const int err = stat_descriptor(pin.fd, &status);

	if (err < 0 || !S_ISREG(status.stx_mode))
		return err < 0 ? err : -ESTALE;

	const struct file_id file = file_id_of(&status);

	out->turn =
		&holds.turns[hash_bytes(&file, sizeof(file), vfs.seed) % ARRAY_LENGTH(holds.turns)];
	return host_open(pin, 0, &out->file);
}

void hold_close(struct hold *hold)
{
	scoped_lock(&holds.lock);
	if (hold->began)
		leave_turn(hold);
	host_file_close(&hold->file);
}

int hold_lock(struct hold *hold, struct lock_span span, bool to_finish)
{
	struct turn *turn = hold->turn;

	scoped_lock(&holds.lock);
	const int64_t now = monotonic_ms();

	if (turn->holds == 0 && now - turn->left >= REST_MS)
		turn->began = now;
	if (!hold->began &&
	    now - turn->began >= (to_finish ? TURN_MS - 2 * WATCH_MS : ADMISSION_MS))
		return -EBUSY;

	/* Any other error is from a file system on which the host can take no lock either. */
	const int err = set_lock(hold, span, F_RDLCK);

	if (err == 0 && !hold->began)
		join_turn(hold);
	return err == -EAGAIN || err == -EACCES ? -EAGAIN : 0;
}

void hold_unlock(struct hold *hold, struct lock_span span)
{
	set_lock(hold, span, F_UNLCK);
}

bool hold_finds_lock(const struct hold *hold, short type, struct lock_span *span)
{
	struct flock range = span_as_range(*span, type);

	if (fcntl(hold->file.fd.raw, F_OFD_GETLK, &range) < 0 || range.l_type == F_UNLCK)
		return false;
	span->first = range.l_start;
	span->last = range.l_len ? range.l_start + (range.l_len - 1) : INT64_MAX;
	return true;
}

/* The ctime would also change when the host only replaces or links the file. */
int64_t hold_mtime(const struct hold *hold)
{
	struct statx status = {0};

	stat_descriptor(hold->file.fd, &status);
	return (int64_t)((uint64_t)status.stx_mtime.tv_sec * 1000000000 +
			 status.stx_mtime.tv_nsec) |
	       1;
}

bool hold_is_broken(const struct hold *hold)
{
	return hold->lapsed && hold->lapsed != hold_mtime(hold);
}
