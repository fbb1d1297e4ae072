#include "review/merged.h"

#include <fcntl.h>
#include <string.h>

#include "base/path.h"
#include "layer/frozen.h"
#include "layer/git_state.h"
#include "review/metacopies.h"
#include "review/withheld.h"

void merged_free(struct merged_file *file)
{
	free(file->host);
	*file = (struct merged_file){0};
}

static int find_host(struct merged_tree *merged, const char *path, struct merged_file *out)
{
	struct statx status;
	int err = walker_stat(&merged->walker, path, &status);

	*out = (struct merged_file){0};
	if (err < 0 || !status.stx_mode || same_file(file_id_of(&status), merged->hidden))
		return err;
	*out = (struct merged_file){
		.mode = status.stx_mode,
		.withheld = S_ISREG(status.stx_mode) && withheld_covers(merged, path, &status),
		.size = status.stx_size,
		.mtime = time_of(status.stx_mtime),
		.host = text_copy(path),
	};
	return 0;
}

/* One that holds changes outlasts the host's. */
static int find_anchor(struct merged_tree *merged, struct layer_node *node, const char *path,
		       struct merged_file *out)
{
	int err = path ? find_host(merged, path, out) : 0;

	if (err < 0)
		return err;
	if (!S_ISDIR(out->mode)) {
		if (!node->holds_changes)
			return 0;
		merged_free(out);
		*out = (struct merged_file){.mode = S_IFDIR | 0755,
					    .host = text_copy_optional(path)};
	}
	if (node->state.own_mode)
		out->mode = node->state.attr.mode;
	out->node = node;
	return 0;
}

/* For a file whose content is still the host's. It goes when that does. */
static int find_origin(struct merged_tree *merged, struct layer_node *node, struct merged_file *out)
{
	scoped_free char *origin = layer_host_path(node->origin);
	int err = origin ? find_host(merged, origin, out) : 0;

	if (err < 0 || !S_ISREG(out->mode)) {
		merged_free(out);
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
	return !state->is_frozen && same_time(time_of(status->stx_ctime), state->filled) &&
	       same_time(time_of(status->stx_mtime), state->attr.mtime) &&
	       !same_time(state->attr.mtime, state->filled) && status->stx_size < state->attr.size;
}

static int find_backed(struct merged_tree *merged, struct layer_node *node, struct merged_file *out)
{
	struct statx status;
	int err =
		scratch_stat(merged->layer->scratch, scratch_content(node->state.backing), &status);

	if (err == -ENOENT)
		return merged->running ? 0 : -EBADMSG;
	if (err < 0)
		return err;
	if (is_unfinished_copy(&node->state, &status)) {
		err = find_origin(merged, node, out);
		return err == 0 && !out->mode ? -EBADMSG : err;
	}
	*out = (struct merged_file){.mode = node->state.attr.mode,
				    .size = status.stx_size,
				    .mtime = time_of(status.stx_mtime),
				    .node = node};
	return 0;
}

static int find_metacopy_at(struct merged_tree *merged, struct layer_node *node, const char *path,
			    bool takes_any, struct merged_file *out)
{
	struct statx status = {0};
	int err = path ? walker_stat(&merged->walker, path, &status) : 0;

	if (err < 0 || !S_ISREG(status.stx_mode) || !(takes_any || metacopy_is_of(node, &status)))
		return err;
	err = find_host(merged, path, out);
	if (err < 0 || !S_ISREG(out->mode)) {
		merged_free(out);
		return err;
	}
	if (node->state.own_mode)
		out->mode = node->state.attr.mode;
	if (same_time(time_of(status.stx_ctime), node->state.filled))
		out->mtime = node->state.attr.mtime;
	out->node = node;
	return 0;
}

int merged_metacopy(struct merged_tree *merged, struct layer_node *node, struct merged_file *out)
{
	scoped_free char *origin = layer_host_path(node->origin);

	*out = (struct merged_file){0};
	return find_metacopy_at(merged, node, origin,
				origin && node->origin->node == node && node->names == 1, out);
}

/* The rules are those of vfs/lower/metacopy.h. */
static int find_metacopy(struct merged_tree *merged, const struct layer_entry *entry,
			 struct merged_file *out)
{
	struct layer_node *node = entry->node;
	scoped_free char *here = layer_host_path(entry);
	int err = merged_metacopy(merged, node, out);

	if (err < 0 || out->mode)
		return err;
	if (here && entry == node->origin)
		return find_host(merged, here, out);
	/* The host may have made the same change, or another sandbox's apply. */
	err = find_metacopy_at(merged, node, here, false, out);
	if (!out->mode)
		*out = (struct merged_file){.mode = node->state.attr.mode,
					    .size = node->state.attr.size,
					    .mtime = node->state.attr.mtime,
					    .node = node};
	return err;
}

static int find_node(struct merged_tree *merged, struct layer_node *node, struct merged_file *out)
{
	if (node->is_directory && node->origin) {
		scoped_free char *origin = layer_host_path(node->origin);

		return find_anchor(merged, node, origin, out);
	}
	if (node->type == S_IFREG)
		return node->state.backing ? find_backed(merged, node, out)
					   : find_origin(merged, node, out);
	*out = (struct merged_file){.mode = node->state.attr.mode,
				    .size = node->link ? strlen(node->link) : 0,
				    .mtime = node->state.attr.mtime,
				    .node = node};
	return 0;
}

/* A path that cannot be matched counts as denied, as it does in a run. */
static bool is_denied(const struct merged_tree *merged, const struct layer_entry *entry)
{
	scoped_free char *path = layer_host_path(entry);

	return !path || strlen(path) >= 2 * (size_t)PATH_MAX ||
	       deny_rules_match(&merged->deny_rules, path);
}

/* An earlier run, which lacked a rule of --deny-read, may have put denied content in this file. */
static bool is_denied_copy(const struct merged_tree *merged, const struct layer_entry *entry)
{
	const struct layer_entry *origin = entry->node->origin;

	if (merged->deny_rules.count == 0)
		return false;
	/* Editors write a new file, and rename it over the old one. */
	return (origin && is_denied(merged, origin)) ||
	       (entry->baseline && !entry->baseline->withheld && is_denied(merged, entry));
}

static int find_changed(struct merged_tree *merged, const struct layer_entry *entry,
			struct merged_file *out)
{
	struct layer_node *node = entry->node;

	if (!node)
		return 0;

	const int err = node->state.is_metacopy ? find_metacopy(merged, entry, out)
						: find_node(merged, node, out);

	if (S_ISREG(out->mode) && is_denied_copy(merged, entry))
		out->withheld = true;
	return err;
}

int merged_part(struct merged_tree *merged, const char *path, struct merged_file *out)
{
	struct layer_node *node = layer_directory(merged->layer, path);

	*out = (struct merged_file){0};
	return node ? find_anchor(merged, node, path, out) : find_host(merged, path, out);
}

void merged_scratch_root(struct merged_tree *merged, struct merged_file *out)
{
	*out = (struct merged_file){.mode = S_IFDIR | 0755, .node = merged->layer->root};
}

void merged_base(struct merged_tree *merged, const struct baseline *baseline,
		 struct merged_file *out)
{
	struct statx status;

	*out = (struct merged_file){.mode = baseline->mode,
				    .withheld = baseline->withheld,
				    .size = baseline->size,
				    .mtime = baseline->mtime};
	/* A power cut may have left it short. */
	if (baseline->content && !baseline->withheld &&
	    scratch_stat(merged->layer->scratch, scratch_content(baseline->content), &status) ==
		    0 &&
	    status.stx_size == baseline->size)
		out->backing = baseline->content;
}

static int find_base(struct merged_tree *merged, const struct baseline *baseline, const char *path,
		     struct merged_file *out)
{
	struct statx status;

	merged_base(merged, baseline, out);
	if (out->backing || !path || walker_stat(&merged->walker, path, &status) < 0)
		return 0;

	const struct baseline now = baseline_of(&status);

	return baseline_holds(baseline, &now) ? find_host(merged, path, out) : 0;
}

static int find_child(struct merged_tree *merged, const struct merged_file *directory,
		      const struct layer_entry *entry, const char *path, struct merged_file *out)
{
	if (entry && directory->shows_bases && entry->baseline && !S_ISDIR(entry->baseline->mode))
		return find_base(merged, entry->baseline, path, out);
	if (entry && entry->changed && !directory->shows_bases)
		return find_changed(merged, entry, out);
	if (entry && entry->anchor)
		return find_anchor(merged, entry->anchor, entry->anchor->shows_host ? path : NULL,
				   out);
	if (entry && entry->changed && !entry->covers)
		return 0;
	return path && !out->hides_host ? find_host(merged, path, out) : 0;
}

static bool hides_host(const struct merged_file *directory, const char *name)
{
	return directory->hides_host ||
	       (directory->node && directory->node->state.has_git_snapshot &&
		git_is_state_name(name));
}

int merged_child(struct merged_tree *merged, const struct merged_file *directory, const char *name,
		 struct merged_file *out)
{
	*out = (struct merged_file){0};
	if (!S_ISDIR(directory->mode))
		return 0;

	scoped_free char *path = directory->host ? path_join(directory->host, name) : NULL;

	out->hides_host = hides_host(directory, name);

	const int err = find_child(merged, directory,
				   layer_entry(merged->layer, directory->node, name), path, out);

	out->hides_host = S_ISDIR(out->mode) && hides_host(directory, name);
	out->shows_bases = S_ISDIR(out->mode) && directory->shows_bases;
	return err;
}

int merged_below(struct merged_tree *merged, const struct merged_file *directory, const char *path,
		 struct merged_file *out)
{
	scoped_free char *names = text_copy(path);
	scoped_merged_file reached = *directory;
	char *rest = NULL;

	reached.host = text_copy_optional(directory->host);
	*out = (struct merged_file){0};
	for (char *name = strtok_r(names, "/", &rest); name; name = strtok_r(NULL, "/", &rest)) {
		struct merged_file next = {0};
		bool is_name = !text_equal(name, ".") && !text_equal(name, "..");
		int err = is_name ? merged_child(merged, &reached, name, &next) : 0;

		if (err < 0)
			return err;
		merged_free(&reached);
		reached = next;
	}
	*out = reached;
	reached.host = NULL;
	return 0;
}

void merged_list_changed(const struct merged_file *directory, struct text_list *names)
{
	if (!directory->node || !directory->node->is_directory)
		return;
	for_each_layer_entry(entry, directory->node) {
		if (entry->changed || (entry->anchor && entry->anchor->holds_changes))
			text_list_add(names, text_copy(entry->name));
	}
}

int merged_list(struct merged_tree *merged, const struct merged_file *directory,
		struct text_list *names)
{
	if (!S_ISDIR(directory->mode))
		return 0;
	merged_list_changed(directory, names);

	int err = directory->host && !directory->hides_host
			  ? walker_list(&merged->walker, directory->host, names)
			  : 0;

	return is_missing(err) ? 0 : err;
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

void names_sort_unique(struct text_list *names)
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

static struct scratch_name backing_of(const struct merged_file *file)
{
	return scratch_content(file->node ? file->node->state.backing : file->backing);
}

char *merged_content_path(const struct merged_tree *merged, const struct merged_file *file)
{
	if (file->host)
		return text_copy(file->host);
	if (file->elsewhere)
		merged = file->elsewhere;

	const struct layer *layer = merged->layer;
	const struct scratch_file_name name = scratch_name_text(backing_of(file));

	if (!layer_has_frozen_file(layer, backing_of(file).number))
		return text_format("%s/" SCRATCH_DIRECTORY "/%s", merged->sandbox_path, name.text);

	scoped_free char *state = text_copy(merged->sandbox_path);

	for (int i = 0; i < layer->frozen_levels; i++)
		text_replace(&state, path_parent(state));
	return text_format("%s/" FROZEN_DIRECTORY "/%s/%s", state, decimal(layer->frozen.id).text,
			   name.text);
}

int merged_open(struct merged_tree *merged, const struct merged_file *file, struct host_fd *out)
{
	struct scratch_file backing;

	/* The base of a link is a file that holds its text. */
	if (!S_ISREG(file->mode) && !file->backing)
		return file->mode ? -EINVAL : -ENOENT;
	if (file->host)
		return walker_open_file(&merged->walker, file->host, out);

	int err = scratch_open((file->elsewhere ?: merged)->layer->scratch, backing_of(file),
			       O_RDONLY, &backing);

	if (err == 0)
		*out = backing.fd;
	return err;
}

static ssize_t read_link(struct merged_tree *merged, const struct merged_file *link, char **out)
{
	int err = 0;

	if (link->host)
		err = walker_read_link(&merged->walker, link->host, out);
	else
		*out = text_copy(link->node->link);
	return err < 0 ? err : (ssize_t)strlen(*out);
}

ssize_t merged_read(struct merged_tree *merged, const struct merged_file *file, size_t limit,
		    char **out)
{
	scoped_fd fd = HOST_FD_NONE;

	if (S_ISLNK(file->mode) && (file->host || file->node))
		return read_link(merged, file, out);

	int err = file->size > limit ? -EFBIG : merged_open(merged, file, &fd);

	return err < 0 ? err : host_fd_read_all(fd, limit, out);
}
