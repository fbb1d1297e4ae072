#include "review/git_format.h"

#include <string.h>

#include "base/path.h"
#include "base/scoped.h"
#include "review/checkout.h"
#include "review/git_dir.h"
#include "review/git_files.h"

enum {
	LARGEST_CONFIG = 1 << 20
};

struct reading {
	struct git_format format;
	bool has_extensions;
	bool has_unknown_extension;
	bool is_unknown;
};

/* None of these changes how anything is stored that cordon reads or writes. */
static bool is_neutral(const char *extension)
{
	static const char *const names[] = {
		"noop",		  "noop-v1",	       "partialclone",	     "preciousobjects",
		"worktreeconfig", "relativeworktrees", "submodulepathconfig"};

	for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
		if (text_equal(extension, names[i]))
			return true;
	}
	return false;
}

static void take_extension(struct reading *reading, const char *name, const char *value)
{
	if (text_equal(name, "objectformat")) {
		reading->format.id_size = text_equal(value, "sha256") ? SHA256_SIZE : SHA1_SIZE;
		reading->is_unknown |= !text_equal(value, "sha256") && !text_equal(value, "sha1");
	} else if (text_equal(name, "refstorage")) {
		reading->format.has_reftable = text_equal(value, "reftable");
		reading->is_unknown |= !reading->format.has_reftable && !text_equal(value, "files");
	} else {
		reading->has_unknown_extension |= !is_neutral(name);
	}
}

/* Git follows no include when it reads the format. */
static int take_entry(const git_config_entry *entry, void *self)
{
	struct reading *reading = self;
	const char *value = entry->value ? entry->value : "";

	if (entry->include_depth > 0)
		return 0;
	if (text_equal(entry->name, "core.repositoryformatversion")) {
		reading->has_extensions = text_equal(value, "1");
		reading->is_unknown |= !reading->has_extensions && !text_equal(value, "0");
	} else if (text_starts(entry->name, "extensions.")) {
		take_extension(reading, entry->name + strlen("extensions."), value);
	}
	return 0;
}

static struct git_format read_format(const char *config)
{
	struct reading reading = {.format.id_size = SHA1_SIZE};
	git_config *file = NULL;

	git_library_start();
	if (git_config_open_ondisk(&file, config) < 0 ||
	    git_config_foreach(file, take_entry, &reading) < 0 || reading.is_unknown ||
	    (reading.has_extensions && reading.has_unknown_extension))
		reading.format.id_size = 0;
	git_config_free(file);
	return reading.format;
}

struct git_format git_format_on_host(const char *git_dir)
{
	scoped_free char *common = checkout_common_dir(git_dir);
	scoped_free char *config = path_join(common, "config");

	return read_format(config);
}

size_t git_format_id_size_around(const char *directory)
{
	scoped_free char *top = directory ? checkout_find_top(directory) : NULL;
	struct checkout *checkout = top ? checkout_open(top) : NULL;
	const size_t size = checkout ? git_format_on_host(checkout->git_dir).id_size : 0;

	checkout_close(checkout);
	return size ? size : SHA1_SIZE;
}

struct git_format git_format_of_guest(struct merged_tree *merged, const struct merged_file *git_dir,
				      const char *workspace)
{
	scoped_git_files copy = {0};
	scoped_free char *text = NULL;

	if (git_dir_read(merged, git_dir, "config", LARGEST_CONFIG, &text) < 0)
		return (struct git_format){0};
	/* libgit2 would open any file that the guest names in such a section. */
	for (char *at = text; (at = strcasestr(at, "include"));)
		*at = 'x';
	return git_files_write(&copy, workspace, "config", text, strlen(text)) == 0
		       ? read_format(copy.items[0].content)
		       : (struct git_format){0};
}
