/* The records that state the facts of a tree. They borrow from it. */
#pragma once

#include "layer/tree.h"

struct record record_of_target(const struct layer *layer);
struct record record_of_anchor(const struct layer_node *anchor);
struct record record_of_node(const struct layer_node *node);
/* For an entry that has a baseline. */
struct record record_of_baseline(const struct layer_entry *entry);
/* For a changed entry. */
struct record record_of_name(const struct layer_entry *entry);

/* Whether a journal that is written anew needs a record of a node with this state. */
bool state_needs_record(const struct node_state *state);
