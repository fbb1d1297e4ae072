/* The unwinder's answer, for people and for programs. It has read a guest's files, and is not
 * trusted. */
#pragma once

#include <jansson.h>

#include "base/text.h"
#include "base/wire.h"

/* NULL if there is no answer. */
json_t *frames_as_json(struct wire_reader answer);

/* Adds a line for each frame of that list. */
void frames_as_lines(const json_t *frames, struct text_list *lines);
