/* The commands that outlast the call which started them. */
#pragma once

#include "mcp/sandbox/job.h"

enum {
	MOST_BACKGROUND_COMMANDS = 32
};

struct background_command {
	char *id;
	char *summary; /* the start of its command line, escaped */
	struct job job;
};

/* Starts zeroed. The oldest is first, and adding one may move the others. */
struct background {
	struct background_command commands[MOST_BACKGROUND_COMMANDS];
	size_t count;
};

/* Forgets the oldest that is over, if it needs the room. NULL if none is. Takes `summary`. */
struct background_command *background_add(struct background *background, char *summary);
struct background_command *background_find(struct background *background, const char *id);
void background_remove(struct background *background, struct background_command *command);

void background_watch(const struct background *background, struct watches *watches);
void background_advance(struct background *background);

/* Stops those that still run. What the others have left behind is left to `cordon stop`. */
void background_stop_all(struct background *background);
bool background_is_stopping(const struct background *background);

void background_free(struct background *background);
