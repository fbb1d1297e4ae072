/* Lets the operator rewrite a hunk in their editor. */
#pragma once

#include "review/hunks.h"

/* Before the review is confined. */
void hunk_editor_offer(void);

/* Writes the hunk to a new file in the workspace, whose path the caller frees. */
int hunk_editor_begin(const struct hunk *hunk, const char *workspace, char **path);

enum edit_result {
	EDIT_DONE,
	EDIT_ABANDONED,
	EDIT_MISFIT, /* it does not apply, and the file is left for another try */
};

/* Runs the editor on that file. Only with EDIT_DONE does it change the hunk. */
enum edit_result hunk_editor_run(struct hunk *hunk, char *path);
