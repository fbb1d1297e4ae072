/*
 * Takes in a journal that the review helper has put in place of ours, while the sandbox was paused.
 * The tree forgets every change, and the new journal is replayed over it. What guests hold stays
 * valid: a file keeps its node if the new journal has its id, and a directory also if it is still
 * at the same path.
 */
#pragma once

/*
 * No session may be running. `words` are those of protocol/pause.h that the helper has sent. After
 * a failure the tree is of no use.
 */
int reload_if_replaced(unsigned words);
