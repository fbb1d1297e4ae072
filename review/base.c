#include "review/base.h"

#include <fcntl.h>
#include <string.h>

#include "base/scoped.h"
#include "base/stat.h"
#include "layer/edit.h"
#include "review/content.h"

static bool find_digest(struct review *review, const struct merged_file *file, struct sha256 *out)
{
	scoped_fd fd = HOST_FD_NONE;
	struct problem problem = {0};

	return S_ISREG(file->mode) && file->size <= MOST_HASHED_BYTES &&
	       sha256_load(&problem) == 0 && merged_open(&review->merged, file, &fd) == 0 &&
	       sha256_of_file(fd, MOST_HASHED_BYTES, out) == 0;
}

static bool has_content_of(struct review *review, const struct baseline *baseline,
			   const struct merged_file *file)
{
	struct merged_file kept;
	struct sha256 digest;

	merged_base(&review->merged, baseline, &kept);
	if (kept.backing && file->node && file->node->state.backing == kept.backing)
		return true;
	if (kept.backing)
		return content_equal(&review->merged, &kept, file);
	return baseline->has_digest && baseline->size == file->size &&
	       find_digest(review, file, &digest) &&
	       memcmp(&digest, &baseline->digest, sizeof(digest)) == 0;
}

static void take_hosts(struct delta *delta)
{
	delta->base = delta_host_side(delta);
	delta->base.host = delta->host.mode ? text_copy(delta->path) : NULL;
}

/* The two sides' changes of the mode and of the content do not meet. */
static void combine_modes(struct review *review, struct delta *delta)
{
	const struct baseline *then = delta->baseline;
	const mode_t mode = delta->guest.mode;

	if (!S_ISREG(then->mode) || !S_ISREG(mode) || !S_ISREG(delta->host.mode))
		return;
	if (carried_mode(mode) == carried_mode(then->mode)) {
		delta->guest.mode = delta->host.mode;
	} else if (delta->host_changed && delta->guest.node && delta->guest.node->names == 1 &&
		   carried_mode(delta->host.mode) == carried_mode(then->mode) &&
		   !delta->host.withheld && has_content_of(review, then, &delta->guest) &&
		   !base_is_open(review, delta->guest.node, true)) {
		merged_free(&delta->guest);
		delta->guest = delta_host_side(delta);
		delta->guest.host = text_copy(delta->path);
		delta->guest.mode = mode;
		delta->host_changed = false;
	}
}

void base_find(struct review *review, struct delta *delta)
{
	const struct baseline *then = delta->baseline;
	const struct merged_file host = delta_host_side(delta);

	if (!then || S_ISDIR(then->mode) || baseline_holds(then, &delta->host)) {
		take_hosts(delta);
		return;
	}
	/* A metacopy in its place has the host's present content. */
	if (merged_is_metacopy(&delta->guest) && delta->guest.host &&
	    text_equal(delta->guest.host, delta->path)) {
		if (carried_mode(delta->guest.mode) == carried_mode(then->mode))
			delta->guest.mode = delta->host.mode;
		take_hosts(delta);
		return;
	}
	delta->host_changed = !has_content_of(review, then, &host);
	combine_modes(review, delta);
	merged_base(&review->merged, then, &delta->base);
	delta->base.withheld |=
		delta->host.withheld || deny_rules_match(&review->merged.deny_rules, delta->path);
	if (!delta->host_changed || !delta->base.backing)
		take_hosts(delta);
}

/* It was opened for writing, and the times say that nothing was written. */
static bool is_untouched_copy(struct review *review, const struct delta *delta)
{
	const struct layer_node *node = delta->guest.node;
	const struct baseline *then = delta->baseline;
	scoped_free char *origin = node ? layer_host_path(node->origin) : NULL;
	struct statx status;

	/* A write in the tick in which both the original and the copy were made leaves no trace. */
	return origin && text_equal(origin, delta->path) && node->state.backing &&
	       !same_time(then->mtime, node->state.filled) && delta->guest.size == then->size &&
	       same_time(delta->guest.mtime, then->mtime) &&
	       scratch_stat(review->merged.layer->scratch, scratch_content(node->state.backing),
			    &status) == 0 &&
	       state_is_as_filled(&node->state, time_of(status.stx_ctime));
}

bool base_is_guests(struct review *review, const struct delta *delta)
{
	const struct baseline *then = delta->baseline;

	if (!delta->host_changed || !then || !delta->guest.mode || S_ISDIR(delta->guest.mode))
		return false;
	if (carried_mode(delta->guest.mode) != carried_mode(then->mode) &&
	    delta->guest.mode != delta->host.mode)
		return false;
	return has_content_of(review, then, &delta->guest) ||
	       (!then->content && is_untouched_copy(review, delta));
}

bool base_is_kept(const struct delta *delta)
{
	return delta->host_changed && delta->base.backing;
}

/* Each description that a guest has carries a lock. Only a lease tells whether one can write. */
bool base_is_open(struct review *review, const struct layer_node *node, bool to_write)
{
	scoped_scratch_file file = {HOST_FD_NONE};
	struct flock probe = {.l_type = F_WRLCK};

	if (!sandbox_is_paused(review->sandbox) || !node || !node->state.backing ||
	    scratch_open(review->merged.layer->scratch, scratch_content(node->state.backing),
			 O_RDONLY, &file) < 0)
		return false;
	if (fcntl(file.fd.raw, F_OFD_GETLK, &probe) == 0 && probe.l_type == F_UNLCK)
		return false;
	return !to_write || fcntl(file.fd.raw, F_SETLEASE, F_RDLCK) < 0;
}

int base_store(struct review *review, const struct merged_file *file, const struct baseline *host,
	       struct baseline *out)
{
	struct layer *layer = review->merged.layer;
	scoped_free char *link = NULL;
	scoped_fd source = HOST_FD_NONE;

	*out = host ? *host : (struct baseline){.mode = file->mode, .size = file->size};
	clock_gettime(CLOCK_REALTIME, &out->taken);
	if (file->withheld || S_ISDIR(file->mode))
		return 0;
	if (S_ISLNK(file->mode))
		return merged_read(&review->merged, file, PATH_MAX, &link) < 0
			       ? 0
			       : layer_add_bytes(layer, link, strlen(link), &out->content);
	if (file->size > MOST_BASE_BYTES) {
		out->has_digest = find_digest(review, file, &out->digest);
		return 0;
	}
	if (merged_open(&review->merged, file, &source) < 0)
		return 0;

	const int err = layer_add_copy(layer, source, file->size, &out->content);
	struct statx status;

	/* The host may have just written another version. */
	if (host && (stat_descriptor(source, &status) < 0 ||
		     !same_time(time_of(status.stx_ctime), host->ctime)))
		out->content = 0;
	return err;
}
