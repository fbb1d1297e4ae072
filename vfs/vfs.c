/* The life of a VFS. */
#include <string.h>
#include <sys/random.h>
#include <sys/resource.h>

#include "vfs/dev/dev.h"
#include "vfs/inotify/watch.h"
#include "vfs/locks/locks.h"
#include "vfs/lower/freshness.h"
#include "vfs/lower/lost_links.h"
#include "vfs/lower/readahead.h"
#include "vfs/lower/withhold.h"
#include "vfs/overlay/durability.h"
#include "vfs/overlay/fifo.h"
#include "vfs/overlay/file_pool.h"
#include "vfs/overlay/orphans.h"
#include "vfs/overlay/quota.h"
#include "vfs/overlay/records.h"
#include "vfs/overlay/replay.h"
#include "vfs/overlay/stand_ins.h"
#include "vfs/permission.h"
#include "vfs/reclaim.h"
#include "vfs/tree/external.h"
#include "vfs/tree/lookup_cache.h"
#include "vfs/view.h"

enum {
	DEFAULT_CACHE_BYTES = 32 << 20,
	MOST_OPEN_DIRECTORIES = 2048,
};

static void init_locks(struct vfs *vfs)
{
	pthread_rwlockattr_t attributes;

	/* Otherwise a steady stream of sessions would keep the sweep out for ever. */
	pthread_rwlockattr_init(&attributes);
	pthread_rwlockattr_setkind_np(&attributes, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
	pthread_rwlock_init(&vfs->sessions, &attributes);
	pthread_mutex_init(&vfs->changes, NULL);
	pthread_mutex_init(&vfs->identities_lock, NULL);
}

static int init_bounds(struct vfs *vfs, const struct vfs_options *options)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files) < 0 || getrandom(&vfs->seed, sizeof(vfs->seed), 0) < 0)
		return last_error();
	vfs->files.seed = vfs->stand_ins.seed = vfs->seed;
	vfs->directory_budget = files.rlim_cur / 4 < MOST_OPEN_DIRECTORIES
					? (unsigned)files.rlim_cur / 4
					: MOST_OPEN_DIRECTORIES;
	vfs->cache_bytes = options->cache_bytes ? options->cache_bytes : DEFAULT_CACHE_BYTES;
	vfs->sweep_at = vfs->cache_bytes;
	return 0;
}

static int open_scratch(struct vfs *vfs, struct host_fd sandbox)
{
	char path[PATH_MAX];

	if (mkdirat(sandbox.raw, SCRATCH_DIRECTORY, 0700) < 0 && errno != EEXIST)
		return last_error();

	int err = scratch_open_directory(sandbox, &vfs->scratch);

	if (err == 0)
		err = host_name_of(&vfs->host, vfs->scratch.data, path);
	if (err < 0)
		return err;
	vfs->scratch_path = strdup(path);
	return vfs->scratch_path ? 0 : -ENOMEM;
}

static int init_parts(struct vfs *vfs, const struct vfs_options *options)
{
	int err = init_bounds(vfs, options);

	if (err == 0)
		err = credentials_load(&vfs->credentials);
	if (err == 0)
		err = host_fd_open("/proc/self/fd", O_PATH | O_DIRECTORY,
				   &vfs->host.own_descriptors);
	if (err == 0)
		err = freshness_create(vfs);
	if (err == 0)
		err = withhold_create(vfs, options->view, options->verdicts);
	if (err == 0)
		err = handles_create(vfs);
	if (err == 0)
		err = readahead_create(vfs);
	if (err == 0)
		err = locks_create(vfs);
	if (err == 0)
		err = watches_create(vfs);
	if (err == 0)
		err = janitor_create(vfs);
	if (err == 0)
		err = dev_init(vfs, options->terminal);
	if (err == 0)
		err = foreign_init(vfs, options->inherited);
	return err < 0 ? err : open_scratch(vfs, options->scratch);
}

/* A run that was killed leaves its stand-ins, its orphans and any file that it was just making. */
static int remove_leftovers(struct vfs *vfs)
{
	sweep(vfs);
	return orphans_remove_leftovers(vfs);
}

static int open_journal(struct vfs *vfs, struct host_fd directory)
{
	scoped_free char *target = NULL;
	int err = replay_journal(vfs, directory, &target);

	if (err == 0)
		err = lost_links_count(vfs);
	if (err < 0)
		return err;
	if (target)
		return strcmp(target, vfs->target ? vfs->target : "") == 0 ? remove_leftovers(vfs)
									   : -EXDEV;
	record_target(&vfs->journal, vfs->target);
	return journal_flush(&vfs->journal);
}

int vfs_create(const struct vfs_options *options, struct vfs **out, struct vfs_failure *failure)
{
	struct vfs *vfs = calloc(1, sizeof(*vfs));

	*failure = (struct vfs_failure){.in_scratch = true};
	if (!vfs)
		return -ENOMEM;
	vfs->host.own_descriptors = vfs->scratch.data = vfs->journal.file = HOST_FD_NONE;
	vfs->guests = *options->guests;
	vfs->hidden = options->view->state;
	vfs->last_id = ROOT_ID;
	init_locks(vfs);

	int err = init_parts(vfs, options);

	if (err == 0) {
		err = view_build(vfs, options->view, &failure->path);
		failure->in_scratch = err == 0;
	}
	if (err == 0 && options->keep)
		err = open_journal(vfs, options->scratch);
	if (err == 0)
		err = quota_create(vfs, options);
	if (err < 0) {
		vfs_destroy(vfs);
		return err;
	}
	*out = vfs;
	return 0;
}

static bool directory_changed(struct node *node)
{
	if (node->state.own_mode || node->state.own_xattrs)
		return true;
	for_each_entry(entry, node->directory) {
		if (entry->changed)
			return true;
	}
	return false;
}

/* Whatever has changed in the project shows in one of the directories that the host has. */
static bool has_target_changed(struct vfs *vfs)
{
	if (vfs->last_id == ROOT_ID)
		return false;
	for_each_node(node, vfs) {
		if (node->id && node->directory && node->directory->kind == DIRECTORY_HOST &&
		    node->mount->kind == MOUNT_TARGET && directory_changed(node))
			return true;
	}
	return false;
}

static int complete_scratch(struct vfs *vfs)
{
	janitor_dismiss(vfs);
	if (!journal_enabled(&vfs->journal))
		return 0;
	handles_remove_all(vfs);
	for_each_node(node, vfs) {
		fifo_remove_twin(vfs, node);
		if (node->orphaned && node->state.attr.links == 0 &&
		    !durability_defer_removal(vfs, node->state.backing))
			scratch_remove(vfs->scratch, scratch_content(node->state.backing));
	}
	durability_finish(vfs);
	durability_limit_backlog(vfs);
	return journal_flush(&vfs->journal);
}

int vfs_finish(struct vfs *vfs, bool *target_changed)
{
	pthread_rwlock_wrlock(&vfs->sessions);
	freshness_rest(vfs);
	*target_changed = has_target_changed(vfs);

	int err = complete_scratch(vfs);

	pthread_rwlock_unlock(&vfs->sessions);
	return err;
}

void vfs_destroy(struct vfs *vfs)
{
	janitor_destroy(vfs);
	quota_destroy(vfs);
	freshness_destroy(vfs);
	handles_destroy(vfs);
	readahead_destroy(vfs);
	locks_destroy(vfs);
	watches_destroy(vfs);
	answers_destroy(vfs);
	dev_destroy(vfs);
	while (vfs->nodes) {
		struct node *node = vfs->nodes;

		vfs->nodes = node->next;
		node_free(vfs, node);
	}
	withhold_destroy(vfs);
	while (vfs->mounts) {
		struct mount *mount = vfs->mounts;

		vfs->mounts = mount->next;
		if (mount->in_home)
			host_pin_close(&mount->real_parent);
		if (mount->is_file)
			host_fd_close(&mount->content);
		free(mount);
	}
	id_map_free(&vfs->files);
	id_map_free(&vfs->stand_ins);
	id_map_free(&vfs->lost_links);
	vector_clear(&vfs->unsynced.expected);
	vector_clear(&vfs->unsynced.removed);
	journal_close(&vfs->journal);
	host_fd_close(&vfs->scratch.data);
	free(vfs->scratch_path);
	host_fd_close(&vfs->host.own_descriptors);
	free(vfs->inherited);
	free(vfs->credentials.groups);
	free(vfs);
}
