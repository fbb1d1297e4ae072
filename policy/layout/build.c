/*
 * Of two parts with one path the later wins, so they are added from the least deliberate to the
 * most: system directories, empty ones, --with, --allow-read, the target. Links come last, because
 * one is needed only where no other part shows the host's own.
 */
#include "policy/layout/layout.h"

#include <errno.h>
#include <glob.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/scoped.h"
#include "policy/layout/builder.h"
#include "state/worktree.h"

static const char *const system_patterns[] = {"/usr", "/bin", "/sbin", "/lib*",
					      "/opt", "/nix", "/etc"};

/* Service accounts have homes such as these, and nothing would run if they were emptied. */
static const char *const system_interior[] = {
	"/usr/bin",	  "/usr/sbin",	    "/usr/lib",	  "/usr/lib64",
	"/usr/libexec",	  "/usr/include",   "/usr/share", "/usr/local",
	"/usr/local/bin", "/usr/local/lib", "/nix/store",
};

struct view_part *layout_add_part(struct layout *layout, enum view_kind kind, const char *path)
{
	layout->parts =
		must_have(reallocarray(layout->parts, layout->count + 1, sizeof(*layout->parts)));
	layout->parts[layout->count] = (struct view_part){.kind = kind, .path = text_copy(path)};
	return &layout->parts[layout->count++];
}

void layout_note_links(struct layout_builder *builder, const struct resolution *resolution)
{
	for (size_t i = 0; i < resolution->links.count; i++) {
		text_list_add(&builder->links, text_copy(resolution->links.items[i]));
		text_list_add(&builder->link_texts, text_copy(resolution->link_texts.items[i]));
	}
}

static void add_links(struct layout_builder *builder)
{
	for (size_t i = 0; i < builder->links.count; i++) {
		const char *path = builder->links.items[i];

		if (!layout_reserves(path) && (!layout_shows(builder->layout, path) ||
					       layout_image_lacks(builder->layout, path)))
			layout_add_part(builder->layout, VIEW_LINK, path)->link =
				text_copy(builder->link_texts.items[i]);
	}
}

static void add_system_directory(struct layout_builder *builder, const char *path)
{
	const char *target = builder->layout->target;
	scoped_resolution resolution = {0};

	path_resolve(path, &resolution);
	if (!S_ISDIR(resolution.mode) || text_equal(resolution.end, "/") ||
	    layout_reserves(resolution.end))
		return;
	text_list_add(&builder->system, text_copy(resolution.end));
	if (builder->layout->system_root)
		return;
	layout_note_links(builder, &resolution);
	/* Within the target it is part of the project, and its changes must be kept. */
	if (!layout_shows(builder->layout, resolution.end) &&
	    !(target && path_within(resolution.end, target)))
		layout_add_part(builder->layout, VIEW_SYSTEM, resolution.end);
}

static void add_system(struct layout_builder *builder)
{
	for (size_t i = 0; i < ARRAY_LENGTH(system_patterns); i++) {
		glob_t found = {0};

		if (glob(system_patterns[i], 0, NULL, &found) == 0)
			for (size_t j = 0; j < found.gl_pathc; j++)
				add_system_directory(builder, found.gl_pathv[j]);
		globfree(&found);
	}
}

static bool can_be_emptied(const struct layout_builder *builder,
			   const struct resolution *resolution)
{
	if ((resolution->mode && !S_ISDIR(resolution->mode)) || resolution->error == -ENOTDIR ||
	    resolution->error == -ELOOP || text_equal(resolution->end, "/") ||
	    layout_reserves(resolution->end))
		return false;
	for (size_t i = 0; i < ARRAY_LENGTH(system_interior); i++)
		if (text_equal(resolution->end, system_interior[i]))
			return false;
	return !text_list_has(&builder->system, resolution->end);
}

static bool add_empty(struct layout_builder *builder, const char *path, mode_t mode)
{
	scoped_resolution resolution = {0};

	path_resolve(path, &resolution);
	if (!can_be_emptied(builder, &resolution))
		return false;
	layout_note_links(builder, &resolution);

	const struct view_part *there = layout_part_at(builder->layout, resolution.end);

	if (!there || there->kind != VIEW_EMPTY || !text_equal(there->path, resolution.end))
		layout_add_part(builder->layout, VIEW_EMPTY, resolution.end)->mode = mode;
	return true;
}

static bool keep_images_home(struct layout_builder *builder, const char *home)
{
	scoped_resolution resolution = {0};

	if (!layout_image_has_home(builder, home))
		return false;
	path_resolve(home, &resolution);
	builder->layout->has_images_home = can_be_emptied(builder, &resolution);
	return builder->layout->has_images_home;
}

static void add_empties(struct layout_builder *builder, const struct account *account)
{
	const char *homes[] = {account->home, account->listed_home, LAYOUT_SPARE_HOME};
	const struct policy *policy = builder->policy;
	struct layout *layout = builder->layout;

	add_empty(builder, "/tmp", 01777);
	add_empty(builder, "/var/tmp", 01777);
	/* What --with and --home show belongs in the operator's own home. */
	if (policy->root && policy->toolchains.count == 0 && keep_images_home(builder, "/root"))
		layout->home = text_copy("/root");
	for (size_t i = 0; i < ARRAY_LENGTH(homes) && !layout->home; i++)
		if (homes[i] &&
		    (keep_images_home(builder, homes[i]) || add_empty(builder, homes[i], 0700)))
			layout->home = text_copy(homes[i]);
	if (!layout->home)
		layout->home = text_copy("/tmp");
	if (policy->no_target)
		layout_add_part(layout, VIEW_EMPTY, LAYOUT_EMPTY_START)->mode = 0755;
}

/* A home other than $HOME needs no part of its own, unless a part around it would show it. */
static void cover_homes(struct layout_builder *builder)
{
	for (size_t i = 0; i < builder->layout->homes.count; i++) {
		const char *home = builder->layout->homes.items[i];
		const struct view_part *around = layout_part_at(builder->layout, home);

		if (around && around->kind != VIEW_EMPTY && path_below(home, around->path) &&
		    !layout_is_in_images_home(builder->layout, home))
			add_empty(builder, home, 0700);
	}
}

static void note_home(struct layout *layout, const char *home)
{
	scoped_resolution resolution = {0};

	if (home && path_resolve(home, &resolution) == 0 &&
	    !text_list_has(&layout->homes, resolution.end))
		text_list_add(&layout->homes, move_pointer(&resolution.end));
}

/* `role` names the path in a message. */
static int find_named(struct layout_builder *builder, const char *role, const char *path,
		      struct resolution *resolution)
{
	int err = path_resolve(path, resolution);

	if (layout_reserves(resolution->end))
		return problem_set(
			builder->problem, -EINVAL,
			"%s '%s' cannot be shown: the sandbox has its own /proc, /sys and "
			"/dev; choose a path outside them, or below /dev/shm",
			role, resolution->end);
	if (err < 0)
		return problem_set(builder->problem, err,
				   "cannot use %s '%s': %s; name a path that you can reach", role,
				   path, strerror(-err));
	if (path_within(resolution->end, builder->state))
		return problem_set(builder->problem, -EINVAL,
				   "%s '%s' is in cordon's state directory, which no sandbox may "
				   "see; choose another path, or move CORDON_STATE_DIR",
				   role, resolution->end);
	layout_note_links(builder, resolution);
	return 0;
}

static int refuse_unnamed(struct layout_builder *builder, const char *path)
{
	scoped_free char *word = escape_shell_word(path);

	return problem_set(builder->problem, -EINVAL,
			   "the current directory is %s, too much to show unasked; change to a "
			   "project, use --no-target, or insist with -C %s",
			   text_equal(path, "/") ? "the root directory" : "your home directory",
			   word);
}

static int find_target(struct layout_builder *builder)
{
	const char *named = builder->policy->target;
	scoped_resolution resolution = {0};

	if (!named && path_resolve(".", &resolution) < 0)
		return problem_set(builder->problem, resolution.error,
				   "cannot use the current directory: %s; name a project with -C, "
				   "or use --no-target",
				   strerror(-resolution.error));
	resolution_free(&resolution);

	int err = find_named(builder, "the target", named ? named : ".", &resolution);

	if (err < 0)
		return err;
	if (!S_ISDIR(resolution.mode))
		return problem_set(builder->problem, -ENOTDIR,
				   "the target '%s' is not a directory; show a single file with "
				   "--allow-read",
				   resolution.end);
	if (!named && (text_equal(resolution.end, "/") ||
		       text_list_has(&builder->layout->homes, resolution.end)))
		return refuse_unnamed(builder, resolution.end);
	builder->layout->target = move_pointer(&resolution.end);
	return 0;
}

bool layout_target_shows(const struct layout *layout, const char *path)
{
	const struct view_part *part = layout_part_at(layout, path);

	if (!layout->target || !path_within(path, layout->target))
		return false;
	for (size_t i = 0; i < layout->homes.count; i++)
		if (path_below(layout->homes.items[i], layout->target) &&
		    path_within(path, layout->homes.items[i]))
			return false;
	return !part || !path_below(part->path, layout->target);
}

static int add_shown(struct layout_builder *builder, const char *path)
{
	scoped_resolution resolution = {0};
	int err = find_named(builder, "--allow-read", path, &resolution);

	if (err < 0)
		return err;
	if (!S_ISDIR(resolution.mode) && !S_ISREG(resolution.mode))
		return problem_set(builder->problem, -EINVAL,
				   "--allow-read '%s' is a socket, FIFO or device, which a sandbox "
				   "never opens; name a file or a directory",
				   path);

	bool in_target = layout_target_shows(builder->layout, resolution.end);

	/* A part of its own would take the directory's changes out of the target's. */
	if (in_target && S_ISDIR(resolution.mode))
		return 0;
	layout_add_part(builder->layout, VIEW_SHOWN, resolution.end)->read_only =
		in_target && builder->policy->read_only;
	if (S_ISDIR(resolution.mode))
		text_list_add(&builder->layout->named_trees, text_copy(resolution.end));
	return 0;
}

/* The guest finds the socket's file; only the egress process ever connects to it. */
static int add_socket(struct layout_builder *builder, const char *path)
{
	scoped_resolution resolution = {0};
	int err = find_named(builder, "--allow-socket", path, &resolution);

	if (err < 0)
		return err;
	if (!S_ISSOCK(resolution.mode))
		return problem_set(builder->problem, -ENOTSOCK,
				   "--allow-socket '%s' is not a socket; show a file or a "
				   "directory with --allow-read",
				   path);
	if (strlen(resolution.end) >= sizeof((struct sockaddr_un){0}.sun_path))
		return problem_set(builder->problem, -ENAMETOOLONG,
				   "--allow-socket '%s' lies too deep for a socket's address; move "
				   "it to a shorter path",
				   resolution.end);
	if (!layout_target_shows(builder->layout, resolution.end))
		layout_add_part(builder->layout, VIEW_SHOWN, resolution.end);
	return 0;
}

static char *usual_directory(const struct layout *layout)
{
	if (!layout->target)
		return text_copy(LAYOUT_EMPTY_START);

	scoped_free char *current = getcwd(NULL, 0);

	if (current && path_within(current, layout->target) && layout_shows(layout, current))
		return move_pointer(&current);
	return text_copy(layout->target);
}

/* Only the supervisor can follow `wanted`, since an earlier run may have made it. */
static char *choose_directory(const struct layout *layout, const struct policy *policy)
{
	const char *wanted = policy->working_directory;
	scoped_free char *usual = policy->starts_at_top && layout->target
					  ? text_copy(layout->target)
					  : usual_directory(layout);

	if (!wanted)
		return move_pointer(&usual);
	if (layout->home && (text_equal(wanted, "~") || text_starts(wanted, "~/")))
		return text_format("%s%s", layout->home, wanted + 1);
	return wanted[0] == '/' ? text_copy(wanted) : path_join(usual, wanted);
}

static int build(struct layout_builder *builder, const struct account *account)
{
	const struct policy *policy = builder->policy;
	struct layout *layout = builder->layout;

	note_home(layout, account->home);
	note_home(layout, account->listed_home);

	int err = policy->no_target ? 0 : find_target(builder);

	if (err < 0)
		return err;
	err = layout->system_root ? layout_add_image(builder) : 0;
	if (err < 0)
		return err;
	add_system(builder);
	add_empties(builder, account);
	err = layout_add_toolchains(builder);
	if (err < 0)
		return err;
	for (size_t i = 0; i < policy->allow_read.count; i++) {
		err = add_shown(builder, policy->allow_read.items[i]);
		if (err < 0)
			return err;
	}
	for (size_t i = 0; i < policy->network.sockets.count; i++) {
		err = add_socket(builder, policy->network.sockets.items[i]);
		if (err < 0)
			return err;
	}
	if (layout->target) {
		layout_add_repository(builder);
		layout_add_part(layout, VIEW_TARGET, layout->target)->read_only = policy->read_only;
	}
	cover_homes(builder);
	add_links(builder);
	layout_add_system_state(layout);
	layout->directory = choose_directory(layout, policy);
	err = layout_add_deny_rules(builder);
	layout_finish_toolchains(builder);
	layout_add_name_files(layout);
	if (policy->root)
		layout_add_root_parts(layout);
	else if (geteuid() == 0)
		layout_excuse_shadow(layout);
	return err < 0 ? err : layout_add_dotenv(builder);
}

int layout_build(struct layout *layout, const struct policy *policy, const struct account *account,
		 const char *state, struct problem *problem)
{
	struct layout_builder builder = {
		.layout = layout, .policy = policy, .state = state, .problem = problem};
	int err = build(&builder, account);

	layout->link_notes = path_join(state, "links");
	text_list_free(&builder.links);
	text_list_free(&builder.link_texts);
	text_list_free(&builder.system);
	toolchain_search_free(&builder.toolchains);
	return err;
}

/* Why only a start can show `path`, as the end of a sentence; or NULL. */
static const char *find_obstacle(const struct layout *layout, const char *path)
{
	const struct view_part *there = layout_part_at(layout, path);
	scoped_worktree_link link = {0};

	if (text_equal(path, "/") ||
	    (there && text_equal(there->path, path) &&
	     (there->kind == VIEW_EMPTY || there->kind == VIEW_HOME || there->kind == VIEW_FILE)))
		return "the sandbox has its own";
	if (layout->target && !layout->repository && worktree_find(layout->target, &link) &&
	    text_equal(link.repository, path) && !layout_target_shows(layout, path))
		return "it is the target's repository";
	for (size_t i = 0; i < layout->homes.count; i++) {
		const struct view_part *home = layout_part_at(layout, layout->homes.items[i]);

		if (path_below(layout->homes.items[i], path) &&
		    (!home || !path_below(home->path, path)))
			return "it holds a home of yours, which has to be hidden";
	}
	return NULL;
}

static bool has_deny_rule(const struct deny_rules *rules, const struct deny_rule *rule)
{
	for (size_t i = 0; i < rules->count; i++)
		if (text_equal(rules->items[i].directory, rule->directory) &&
		    text_equal(rules->items[i].pattern, rule->pattern))
			return true;
	return false;
}

/* A bare name has a rule for each part. The earlier rules stay, whatever the host's links say now.
 */
static int renew_deny_rules(struct layout_builder *builder)
{
	struct deny_rules *rules = &builder->layout->deny_rules;
	const struct deny_rules earlier = *rules;

	*rules = (struct deny_rules){0};

	const int err = layout_add_deny_rules(builder);
	struct deny_rules fresh = *rules;

	*rules = earlier;
	for (size_t i = 0; i < fresh.count && err == 0; i++) {
		const struct deny_rule *rule = &fresh.items[i];

		if (!has_deny_rule(rules, rule))
			deny_rules_add(rules, rule->written, rule->directory, rule->pattern);
	}
	deny_rules_free(&fresh);
	return err;
}

static int widen(struct layout_builder *builder, const char *path)
{
	struct layout *layout = builder->layout;
	scoped_resolution resolution = {0};
	int err = find_named(builder, "--allow-read", path, &resolution);
	const char *obstacle = err == 0 ? find_obstacle(layout, resolution.end) : NULL;
	const struct view_part *there = layout_part_at(layout, resolution.end);

	if (obstacle)
		return problem_set(
			builder->problem, -EBUSY,
			"cannot show '%s' to a sandbox that is running: %s; start it again "
			"with that option",
			resolution.end, obstacle);

	const bool has_part = there && text_equal(there->path, resolution.end) &&
			      (there->kind == VIEW_SHOWN || there->kind == VIEW_REPOSITORY);

	if (err == 0 && !has_part)
		err = add_shown(builder, path);
	if (err < 0)
		return err;
	add_links(builder);
	err = renew_deny_rules(builder);

	const char *rule =
		S_ISREG(resolution.mode) ? layout_denying_rule(layout, resolution.end) : NULL;

	return rule ? problem_set(
			      builder->problem, -EACCES,
			      "cannot show '%s', which --deny-read %s forbids; start a new sandbox "
			      "without that rule",
			      resolution.end, rule)
		    : err;
}

int layout_widen(struct layout *layout, const struct policy *policy, const char *state,
		 const char *path, struct problem *problem)
{
	struct layout_builder builder = {
		.layout = layout, .policy = policy, .state = state, .problem = problem};
	const size_t count = layout->count;
	const int err = widen(&builder, path);

	if (err < 0)
		layout_truncate(layout, count);
	text_list_free(&builder.links);
	text_list_free(&builder.link_texts);
	return err;
}

int layout_add_home(struct layout *layout, const char *source, struct problem *problem)
{
	scoped_resolution resolution = {0};

	path_resolve(layout->home, &resolution);

	const struct view_part *there = layout_part_at(layout, resolution.end);

	if (!there || there->kind != VIEW_EMPTY)
		return problem_set(problem, -EINVAL,
				   "--home would hide '%s', which is to be shown; drop --home, or "
				   "show only directories inside it",
				   resolution.end);

	struct view_part *part = layout_add_part(layout, VIEW_HOME, resolution.end);

	part->mode = 0700;
	part->source = text_copy(source);
	layout->private_home = part->path;
	return 0;
}

static void with_free(struct layout_with *with)
{
	text_list_free(&with->names);
	free(with->path);
	free(with->project);
	text_list_free(&with->hidden);
	text_list_free(&with->warnings);
	text_list_free(&with->directories);
}

void layout_truncate(struct layout *layout, size_t count)
{
	for (size_t i = count; i < layout->count; i++) {
		free((void *)layout->parts[i].path);
		free((void *)layout->parts[i].link);
		free((void *)layout->parts[i].source);
		free((void *)layout->parts[i].text);
	}
	layout->count = count;
}

void layout_free(struct layout *layout)
{
	layout_truncate(layout, 0);
	free(layout->parts);
	free(layout->target);
	free(layout->repository);
	free(layout->git_dir);
	free(layout->git_options);
	free(layout->link_notes);
	free(layout->dotenv.content);
	free(layout->directory);
	free(layout->home);
	text_list_free(&layout->homes);
	text_list_free(&layout->named_trees);
	with_free(&layout->with);
	text_list_free(&layout->variables);
	deny_rules_free(&layout->deny_rules);
	free(layout->system_root);
	*layout = (struct layout){0};
}
