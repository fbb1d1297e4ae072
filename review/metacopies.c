#include "review/metacopies.h"

#include "base/scoped.h"
#include "layer/edit.h"

const char metacopy_is_lost[] =
	"the sandbox only moved or linked a large file here, and the host has since removed or "
	"replaced that file; after a move, 'cordon sync' takes the replacement; otherwise put the "
	"file back, or drop the change with 'cordon revert'";

int metacopies_list(struct review *review, struct metacopies *out)
{
	for_each_layer_node(node, review->merged.layer) {
		if (!node->state.is_metacopy || node->names == 0)
			continue;

		struct metacopy found = {node, layer_host_path(node->origin), {0}};
		const int err = merged_metacopy(&review->merged, node, &found.content);

		if (!vector_push(out, found))
			must_have(NULL);
		if (err < 0)
			return review_fail(review, err, "read", found.origin);
	}
	return 0;
}

void metacopies_free(struct metacopies *metacopies)
{
	vector_for_each(metacopy, metacopies) {
		free(metacopy->origin);
		merged_free(&metacopy->content);
	}
	vector_clear(metacopies);
}

bool metacopy_is_of(const struct layer_node *node, const struct statx *status)
{
	return status->stx_ino == node->inode && same_time(birth_of(status), node->birth);
}

void metacopy_bind(struct review *review, struct layer_node *node, const char *path)
{
	struct statx status;

	if (walker_stat(&review->merged.walker, path, &status) < 0 || !S_ISREG(status.stx_mode))
		return;
	node->inode = status.stx_ino;
	node->birth = birth_of(&status);
}

void metacopy_keep(struct review *review, const struct metacopy *metacopy)
{
	metacopy->node->origin = layer_add_path(review->merged.layer, metacopy->origin);
	if (metacopy->content.mode)
		metacopy_bind(review, metacopy->node, metacopy->origin);
}

int metacopy_fill(struct review *review, const struct metacopy *metacopy)
{
	const struct merged_file *content = &metacopy->content;
	struct layer *layer = review->merged.layer;
	struct layer_node *node = metacopy->node;
	scoped_fd source = HOST_FD_NONE;

	node->state.attr.links = node->names;
	if (!content->mode) {
		node->origin = NULL; /* whatever the host puts there is not its content */
		return 0;
	}

	int err = content->withheld ? -EACCES : merged_open(&review->merged, content, &source);

	node->origin = layer_add_path(layer, metacopy->origin);
	node->state.is_metacopy = false;
	node->state.withheld = err == -EACCES;
	node->state.filled = (struct timespec){0};
	node->state.attr.mode = content->mode;
	node->state.attr.size = content->size;
	if (err == 0)
		err = layer_add_content(layer, node, source, content->size, content->mtime);
	return err < 0 && !node->state.withheld ? review_fail(review, err, "keep", metacopy->origin)
						: 0;
}

bool metacopy_carries(const struct delta *delta)
{
	if (delta->guest.mode && !delta->guest.host)
		return false;
	return (delta->to && merged_is_metacopy(&delta->to->guest)) ||
	       (merged_is_metacopy(&delta->guest) && text_equal(delta->guest.host, delta->path));
}
