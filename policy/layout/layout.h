/* Turns a policy into the parts of a sandbox's file tree, by looking at the host. */
#pragma once

#include "base/account.h"
#include "base/path.h"
#include "policy/policy.h"
#include "policy/withhold/dotenv.h"
#include "protocol/view.h"

/* Where the command starts with --no-target. */
#define LAYOUT_EMPTY_START "/sandbox"
/* The home inside, when the operator has none that can be emptied. */
#define LAYOUT_SPARE_HOME "/home/sandbox"

/* What --with was given, and what came of it. */
struct layout_with {
	struct text_list names;
	char *path;    /* the PATH in which it looks */
	char *project; /* the target, or the checkout that it is part of; or NULL */
	/* The programs that it was to show and that stay hidden, with links resolved. */
	struct text_list hidden;
	struct text_list warnings;    /* a line for each of those */
	struct text_list directories; /* with --image: those of PATH that hold its programs */
};

/* Starts zeroed, and owns every string. */
struct layout {
	struct view_part *parts;
	size_t count;
	char *target; /* NULL with --no-target */
	/* If the target's repository lies elsewhere and is shown: that, and the target's git
	 * directory, which is the same or lies in it. */
	char *repository;
	char *git_dir;
	char *git_options;	  /* the options that would show what Git still lacks, or NULL */
	char *directory;	  /* where the command starts */
	char *home;		  /* $HOME inside */
	const char *private_home; /* with --home: the same, with links resolved; borrowed from its
				     part */
	bool has_images_home;	  /* the home shows what the image has there */
	/* The operator's homes, with links resolved. */
	struct text_list homes;
	struct text_list named_trees; /* the directories of --allow-read outside the target */
	struct layout_with with;
	struct text_list variables;   /* NAME=VALUE, for the toolchains of --with */
	struct deny_rules deny_rules; /* of --deny-read */
	struct dotenv dotenv;
	char *link_notes; /* the directory for policy/withhold/link_notes.h */
	/* With --image, the host's directory that stands for `/` for system files; else NULL. */
	char *system_root;
};

#define scoped_layout __attribute__((cleanup(layout_free))) struct layout

/* `state` is the state directory, with links resolved. With --image, set `system_root` first. Free
 * `layout` after a failure too. */
int layout_build(struct layout *layout, const struct policy *policy, const struct account *account,
		 const char *state, struct problem *problem);
void layout_free(struct layout *layout);

/*
 * Appends what one more --allow-read adds to a finished layout, for a sandbox that runs. After a
 * failure it has no new parts. Deny rules are only ever added.
 */
int layout_widen(struct layout *layout, const struct policy *policy, const char *state,
		 const char *path, struct problem *problem);
/* Drops all but the first `count` parts. */
void layout_truncate(struct layout *layout, size_t count);

/* Shows the host's directory `source` in place of the empty home. */
int layout_add_home(struct layout *layout, const char *source, struct problem *problem);

/* Shows a copy of these bytes at `path`, which has no links before its last name. */
void layout_add_file(struct layout *layout, const char *path, const void *content, size_t size);

/*
 * Shows `text`, of which it takes ownership, as /etc/NAME. A file that the operator named stays the
 * host's.
 */
void layout_add_etc_file(struct layout *layout, const char *name, char *text);
/* The text of a system file, if guests may read it; else NULL. The caller frees it. */
char *layout_read_system_file(const struct layout *layout, const char *path);

/* The part that decides what is at `path`, which has no links in it; or NULL. */
const struct view_part *layout_part_at(const struct layout *layout, const char *path);

/* Whether a guest finds at `path`, which has no links before its last name, what the host has. */
bool layout_shows(const struct layout *layout, const char *path);

/* The same for every link on the resolution, and for its end. */
bool layout_shows_route(const struct layout *layout, const struct resolution *resolution);
/* Whether the target holds one of those links, and so chose where the resolution ends. */
bool layout_follows_projects_link(const struct layout *layout, const struct resolution *resolution);

/* Whether an image supplies `path`, which has no links before its last name. */
bool layout_is_of_image(const struct layout *layout, const char *path);
/* Whether it does so in the home, where the host's programs and settings may join it. */
bool layout_is_in_images_home(const struct layout *layout, const char *path);
/* Whether `path` lies in a directory of the image's, which has nothing there. */
bool layout_image_lacks(const struct layout *layout, const char *path);
/* Where the host keeps what is at such a path: there, or in the image. The caller frees it. */
char *layout_source_of(const struct layout *layout, const char *path);
/* As path_resolve(), but through the image's files and links where it supplies them. */
int layout_route(const struct layout *layout, const char *path, struct resolution *out);

/* The --deny-read pattern that covers the host's file at `path`, which has no links; or NULL. */
const char *layout_denying_rule(const struct layout *layout, const char *path);

/* Whether it is a private file of the system's own, such as /etc/shadow. No hint offers those. */
bool layout_holds_system_credentials(const struct layout *layout, const char *path);

/* Whether guests lack it because system directories show only what every user may read. */
bool layout_is_closed_system_file(const struct layout *layout, const char *path);

/* Whether `path` is in /proc, /sys or /dev, which the sandbox has its own of. */
bool layout_reserves(const char *path);
