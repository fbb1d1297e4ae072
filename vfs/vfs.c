/* The start and the end of a run. */
#include "vfs/vfs.h"

#include <sys/random.h>

#include "protocol/pause.h"
#include "vfs/lower/freshness.h"
#include "vfs/lower/withhold.h"
#include "vfs/overlay/bases.h"
#include "vfs/overlay/change.h"
#include "vfs/overlay/durability.h"
#include "vfs/overlay/fifo.h"
#include "vfs/overlay/file_pool.h"
#include "vfs/overlay/orphans.h"
#include "vfs/overlay/quota.h"
#include "vfs/overlay/records.h"
#include "vfs/overlay/reload.h"
#include "vfs/overlay/replay.h"
#include "vfs/overlay/stand_ins.h"
#include "vfs/proc/text.h"
#include "vfs/reclaim.h"
#include "vfs/tree/channels.h"
#include "vfs/view.h"

static int start_modules(const struct vfs_options *options)
{
	int err = getrandom(&vfs.seed, sizeof(vfs.seed), 0) < 0 ? last_error() : 0;

	freshness_start();
	withhold_start(options->verdicts);
	if (options->no_file_pool)
		file_pool_stop();
	if (err == 0)
		err = reclaim_start(options->cache_bytes);
	if (err == 0)
		err = host_start();
	if (err == 0 && mkdirat(options->scratch.raw, SCRATCH_DIRECTORY, 0700) < 0 &&
	    errno != EEXIST)
		err = last_error();
	if (err == 0)
		err = scratch_open_directory(options->scratch, &vfs.scratch);
	return err < 0 ? err : proc_text_start();
}

static int open_journal(const struct vfs_options *options)
{
	const int err = replay_journal(options->scratch, options->frozen_frames, NULL);

	if (err == 0 && vfs.journal.size == JOURNAL_HEADER_BYTES)
		record_target(&vfs.journal);
	else if (err == 0)
		reclaim(); /* the files that have lost their names */
	return err < 0 ? err : journal_flush(&vfs.journal);
}

int vfs_create(const struct vfs_options *options, struct vfs_failure *failure)
{
	vfs = (struct vfs){
		.view = *options->view,
		.target = "",
		.guests = *options->guests,
		.credentials = options->credentials,
		.operator_ids = {geteuid(), getegid()},
		.inherited = options->inherited,
		.scratch = {HOST_FD_NONE, options->frozen},
		.terminals = options->terminals,
		.after_session = reclaim_if_due,
		/* Otherwise a steady stream of sessions would keep reclaim() out for ever. */
		.sessions = SHARED_LOCK_INIT(LOCK_VFS_SESSIONS),
		.changes = LOCK_INIT(LOCK_VFS_CHANGES),
		.journal = JOURNAL_NONE,
		.last_id = ROOT_ID,
	};
	*failure = (struct vfs_failure){.in_scratch = true};

	int err = start_modules(options);

	if (err == 0) {
		err = view_build(&failure->path);
		failure->in_scratch = err == 0;
	}
	if (err == 0 && options->keep)
		err = open_journal(options);
	if (err == 0)
		err = quota_start(options->most_bytes, options->most_inodes, orphans_free_closed);
	return err < 0 ? err : bases_start();
}

static bool directory_changed(struct node *node)
{
	return node->state.own_mode || node->state.own_xattrs ||
	       directory_has_changed_names(node->directory);
}

/* Whatever has changed in the project shows in one of the directories that the host has. */
static bool has_target_changed(void)
{
	if (vfs.last_id == ROOT_ID)
		return false;
	for_each_node(node) {
		if (node->id && node->directory && node->directory->shows_host &&
		    node->mount->kind == MOUNT_TARGET && directory_changed(node))
			return true;
	}
	return false;
}

static int complete_scratch(void)
{
	file_pool_stop();
	if (!journal_enabled(&vfs.journal))
		return 0;
	stand_ins_remove_all();
	for_each_node(node) {
		fifo_remove_twin(node);
		if (node->overlay.orphaned && node->state.attr.links == 0 &&
		    !node->overlay.is_base && !durability_defer_removal(node->state.backing))
			scratch_remove(vfs.scratch, scratch_content(node->state.backing));
	}
	durability_finish();
	durability_limit_backlog();
	return journal_flush(&vfs.journal);
}

int vfs_finish(bool *target_changed)
{
	shared_lock_take_alone(&vfs.sessions, NULL);
	freshness_rest();
	*target_changed = has_target_changed();

	int err = complete_scratch();

	shared_lock_release(&vfs.sessions);
	return err;
}

int vfs_pause(uint64_t *first_id)
{
	shared_lock_take_alone(&vfs.sessions, NULL);
	channels_take_back();

	/* On a full disk the operator must be able to make room. What is pending is no change. */
	if (journal_enabled(&vfs.journal)) {
		change_anchor_pinned();
		journal_flush(&vfs.journal);
		*first_id = atomic_fetch_add(&vfs.last_id, PAUSE_IDS) + 1;
		return 0;
	}
	shared_lock_release(&vfs.sessions);
	return -ENOENT;
}

int vfs_resume(unsigned words)
{
	/* A directory may get another path, and the rules for its files go by that. */
	reclaim_descriptors();

	const int err = reload_if_replaced(words);

	if (err == 0)
		shared_lock_release(&vfs.sessions);
	return err;
}
