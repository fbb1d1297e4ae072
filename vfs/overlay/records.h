/* Writes the tree's changes as journal records. Callers hold `vfs.changes`. */
#pragma once

#include "vfs/tree/tree.h"

/* Each of these adds to the journal's pending frame. Nodes that they mention must have ids. */
void record_target(struct journal *journal);
void record_anchor(struct journal *journal, struct node *directory);
void record_baseline(struct journal *journal, struct entry *entry);
void record_node(struct journal *journal, struct node *node, const struct node_state *state,
		 const struct blob *xattrs);
void record_name(struct journal *journal, struct entry *entry, struct node *node,
		 struct record_name name);
