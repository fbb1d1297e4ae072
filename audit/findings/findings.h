/* What a reader of a log should see first. Like cases are one finding. */
#pragma once

#include "audit/log/processes.h"

/* The gravest come first. */
enum finding_kind {
	FINDING_NONE,
	FINDING_INCOMPLETE,
	FINDING_DECOY_SENT,
	FINDING_DNS_LEAK,
	FINDING_CREDENTIALS_READ,
	FINDING_DECOY_READ,
	FINDING_CREDENTIALS_SOUGHT,
	FINDING_METADATA,
	FINDING_PLANTED,
	FINDING_PLANTING_FAILED,
	FINDING_VANISHED_PROGRAM,
	FINDING_WALL,
	FINDING_LISTENED,
	FINDING_WITHHELD,
	FINDING_REFUSED_HOST,
	FINDING_REFUSED_PROGRAM,
	FINDING_KINDS,
};

/* What a rule makes of an event. Zeroed, it has nothing to say. */
struct verdict {
	enum finding_kind kind;
	const char *words;  /* a constant for the title, such as "SSH keys"; or NULL */
	const char *object; /* borrowed from the event */
	const char *remark; /* a constant that follows the object; or NULL */
	const char *excuse; /* with no kind: why something that looks like a finding is none */
};

/* Its texts are fit to be shown. */
struct finding_case {
	uint64_t line;
	char *object;
	struct text_list chain; /* empty if the log names no process */
	size_t process;		/* its number in the list, or 0 */
};

struct finding {
	uint64_t left_out; /* events past the cap on cases */
	VECTOR(const char *) words;
	VECTOR(struct finding_case) cases; /* no two have the same object and chain */
};

/* Starts zeroed. */
struct findings {
	struct finding of[FINDING_KINDS];
};

/* `process` may be NULL, and `name` then stands for its chain, unless that is "". */
void findings_add(struct findings *findings, const struct verdict *verdict, uint64_t line,
		  const struct process *process, const char *name);

size_t findings_count(const struct findings *findings);
/* As JSON has it. */
const char *finding_name(enum finding_kind kind);
/* It holds no text of the log's. The caller frees it. */
char *finding_title(const struct findings *findings, enum finding_kind kind);

bool finding_cases_share_chain(const struct finding_case *left, const struct finding_case *right);

/* Leaves it zeroed. */
void findings_free(struct findings *findings);
