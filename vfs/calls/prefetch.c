#include "vfs/calls/prefetch.h"

#include <sys/param.h>
#include <unistd.h>

#include "vfs/lower/freshness.h"
#include "vfs/lower/listing.h"
#include "vfs/lower/lookup.h"
#include "vfs/lower/readahead.h"
#include "vfs/permission.h"

enum {
	/* About 60 names. Each question pays for that much, so a few never fetch a huge directory.
	 */
	BYTES_PER_QUESTION = 2048,
	LEAST_QUESTIONS = 2,
	TELLING_SIBLINGS = 3,
};

static int keep_name(void *names, const struct dir_name *found)
{
	wire_put_string(names, found->name);
	return ((struct wire_writer *)names)->size > PREFETCH_MOST_BYTES;
}

static bool is_due(struct vfs *vfs, struct node *node, uint64_t expires)
{
	struct directory *directory = node->directory;

	if (!answer_is_current(vfs->generations, directory->questions_expire)) {
		directory->questions_expire = expires;
		directory->questions = 0;
	}

	struct directory *above = node_parent(node)->directory;
	const uint64_t by_size = node_state(node).attr.size / BYTES_PER_QUESTION;
	/* A program that has gone through several directories will go through their siblings. */
	const bool is_expected =
		above->prefetched_below >= TELLING_SIBLINGS && by_size <= LEAST_QUESTIONS;
	const unsigned step = is_expected && directory->questions == 0 ? LEAST_QUESTIONS : 1;

	if ((directory->questions += step) != MAX(by_size, LEAST_QUESTIONS))
		return false;
	above->prefetched_below += node->mount->kind == MOUNT_TARGET;
	return true;
}

void prefetch_consider(struct vfs *vfs, struct node *directory, uint64_t inode)
{
	const uint64_t expires = freshness_lease(vfs, directory).expires;
	scoped_writer names = {0};

	if (expires == 0 || directory->restless)
		return; /* no answer would be kept */
	/* The cache must not give away the names in a directory that guests may not list. */
	if (!directory->answer || directory->directory->kind != DIRECTORY_HOST ||
	    may_access(vfs, directory, R_OK) < 0 || readahead_consider(vfs, directory, inode) ||
	    !is_due(vfs, directory, expires))
		return;
	listing_visit(vfs, directory, (struct name_visitor){keep_name, &names});
	for (struct wire_reader in = {names.data, names.size, names.failed};
	     in.left > 0 && !in.failed;)
		lookup_ahead(vfs, directory, wire_get_string(&in));
}
