/*
 * What the launcher notes about a sandbox, in the file `info` of its directory. No guest chooses
 * any of it, and none of it is a grant. docs/scratch-format.md has the layout.
 */
#pragma once

#include <time.h>

#include "base/fd.h"
#include "base/text.h"

/* Starts zeroed, and owns its strings. */
struct info {
	char *target;	  /* NULL with --no-target */
	char *target_id;  /* see retarget_identify(); may be NULL */
	char *repository; /* the common git directory, if that lies outside the target */
	char *git_dir;	  /* then, the target's own: the same, or one in it */
	char *command;	  /* the start of the latest, as shell words */
	char *first_command;
	char *origin;	    /* the name of the sandbox that it was forked or started from */
	char *home;	    /* the name of --home */
	char *unsaved_home; /* $HOME inside, while the layer may hold changes for that home */
	struct text_list
		apart; /* the paths under $HOME that other parts of the view have covered */
	/* What tells work outside the target from temporary files; see outside.h. */
	char *guest_home;	     /* $HOME inside */
	struct text_list shown;	     /* the paths of --allow-read, in any run */
	struct text_list toolchains; /* the paths of --with, in any run */
	bool named;		     /* by --name: it is kept even without changes */
	bool is_rebuilt; /* not stored: the file is damaged, and this is what the journal tells */
	bool is_disposable; /* not stored: the sandbox need not outlast a power cut */
	time_t created;
};

/* -EPROTONOSUPPORT means a newer format, and -EBADMSG damage. */
int info_read(struct host_fd sandbox, struct info *out);
/* Replaces the file atomically. */
int info_write(struct host_fd sandbox, const struct info *info);
/* Comes before info_write(). */
int info_note_command(struct host_fd sandbox, struct info *info, const char *command);
/* Clears `unsaved_home`, until info_write() is next given one. */
void info_note_home_saved(struct host_fd sandbox, struct info *info);
void info_free(struct info *info);
