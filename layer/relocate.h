/* Makes a layer's changes follow a directory that has been moved on the host. */
#pragma once

#include "layer/tree.h"

/*
 * What the layer has at and below `from` then lies at `to`. Both are absolute, and neither is `/`.
 * Returns -EEXIST if guests have changed something at `to`, or on the way there.
 */
int layer_relocate(struct layer *layer, const char *from, const char *to);

/* Comes between the last layer_relocate() and layer_save(). No entry can be looked up after it. */
void layer_renumber_anchors(struct layer *layer);
