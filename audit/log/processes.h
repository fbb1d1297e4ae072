/*
 * Who started whom. There is a `struct process` for each program that a process has run, so one
 * that starts a second program is its own child. The first of a log are listed, and kept to be
 * shown. A later one lasts only while an event could still need its ancestry.
 */
#pragma once

#include <jansson.h>

#include "base/id_map.h"
#include "base/text.h"
#include "base/vector.h"

enum {
	MOST_LISTED_PROCESSES = 100000,
	MOST_UNLISTED_PROCESSES = 50000,
	/* An event from the network can follow the end of its process. */
	REMEMBERED_ENDS = 4096,
};

/* What an `exec` says. Its texts are fit to be shown. */
struct program {
	char *command;
	char *path;
	char *script;  /* or "" */
	char *operand; /* the last name of the first argument, such as an interpreter's script */
	bool is_dropped;
	bool is_installed; /* it is the host's own, and lies outside the target */
	/* The operator's command is this, or names it: only installed shells lie in between. */
	bool is_direct;
	bool relays;	    /* it is such a shell */
	bool is_installing; /* it is a package manager's `install`, or descends from one */
	uint64_t depth;	    /* how many programs lie above it */
	const struct program *caller;
	const struct program *top;
};

struct process {
	json_int_t pid;
	struct process *parent;
	/* Its own, or the parent's if it has only forked. NULL if neither is known. */
	const struct program *program;
	bool is_command; /* cordon started it */
	bool has_children;
	bool has_ended;
	int status;
	int signal;
	uint64_t changes;  /* of files */
	uint64_t removals; /* among them */

	size_t number; /* from 1 on in the list; 0 if it is not listed */
	size_t holders;
	struct program own;
};

/* Starts zeroed, but for the seed of `by_pid`. */
struct processes {
	VECTOR(struct process *) listed; /* a parent comes before its children */
	size_t listed_bytes;
	uint64_t left_out; /* that are not listed */
	uint64_t lost;	   /* that could not even be followed, in this run */
	bool has_forks;	   /* the run's log has them, as that of cordon 0.1.0 has not */

	struct id_map by_pid;
	size_t unlisted;
	struct process *ended[REMEMBERED_ENDS];
	size_t ends;
};

/* Takes in any event, and returns its process; or NULL. `target` is that of the run, or "". */
struct process *processes_follow(struct processes *all, const json_t *fields, const char *target);

/* Keeps a process and its ancestors in memory, until it is released. */
struct process *process_hold(struct process *process);
void process_release(struct processes *all, struct process *process);

/* Adds the commands from the operator's down to this one. The middle of a long chain is counted. */
void program_chain(const struct program *program, struct text_list *chain);

/* Whether the file that runs, or its script, has one of these names; see is_among(). */
bool program_is(const struct program *program, const char *names);

void processes_free(struct processes *all);
