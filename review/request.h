/* What the commands share: their words, and the sandbox that those name. */
#pragma once

#include "cli/command.h"
#include "protocol/writing.h"
#include "review/select.h"
#include "review/since.h"
#include "state/catalog.h"

enum {
	STATUS_STOPPED = 1 /* by a conflict or a risky path */
};

struct request {
	struct problem problem;
	struct text_list operands;
	struct state state;
	struct sandbox sandbox;
	struct review review;
	struct write_grant grant; /* a command fills it in before it opens the sandbox */
	struct since since;	  /* a command that compares with a checkpoint sets its label */
	bool recovered;		  /* an interrupted apply was found */
};

#define REQUEST_NONE ((struct request){.state = STATE_NONE, .sandbox = SANDBOX_NONE})
#define scoped_request __attribute__((cleanup(request_close))) struct request

extern const struct command diff_command;
extern const struct command apply_command;
extern const struct command export_command;
extern const struct command undo_command;
extern const struct command sync_command;
extern const struct command revert_command;

/* Options and operands may come in any order. Returns 1 if the help has been printed. */
int request_parse(struct request *request, const struct command *command, char **argv, void *model);

/* Adds the globs of --allow-risky to the grant. */
void request_allow_risky(struct request *request, const struct text_list *globs);

/*
 * Opens the sandbox, deals with an interrupted apply, confines this process, and opens the layer.
 * With CATALOG_CHANGE it also waits for the project's turn. `name` may be NULL.
 */
int request_open(struct request *request, const char *name, enum catalog_access access);
/* The same for a sandbox that is already in `request`. */
int request_enter(struct request *request, enum write_access access);
/* The same once its writer, if it needs one, has been started. */
int request_confine(struct request *request, enum write_access access);
/* For operands `[NAME] [PATH...]`: opens that sandbox, compares it, and adds the paths. */
int request_compare(struct request *request, enum catalog_access access, struct choice *choice);
/* Puts in `request` the sandbox at `path`, which the launcher has locked if it needs to be. */
int request_adopt(struct request *request, const char *path);

/* Completes or calls off an interrupted apply, if there is one, and says so. Needs the lock. */
int request_recover(const struct sandbox *sandbox, struct problem *problem);
/* The same for each idle sandbox of a project at or around `directory`. Returns whether any was. */
bool request_recover_others(struct request *request, const char *directory);

/* Reports a negative `result`, and returns the exit status. */
int request_finish(struct request *request, int result);
void request_close(struct request *request);

/* Makes `directory` the grant's destination. */
int export_grant(struct request *request, const char *pattern, const char *directory);
/*
 * With no `pattern`, it takes the work outside the target. Returns 0, STATUS_STOPPED if nothing
 * matches or a file was left out, or a negative errno.
 */
int export_files(struct request *request, const char *pattern, const struct text_list *excludes);
