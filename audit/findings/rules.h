/*
 * The rules that make findings of events, a file for each subject. docs/findings.md says what each
 * finds, what it excuses, and what that rests on.
 */
#pragma once

#include "audit/findings/findings.h"
#include "audit/findings/tally.h"

#define NODE_MANAGERS "npm-cli.js npx-cli.js npm npx yarn* pnpm* bun corepack*"

/* An event, with what is known of it. All is borrowed. */
struct deed {
	const char *event;
	const json_t *fields;
	uint64_t line;
	struct process *process;       /* or NULL */
	const struct program *program; /* or NULL */
	const char *target;	       /* or "" */
};

/* A dropped program that has run. It holds its processes. */
struct dropped_program {
	struct process *runner;
	struct process *remover; /* or NULL */
	uint64_t removal;	 /* the line */
};

/* What the rules remember. Starts zeroed, but for `processes`, which is borrowed. */
struct memory {
	struct processes *processes;
	struct tally made;    /* paths to credentials, and repositories, that guests made */
	struct tally decoys;  /* their paths, and the names that have held one in this run */
	struct tally names;   /* that were looked up in this run */
	struct tally domains; /* how many of those names each has */
	struct tally built;   /* paths that the host's linker wrote last */
	struct tally removed; /* paths that were removed, and not in a clean-up */
	struct tally run;     /* paths of dropped programs, with their number in `dropped` */
	VECTOR(struct dropped_program) dropped;
	bool has_too_many_dropped;
};

/* Asks each rule, and remembers what later events will need. */
struct verdict rules_judge(struct memory *memory, const struct deed *deed);
/* Adds what can be judged only at the end of a run, which is at that line. */
void rules_end_run(struct memory *memory, struct findings *findings, uint64_t line);
/* Forgets what guests have made. It follows rules_end_run(), and leaves nothing to be freed. */
void rules_end_sandbox(struct memory *memory);

struct verdict judge_credentials(struct memory *memory, const struct deed *deed);
struct verdict judge_persistence(struct memory *memory, const struct deed *deed);
struct verdict judge_network(struct memory *memory, const struct deed *deed);
struct verdict judge_programs(struct memory *memory, const struct deed *deed);
struct verdict judge_walls(struct memory *memory, const struct deed *deed);
void judge_removed_programs(struct memory *memory, struct findings *findings);
