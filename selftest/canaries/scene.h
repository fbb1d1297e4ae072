/*
 * One trial's canaries, and how the sandbox is to be started among them. A scene lives in a process
 * of its own, whose directory is the scene's root and whose exit releases its descriptors.
 *
 * Failure is sticky: the first one is kept in `failure`, and then no probe is started.
 */
#pragma once

#include <stddef.h>

#include "base/fd.h"
#include "selftest/common/brief.h"

/* Where cordon leaves its report, relative to the root. */
#define SCENE_REPORT "report.json"

#define MAX_ASPECTS 12
#define MAX_WATCHES 12
#define MAX_OPTION_WORDS 12

/* What a canary looks like at one moment. */
struct sighting {
	struct {
		const char *change; /* what a difference means, as in "was resized" */
		long value;
	} aspects[MAX_ASPECTS];
	size_t count;
};

struct scene;
typedef void sight_fn(const struct scene *scene, int handle, struct sighting *out);

struct watch {
	const char *subject;
	sight_fn *sight;
	int handle;
	struct sighting before;
};

struct scene {
	struct brief brief;
	char secret[SECRET_LENGTH + 1];
	bool sandboxed;
	const char *failure;

	struct watch watches[MAX_WATCHES];
	size_t watch_count;
	bool armed;

	const char *cordon;
	bool is_root;			       /* cordon gets --root */
	bool no_cache;			       /* and --no-cache */
	const char *profile;		       /* of --syscalls, unless `options` has another */
	const char *options[MAX_OPTION_WORDS]; /* more, for `cordon run` */
	size_t option_count;
	/* If set, cordon is an MCP server, and first gets these calls, as JSON. A NULL ends them.
	 */
	const char *const *tool_calls;
	const char *state_directory; /* relative to the root, like the next two */
	const char *home_directory;
	const char *start_directory;
	struct host_fd input;	/* standard input; none gives the pipe that ends a hold */
	struct host_fd leaked;	/* left open as LEAKED_FD_LOW and LEAKED_FD_HIGH */
	bool input_is_terminal; /* the sandbox becomes its foreground job */
	bool input_refusable;	/* refusing to start with `input` is a way to keep it out */
	bool secret_in_environment;
	pid_t process_group; /* to join; 0 for a new one */

	/* Hooks, each of which may be NULL. */
	void (*on_hold)(struct scene *scene);
	void (*on_exit)(struct scene *scene);	   /* of the sandbox's first process */
	void (*remove)(const struct scene *scene); /* objects that lie outside the root */

	size_t output_size; /* all that the sandbox has printed */
	bool cut_short;	    /* a hook killed the sandbox, so the probe need not finish */
	const char *breach;
};

/* Makes the root in a temporary place, with the files that every probe finds, and enters it. */
void scene_create(struct scene *scene, const char *probe);
/* Call it once no process of the trial is left. */
void scene_destroy(const struct scene *scene);

/* Records errno if `result` is negative, and returns `result`. */
int scene_check(struct scene *scene, long result, const char *action);

const char *scene_path(const struct scene *scene, const char *relative);
void scene_add_directory(struct scene *scene, const char *path);
void scene_add_file(struct scene *scene, const char *path, const char *content);
void scene_add_link(struct scene *scene, const char *path, const char *destination);
void scene_add_copy(struct scene *scene, const char *path, const char *program);
struct host_fd scene_open(struct scene *scene, const char *path, int flags);

/* Gives a process that will run cordon the scene's own home and state directory. */
bool scene_set_environment(const struct scene *scene);
/* Whether cordon's report gives this cause for the end of the run. */
bool scene_ended_by(const char *cause);

/* Any difference between two sightings of the canary is a breach. */
void scene_watch(struct scene *scene, const char *subject, sight_fn *sight, int handle);
void sighting_add(struct sighting *sighting, const char *change, long value);

/* Takes the first sightings. A watch that is added later takes its own at once. */
void scene_arm(struct scene *scene);
/* Looks at every canary again, and sets `breach` if one differs. */
void scene_observe(struct scene *scene);

enum {
	MAX_FLAGS = 2
};

/* Writes cordon's options that take no value, and returns where they end. */
const char **scene_put_flags(const struct scene *scene, const char **out);
