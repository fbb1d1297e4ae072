#include "layer/prepare.h"

#include <fcntl.h>
#include <unistd.h>

#include "layer/end_note.h"
#include "layer/frozen_place.h"
#include "layer/layer.h"
#include "layer/save.h"

static int cut_partial_frame(const struct layer *layer, struct host_fd sandbox)
{
	scoped_fd journal = HOST_FD_NONE;
	struct statx status;

	if (stat_name(sandbox, JOURNAL_NAME, &status) != 0 ||
	    status.stx_size <= layer->journal_size)
		return 0;
	end_note_remove(sandbox);
	return host_fd_open_at(sandbox, JOURNAL_NAME, O_WRONLY | O_NOFOLLOW, &journal)
		       ?: (int)checked(ftruncate(journal.raw, (off_t)layer->journal_size));
}

int layer_prepare_run(struct layer *layer, struct host_fd sandbox, const char *target)
{
	if (layer->target && !text_equal(layer->target, target))
		return -EXDEV;

	const int err = cut_partial_frame(layer, sandbox);

	return err < 0 || !layer->target ? err : layer_remove_leftovers(layer, sandbox);
}

int layer_list_frames(struct host_fd sandbox, uint32_t **out)
{
	scoped_layer layer = NULL;

	if (frozen_below(sandbox).slots == 0)
		return 0;

	const int err = layer_open_live(sandbox, NULL, &layer);

	if (err < 0)
		return err;
	vector_push(&layer->frames, 0);
	if (layer->frames.failed)
		return -ENOMEM;
	*out = move_pointer(&layer->frames.items);
	return 0;
}
