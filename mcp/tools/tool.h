/* What a tool is, and what its code can use. */
#pragma once

#include <jansson.h>

#include "mcp/sandbox/background.h"
#include "mcp/sandbox/child.h"

enum {
	/* Clients commonly give up on a request after a minute. */
	USUAL_SECONDS = 55,
	MOST_SECONDS = 3600,
	MOST_WORDS = 256,
	MOST_CHECKPOINTS = 32,
};

/* Above this, a client in JavaScript cannot tell integers apart. */
#define LARGEST_INTEGER ((INT64_C(1) << 53) - 1)

enum field_type {
	FIELD_TEXT,  /* a string with no NUL */
	FIELD_BYTES, /* any string */
	FIELD_INTEGER,
	FIELD_BOOLEAN,
	FIELD_WORDS,   /* an array of texts */
	FIELD_RECORDS, /* an array of objects; only in results */
};

/* An argument, or a part of a structured result. A list of them ends with a zeroed one. */
struct field {
	const char *name;
	enum field_type type;
	bool is_required;
	const char *description;
	json_int_t least;
	json_int_t most; /* 0 if it has no bounds */
	const struct field *members;
};

/* This decides a tool's annotations, and which calls may run side by side. */
enum tool_kind {
	TOOL_RUNS,     /* a command, for the length of the call */
	TOOL_STARTS,   /* a background command */
	TOOL_STOPS,    /* likewise */
	TOOL_READS,    /* files */
	TOOL_CHANGES,  /* files */
	TOOL_OBSERVES, /* only what the server or the launcher knows */
	TOOL_KIND_COUNT,
};

/* Those that the client has made. */
struct client_checkpoints {
	struct text_list labels;
	uint64_t most_bytes; /* once the sandbox's take this much, it can make no more */
};

/* One use of a tool. The server advances its child and its job, and frees them. */
struct call {
	const char *sandbox;
	struct background *background;
	struct client_checkpoints *checkpoints;
	json_t *arguments; /* checked against the tool's fields */
	uint64_t began;
	uint64_t wake_at;  /* when to ask for its result, though nothing has happened */
	uint64_t deadline; /* when it fails for lack of time */
	struct child child;
	struct job job;
	char *command_id; /* of the background command that it has started and not yet named */
};

struct tool {
	const char *name;
	const char *title;
	const char *description;
	enum tool_kind kind;
	const struct field *arguments;
	const struct field *results; /* or NULL, if it returns only text */
	/* Either returns the result, or NULL if there is none yet. `begin` may itself be NULL. */
	json_t *(*begin)(struct call *call);
	json_t *(*result)(struct call *call);
};

/* These give `otherwise`, false or no bytes for an argument that was left out. */
const char *call_text(const struct call *call, const char *name, const char *otherwise);
json_int_t call_integer(const struct call *call, const char *name, json_int_t otherwise);
bool call_flag(const struct call *call, const char *name);
struct wire_reader call_bytes(const struct call *call, const char *name);

/* Replaces a leading `~` in the arguments that are paths. Returns NULL, or a failed result. */
json_t *call_expand_home(struct call *call);

/* Takes `text`, which is valid UTF-8. */
json_t *result_of(char *text, bool failed);
/* The text is escaped. */
__attribute__((format(printf, 1, 2))) json_t *result_failure(const char *format, ...);
/* NULL, unless `err` says that the call could not be started. */
json_t *result_of_start(int err);
/* These take their second argument, and return the first. */
json_t *result_add_text(json_t *result, char *text);
json_t *result_add_fields(json_t *result, json_t *fields);

extern const struct tool run_command_tool, start_command_tool, command_output_tool,
	stop_command_tool, list_commands_tool;
extern const struct tool read_file_tool, write_file_tool, edit_file_tool, list_files_tool,
	search_files_tool;
extern const struct tool diff_tool, denials_tool;
extern const struct tool checkpoint_tool, rollback_tool;
