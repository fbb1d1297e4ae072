#include "review/merged.h"

#include <fcntl.h>
#include <string.h>

#include "base/path.h"
#include "review/withheld.h"

void seen_free(struct seen *seen)
{
	free(seen->host);
	*seen = (struct seen){0};
}

static int see_host(struct scene *scene, const char *path, struct seen *out)
{
	struct statx status;
	int err = cursor_stat(&scene->cursor, path, &status);

	*out = (struct seen){0};
	if (err < 0 || !status.stx_mode || same_file(file_id_of(&status), scene->hidden))
		return err;
	*out = (struct seen){
		.mode = status.stx_mode,
		.withheld = S_ISREG(status.stx_mode) && withheld_covers(scene, path, &status),
		.size = status.stx_size,
		.mtime = time_of(status.stx_mtime),
		.host = text_copy(path),
	};
	return 0;
}

/* One that holds changes outlasts the host's. */
static int see_anchor(struct scene *scene, struct layer_node *node, const char *path,
		      struct seen *out)
{
	int err = path ? see_host(scene, path, out) : 0;

	if (err < 0)
		return err;
	if (!S_ISDIR(out->mode)) {
		if (!node->holds_changes)
			return 0;
		seen_free(out);
		*out = (struct seen){.mode = S_IFDIR | 0755, .host = text_copy_optional(path)};
	}
	if (node->state.own_mode)
		out->mode = node->state.attr.mode;
	out->node = node;
	return 0;
}

/* For a file whose content is still the host's. It goes when that does. */
static int see_origin(struct scene *scene, struct layer_node *node, struct seen *out)
{
	scoped_free char *origin = layer_host_path(node->origin);
	int err = origin ? see_host(scene, origin, out) : 0;

	if (err < 0 || !S_ISREG(out->mode)) {
		seen_free(out);
		return err;
	}
	out->mode = node->state.attr.mode;
	out->withheld |= node->state.withheld;
	out->node = node;
	return 0;
}

/*
 * A crash can leave a copy short that the guest never wrote to. The times show that only if a write
 * would have changed them, which it does not within the tick in which the original was written.
 */
static bool is_unfinished_copy(const struct node_state *state, const struct statx *status)
{
	return same_time(time_of(status->stx_ctime), state->filled) &&
	       same_time(time_of(status->stx_mtime), state->attr.mtime) &&
	       !same_time(state->attr.mtime, state->filled) && status->stx_size < state->attr.size;
}

static int see_backed(struct scene *scene, struct layer_node *node, struct seen *out)
{
	struct statx status;
	int err =
		scratch_stat(scene->layer->scratch, scratch_content(node->state.backing), &status);

	if (err == -ENOENT)
		return scene->running ? 0 : -EBADMSG;
	if (err < 0)
		return err;
	if (is_unfinished_copy(&node->state, &status)) {
		err = see_origin(scene, node, out);
		return err == 0 && !out->mode ? -EBADMSG : err;
	}
	*out = (struct seen){.mode = node->state.attr.mode,
			     .size = status.stx_size,
			     .mtime = time_of(status.stx_mtime),
			     .node = node};
	return 0;
}

static int see_node(struct scene *scene, struct layer_node *node, struct seen *out)
{
	if (node->is_directory && node->origin) {
		scoped_free char *origin = layer_host_path(node->origin);

		return see_anchor(scene, node, origin, out);
	}
	if (node->type == S_IFREG)
		return node->state.backing ? see_backed(scene, node, out)
					   : see_origin(scene, node, out);
	*out = (struct seen){.mode = node->state.attr.mode,
			     .size = node->link ? strlen(node->link) : 0,
			     .mtime = node->state.attr.mtime,
			     .node = node};
	return 0;
}

/* A path that cannot be matched counts as denied, as it does in a run. */
static bool is_denied(const struct scene *scene, const struct layer_entry *entry)
{
	scoped_free char *path = layer_host_path(entry);

	return !path || strlen(path) >= 2 * (size_t)PATH_MAX ||
	       deny_rules_match(&scene->deny_rules, path);
}

/* An earlier run, which lacked a rule of --deny-read, may have put denied content in this file. */
static bool is_denied_copy(const struct scene *scene, const struct layer_entry *entry)
{
	const struct layer_entry *origin = entry->node->origin;

	if (scene->deny_rules.count == 0)
		return false;
	/* Editors write a new file, and rename it over the old one. */
	return (origin && is_denied(scene, origin)) ||
	       (entry->baseline && !entry->baseline->withheld && is_denied(scene, entry));
}

static int see_changed(struct scene *scene, const struct layer_entry *entry, struct seen *out)
{
	struct layer_node *node = entry->node;
	int err = node ? see_node(scene, node, out) : 0;

	if (node && S_ISREG(out->mode) && is_denied_copy(scene, entry))
		out->withheld = true;
	return err;
}

int seen_part(struct scene *scene, const char *path, struct seen *out)
{
	struct layer_node *node = layer_directory(scene->layer, path);

	*out = (struct seen){0};
	return node ? see_anchor(scene, node, path, out) : see_host(scene, path, out);
}

void seen_scratch_root(struct scene *scene, struct seen *out)
{
	*out = (struct seen){.mode = S_IFDIR | 0755, .node = scene->layer->root};
}

int seen_child(struct scene *scene, const struct seen *directory, const char *name,
	       struct seen *out)
{
	*out = (struct seen){0};
	if (!S_ISDIR(directory->mode))
		return 0;

	struct layer_entry *entry = layer_entry(scene->layer, directory->node, name);

	if (entry && entry->changed)
		return see_changed(scene, entry, out);

	scoped_free char *path = directory->host ? path_join(directory->host, name) : NULL;
	struct layer_node *anchor = entry ? entry->anchor : NULL;

	if (anchor)
		return see_anchor(scene, anchor, anchor->shows_host ? path : NULL, out);
	return path ? see_host(scene, path, out) : 0;
}

int seen_below(struct scene *scene, const struct seen *directory, const char *path,
	       struct seen *out)
{
	scoped_free char *names = text_copy(path);
	scoped_seen reached = *directory;
	char *rest = NULL;

	reached.host = text_copy_optional(directory->host);
	*out = (struct seen){0};
	for (char *name = strtok_r(names, "/", &rest); name; name = strtok_r(NULL, "/", &rest)) {
		struct seen next = {0};
		bool is_name = !text_equal(name, ".") && !text_equal(name, "..");
		int err = is_name ? seen_child(scene, &reached, name, &next) : 0;

		if (err < 0)
			return err;
		seen_free(&reached);
		reached = next;
	}
	*out = reached;
	reached.host = NULL;
	return 0;
}

void seen_list_changed(const struct seen *directory, struct text_list *names)
{
	if (!directory->node || !directory->node->is_directory)
		return;
	for_each_layer_entry(entry, directory->node) {
		if (entry->changed || (entry->anchor && entry->anchor->holds_changes))
			text_list_add(names, text_copy(entry->name));
	}
}

int seen_list(struct scene *scene, const struct seen *directory, struct text_list *names)
{
	if (!S_ISDIR(directory->mode))
		return 0;
	seen_list_changed(directory, names);

	int err = directory->host ? cursor_list(&scene->cursor, directory->host, names) : 0;

	return is_missing(err) ? 0 : err;
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

void names_settle(struct text_list *names)
{
	size_t kept = 0;

	if (names->count == 0)
		return;
	qsort(names->items, names->count, sizeof(char *), compare_names);
	for (size_t i = 0; i < names->count; i++) {
		if (kept > 0 && text_equal(names->items[kept - 1], names->items[i]))
			free(names->items[i]);
		else
			names->items[kept++] = names->items[i];
	}
	names->count = kept;
	names->items[kept] = NULL;
}

bool names_include(const struct text_list *names, const char *name)
{
	return names->count > 0 &&
	       bsearch(&name, names->items, names->count, sizeof(char *), compare_names);
}

char *seen_content_path(const struct scene *scene, const struct seen *file)
{
	if (file->host)
		return text_copy(file->host);
	return text_format("%s/" SCRATCH_DIRECTORY "/%s", scene->sandbox_path,
			   scratch_name_text(scratch_content(file->node->state.backing)).text);
}

int seen_open(struct scene *scene, const struct seen *file, struct host_fd *out)
{
	struct scratch_file backing;

	if (!S_ISREG(file->mode))
		return file->mode ? -EINVAL : -ENOENT;
	if (file->host)
		return cursor_open_file(&scene->cursor, file->host, out);

	int err = scratch_open(scene->layer->scratch, scratch_content(file->node->state.backing),
			       O_RDONLY, &backing);

	if (err == 0)
		*out = backing.fd;
	return err;
}

static ssize_t read_link(struct scene *scene, const struct seen *link, char **out)
{
	int err = 0;

	if (link->host)
		err = cursor_read_link(&scene->cursor, link->host, out);
	else
		*out = text_copy(link->node->link);
	return err < 0 ? err : (ssize_t)strlen(*out);
}

ssize_t seen_read(struct scene *scene, const struct seen *file, size_t limit, char **out)
{
	scoped_fd fd = HOST_FD_NONE;

	if (S_ISLNK(file->mode))
		return read_link(scene, file, out);

	int err = file->size > limit ? -EFBIG : seen_open(scene, file, &fd);

	return err < 0 ? err : host_fd_read_all(fd, limit, out);
}
