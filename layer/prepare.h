/* What the launcher does for a stored layer, so that the supervisor need not. */
#pragma once

#include "layer/tree.h"

/*
 * Cuts off a frame that a kill has left partial, and removes that run's stand-ins, orphans and
 * half-made files. `layer` has been read from the locked sandbox, or saved to it, and may be that
 * of layer_open_live(). Gives -EXDEV unless it is of this project, which is "" for none.
 */
int layer_prepare_run(struct layer *layer, struct host_fd sandbox, const char *target);

/* Lists the frames as protocol/plan.h wants them, if there is an index. The caller frees them. */
int layer_list_frames(struct host_fd sandbox, uint32_t **out);
