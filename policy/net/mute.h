/* --mute: refusals that are expected, such as those of telemetry. It allows nothing. */
#pragma once

#include "base/problem.h"
#include "base/text.h"

int mute_check(const struct text_list *patterns, struct problem *problem);

/* `patterns` may be NULL. `object` is what was refused, as a denial names it: HOST, HOST:PORT or
 * VERB HOST[:PORT]/PATH. */
bool mute_covers(const struct text_list *patterns, const char *program, const char *object);
