/*
 * Each path that the undo changes becomes a change of the sandbox's: from what the host will have,
 * to what the sandbox shows now. That is the applied version, or whatever a guest has made of it.
 */
#include "review/undo_layer.h"

#include <string.h>

#include "base/path.h"
#include "layer/edit.h"
#include "layer/git_state.h"
#include "policy/withhold/secret_names.h"
#include "review/base.h"
#include "review/edit.h"
#include "review/metacopies.h"
#include "review/plan.h"
#include "review/reftable.h"
#include "review/remainder.h"

struct item {
	const char *path;
	const char *git_dir;	 /* or NULL */
	struct merged_file next; /* what the host will have */
	const char *next_text;	 /* in place of a file that has its content */
	struct merged_file view; /* what the sandbox shows */
	const char *origin;	 /* where the guest moved it from, or NULL */
	bool is_on_host;	 /* now, and in this spelling */
	bool is_guests; /* its content came from the sandbox, and so is no secret from that */
};

struct items {
	VECTOR_FIELDS(struct item);
};

struct rebuilder {
	struct review *review;
	struct layer *layer;
	struct items items;	/* sorted by path */
	struct text_list twins; /* the paths of the items that are only other names */
	struct id_map copies;	/* the host's files that have several names -> their nodes */
};

/* One directory, as the guest will see it and as the host will have it. Either may be NULL. */
struct directories {
	struct layer_node *shown;
	struct layer_node *anchor;
};

static int compare_items(const void *left, const void *right)
{
	return strcmp(((const struct item *)left)->path, ((const struct item *)right)->path);
}

static struct item *find_item(const struct rebuilder *rebuilder, const char *path)
{
	const struct items *items = &rebuilder->items;

	return items->count == 0 ? NULL
				 : bsearch(&(struct item){.path = path}, items->items, items->count,
					   sizeof(struct item), compare_items);
}

static bool changes_path(const struct step *step)
{
	return step->kind != STEP_DIRECTORY || step->mode || !step->expected.mode;
}

static void add_item(struct items *items, const char *path, const char *git_dir)
{
	if (!vector_push(items, (struct item){.path = path, .git_dir = git_dir}))
		must_have(NULL);
}

static void find_names(struct review *review, const struct id_map *files, struct text_list *out)
{
	struct walker *walker = &review->merged.walker;
	scoped_list directories = {0};

	text_list_add(&directories, text_copy(review->sandbox->info.target));
	for (size_t next = 0; next < directories.count; next++) {
		scoped_list names = {0};

		walker_list(walker, directories.items[next], &names);
		for (size_t i = 0; i < names.count; i++) {
			scoped_free char *path = path_join(directories.items[next], names.items[i]);
			struct statx status;

			walker_stat(walker, path, &status);
			if (S_ISDIR(status.stx_mode) &&
			    !same_file(file_id_of(&status), review->merged.hidden))
				text_list_add(&directories, move_pointer(&path));
			else if (id_map_get(files, file_id_of(&status)) &&
				 !withheld_covers_path(&review->merged, path))
				text_list_add(out, move_pointer(&path));
		}
	}
}

/* If a file is to lose one of its names, the layer must have it under all of them. */
static void list_twins(struct rebuilder *rebuilder, const struct plan *undo)
{
	struct id_map files = {0};

	for_each_step(step, undo) {
		struct statx status;

		if (!step->git_dir &&
		    walker_stat(&rebuilder->review->merged.walker, step->path, &status) == 0 &&
		    !S_ISDIR(status.stx_mode) && status.stx_nlink > 1 &&
		    id_map_put(&files, file_id_of(&status), &files) < 0)
			must_have(NULL);
	}
	if (files.count > 0)
		find_names(rebuilder->review, &files, &rebuilder->twins);
	id_map_free(&files);
}

static void list_items(struct rebuilder *rebuilder, const struct plan *undo)
{
	struct items *items = &rebuilder->items;
	size_t kept = 0;

	for_each_step(step, undo) {
		if (changes_path(step))
			add_item(items, step->path, step->git_dir);
	}
	list_twins(rebuilder, undo);
	for (size_t i = 0; i < rebuilder->twins.count; i++)
		add_item(items, rebuilder->twins.items[i], NULL);
	if (items->count > 1)
		qsort(items->items, items->count, sizeof(struct item), compare_items);
	vector_for_each(item, items) {
		if (kept == 0 || !text_equal(items->items[kept - 1].path, item->path))
			items->items[kept++] = *item;
	}
	items->count = kept;
}

static void map_takes(const struct plan *plan, struct id_map *out)
{
	for_each_step(step, plan) {
		if (step->kind == STEP_TAKE &&
		    id_map_put(out, (struct file_id){.inode = step->number}, step) < 0)
			must_have(NULL);
	}
}

static const struct step *take_of(const struct id_map *takes, const struct step *put)
{
	return id_map_get(takes, (struct file_id){.inode = put->number});
}

static void note_put(struct rebuilder *rebuilder, const struct step *put, const struct step *take)
{
	struct item *item = find_item(rebuilder, put->path);
	const struct source *source = &put->source;
	const char *path = take ? take->path : put->twin ? put->model_file : NULL;
	struct statx status = {.stx_mode = S_IFREG | 0644};

	if (path)
		walker_stat(&rebuilder->review->merged.walker, path, &status);
	else
		item->next_text = source->text;
	item->next = (struct merged_file){.mode = take && take->mode ? take->mode : status.stx_mode,
					  .size = status.stx_size,
					  .host = text_copy_optional(path)};
}

/* Names are cleared before they are filled, whatever the order of the steps. */
static void find_next(struct rebuilder *rebuilder, const struct plan *undo)
{
	struct id_map takes = {0};

	map_takes(undo, &takes);
	for_each_step(step, undo) {
		if (changes_path(step) && (step->expected.mode || step->kind == STEP_TAKE))
			find_item(rebuilder, step->path)->is_on_host = true;
		if (step->kind == STEP_DIRECTORY && step->expected.mode && step->mode)
			find_item(rebuilder, step->path)->next.mode = step->mode;
		else if (step_removes(step))
			find_item(rebuilder, step->path)->next.mode = 0;
	}
	for_each_step(step, undo) {
		if (step->kind == STEP_DIRECTORY && !step->expected.mode)
			find_item(rebuilder, step->path)->next.mode = step->mode;
		else if (step_puts(step))
			note_put(rebuilder, step, take_of(&takes, step));
	}
	id_map_free(&takes);
}

/* Those that no step names stay as they are. */
static void keep_twins(struct rebuilder *rebuilder)
{
	vector_for_each(item, &rebuilder->items) {
		struct statx status;

		if (item->is_on_host || item->next.mode ||
		    walker_stat(&rebuilder->review->merged.walker, item->path, &status) < 0)
			continue;
		item->is_on_host = true;
		item->next = (struct merged_file){.mode = status.stx_mode,
						  .size = status.stx_size,
						  .host = text_copy(item->path)};
	}
}

static bool holds_others(struct rebuilder *rebuilder, const char *directory)
{
	scoped_list names = {0};

	walker_list(&rebuilder->review->merged.walker, directory, &names);
	for (size_t i = 0; i < names.count; i++) {
		scoped_free char *path = path_join(directory, names.items[i]);
		const struct item *item = find_item(rebuilder, path);

		if (!item || item->next.mode)
			return true;
	}
	return false;
}

/* A directory stays if the host has put something in it since. */
static void keep_occupied(struct rebuilder *rebuilder)
{
	for (size_t i = rebuilder->items.count; i-- > 0;) {
		struct item *item = &rebuilder->items.items[i];
		const mode_t mode = walker_mode(&rebuilder->review->merged.walker, item->path);

		if (!item->next.mode && S_ISDIR(mode) && holds_others(rebuilder, item->path))
			item->next.mode = mode;
	}
}

static void find_origins(struct rebuilder *rebuilder, const struct plan *applied)
{
	struct id_map takes = {0};

	map_takes(applied, &takes);
	for_each_step(step, applied) {
		struct item *item = step_puts(step) ? find_item(rebuilder, step->path) : NULL;
		const struct step *take = take_of(&takes, step);
		const char *source = step->source.path;

		if (!item)
			continue;
		item->is_guests =
			source && path_within(source, rebuilder->review->state_path) && !step->twin;
		item->origin = take ? take->path : step->model_file;
	}
	id_map_free(&takes);
}

static const char *top_of(const struct review *review, const char *path)
{
	const struct info *info = &review->sandbox->info;

	return path_within(path, info->target) || !info->repository ? info->target
								    : info->repository;
}

static int find_view(struct review *review, const char *path, struct merged_file *out)
{
	const char *top = top_of(review, path);
	scoped_merged_file part = {0};
	const int err = path_within(path, top) ? merged_part(&review->merged, top, &part) : -EXDEV;

	return err < 0 ? err : merged_below(&review->merged, &part, path + strlen(top), out);
}

/* A linked worktree's snapshot is taken with its repository's. */
static int take_snapshot(struct review *review, const struct item *item)
{
	scoped_free char *name = text_copy(path_relative(item->path, item->git_dir));
	scoped_free char *parent = path_parent(item->git_dir);
	scoped_free char *repository = text_equal(basename(parent), "worktrees")
					       ? path_parent(parent)
					       : text_copy(item->git_dir);
	const struct layer_node *anchor = layer_directory(review->merged.layer, repository);

	*strchrnul(name, '/') = '\0';
	return git_is_state_name(name) && !(anchor && anchor->state.has_git_snapshot)
		       ? edit_take_git_snapshot(review, repository)
		       : 0;
}

static int find_views(struct rebuilder *rebuilder)
{
	struct review *review = rebuilder->review;

	vector_for_each(item, &rebuilder->items) {
		const int err = item->git_dir ? take_snapshot(review, item) : 0;

		if (err < 0)
			return review_fail(review, err, "keep", item->git_dir);
	}
	vector_for_each(item, &rebuilder->items) {
		const int err = find_view(review, item->path, &item->view);

		if (err < 0)
			return review_fail(review, err, "read", item->path);
		/* Where case is ignored, it may have found the file that is to get this name. */
		if (!item->is_on_host && !item->view.node)
			merged_free(&item->view);
	}
	return 0;
}

static struct directories step_down(struct rebuilder *rebuilder, struct directories here,
				    const char *path)
{
	struct layer *layer = rebuilder->layer;
	const struct item *item = find_item(rebuilder, path);
	const char *name = basename(path);
	struct directories below = {0};

	if (here.anchor && (!item || S_ISDIR(item->next.mode)))
		below.anchor = layer_add_anchor(layer, layer_add_entry(layer, here.anchor, name));

	const struct layer_entry *entry = layer_entry(layer, here.shown, name);
	struct layer_node *shown = entry ? layer_shown(entry) : NULL;

	below.shown = shown && shown->is_directory ? shown : NULL;
	return below;
}

/* The directories above `path` have been dealt with, since items are in order. */
static struct directories find_parent(struct rebuilder *rebuilder, const char *path)
{
	struct layer *layer = rebuilder->layer;
	const char *top = top_of(rebuilder->review, path);
	struct layer_node *anchor = text_equal(top, "/")
					    ? layer->root
					    : layer_add_anchor(layer, layer_add_path(layer, top));
	struct directories here = {anchor, anchor};
	scoped_free char *way = text_copy(path);

	for (char *slash = way + strlen(top); *slash && (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		here = step_down(rebuilder, here, way);
		*slash = '/';
	}
	return here;
}

static void set_mode(struct rebuilder *rebuilder, const struct item *item,
		     struct layer_node *anchor)
{
	struct statx status;

	if (carried_mode(item->view.mode) == carried_mode(item->next.mode) ||
	    walker_stat(&rebuilder->review->merged.walker, item->path, &status) < 0)
		return;
	layer_note_change_in(anchor);
	anchor->state.own_mode = true;
	anchor->state.attr = (struct attributes){
		.mode = item->view.mode, .uid = status.stx_uid, .gid = status.stx_gid, .links = 1};
}

/* An anchor becomes the layer's own directory, with its id and with what guests have put in it. */
static struct layer_node *own_directory(struct layer *layer, const struct merged_file *view)
{
	struct layer_node *node = view->node ? view->node : layer_add_node(layer, view->mode, NULL);
	struct layer_entry *origin = node->origin;

	if (origin) {
		layer_change_name(origin, NULL, false);
		layer_forget_entry(origin);
	}
	node->state.attr.mode = view->mode;
	return node;
}

/* The guest gets no more of the host's secrets than it has seen of them so far. */
static int fill_withheld(struct rebuilder *rebuilder, const struct item *item,
			 struct layer_node *node)
{
	scoped_writer copy = {0};

	if (item->git_dir && withheld_read_copy(&rebuilder->review->merged, item->path, &copy))
		return layer_add_bytes(rebuilder->layer, copy.data, copy.size,
				       &node->state.backing);
	node->state.withheld = true;
	return 0;
}

static int copy_view(struct rebuilder *rebuilder, const struct item *item, struct layer_node **out)
{
	struct merged_tree *merged = &rebuilder->review->merged;
	const struct merged_file *view = &item->view;
	scoped_free char *link = NULL;
	scoped_fd source = HOST_FD_NONE;

	if (S_ISLNK(view->mode) && merged_read(merged, view, PATH_MAX, &link) < 0)
		return -EIO;
	*out = layer_add_node(rebuilder->layer, view->mode, link);
	if (item->origin)
		(*out)->origin = layer_add_path(rebuilder->layer, item->origin);
	if (!S_ISREG(view->mode))
		return 0;
	(*out)->state.attr.size = view->size;
	if (view->withheld && (!item->is_guests || item->git_dir))
		return fill_withheld(rebuilder, item, *out);

	const int err = merged_open(merged, view, &source);

	return err < 0 ? err
		       : layer_add_content(rebuilder->layer, *out, source, view->size, view->mtime);
}

static int node_for(struct rebuilder *rebuilder, const struct item *item, struct layer_node **out)
{
	const struct merged_file *view = &item->view;
	struct statx status;

	*out = S_ISDIR(view->mode) ? own_directory(rebuilder->layer, view) : view->node;
	if (S_ISDIR(view->mode) || !view->host)
		return 0;

	int err = walker_stat(&rebuilder->review->merged.walker, view->host, &status);

	*out = id_map_get(&rebuilder->copies, file_id_of(&status));
	if (*out) {
		(*out)->state.attr.links++;
		(*out)->state.link_delta++;
	} else if (err == 0) {
		err = copy_view(rebuilder, item, out);
	}
	/* As in a copy-up, so that review takes the twin for unchanged. */
	if (err == 0 && item->next.host && text_equal(item->next.host, item->path))
		(*out)->inode = status.stx_ino;
	return err == 0 && status.stx_nlink > 1
		       ? id_map_put(&rebuilder->copies, file_id_of(&status), *out)
		       : err;
}

static bool may_be_secret(const struct review *review, const struct item *item)
{
	return S_ISREG(item->next.mode) &&
	       (deny_rules_match(&review->merged.deny_rules, item->path) ||
		secret_kind_of(item->path) >= SECRET_UNLESS_PACKAGED || item->view.withheld);
}

/* A secret is not copied into the sandbox. Its digest is enough to tell a conflict. */
static int describe_secret(struct review *review, const struct item *item, struct baseline *out)
{
	scoped_fd file = HOST_FD_NONE;
	struct problem problem = {0};

	*out = (struct baseline){.mode = item->next.mode,
				 .size = item->next.size,
				 .withheld = item->git_dir != NULL,
				 .altered = item->git_dir != NULL,
				 .taken = file_time_now()};
	out->has_digest = sha256_load(&problem) == 0 &&
			  merged_open(&review->merged, &item->next, &file) == 0 &&
			  sha256_of_file(file, item->next.size, &out->digest) == 0;
	return 0;
}

static int set_base(struct rebuilder *rebuilder, const struct item *item, struct layer_entry *entry)
{
	struct baseline baseline = {0};
	int err = 0;

	if (item->next_text) {
		baseline =
			(struct baseline){.mode = item->next.mode, .size = strlen(item->next_text)};
		err = layer_add_bytes(rebuilder->layer, item->next_text, baseline.size,
				      &baseline.content);
	} else if (may_be_secret(rebuilder->review, item)) {
		err = describe_secret(rebuilder->review, item, &baseline);
	} else if (item->next.mode) {
		err = base_store(rebuilder->review, &item->next, NULL, &baseline);
	}
	layer_set_baseline(entry, baseline.mode ? &baseline : NULL);
	return err;
}

/*
 * A snapshot from before the apply lacks the tables that the host has added since. It has not
 * gained the apply's refs either, so its list keeps the base that it has.
 */
static bool names_foreign_tables(struct review *review, const struct item *item)
{
	scoped_free char *parent = path_parent(item->path);
	scoped_merged_file directory = {0};
	scoped_free char *list = NULL;

	if (!item->git_dir ||
	    !text_equal(path_relative(item->path, item->git_dir), REFTABLE_LIST) ||
	    find_view(review, parent, &directory) < 0 ||
	    merged_read(&review->merged, &item->next, item->next.size, &list) < 0)
		return false;

	const struct merged_file bases = merged_base_view(&directory);

	for (char *rest = list, *name; (name = strsep(&rest, "\n"));) {
		scoped_merged_file table = {0};

		if (*name &&
		    (merged_child(&review->merged, &bases, name, &table) < 0 || !table.mode))
			return true;
	}
	return false;
}

static int rebuild_item(struct rebuilder *rebuilder, const struct item *item)
{
	struct layer *layer = rebuilder->layer;
	const struct directories parent = find_parent(rebuilder, item->path);
	const char *name = basename(item->path);
	const struct layer_node *shown = item->view.node;
	struct layer_node *node = NULL;

	if (S_ISDIR(item->view.mode) && S_ISDIR(item->next.mode) && (!shown || shown->origin)) {
		set_mode(rebuilder, item,
			 layer_add_anchor(layer, layer_add_path(layer, item->path)));
		return 0;
	}

	int err = parent.shown ? node_for(rebuilder, item, &node) : 0;

	if (err == 0 && parent.anchor)
		err = set_base(rebuilder, item, layer_add_entry(layer, parent.anchor, name));
	if (err < 0 || !parent.shown)
		return err;

	struct layer_entry *entry = layer_add_entry(layer, parent.shown, name);

	if (node || (item->next.mode && parent.shown == parent.anchor))
		layer_change_name(entry, node, item->next.mode != 0);
	else if (entry->changed && !entry->anchor)
		layer_restore_name(entry);
	return 0;
}

/* The host has them still, but nothing there leads to them now, so `git gc` may remove them. */
static int keep_objects(struct review *review, const struct plan *applied)
{
	for_each_step(step, applied) {
		scoped_merged_file view = {0};

		if (!step_puts(step) || step->role != ROLE_OBJECT || !step->git_dir ||
		    find_view(review, step->path, &view) < 0 || !view.host || !S_ISREG(view.mode))
			continue;

		const int err = edit_put(review, step->path, &view, &(struct merged_file){0});

		if (err < 0)
			return review_fail(review, err, "keep", step->path);
	}
	return 0;
}

/* The host's files that have their content are about to move or go. */
static int fill_metacopies(struct rebuilder *rebuilder)
{
	scoped_metacopies metacopies = {0};
	int err = metacopies_list(rebuilder->review, &metacopies);

	vector_for_each(metacopy, &metacopies) {
		if (err == 0 && metacopy->content.mode && find_item(rebuilder, metacopy->origin))
			err = metacopy_fill(rebuilder->review, metacopy);
	}
	return err;
}

static int rebuild(struct rebuilder *rebuilder, const struct plan *applied, const struct plan *undo)
{
	list_items(rebuilder, undo);
	find_next(rebuilder, undo);
	keep_twins(rebuilder);
	keep_occupied(rebuilder);
	find_origins(rebuilder, applied);

	int err = fill_metacopies(rebuilder);

	if (err == 0)
		err = find_views(rebuilder);
	if (err == 0)
		err = keep_objects(rebuilder->review, applied);
	vector_for_each(item, &rebuilder->items) {
		if (err == 0 && !names_foreign_tables(rebuilder->review, item) &&
		    (err = rebuild_item(rebuilder, item)) < 0)
			review_fail(rebuilder->review, err, "keep", item->path);
	}
	return err;
}

/* A new sandbox has no journal if the command that made it was killed. */
static int begin_layer(struct review *review)
{
	struct layer *layer = review->merged.layer;

	if (host_fd_valid(layer->scratch.data))
		return 0;
	text_replace(&layer->target, text_copy(review->sandbox->info.target));
	return scratch_open_directory(review->sandbox->directory, &layer->scratch);
}

int undo_layer_build(struct review *review, const struct plan *applied, const struct plan *undo)
{
	struct rebuilder rebuilder = {.review = review, .layer = review->merged.layer};
	int err = begin_layer(review);

	if (err == 0)
		err = review_compare(review);
	if (err == 0)
		err = remainder_build(review);
	if (err == 0)
		err = rebuild(&rebuilder, applied, undo);
	vector_for_each(item, &rebuilder.items) {
		merged_free(&item->next);
		merged_free(&item->view);
	}
	vector_clear(&rebuilder.items);
	text_list_free(&rebuilder.twins);
	id_map_free(&rebuilder.copies);
	return err;
}
