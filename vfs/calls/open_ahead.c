/*
 * Nobody learns which of these files a guest uses, so one is left out if opening it would have to
 * be refused, reported or remembered.
 */

#include "vfs/calls/open_ahead.h"

#include "base/monotonic.h"
#include "vfs/api/events.h"
#include "vfs/lower/aliases.h"
#include "vfs/lower/denied.h"
#include "vfs/lower/freshness.h"
#include "vfs/lower/withhold.h"
#include "vfs/overlay/bases.h"
#include "vfs/overlay/content.h"
#include "vfs/permission.h"
#include "vfs/resolve.h"
#include "vfs/tree/channels.h"
#include "vfs/tree/lookup_cache.h"

struct batch {
	struct passed_fds files;
	cache_ref refs[OPEN_AHEAD_MOST_FILES];
};

/* An audit notes keys outside the target. */
static bool is_noted(const struct node *node)
{
	char buffer[PATH_MAX];

	if (!vfs.guests.changed || node->mount->kind == MOUNT_TARGET)
		return false;

	const char *path = entry_host_path(node->origin, buffer, sizeof(buffer));

	return !path || name_filter_passes(&vfs.view.noted_names, path, strchr(path, '\0'));
}

static void guess(struct node *node, unsigned flags, struct batch *batch)
{
	scoped_fd file = HOST_FD_NONE;

	if (!node || !cache_ref_if_readable(node) || node->verdict || node->watched ||
	    node_parent(node)->watched || node->use.locked || is_noted(node) ||
	    may_access(node, R_OK) < 0)
		return;
	node->use.opened_at = monotonic_ms();
	node->use.opens++;
	node->use.was_guessed = true;
	if (open_content(node, (int)(flags & O_NONBLOCK), &file) == 0 && bases_note_guess(node) &&
	    (batch->refs[batch->files.count] = cache_ref_if_readable(node)))
		batch->files.items[batch->files.count++] = host_fd_move(&file);
}

/* With no directory, the name is a path. */
static struct node *find(const struct vfs_caller *caller, struct node *directory, const char *name)
{
	struct place place;

	if (!directory)
		return resolve(caller, (struct vfs_path){AT_FDCWD, name, .follow = true}, &place) ==
				       0
			       ? place.node
			       : NULL;
	return strspn(name, ".") < strlen(name) && strlen(name) <= NAME_MAX && !strchr(name, '/') &&
			       !withhold_matches_name(name) &&
			       lookup_child(directory, name, &place.entry, &place.node) == 0
		       ? place.node
		       : NULL;
}

static int send_batch(struct batch *batch, uint64_t channel)
{
	const int err = channels_send_guesses(channel, batch->refs, &batch->files);

	passed_fds_close(&batch->files);
	return err;
}

/* A quiet sandbox has no timer to take them back. */
static bool is_busy(void)
{
	return freshness_lease(NULL).expires != 0;
}

int vfs_open_ahead(const struct vfs_caller *caller, const struct open_ahead_request *request,
		   const char *sibling, const char *names)
{
	scoped_session();
	const char *end = names + request->size;
	struct batch batch = {0};
	struct place place = {0};

	if (!cache_exists() || !is_busy() ||
	    (sibling &&
	     (resolve(caller, (struct vfs_path){request->dir, .text = sibling}, &place) < 0 ||
	      place.end != END_NAME)))
		return -EBUSY;
	for (int i = 0; i < OPEN_AHEAD_MOST_FILES && names < end; i++, names += strlen(names) + 1)
		guess(find(caller, sibling ? place.entry->parent : NULL, names), request->flags,
		      &batch);
	return send_batch(&batch, request->channel);
}

bool vfs_plan_stub(const struct vfs_caller *caller, struct stub_plan *plan)
{
	plan->generation = vfs.generations[GENERATION_UNWATCHED];
	return caller->program && is_busy() && !vfs_program_is_shell(caller->program);
}

void vfs_start_stub(const struct vfs_caller *caller, struct stub_plan *plan, uint64_t channel)
{
	scoped_session();
	struct node *program = caller->program;
	struct batch batch = {.files.count = 1};

	if (vfs_lookup_cache_open(&batch.files.items[0]) < 0)
		return;

	struct cache_history *history = program->history ?: cache_allocate(sizeof(*history));

	if (history && !program->history)
		history->first_process = caller->pid;
	program->history = history;
	cache_describe(plan);
	plan->history = cache_ref_of(history);
	/* Libraries and locales come first. What follows a relative path is less sure. */
	for (int i = 1; history && i < OPEN_AHEAD_MOST_FILES && plan->guessed < history->size &&
			history->paths[plan->guessed] == '/';
	     i++) {
		guess(find(caller, NULL, history->paths + plan->guessed), 0, &batch);
		plan->guessed += (uint32_t)strlen(history->paths + plan->guessed) + 1;
	}
	send_batch(&batch, channel);
}

/* The first process gives the order. Later ones add only what is new. */
void open_ahead_note_open(const struct vfs_caller *caller, struct vfs_path path, int flags,
			  struct node *node)
{
	struct cache_history *history = caller->program ? caller->program->history : NULL;
	const size_t size = strlen(path.text) + 1;
	struct vfs_task first;

	node->use.was_guessed = false;
	if (!history || (flags & ~OPEN_AHEAD_FLAGS) || !cache_ref_if_readable(node) ||
	    (path.dir != AT_FDCWD && path.text[0] != '/') ||
	    history->size + size >= sizeof(history->paths))
		return;
	if (history->first_process != caller->pid &&
	    (memmem(history->paths, history->size, path.text, size) ||
	     (vfs.guests.describe(history->first_process, &first) == 0 && !first.is_zombie)))
		return;

	scoped_lock(&caller->program->lock);
	if (history->size + size < sizeof(history->paths)) {
		memcpy(history->paths + history->size, path.text, size);
		history->size += (uint32_t)size;
	}
}
