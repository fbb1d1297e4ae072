#include "review/case_folding.h"

#include <ctype.h>
#include <string.h>

#include "base/path.h"
#include "review/fit.h"

struct spelling {
	const char *name;
	struct baseline file; /* what the host answers to it */
	bool is_listed;	      /* the host spells it so */
	bool is_removed;      /* by the guest */
};

static bool is_ascii(const char *text)
{
	for (; *text; text++) {
		if (!isascii((unsigned char)*text))
			return false;
	}
	return true;
}

static size_t length_without_dots(const char *name)
{
	size_t length = strlen(name);

	while (length > 0 && strchr(". ", name[length - 1]))
		length--;
	return length;
}

/* Beyond ASCII, each file system has rules of its own. */
static bool may_fold_together(const char *left, const char *right)
{
	size_t length = length_without_dots(left);

	return !is_ascii(left) || !is_ascii(right) ||
	       (length == length_without_dots(right) && strncasecmp(left, right, length) == 0);
}

/*
 * FUSE may number each spelling anew. Taking two files for one does no harm: the second's new
 * version is refused, or what it overwrites is saved.
 */
static bool is_same_file(const struct spelling *left, const struct spelling *right)
{
	return left->file.mode == right->file.mode && left->file.size == right->file.size &&
	       same_time(left->file.mtime, right->file.mtime) &&
	       (left->file.inode == right->file.inode ||
		may_fold_together(left->name, right->name));
}

/* The host's own spelling is the best, and then one whose removal would take the file away. */
static int rank(const struct spelling *spelling)
{
	return spelling->is_listed ? 2 + spelling->is_removed : spelling->is_removed;
}

static const struct spelling *find_holder(const struct spelling *all, size_t count,
					  const struct spelling *alias)
{
	const struct spelling *best = NULL;

	for (const struct spelling *each = all; each < all + count; each++) {
		if (is_same_file(each, alias) && (!best || rank(each) > rank(best)))
			best = each;
	}
	return best;
}

static struct spelling look_up(struct merged_tree *merged, const char *path,
			       const struct merged_file *directory, const char *name)
{
	const struct layer_entry *entry = layer_entry(merged->layer, directory->node, name);
	scoped_free char *below = path_join(path, name);
	struct statx status;

	walker_stat(&merged->walker, below, &status);
	return (struct spelling){.name = name,
				 .file = baseline_of(&status),
				 .is_removed = !entry || (entry->changed && !entry->node)};
}

const char **case_folding_find_namesakes(struct merged_tree *merged, const char *path,
					 const struct merged_file *directory,
					 const struct text_list *names)
{
	scoped_list listed = {0};

	if (names->count < 2 || directory_takes_anything(&merged->walker, path) ||
	    walker_list(&merged->walker, path, &listed) < 0)
		return NULL;
	names_sort_unique(&listed);

	scoped_free struct spelling *all = must_have(calloc(names->count, sizeof(*all)));
	const char **namesakes = must_have(calloc(names->count, sizeof(*namesakes)));

	for (size_t i = 0; i < names->count; i++) {
		all[i] = look_up(merged, path, directory, names->items[i]);
		all[i].is_listed = names_include(&listed, names->items[i]);
	}
	for (size_t i = 0; i < names->count; i++) {
		const struct spelling *holder = all[i].file.mode && !all[i].is_listed
							? find_holder(all, names->count, &all[i])
							: NULL;

		if (holder && holder != &all[i])
			namesakes[i] = holder->name;
	}
	return namesakes;
}
