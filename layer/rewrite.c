#include "layer/rewrite.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define DRAFT_NAME JOURNAL_NAME ".new"

enum {
	FRAME_BYTES = 1 << 20
};

struct rewrite rewrite_begin(struct host_fd directory, const struct frozen_layer *frozen)
{
	struct rewrite rewrite = {{.directory = directory, .file = HOST_FD_NONE}, 0};

	rewrite.error =
		host_fd_open_at(directory, DRAFT_NAME, O_RDWR | O_CREAT | O_TRUNC | O_NOFOLLOW,
				&rewrite.fresh.file)
			?: journal_write_header(&rewrite.fresh);
	/* It has the first frame to itself, so that frozen_below() need read little. */
	if (rewrite.error == 0 && frozen->id) {
		rewrite_add(&rewrite, (struct record){.type = RECORD_FROZEN, .frozen = *frozen});
		rewrite.error = journal_flush(&rewrite.fresh);
	}
	return rewrite;
}

/* The journal is not in use yet, so a frame may end anywhere. */
void rewrite_add(struct rewrite *rewrite, struct record record)
{
	if (rewrite->error < 0)
		return;
	journal_add(&rewrite->fresh, &record);
	if (rewrite->fresh.pending.size >= FRAME_BYTES)
		rewrite->error = journal_flush(&rewrite->fresh);
}

int rewrite_finish(struct rewrite *rewrite)
{
	const int directory = rewrite->fresh.directory.raw;
	const int err = rewrite->error ?: journal_sync(&rewrite->fresh)
		?: (int)checked(renameat(directory, DRAFT_NAME, directory, JOURNAL_NAME));

	journal_close(&rewrite->fresh);
	if (err < 0)
		unlinkat(directory, DRAFT_NAME, 0);
	/* Later frames go to the new file, so its name must not be lost in a power cut. */
	return err < 0 ? err : (int)checked(fsync(directory));
}
