/*
 * The processes that a command leaves behind. One such as the gzip of `cmd > >(gzip >out.gz)` has
 * work to finish, and a daemon has not. Looking at them every few milliseconds tells which is
 * which.
 */
#pragma once

#include "base/text.h"
#include "base/wire.h"
#include "launcher/linger/process_sample.h"

enum leftover_occasion {
	LEFTOVERS_OF_RUN,   /* the command has exited, and they are about to be killed */
	LEFTOVERS_OF_ABORT, /* the same, but it was made to end */
	LEFTOVERS_OF_EXEC,  /* they stay, so only those that finish the command's output matter */
	LEFTOVERS_OF_STOP,  /* those of all the commands that have ended */
};

enum {
	LEFTOVER_LOOK_MS = 10
};

/* Set the first three fields, and zero the rest. */
struct leftovers {
	enum leftover_occasion occasion;
	pid_t session;		     /* for LEFTOVERS_OF_EXEC: the job's */
	struct stat operators_input; /* as the command got it */

	struct wire_writer processes; /* of struct leftover, by rising id */
	uint64_t first_look;
	uint64_t last_look;
	uint64_t last_work; /* when any was last seen to work, and to write */
	uint64_t last_write;
	uint64_t last_finishing; /* when any last had input whose writers had gone */
	unsigned quiet_looks;
	uint64_t nap_end;
	uint64_t written_before_nap;
};

/* `ids` holds the pid_t of every guest. Returns whether to go on waiting. */
bool leftovers_look(struct leftovers *leftovers, struct wire_reader ids);

/*
 * If some wait for input from a pipe, appends the pid_t of all the others. Once those are gone, the
 * readers get the end of their input, and can finish.
 */
void leftovers_list_feeders(struct leftovers *leftovers, struct wire_writer *out);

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

void leftovers_free(struct leftovers *leftovers);
