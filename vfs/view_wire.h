/* A view on its way from the launcher to the supervisor. */
#pragma once

#include "base/wire.h"
#include "protocol/view.h"

void view_encode(const struct view *view, struct wire_writer *out);

/* The result points into the reader's buffer, and its arrays are never freed. */
void view_decode(struct wire_reader *in, struct view *view);
