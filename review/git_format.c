#include "review/git_format.h"

#include <string.h>

#include "policy/risk/git_config.h"
#include "review/checkout.h"
#include "review/git_dir.h"

enum {
	LARGEST_CONFIG = 64 << 20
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

static void take_entry(struct reading *reading, const struct config_entry *entry)
{
	if (text_equal(entry->key, "core.repositoryformatversion")) {
		reading->has_extensions = text_equal(entry->value, "1");
		reading->is_unknown |= !reading->has_extensions && !text_equal(entry->value, "0");
	} else if (text_starts(entry->key, "extensions.")) {
		take_extension(reading, entry->key + strlen("extensions."), entry->value);
	}
}

/* Like Git, this follows no include. */
struct git_format git_format_read(struct merged_tree *merged, const struct merged_file *repository)
{
	struct reading reading = {.format.id_size = SHA1_SIZE};
	scoped_config_file config = {0};
	scoped_free char *text = NULL;
	const ssize_t size = git_dir_read(merged, repository, "config", LARGEST_CONFIG, &text);

	if (size < 0 ? size != -ENOENT : !config_file_parse(text, (size_t)size, &config))
		return (struct git_format){0};
	vector_for_each(entry, &config.entries)
		take_entry(&reading, entry);
	return reading.is_unknown || (reading.has_extensions && reading.has_unknown_extension)
		       ? (struct git_format){0}
		       : reading.format;
}

struct git_format git_format_on_host(const char *git_dir)
{
	scoped_free char *common = checkout_common_dir(git_dir);
	const struct merged_file repository = git_dir_on_host(common);

	return git_format_read(NULL, &repository);
}

size_t git_format_id_size_around(const char *directory)
{
	scoped_free char *top = directory ? checkout_find_top(directory) : NULL;
	struct checkout *checkout = top ? checkout_open(top) : NULL;
	const size_t size = checkout ? git_format_on_host(checkout->git_dir).id_size : 0;

	checkout_close(checkout);
	return size ? size : SHA1_SIZE;
}
