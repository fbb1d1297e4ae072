/*
 * Opens files that a guest may be about to open. Nobody learns which of them it uses, so a file is
 * left out if opening it would have to be refused, reported or remembered.
 */
#include "base/monotonic.h"
#include "base/seqpacket.h"
#include "vfs/api/events.h"
#include "vfs/lower/aliases.h"
#include "vfs/lower/freshness.h"
#include "vfs/lower/withhold.h"
#include "vfs/overlay/bases.h"
#include "vfs/overlay/content.h"
#include "vfs/permission.h"
#include "vfs/resolve.h"
#include "vfs/tree/guesses.h"
#include "vfs/tree/lookup_cache.h"

static cache_ref guess(struct node *directory, const char *name, unsigned how, struct host_fd *out)
{
	struct entry *entry;
	struct node *node;

	if (strspn(name, ".") == strlen(name) || strchr(name, '/') || withhold_matches_name(name) ||
	    lookup_child(directory, name, &entry, &node) < 0 || !node ||
	    !cache_ref_if_readable(node) || node->verdict || node->watched || node->use.locked ||
	    may_access(node, R_OK) < 0)
		return CACHE_UNKNOWN;
	node->use.opened_at = monotonic_ms();
	node->use.opens++;
	if (open_content(node, (int)(how & OPEN_AHEAD_FLAGS), out) != 0 || !bases_note_guess(node))
		return CACHE_UNKNOWN;
	return cache_ref_if_readable(node);
}

int vfs_open_ahead(const struct vfs_caller *caller, struct vfs_path path,
		   struct open_ahead_request *request, struct host_fd *out)
{
	scoped_session();
	scoped_fd sender = HOST_FD_NONE;
	struct place place;
	int err = guesses_begin(&sender, out) ?: resolve_existing(caller, path, &place);
	struct node *directory = err == 0 && place.end == END_NAME ? place.entry->parent : NULL;

	/* A quiet sandbox has no timer to take them back. An audit notes keys outside the target.
	 */
	if (!directory || directory->watched || freshness_lease(directory).expires == 0 ||
	    (vfs.guests.changed && directory->mount->kind != MOUNT_TARGET))
		return -EBUSY;
	for (size_t i = 0; i < request->count && i < OPEN_AHEAD_MOST_NAMES && err == 0; i++) {
		scoped_fd file = HOST_FD_NONE;

		request->names[i][OPEN_AHEAD_NAME_BYTES - 1] = '\0';

		const cache_ref ref = guess(directory, request->names[i], request->flags, &file);
		const struct passed_fds passed = {{file}, ref != CACHE_UNKNOWN};

		err = seqpacket_send(sender, &ref, sizeof(ref), &passed, MSG_DONTWAIT);
	}
	return err;
}
