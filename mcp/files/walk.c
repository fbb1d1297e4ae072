#include "mcp/files/walk.h"

#include <dirent.h>
#include <string.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/path.h"

enum {
	MOST_ALTERNATIVES = 256,
	LONGEST_GLOB = 1024,
	MOST_SKIPS_NAMED = 20,
	MOST_IGNORED_NAMED = 5,
};

static void put_record(struct wire_writer *answer, enum file_record_kind kind, const char *path,
		       uint64_t number, const char *text, size_t size)
{
	wire_put_u8(answer, kind);
	wire_put_string(answer, path);
	wire_put_u64(answer, number);
	wire_put_bytes(answer, text, size);
}

static void end_early(struct walk *walk, const char *note)
{
	if (!walk->is_over)
		put_record(&walk->operation->answer, RECORD_NOTE, "", 0, note, strlen(note));
	walk->is_over = true;
}

void walk_record(struct walk *walk, enum file_record_kind kind, const char *path, uint64_t number,
		 const char *text, size_t size)
{
	if (walk->operation->answer.size >= FILE_PIECE_BYTES)
		end_early(walk, "there is more than fits here; narrow the path or the pattern");
	if (!walk->is_over)
		put_record(&walk->operation->answer, kind, path, number, text, size);
}

void walk_skip(struct walk *walk, const char *path, const char *reason)
{
	if (walk->skipped++ < MOST_SKIPS_NAMED)
		walk_record(walk, RECORD_NOTE, path, 0, reason, strlen(reason));
}

bool walk_goes_on(struct walk *walk)
{
	if (clock_now() >= walk->operation->deadline)
		end_early(walk, "the time ran out before the end; narrow the path");
	return !walk->is_over;
}

/* Finds the first pair of braces that holds no other. */
static bool find_braces(const char *pattern, const char **opening, const char **closing)
{
	*opening = NULL;
	for (*closing = pattern; **closing; ++*closing) {
		if (**closing == '\\' && (*closing)[1])
			++*closing;
		else if (**closing == '{')
			*opening = *closing;
		else if (**closing == '}' && *opening)
			return true;
	}
	return false;
}

/* Expands `{a,b}`, as a shell does. Returns false if that makes too many patterns. */
static bool add_alternatives(struct globs *globs, const char *pattern)
{
	const char *opening;
	const char *closing;

	if (!find_braces(pattern, &opening, &closing)) {
		globs_add(globs, pattern + text_starts(pattern, "./"));
		return globs->count <= MOST_ALTERNATIVES;
	}
	for (const char *next = opening + 1; next <= closing; next += strcspn(next, ",}") + 1) {
		scoped_free char *one = text_format("%.*s%.*s%s", (int)(opening - pattern), pattern,
						    (int)strcspn(next, ",}"), next, closing + 1);

		if (!add_alternatives(globs, one))
			return false;
	}
	return true;
}

/* A glob that begins with the whole path of the start or the project becomes one from there. */
static const char *without_origin(const char *glob, const char *path)
{
	scoped_free char *start = realpath(path, NULL);
	scoped_free char *project = getcwd(NULL, 0);
	const char *const origins[] = {start, project};

	for (size_t i = 0; i < ARRAY_LENGTH(origins); i++)
		if (origins[i] && text_starts(glob, origins[i]) && glob[strlen(origins[i])] == '/')
			return glob + strlen(origins[i]);
	return glob;
}

int walk_prepare(struct walk *walk)
{
	const char *glob = wire_get_string(&walk->operation->request);

	walk->flags = wire_get_u32(&walk->operation->request);
	walk->is_negated = *glob == '!';
	glob = without_origin(glob + walk->is_negated, walk->operation->path);
	if (*glob && (strlen(glob) > LONGEST_GLOB || !add_alternatives(&walk->globs, glob)))
		return problem_set(&walk->operation->problem, -E2BIG,
				   "the glob has more than %d bytes or %d alternatives",
				   LONGEST_GLOB, MOST_ALTERNATIVES);
	return 0;
}

/*
 * A glob starts at the start of the walk. Models also write one from the project, so that counts
 * too, unless its first name has a wildcard, which would then match too much. Returns the next such
 * offset in a real path, or 0.
 */
static size_t next_origin(const struct walk *walk, const struct glob *glob, size_t origin)
{
	const char *first = glob->parts.count > 0 ? glob->parts.items[0] : "*";

	if (origin > walk->project_length && walk->project_length > 0 &&
	    (text_equal(first, "**") || !strpbrk(first, "*?[")))
		return walk->project_length;
	return 0;
}

static bool is_covered(const struct walk *walk, const char *real, bool is_directory)
{
	for (size_t i = 0; i < walk->globs.count; i++) {
		const struct glob *glob = &walk->globs.items[i];

		for (size_t at = walk->start_length; at > 0; at = next_origin(walk, glob, at))
			if (glob_covers(glob, real + at, is_directory))
				return true;
	}
	return false;
}

static bool is_wanted(const struct walk *walk, const char *real, bool is_directory)
{
	return walk->globs.count == 0 || is_covered(walk, real, is_directory) != walk->is_negated;
}

static bool may_hold_wanted(const struct walk *walk, const char *real)
{
	for (size_t i = 0; i < walk->globs.count && !walk->is_negated; i++) {
		const struct glob *glob = &walk->globs.items[i];

		for (size_t at = walk->start_length; at > 0; at = next_origin(walk, glob, at))
			if (glob_reaches_into(glob, real + at))
				return true;
	}
	return is_wanted(walk, real, true);
}

static void pass_over(struct walk *walk, const char *path, bool is_directory)
{
	const char *before = walk->passed_over_names;

	if (walk->passed_over++ < MOST_IGNORED_NAMED)
		text_replace(&walk->passed_over_names,
			     text_format("%s%s%.200s%s", before ? before : "", before ? ", " : "",
					 path, is_directory ? "/" : ""));
}

/* Without these, what was left out would pass for something that is not there. */
static void explain_gaps(struct walk *walk)
{
	scoped_free char *note = NULL;

	if (walk->passed_over > 0)
		note = text_format("passed over what is ignored: %s%s; set "
				   "include_ignored to look there",
				   walk->passed_over_names,
				   walk->passed_over > MOST_IGNORED_NAMED ? " and more" : "");
	else if (walk->globs.count > 0 && !walk->has_wanted && !walk->is_over)
		note = text_copy("the glob matches nothing below 'path'");
	if (note)
		put_record(&walk->operation->answer, RECORD_NOTE, "", 0, note, strlen(note));
}

static mode_t type_of(const struct dirent *entry, const char *real)
{
	struct stat status = {.st_mode = DTTOIF(entry->d_type)};

	if (entry->d_type == DT_UNKNOWN)
		lstat(real, &status);
	return status.st_mode & S_IFMT;
}

static int is_no_dot(const struct dirent *entry)
{
	return !text_equal(entry->d_name, ".") && !text_equal(entry->d_name, "..");
}

static int enter(struct walk *walk, const char *real, const char *prefix, uint32_t level);

static void visit(struct walk *walk, const struct dirent *entry, const char *real_parent,
		  const char *prefix, uint32_t level)
{
	scoped_free char *real = path_join(real_parent, entry->d_name);
	scoped_free char *path = text_format("%s%s", prefix, entry->d_name);
	const mode_t type = type_of(entry, real);
	const bool is_git = text_equal(entry->d_name, ".git");
	const bool is_ruled_out = !(walk->flags & FILE_INCLUDE_IGNORED) &&
				  (is_git || walk->wants_only_tracked ||
				   ignore_rules_match(&walk->ignored, real, S_ISDIR(type)));
	const bool is_ignored =
		is_ruled_out && (is_git || !tracked_has(walk->tracked, real, S_ISDIR(type)));
	const bool wants_it = is_wanted(walk, real, S_ISDIR(type));
	const bool wants_inside =
		S_ISDIR(type) && level != walk->depth && may_hold_wanted(walk, real);

	walk->has_wanted |= wants_it;
	if (wants_it)
		walk->visit(walk, &(struct found){path, type, is_ignored});
	if (is_ignored && (wants_it || wants_inside) && !walk->shows_ignored && !is_git)
		pass_over(walk, path, S_ISDIR(type));
	if (is_ignored || !wants_inside)
		return;

	scoped_free char *inner_prefix = text_format("%s/", path);
	const bool wanted_only_tracked = walk->wants_only_tracked;

	walk->wants_only_tracked = is_ruled_out;

	const int err = enter(walk, real, inner_prefix, level + 1);

	walk->wants_only_tracked = wanted_only_tracked;
	if (err < 0)
		walk_skip(walk, path, strerror(-err));
}

static bool has_git(struct dirent *const *entries, int count)
{
	for (int i = 0; i < count; i++)
		if (text_equal(entries[i]->d_name, ".git"))
			return true;
	return false;
}

/* `prefix` is what the paths of its entries begin with. PATH_MAX bounds the recursion. */
static int enter(struct walk *walk, const char *real, const char *prefix, uint32_t level)
{
	const size_t inherited = walk->ignored.count;
	struct tracked *outer = walk->tracked;
	scoped_tracked own = {.top = real};
	scoped_free struct dirent **entries = NULL;
	const int count = (int)checked(scandir(real, &entries, is_no_dot, alphasort));

	if (count < 0)
		return count;
	if (has_git(entries, count))
		walk->tracked = &own;
	ignore_add(&walk->ignored, real);
	for (int i = 0; i < count; i++) {
		if (walk_goes_on(walk))
			visit(walk, entries[i], real, prefix, level);
		free(entries[i]);
	}
	ignore_truncate(&walk->ignored, inherited);
	walk->tracked = outer;
	return 0;
}

static char *prefix_for(const char *path)
{
	if (text_equal(path, ".") || text_equal(path, "./"))
		return text_copy("");
	return text_format("%s%s", path, path[strlen(path) - 1] == '/' ? "" : "/");
}

static int run_in_directory(struct walk *walk, const char *path)
{
	scoped_free char *real = realpath(path, NULL);
	scoped_free char *prefix = prefix_for(path);
	scoped_free char *project = getcwd(NULL, 0);

	if (!real)
		return last_error();
	walk->start_length = strlen(real) + !text_equal(real, "/");
	if (project && path_below(real, project))
		walk->project_length = strlen(project) + !text_equal(project, "/");

	scoped_free char *top = tracked_find_top(real);
	scoped_tracked tracked = {.top = top};

	if (top || project)
		ignore_add_inherited(&walk->ignored, real, top ? top : project);
	walk->tracked = &tracked;

	const int err = enter(walk, real, prefix, 1);

	walk->tracked = NULL;
	explain_gaps(walk);
	return err;
}

int walk_run(struct walk *walk)
{
	const char *path = walk->operation->path;
	struct stat status;
	int err = (int)checked(stat(path, &status));

	if (err == 0 && S_ISDIR(status.st_mode))
		err = run_in_directory(walk, path);
	else if (err == 0)
		walk->visit(walk, &(struct found){path, status.st_mode & S_IFMT, false});
	if (walk->skipped > MOST_SKIPS_NAMED) {
		scoped_free char *note =
			text_format("%u more were skipped", walk->skipped - MOST_SKIPS_NAMED);

		end_early(walk, note);
	}
	return err;
}
