#include "state/damage.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/path.h"
#include "base/replace.h"
#include "base/scoped.h"
#include "base/variables.h"
#include "cli/say.h"
#include "layer/end_note.h"
#include "layer/layer.h"
#include "layer/load.h"
#include "layer/save.h"
#include "state/review_client.h"
#include "state/worktree.h"

#define FILE_NAME "damage"

enum {
	MOST_NAMED = 20
};

void damage_free(struct damage *damage)
{
	losses_free(&damage->losses);
}

bool damage_exists(const struct damage *damage)
{
	return damage->losses.in_journal || damage->losses.files.count > 0 || damage->in_info ||
	       damage->in_rules;
}

static void add_noted(struct host_fd sandbox, struct losses *losses)
{
	scoped_free char *bytes = NULL;
	const ssize_t size = file_read(sandbox, FILE_NAME, JOURNAL_LIMIT, &bytes);

	if (size == -ENOENT)
		return;
	/* If even the note is damaged, anything may be. */
	losses->in_journal |= size <= 0;
	for (char *field = bytes; size > 0 && field < bytes + size; field += strlen(field) + 1) {
		const char *file = environment_get((char *[]){field, NULL}, "file");
		const char *origin = environment_get((char *[]){field, NULL}, "origin");

		if (file || origin)
			text_list_add(file ? &losses->files : &losses->origins,
				      text_copy(file ? file : origin));
		else
			losses->in_journal = true;
	}
}

static int note(struct host_fd sandbox, const struct losses *losses)
{
	scoped_writer out = {0};

	if (losses->in_journal)
		wire_print(&out, "journal%c", '\0');
	for (size_t i = 0; i < losses->files.count; i++)
		wire_print(&out, "file=%s%c", losses->files.items[i], '\0');
	for (size_t i = 0; i < losses->origins.count; i++)
		wire_print(&out, "origin=%s%c", losses->origins.items[i], '\0');
	return out.failed ? -ENOMEM : file_replace(sandbox, FILE_NAME, out.data, out.size, true);
}

static int compare_paths(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

static void sort(struct text_list *paths)
{
	if (paths->count > 0)
		qsort(paths->items, paths->count, sizeof(char *), compare_paths);
}

static bool includes(const struct text_list *paths, const char *path)
{
	return paths->count > 0 &&
	       bsearch(&path, paths->items, paths->count, sizeof(char *), compare_paths);
}

bool damage_has_lost(const struct damage *damage, const char *path)
{
	return includes(&damage->losses.files, path) || includes(&damage->losses.origins, path);
}

int damage_rebuild_info(struct sandbox *sandbox)
{
	struct info *info = &sandbox->info;
	scoped_layer layer = NULL;
	scoped_damage damage = {0};
	scoped_worktree_link link = {0};
	const int err = layer_salvage(sandbox->directory, &layer, &damage.losses);

	if (err < 0)
		return err;
	info_free(info);
	/* With a name, no apply removes it. */
	*info = (struct info){
		.created = sandbox_last_used(sandbox), .named = true, .is_rebuilt = true};
	if (layer->target && layer->target[0] == '/')
		info->target = text_copy(layer->target);
	if (info->target && worktree_find(info->target, &link) &&
	    worktree_link_counts(&link, info->target, &info->shown)) {
		info->repository = move_pointer(&link.repository);
		info->git_dir = move_pointer(&link.way.end);
	}
	return 0;
}

static int salvage(const struct sandbox *sandbox, struct layer **layer, struct damage *out)
{
	const int err = layer_salvage(sandbox->directory, layer, &out->losses);

	if (err < 0)
		return err;
	out->journal_is_unrepaired = out->losses.in_journal;
	out->is_unrepaired = out->losses.in_journal || out->losses.files.count > 0;
	if (out->losses.in_journal && !(*layer)->target)
		(*layer)->target = text_copy(sandbox->info.target ? sandbox->info.target : "");
	return 0;
}

int damage_open_layer(const struct sandbox *sandbox, struct layer **layer, struct damage *out)
{
	/* The files of a running sandbox come and go while it is read. */
	const int err = sandbox->running || directory_is_in_use(sandbox->directory)
				? layer_open(sandbox->directory, layer)
				: salvage(sandbox, layer, out);

	if (err < 0)
		return err;
	out->in_info = sandbox->info.is_rebuilt;
	add_noted(sandbox->directory, &out->losses);
	sort(&out->losses.files);
	sort(&out->losses.origins);
	return 0;
}

bool damage_is_in(const struct sandbox *sandbox)
{
	scoped_layer layer = NULL;
	scoped_damage damage = {0};

	return damage_open_layer(sandbox, &layer, &damage) == 0 && damage_exists(&damage);
}

/* For whoever can restore the missing part from a backup. An earlier copy is kept. */
static int keep_original(struct host_fd sandbox, const char *name)
{
	scoped_free char *copy = text_format("damaged.%s", name);
	scoped_free char *bytes = NULL;
	const ssize_t size = file_read(sandbox, name, JOURNAL_LIMIT, &bytes);

	if (size == -ENOENT || faccessat(sandbox.raw, copy, F_OK, 0) == 0)
		return 0;
	return size < 0 ? (int)size : file_replace(sandbox, copy, bytes, (size_t)size, true);
}

static int repair_layer(struct host_fd sandbox, struct layer *layer, const struct losses *losses)
{
	int err = keep_original(sandbox, JOURNAL_NAME);

	if (err == 0)
		err = note(sandbox, losses);
	if (err == 0 && !host_fd_valid(layer->scratch.data))
		err = directory_make(sandbox, SCRATCH_DIRECTORY, &layer->scratch.data);
	if (err == 0)
		err = layer_save(layer, sandbox);
	if (err == 0)
		end_note_remove(sandbox);
	return err;
}

int damage_repair(struct sandbox *sandbox)
{
	scoped_layer layer = NULL;
	scoped_damage damage = {0};

	/* The journal that an interrupted apply is about to put in place needs other files. */
	if (review_was_interrupted(sandbox))
		return 0;

	int err = damage_open_layer(sandbox, &layer, &damage);

	if (err == 0 && damage.is_unrepaired)
		err = repair_layer(sandbox->directory, layer, &damage.losses);
	if (err == 0 && damage.in_info)
		err = keep_original(sandbox->directory, "info");
	return err == 0 && damage.in_info ? info_write(sandbox->directory, &sandbox->info) : err;
}

static void name_files(const struct sandbox *sandbox, const struct text_list *files,
		       struct text_list *lines)
{
	const char *target = sandbox->info.target;

	for (size_t i = 0; i < files->count && i < MOST_NAMED; i++) {
		const char *path = files->items[i];

		text_list_add(lines,
			      text_format("sandbox %s is damaged: it has lost the content of %s",
					  sandbox->name,
					  target && path_below(path, target)
						  ? path_relative(path, target)
						  : path));
	}
	if (files->count > MOST_NAMED)
		text_list_add(
			lines,
			text_format("sandbox %s is damaged: it has lost %zu more files, which "
				    "'cordon diff %s --json' lists",
				    sandbox->name, files->count - MOST_NAMED, sandbox->name));
}

void damage_describe(const struct sandbox *sandbox, const struct damage *damage,
		     struct text_list *lines)
{
	const char *name = sandbox->name;

	if (damage->in_info)
		text_list_add(
			lines,
			text_format("sandbox %s is damaged: its info was lost, so its home is "
				    "unknown and its target is the one that its journal names",
				    name));
	if (damage->in_rules)
		text_list_add(
			lines,
			text_format("sandbox %s is damaged: its --deny-read rules are lost; give "
				    "them to the next run again, with --forget",
				    name));
	if (damage->losses.in_journal)
		text_list_add(
			lines,
			text_format(
				"sandbox %s is damaged: some or all of its journal is lost, so "
				"changes may be missing, and files that have lost their names are "
				"in its " LOST_AND_FOUND,
				name));
	name_files(sandbox, &damage->losses.files, lines);
}

void damage_say(const struct sandbox *sandbox, const struct damage *damage)
{
	scoped_list lines = {0};

	damage_describe(sandbox, damage, &lines);
	for (size_t i = 0; i < lines.count; i++)
		say("%s", lines.items[i]);
}
