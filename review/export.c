/* `cordon export`: files as the guest sees them, changed or not, copied to another directory. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/glob.h"
#include "base/path.h"
#include "cli/say.h"
#include "policy/risk/dependencies.h"
#include "review/content.h"
#include "review/fit.h"
#include "review/hooks.h"
#include "review/metacopies.h"
#include "review/request.h"
#include "review/risk.h"
#include "review/tally.h"
#include "review/writer_client.h"

enum {
	DEEPEST = 512
};

struct exporter {
	struct review *review;
	const struct merged_file *tree; /* where labels start */
	struct glob glob;
	struct text_list
		chosen; /* for --outside, in place of `glob`: sorted labels, with parents */
	struct globs excludes;
	struct globs allowed;
	struct text_list hooks; /* of the working tree that holds the destination */
	const char *destination;
	const char *risk_top;
	bool takes_dependencies;
	bool is_probing; /* names are only tried */
	char *tried;	 /* then, the label of the latest */
	size_t matched;
	size_t copied;
	size_t left_out;
};

struct item {
	struct merged_file guest;
	char *label;
	const char *risk; /* from a directory above it */
	unsigned depth;
};

static void leave_out(struct exporter *exporter, const struct item *item, const char *word,
		      const char *reason)
{
	if (exporter->is_probing)
		return;
	exporter->left_out++;
	say("%s: %s: %s", word, item->label, reason);
}

static bool link_escapes(struct exporter *exporter, const struct item *item, const char *path)
{
	struct merged_tree *merged = &exporter->review->merged;
	scoped_free char *text = NULL;

	if (merged_read(merged, &item->guest, PATH_MAX, &text) < 0)
		return true;
	if (exporter->takes_dependencies && dependencies_is_interpreter_link(item->label, text))
		return false;
	return risk_link_escapes(merged, exporter->tree, exporter->destination, path, text);
}

static const char *find_risk(struct exporter *exporter, const struct item *item, const char *path)
{
	const struct merged_file *guest = &item->guest;

	if (guest->withheld || (guest->host && !review_covers(exporter->review, guest->host)))
		return risk_withheld;
	if (S_ISLNK(guest->mode) && link_escapes(exporter, item, path))
		return risk_outside_link;
	if (hooks_include(&exporter->hooks, path, S_ISLNK(guest->mode)))
		return risk_pointed_at;
	if (item->risk)
		return item->risk;
	return exporter->takes_dependencies
		       ? dependencies_risk(exporter->risk_top, path, item->label,
					   S_ISLNK(guest->mode))
		       : risk_of_path(exporter->risk_top, path, S_ISLNK(guest->mode), false);
}

static bool replaces_real_values(struct exporter *exporter, const struct item *item, char *path)
{
	struct merged_tree *merged = &exporter->review->merged;
	struct statx status;

	return !item->guest.host && withheld_has_stand_in(merged, path) &&
	       walker_stat(&merged->walker, path, &status) == 0 &&
	       !content_equal(merged,
			      &(struct merged_file){.mode = status.stx_mode,
						    .size = status.stx_size,
						    .host = path},
			      &item->guest);
}

static int write_item(struct exporter *exporter, const struct item *item, char *path)
{
	struct review *review = exporter->review;
	struct statx status;
	const int err = walker_stat(&review->merged.walker, path, &status);
	const struct merged_file there = {
		.mode = status.stx_mode, .size = status.stx_size, .host = path};
	const bool is_same = there.mode && !S_ISDIR(there.mode) &&
			     content_equal(&review->merged, &there, &item->guest);

	if (err < 0 || (is_same && carried_mode(there.mode) == carried_mode(item->guest.mode)))
		return err;
	return writer_export(review, item->label, &item->guest, !is_same);
}

static int try_name(struct exporter *exporter, const char *label, const struct merged_file *file)
{
	const char *refusal = NULL;
	int err = writer_probe_try(exporter->review, label, file, &refusal);

	if (refusal) {
		exporter->left_out++;
		say("cannot be exported: %s: %s", label, refusal);
	}
	return err < 0 ? review_fail(exporter->review, err, "write in", exporter->destination) : 0;
}

/* Items come in the order of a walk, so a parent is new unless the last item was in it too. */
static int try_item(struct exporter *exporter, const struct item *item)
{
	int err = 0;

	for (const char *at = item->label; err == 0 && (at = strchr(at, '/')); at++) {
		scoped_free char *parent =
			must_have(strndup(item->label, (size_t)(at - item->label)));

		if (!exporter->tried || !path_below(exporter->tried, parent))
			err = try_name(exporter, parent, &(struct merged_file){.mode = S_IFDIR});
	}
	text_replace(&exporter->tried, text_copy(item->label));
	return err < 0 ? err : try_name(exporter, item->label, &item->guest);
}

static int export_item(struct exporter *exporter, const struct item *item)
{
	scoped_free char *path = path_join(exporter->destination, item->label);
	const char *risk = find_risk(exporter, item, path);
	bool is_directory = S_ISDIR(item->guest.mode);

	exporter->matched++;
	if (is_special(item->guest.mode)) {
		if (!exporter->is_probing)
			say("left out: %s: it is a FIFO, a socket or a device", item->label);
		return 0;
	}
	if (path_within(path, exporter->review->state_path)) {
		leave_out(exporter, item, "left out", "it would lie in cordon's state directory");
		return 0;
	}
	if (merged_is_lost(&item->guest)) {
		leave_out(exporter, item, "left out", metacopy_is_lost);
		return 0;
	}
	if (replaces_real_values(exporter, item, path)) {
		leave_out(exporter, item, "left out",
			  "the sandbox had only stand-ins, and the destination has real values "
			  "there");
		return 0;
	}
	if (risk && !globs_cover(&exporter->allowed, item->label, is_directory)) {
		leave_out(exporter, item, "risky", risk);
		return 0;
	}
	if (exporter->is_probing)
		return try_item(exporter, item);

	int err = write_item(exporter, item, path);

	if (err == -ENOTDIR || err == -EISDIR)
		leave_out(exporter, item, "left out",
			  "the destination has a link or something of another type in the way");
	else if (err < 0 && !(err == -ENOENT && exporter->review->merged.running))
		return review_fail(exporter->review, err, "write", path);
	exporter->copied += err == 0 && !is_directory;
	return 0;
}

/* NOLINTBEGIN(misc-no-recursion): DEEPEST bounds it. */
static int visit(struct exporter *exporter, const struct item *item);

static int visit_directory(struct exporter *exporter, const struct item *directory, bool matches)
{
	struct merged_tree *merged = &exporter->review->merged;
	bool is_lookalike = risk_looks_like_repository(merged, &directory->guest);
	scoped_list names = {0};
	int err = directory->depth < DEEPEST ? merged_list(merged, &directory->guest, &names)
					     : -ELOOP;

	names_sort_unique(&names);
	if (err == 0 && matches && names.count == 0)
		return export_item(exporter, directory);
	for (size_t i = 0; i < names.count && err == 0; i++) {
		const char *name = names.items[i];
		scoped_free char *label =
			directory->depth ? path_join(directory->label, name) : text_copy(name);
		struct item item = {
			.label = label, .risk = directory->risk, .depth = directory->depth + 1};

		if (is_lookalike && !item.risk)
			item.risk = risk_in_lookalike(name);
		err = merged_child(merged, &directory->guest, name, &item.guest);
		if (err == 0 && item.guest.mode)
			err = visit(exporter, &item);
		merged_free(&item.guest);
	}
	/* What we may not list, the guest could not either. */
	return err < 0 && (err != -EACCES || exporter->review->problem->text[0])
		       ? review_fail(exporter->review, err, "read", directory->label)
		       : 0;
}

static int visit_chosen(struct exporter *exporter, const struct item *item)
{
	if (!names_include(&exporter->chosen, item->label))
		return 0;
	if (!S_ISDIR(item->guest.mode))
		return export_item(exporter, item);
	if (!text_equal(basename(item->label), ".git") ||
	    globs_cover(&exporter->allowed, item->label, true))
		return visit_directory(exporter, item, false);
	exporter->matched++;
	leave_out(exporter, item, "risky", risk_in_git);
	return 0;
}

static int visit(struct exporter *exporter, const struct item *item)
{
	bool is_directory = S_ISDIR(item->guest.mode);

	if (globs_cover(&exporter->excludes, item->label, is_directory))
		return 0;
	if (exporter->chosen.count > 0)
		return visit_chosen(exporter, item);

	bool matches = glob_covers(&exporter->glob, item->label, is_directory);

	if (!is_directory)
		return matches ? export_item(exporter, item) : 0;
	/* A pattern reaches into a repository only by naming it. */
	if (text_equal(basename(item->label), ".git") &&
	    !text_list_has(&exporter->glob.parts, ".git")) {
		if (matches && !exporter->is_probing && item->guest.node &&
		    !item->guest.node->origin)
			say("%s is a repository that the sandbox made; only a pattern that names "
			    ".git "
			    "takes it",
			    item->label);
		return 0;
	}
	return matches || glob_reaches_into(&exporter->glob, item->label)
		       ? visit_directory(exporter, item, matches)
		       : 0;
}
/* NOLINTEND(misc-no-recursion) */

/* The guests' home is a directory of their own, unless it is the target or lies in it. */
static int find_home(struct review *review, struct merged_file *out)
{
	const struct info *info = &review->sandbox->info;
	scoped_resolution home = {0};
	scoped_merged_file root = {0};

	path_resolve(info->guest_home, &home);
	if (info->target && path_within(home.end, info->target))
		return merged_part(&review->merged, home.end, out);
	merged_scratch_root(&review->merged, &root);
	return merged_below(&review->merged, &root, home.end, out);
}

/* An absolute pattern starts at the last directory that it spells out, or at the target. */
static int find_start(struct review *review, const char **pattern, struct merged_file *out)
{
	const char *target = review->sandbox->info.target;
	scoped_merged_file root = {0};

	if (text_starts(*pattern, "~/") && review->sandbox->info.guest_home) {
		*pattern += strlen("~");
		return find_home(review, out);
	}
	if (target && (**pattern != '/' || path_below(*pattern, target))) {
		*pattern += **pattern == '/' ? strlen(target) : text_starts(*pattern, "./");
		return merged_part(&review->merged, target, out);
	}

	size_t plain = strcspn(*pattern, "*?[\\");

	while (plain > 0 && ((*pattern)[plain] != '/' || !(*pattern)[plain + 1]))
		plain--;

	/* With no target, the command starts in /sandbox. */
	scoped_free char *start =
		**pattern == '/' ? must_have(strndup(*pattern, plain)) : text_copy("/sandbox");

	*pattern += **pattern == '/' ? plain : text_starts(*pattern, "./");
	merged_scratch_root(&review->merged, &root);
	return merged_below(&review->merged, &root, start, out);
}

/* A pattern that starts with `../` starts above the target. The caller frees the result. */
static char *resolve_upwards(const char *target, const char *pattern)
{
	if (!target || !text_starts(pattern, "../"))
		return text_copy(pattern);

	scoped_free char *start = text_copy(target);

	for (; text_starts(pattern, "../"); pattern += strlen("../"))
		text_replace(&start, path_parent(start));
	return path_join(start, pattern);
}

/* Labels start at the deepest directory that holds all the work, and the target too. */
static int choose_outside(struct review *review, struct text_list *labels, struct merged_file *out)
{
	const struct text_list *files = &review->outside.files;
	const char *target = review->sandbox->info.target;
	scoped_merged_file root = {0};

	outside_collect(review);
	if (files->count == 0)
		return 0;

	scoped_free char *start = path_parent(target ? target : files->items[0]);

	for (size_t i = 0; i < files->count; i++) {
		while (!path_below(files->items[i], start))
			text_replace(&start, path_parent(start));
	}
	for (size_t i = 0; i < files->count; i++) {
		const char *label = path_relative(files->items[i], start);

		for (const char *at = label; (at = strchr(at, '/')); at++)
			text_list_add(labels, must_have(strndup(label, (size_t)(at - label))));
		text_list_add(labels, text_copy(label));
	}
	names_sort_unique(labels);
	merged_scratch_root(&review->merged, &root);
	return merged_below(&review->merged, &root, start, out);
}

static int conclude(struct exporter *exporter, const char *pattern)
{
	if (exporter->matched == 0 && !pattern) {
		say("sandbox %s has no files to export from outside its target",
		    exporter->review->sandbox->name);
		return STATUS_STOPPED;
	}
	if (exporter->matched == 0 && text_starts(pattern, "~/") &&
	    exporter->review->sandbox->info.home) {
		say("sandbox %s has nothing that matches '%s': its home is saved apart; copy the "
		    "files "
		    "from where 'cordon ls --homes' says",
		    exporter->review->sandbox->name, pattern);
		return STATUS_STOPPED;
	}
	if (exporter->matched == 0) {
		say("nothing in sandbox %s matches '%s'", exporter->review->sandbox->name, pattern);
		return STATUS_STOPPED;
	}

	const int err = writer_export_end(exporter->review);

	if (err < 0)
		return err;
	say("exported %zu file%s to %s", exporter->copied, plural(exporter->copied),
	    exporter->destination);
	if (exporter->left_out > 0)
		say("left out %zu; 'cordon export' takes risky ones that --allow-risky GLOB names",
		    exporter->left_out);
	return exporter->left_out > 0 ? STATUS_STOPPED : 0;
}

static void export_free(struct exporter *exporter)
{
	glob_free(&exporter->glob);
	text_list_free(&exporter->chosen);
	globs_free(&exporter->excludes);
	globs_free(&exporter->allowed);
	text_list_free(&exporter->hooks);
	free(exporter->tried);
}

static void find_hooks(struct exporter *exporter)
{
	scoped_free char *top = checkout_find_top(exporter->destination);
	struct checkout *checkout = top ? checkout_open(top) : NULL;

	if (checkout)
		checkout_list_hooks(checkout, &exporter->hooks);
	checkout_close(checkout);
	hooks_add_risky_links(exporter->destination, &exporter->hooks);
}

static int visit_all(struct exporter *exporter)
{
	return visit_directory(exporter, &(struct item){.guest = *exporter->tree, .label = "."},
			       false);
}

/* Returns STATUS_STOPPED if the destination's file system cannot hold every file. */
static int check_fit(struct exporter *exporter)
{
	scoped_free char *nearest = text_copy(exporter->destination);
	struct walker *walker = &exporter->review->merged.walker;
	bool keeps_modes;

	while (!walker_mode(walker, nearest) && !text_equal(nearest, "/"))
		text_replace(&nearest, path_parent(nearest));

	int err = directory_takes_anything(walker, nearest)
			  ? 0
			  : writer_probe_begin(exporter->review, nearest, &keeps_modes);

	if (err <= 0)
		return err;
	exporter->is_probing = true;
	err = visit_all(exporter);
	exporter->is_probing = false;
	writer_probe_end(exporter->review);
	if (err < 0 || exporter->left_out == 0)
		return err;
	say("nothing was exported; choose a directory on another file system, or leave these out "
	    "with --exclude GLOB");
	return STATUS_STOPPED;
}

int export_grant(struct request *request, const char *pattern, const char *directory)
{
	scoped_resolution resolution = {0};
	int err = path_resolve(directory, &resolution);

	if (!*directory || (err < 0 && err != -ENOENT) || (err == 0 && !S_ISDIR(resolution.mode))) {
		err = err < 0 ? err : -ENOTDIR;
		return problem_set(&request->problem, err, "cannot export to '%s': %s", directory,
				   strerror(-err));
	}
	request->grant.destination = move_pointer(&resolution.end);
	request->grant.takes_dependencies = pattern && dependencies_are_named(pattern);
	return 0;
}

int export_files(struct request *request, const char *pattern, const struct text_list *excludes)
{
	struct review *review = &request->review;
	scoped_merged_file tree = {0};
	scoped_free char *whole =
		pattern ? resolve_upwards(review->sandbox->info.target, pattern) : NULL;
	const char *rest = whole;
	__attribute__((cleanup(export_free))) struct exporter exporter = {
		.review = review,
		.tree = &tree,
		.excludes = globs_of_options(excludes),
		.allowed = globs_of_options(&request->grant.allowed),
		.destination = request->grant.destination,
		.risk_top = request->grant.risk_top,
		.takes_dependencies = request->grant.takes_dependencies,
	};
	int err = rest ? find_start(review, &rest, &tree)
		       : choose_outside(review, &exporter.chosen, &tree);

	damage_say(review->sandbox, &review->damage);
	if (err < 0)
		return review_fail(review, err, "read", pattern ? pattern : "/");
	if (rest)
		exporter.glob = glob_parse(text_equal(rest, ".") ? "*" : rest);
	find_hooks(&exporter);
	err = check_fit(&exporter);
	if (err == 0)
		err = visit_all(&exporter);
	return err != 0 ? err : conclude(&exporter, pattern);
}

struct export_options {
	struct text_list excludes;
	struct text_list allowed;
	bool outside;
};

static const struct setting settings[] = {
	{"outside", 0, SETTING_FLAG, offsetof(struct export_options, outside), NULL,
	 "in place of GLOB: the work that lies outside the target"},
	{"exclude", 0, SETTING_LIST, offsetof(struct export_options, excludes), "GLOB",
	 "leave these out; repeatable"},
	{"allow-risky", 0, SETTING_LIST, offsetof(struct export_options, allowed), "GLOB",
	 "copy these though the host may run them; repeatable"},
	{0},
};

static int export_named(struct request *request, const struct export_options *options)
{
	char **words = request->operands.items;
	size_t count = request->operands.count;
	size_t needed = options->outside ? 1 : 2;

	if (count != needed && count != needed + 1)
		return problem_set(
			&request->problem, -EINVAL,
			"the usage is: cordon export %s; quote GLOB, or the shell expands it",
			export_command.usage);

	const char *pattern = options->outside ? NULL : words[count - 2];
	int err = export_grant(request, pattern, words[count - 1]);

	request_allow_risky(request, &options->allowed);
	if (err == 0)
		err = request_open(request, count > needed ? words[0] : NULL, CATALOG_LOOK);
	return err < 0 ? err : export_files(request, pattern, &options->excludes);
}

static int export_main(char **argv)
{
	scoped_request request = REQUEST_NONE;
	struct export_options options = {0};
	int result = request_parse(&request, &export_command, argv, &options);

	result = result == 0 ? export_named(&request, &options) : result < 0 ? result : 0;
	setting_free_all(settings, &options);
	return request_finish(&request, result);
}

const struct command export_command = {
	.name = "export",
	.main = export_main,
	.usage = "[NAME] GLOB|--outside DIR [OPTION...]",
	.description = "Copies the files that match GLOB, as a sandbox sees them, to the same "
		       "paths in DIR.\n"
		       "Exits with 1 if nothing matches, or if a risky file was left out.",
	.settings = settings,
};
