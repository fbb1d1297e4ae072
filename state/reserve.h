/*
 * A little room that cordon keeps for itself in the state directory. When a guest has filled the
 * disk, it is what lets the home be saved, an apply note its plan, and a run start that cleans up.
 */
#pragma once

#include "state/state.h"

/* Releases a part of the reserve if the disk is nearly full. */
void reserve_make_room(const struct state *state);

/* The same, and it makes the reserve whole again if there is plenty of room. */
void reserve_maintain(const struct state *state);

/*
 * Releases a part if `err` says that there was no room. Returns whether it did, and so whether
 * another attempt may succeed. A quota shows in no other way.
 */
bool reserve_answers(const struct state *state, int err);
