/*
 * Applies to one project take turns, whichever state directories they use, and also if one target
 * lies inside the other, or if both are worktrees of one repository.
 */
#pragma once

#include "protocol/writing.h"

/* Waits for the turn, which lasts until this process ends. */
void turn_take(const struct write_site *site);
