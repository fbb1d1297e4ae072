/*
 * The processes that a command leaves behind. One such as the gzip of `cmd > >(gzip >out.gz)` has
 * work to finish, and a daemon has not. Looking at them every few milliseconds tells which is
 * which.
 */
#pragma once

#include <sys/stat.h>

#include "base/text.h"
#include "base/vector.h"
#include "base/wire.h"

enum leftover_occasion {
	LEFTOVERS_OF_RUN,   /* the command has exited, and they are about to be killed */
	LEFTOVERS_OF_ABORT, /* the same, but it was made to end */
	LEFTOVERS_OF_EXEC,  /* they stay, so only those that finish the command's output matter */
	LEFTOVERS_OF_STOP,  /* those of all the commands that have ended */
};

enum {
	LEFTOVER_LOOK_MS = 10
};

struct leftovers;

struct pids {
	VECTOR_FIELDS(pid_t);
};

/* `session` is the job's, for LEFTOVERS_OF_EXEC. `operators_input` is as the command got it. */
struct leftovers *leftovers_new(enum leftover_occasion occasion, pid_t session,
				const struct stat *operators_input);

/* `ids` holds the pid_t of every guest. Returns whether to go on waiting. */
bool leftovers_look(struct leftovers *leftovers, struct wire_reader ids);

/*
 * If some wait for input from a pipe, appends the ids of all the others. Once those are gone, the
 * readers get the end of their input, and can finish.
 */
void leftovers_list_feeders(struct leftovers *leftovers, struct pids *out);

enum leftover_choice {
	LEFTOVERS_ALL,
	LEFTOVERS_WORKING,
	LEFTOVERS_IDLE,
	LEFTOVERS_KILLED, /* those that leftovers_list_feeders() gave */
};

/* Adds each name once, up to a cap. */
void leftovers_add_names(const struct leftovers *leftovers, enum leftover_choice choice,
			 struct text_list *names);

/* Whether ending them now would leave a file or some output unfinished. */
bool leftovers_are_writing(const struct leftovers *leftovers);

/* `leftovers` may be NULL. */
void leftovers_free(struct leftovers *leftovers);
