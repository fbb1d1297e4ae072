/* The client's side of protocol/writing.h. A command has at most one writer at a time. */
#pragma once

#include "protocol/writing.h"
#include "review/review.h"

/* Starts cordon-write, and sends WRITE_BEGIN. */
int writer_start(const struct sandbox *sandbox, enum write_access access, struct problem *problem);
/* Comes last before the confinement. */
int writer_grant(const struct write_grant *grant, struct problem *problem);
/* Ends it, and so the turn. Not for the confined process, whose writer ends with it. */
void writer_stop(void);
/* For the monitor. Returns the writer's process id, or 0. */
pid_t writer_let_go(void);

/* Replaces the sandbox's journal with the review's layer, and removes unused backing files. */
int writer_store_layer(struct review *review);

int writer_prepare_apply(struct review *review, const struct plan *plan);
/* As undo_plan(). */
int writer_prepare_undo(struct review *review, const struct text_list *refreshed,
			struct text_list *edited, struct plan *out);
/*
 * Carries out what was prepared, and stores the review's layer with it. -EAGAIN and -EPERM mean
 * that it has stopped, and changed nothing. `*saved` may get a path, which the caller frees.
 */
int writer_commit(struct review *review, char **saved);

/* Returns 1 if names can be tried in this directory. */
int writer_probe_begin(struct review *review, const char *directory, bool *keeps_modes);
/* `*refusal` becomes the reason why `file` cannot be made at this relative path, if there is one.
 */
int writer_probe_try(struct review *review, const char *label, const struct merged_file *file,
		     const char **refusal);
bool writer_probe_keeps_hard_links(struct review *review);
void writer_probe_end(struct review *review);

int writer_export(struct review *review, const char *label, const struct merged_file *file,
		  bool differs);
int writer_export_end(struct review *review);

/* How the writer is to find a file's content. */
int writer_source_of(struct merged_tree *merged, const struct merged_file *file,
		     struct source *out);
struct write_order write_order_of(const struct merged_file *file);

extern const char refusal_folded[];
