#include "state/undo_history.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/path.h"
#include "base/walker.h"

char *undo_name_format(struct undo_name name)
{
	return text_format("%020" PRIu64 "-%" PRIu64, name.time, name.bytes);
}

struct undo_name undo_name_parse(const char *path)
{
	char *end;
	const uint64_t time = strtoull(basename(path), &end, 10);

	return (struct undo_name){time, *end == '-' ? strtoull(end + 1, NULL, 10) : 0};
}

static int compare_backwards(const void *left, const void *right)
{
	return strcmp(*(char *const *)right, *(char *const *)left);
}

void undo_history_list(const char *state_path, struct text_list *paths)
{
	scoped_free char *directory = path_join(state_path, STATE_UNDO);
	scoped_walker walker = WALKER_NONE;
	scoped_list names = {0};

	walker_list(&walker, directory, &names);
	if (names.count > 1)
		qsort(names.items, names.count, sizeof(char *), compare_backwards);
	for (size_t i = 0; i < names.count; i++) {
		if (undo_name_parse(names.items[i]).time)
			text_list_add(paths, path_join(directory, names.items[i]));
	}
}

int plan_read(struct host_fd directory, const char *name, struct plan *out)
{
	scoped_fd file = HOST_FD_NONE;
	scoped_free char *bytes = NULL;
	ssize_t size = host_fd_open_at(directory, name, O_RDONLY, &file);

	if (size == 0)
		size = host_fd_read_all(file, PLAN_BYTES, &bytes);
	return size < 0 ? (int)size : apply_plan_decode(bytes, (size_t)size, out);
}

int undo_history_read(const char *entry, struct plan *out)
{
	scoped_fd directory = HOST_FD_NONE;
	int err = host_fd_open(entry, O_RDONLY | O_DIRECTORY, &directory);

	if (err == 0)
		err = plan_read(directory, UNDO_PLAN, out);
	if (err == 0 && !(out->sandbox && out->target && out->stages.count == out->grounds.count))
		err = -EBADMSG;
	return err;
}

/* A plan of version 1 has no grounds, and its files no suffix. */
struct version_name staged_name(const struct plan *plan, const struct step *step)
{
	struct version_name name;

	snprintf(name.text, sizeof(name.text), "%" PRIu64 "%s", step->number,
		 plan->grounds.count > 0 ? HELD_SUFFIX : "");
	return name;
}

struct version_name version_name(const struct plan *plan, const struct step *step,
				 enum version version)
{
	static const char *const words[] = {"old", "new", "aside"};
	struct version_name name;

	snprintf(name.text, sizeof(name.text), "%s-%zu" HELD_SUFFIX, words[version],
		 (size_t)(step - plan->items));
	return name;
}

char *undo_kept_directory(const char *stage)
{
	const char *name = basename(stage);

	return text_format("%.*s" KEPT_PREFIX "%s", (int)(name - stage), stage,
			   name + strnlen(name, strlen(STAGE_PREFIX)));
}

char *undo_history_find(const char *entry, const struct plan *plan, const struct step *step,
			enum version version)
{
	const struct version_name name = version_name(plan, step, version);
	scoped_free char *path = path_join(entry, name.text);
	scoped_walker walker = WALKER_NONE;

	if (walker_mode(&walker, path))
		return move_pointer(&path);
	if (step->stage >= plan->stages.count)
		return NULL;

	scoped_free char *kept = undo_kept_directory(plan->stages.items[step->stage]);

	text_replace(&path, path_join(kept, name.text));
	return walker_mode(&walker, path) ? move_pointer(&path) : NULL;
}
