#include "vfs/overlay/locked_copy.h"

#include <poll.h>
#include <sys/param.h>

#include "base/monotonic.h"
#include "vfs/lower/databases.h"
#include "vfs/lower/lookup.h"
#include "vfs/lower/metacopy.h"
#include "vfs/lower/origin.h"
#include "vfs/overlay/copy_up.h"
#include "vfs/overlay/unchanged_copies.h"

enum {
	PATIENCE_MS = 1000,
	LONGEST_NAP_MS = 20,
};

struct doubt {
	struct lock_span span;
	int64_t mtime; /* of the host's file, before the copy */
};

struct source {
	struct node *node;
	uint64_t length; /* of the part that is wanted */
	struct hold file;
	struct hold shm; /* of a database, if the host has one */
	struct lock_span records;
	struct entry *sides[SQLITE_SIDES];
	bool is_database;
};

static int open_at(const struct entry *entry, struct hold *out)
{
	scoped_pin pin = {HOST_FD_NONE};
	const int err = entry ? origin_pin(entry, &pin) : -ENOENT;

	return err < 0 ? err : hold_open(pin, out);
}

/* After a failure, `refused` is what could not be locked. */
static int try_locks(struct source *source, struct lock_span *refused)
{
	const bool to_finish = source->node->use.mirror_ends;

	*refused = (struct lock_span){!source->is_database, 0, INT64_MAX};

	int err = source->is_database ? 0 : hold_lock(&source->file, *refused, to_finish);

	if (err < 0)
		return err;
	*refused = source->records;
	err = hold_lock(&source->file, source->records, to_finish);
	if (err < 0)
		hold_finds_lock(&source->file, F_RDLCK, refused);
	else if (source->is_database && open_at(source->sides[SQLITE_SHM], &source->shm) == 0)
		err = hold_lock(&source->shm, SQLITE_WAL_READERS, to_finish);
	if (err < 0)
		hold_close(&source->shm);
	return err;
}

static int note_doubt(struct node *node, struct doubt doubt)
{
	scoped_lock(&node->lock);
	if (!node->doubt)
		node->doubt = vfs_allocate(sizeof(doubt));
	if (node->doubt)
		*node->doubt = doubt;
	return node->doubt ? 0 : -ENOMEM;
}

/* Until the main file is in the layer too, a side file must not follow the host by itself. */
static int copy_side(struct entry *side, struct node **kept)
{
	struct node *node = NULL;

	unchanged_copy_drop(side);

	const int err = lookup_name(side->parent, side->name, true, &side, &node);

	if (err < 0 || !node || node->type != S_IFREG || node_state(node).is_frozen)
		return err;
	*kept = node;
	node->overlay.keepers++;
	return copy_up_unlocked(node, COPY_CONTENT_IF_READABLE, WHOLE_FILE);
}

/* The journal of a writer that has yet to touch the main file would look like that of a crash. */
static int copy_database(struct source *source, enum copy_content content, bool is_locked)
{
	const bool is_journal_idle =
		is_locked && hold_finds_lock(&source->file, F_RDLCK, &SQLITE_RESERVED);
	struct node *kept[SQLITE_SIDES] = {0};
	struct node *node = source->node;
	int err = 0;

	for (size_t i = 0; i < SQLITE_SIDES && err == 0; i++) {
		if (source->sides[i] && !(i == SQLITE_JOURNAL && is_journal_idle))
			err = copy_side(source->sides[i], &kept[i]);
	}
	if (err == 0)
		err = copy_up_unlocked(node, content, source->length);
	for (size_t i = 0; i < SQLITE_SIDES; i++) {
		if (kept[i])
			kept[i]->overlay.keepers--;
	}
	return err < 0 ? err : database_find_sides(node->origin, source->sides);
}

static int copy_under_locks(struct source *source, enum copy_content content)
{
	struct node *node = source->node;
	const int64_t deadline = monotonic_ms() + (node->use.mirror_ends ? 0 : PATIENCE_MS);
	struct doubt doubt;
	int refusal;

	for (int tries = 0;
	     (refusal = try_locks(source, &doubt.span)) < 0 && monotonic_ms() < deadline; tries++) {
		if (tries == 0)
			vfs.guests.going_slow();
		poll(NULL, 0, 1);
	}
	doubt.mtime = hold_mtime(&source->file);

	int err = refusal < 0 ? note_doubt(node, doubt) : 0;

	if (err == 0)
		err = source->is_database ? copy_database(source, content, refusal == 0)
					  : copy_up_unlocked(node, content, source->length);
	/* A first connection of the host's can make a checkpoint, which no hold prevents. */
	if (err == 0 && (source->file.lapsed || source->is_database) &&
	    hold_mtime(&source->file) != doubt.mtime) {
		doubt.span = source->records;
		err = note_doubt(node, doubt);
	}
	return err;
}

bool copy_up_is_needed(struct node *node, enum copy_content content)
{
	const struct node_state state = node_state(node);

	return !node->directory &&
	       (state.source == SOURCE_HOST ||
		((state.is_metacopy || state.is_frozen) && content != COPY_METADATA));
}

static int copy_alone(struct node *node, enum copy_content content, uint64_t length)
{
	struct source source = {node, length, HOLD_NONE, HOLD_NONE,
				.records = {false, 0, INT64_MAX}};
	const enum copy_content fully =
		content == COPY_METADATA ? COPY_CONTENT_IF_READABLE : content;
	scoped_pin pin = {HOST_FD_NONE};
	struct statx status;

	if (!copy_up_is_needed(node, content))
		return 0;
	/* Most files that stay locked for long are empty, and those cannot be torn. */
	if (node->type != S_IFREG || content == COPY_NO_CONTENT || node_state(node).is_frozen ||
	    lookup_pin_origin(node, &pin, &status) < 0 || status.stx_size == 0 ||
	    node_state(node).withheld || hold_open(pin, &source.file) < 0)
		return copy_up_unlocked(node, fully, length);

	struct entry *origin = node->origin;

	source.is_database = origin->node == node && sqlite_mode_of(source.file.file.fd);
	if (source.is_database)
		source.records = SQLITE_SHARED;

	int err = source.is_database ? database_find_sides(origin, source.sides) : 0;

	if (content == COPY_METADATA && !source.is_database && metacopy_suits(node, &status))
		err = copy_up_unlocked(node, content, 0);
	else if (err == 0)
		err = copy_under_locks(&source, fully);
	hold_close(&source.shm);
	hold_close(&source.file);
	return err;
}

int copy_up_part(struct node *node, enum copy_content content, uint64_t length)
{
	if (!copy_up_is_needed(node, content))
		return 0;
	for (int tries = 0; atomic_exchange(&node->overlay.is_being_copied, true); tries++) {
		if (tries == 0)
			vfs.guests.going_slow();
		else if (vfs.guests.is_abandoned())
			return -EINTR;
		poll(NULL, 0, MIN(1 + tries, LONGEST_NAP_MS));
	}

	const int err = copy_alone(node, content, length);

	node->overlay.is_being_copied = false;
	return err;
}

static int check_doubt(struct node *node, struct doubt doubt, struct lock_span wanted)
{
	scoped_hold hold = HOLD_NONE;

	if (!spans_meet(doubt.span, wanted))
		return 0;
	if (open_at(node->origin, &hold) < 0)
		return -ENOLCK;

	const int err = hold_lock(&hold, wanted, false);

	return err < 0 ? err : (hold_mtime(&hold) == doubt.mtime ? 1 : -ENOLCK);
}

static bool is_untouched_copy(struct node *log)
{
	const struct node_state state = log ? node_state(log) : (struct node_state){0};
	struct statx status;

	return state.backing && log->origin &&
	       scratch_stat(vfs.scratch, scratch_content(state.backing), &status) == 0 &&
	       status.stx_size > 0 && same_time(time_of(status.stx_mtime), state.attr.mtime);
}

/* Whether all that the database's log holds is the host's, and the host has not abandoned it. */
static bool has_hosts_log(struct node *node)
{
	struct entry *origin = node->origin;
	struct entry *sides[SQLITE_SIDES];
	scoped_hold shm = HOLD_NONE;
	scoped_pin pin = {HOST_FD_NONE};
	struct statx hosts;

	if (!origin || origin->node != node || database_find_sides(origin, sides) < 0)
		return false;

	struct node *log = sides[SQLITE_WAL] ? sides[SQLITE_WAL]->node : NULL;

	if (!is_untouched_copy(log))
		return false;
	return origin_pin(sides[SQLITE_WAL], &pin) < 0 || stat_descriptor(pin.fd, &hosts) < 0 ||
	       !same_time(time_of(hosts.stx_mtime), node_state(log).attr.mtime) ||
	       freshness_is_recent_edit(&hosts) ||
	       (open_at(sides[SQLITE_SHM], &shm) == 0 &&
		hold_finds_lock(&shm, F_WRLCK, &SQLITE_CONNECTED));
}

int locked_copy_admit(struct node *node, struct lock_span wanted, short type)
{
	/* Otherwise a reader would take itself for the last, and move the log into the file. */
	if (type == F_WRLCK && wanted.first == SQLITE_SHARED.first && has_hosts_log(node))
		return -EAGAIN;
	lock_take(&node->lock);
	const struct doubt doubt = node->doubt ? *node->doubt : (struct doubt){0};

	lock_release(&node->lock);

	const int result = doubt.mtime ? check_doubt(node, doubt, wanted) : 0;

	return result > 0 ? note_doubt(node, (struct doubt){0}) : result;
}

bool locked_copy_admits_all(struct node *node)
{
	if (has_hosts_log(node))
		return false;

	scoped_lock(&node->lock);
	return !node->doubt || !node->doubt->mtime;
}
