#include "review/lfs.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "base/path.h"

enum {
	LARGEST_HOOK = 1024
};

/* As leniently as git-lfs does, so that no way of writing one hides content. */
bool lfs_parse_pointer(const char *text, struct full_id *out)
{
	static const char key[] = "\noid sha256:";
	const char *line = strstr(text, key);
	scoped_free char *digits =
		line ? must_have(strndup(line + strlen(key), 2 * (size_t)SHA256_SIZE)) : NULL;

	return digits &&
	       (strstr(text, "git-lfs") || strstr(text, "git-media") || strstr(text, "hawser")) &&
	       full_id_parse(SHA256_SIZE, digits, out);
}

void lfs_print_pointer(const struct full_id *digest, uint64_t size, struct wire_writer *out)
{
	wire_print(out,
		   "version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %" PRIu64 "\n",
		   full_id_text(SHA256_SIZE, digest).text, size);
}

char *lfs_object_name(const struct full_id *digest)
{
	const struct id_text hex = full_id_text(SHA256_SIZE, digest);

	return text_format("lfs/objects/%.2s/%.2s/%s", hex.text, hex.text + 2, hex.text);
}

static int hash_content(struct merged_tree *merged, const struct merged_file *file,
			struct full_id *out)
{
	scoped_fd fd = HOST_FD_NONE;
	const int err = merged_open(merged, file, &fd);

	return err < 0 ? err : full_id_hash_file(SHA256_SIZE, fd, out);
}

bool lfs_stands_for(struct objects *objects, const git_index_entry *entry,
		    const struct merged_file *file)
{
	scoped_writer pointer = {0};
	struct full_id digest;
	git_object_t type;
	size_t size;
	git_oid id;

	if (!entry || file->withheld ||
	    git_odb_read_header(&size, &type, objects->all, &entry->id) < 0 ||
	    size > LFS_LARGEST_POINTER || hash_content(objects->merged, file, &digest) < 0)
		return false;
	lfs_print_pointer(&digest, file->size, &pointer);
	return !pointer.failed && objects_hash_blob(objects, pointer.data, pointer.size, &id) &&
	       git_oid_equal(&id, &entry->id);
}

int lfs_verify(struct merged_tree *merged, const struct delta *delta)
{
	struct full_id digest;
	const int err = hash_content(merged, &delta->guest, &digest);

	if (err < 0)
		return err;

	scoped_free char *name = lfs_object_name(&digest);

	return text_equal(name, path_relative(delta->path, delta->repository->path)) ? 0 : -EBADMSG;
}

static size_t count_lines(const char *text)
{
	size_t count = 0;

	for (; *text; text++)
		count += *text == '\n';
	return count;
}

/* The complaint in the second line differs between versions. */
bool lfs_is_stock_hook(struct merged_tree *merged, const struct delta *delta)
{
	static const char *const names[] = {"hooks/pre-push", "hooks/post-checkout",
					    "hooks/post-commit", "hooks/post-merge"};
	const char *inside = path_relative(delta->path, delta->repository->path);
	scoped_free char *pattern = NULL;
	scoped_free char *text = NULL;

	for (size_t i = 0; i < ARRAY_LENGTH(names) && !pattern; i++) {
		if (text_equal(inside, names[i]))
			pattern = text_format("#!/bin/sh\ncommand -v git-lfs >/dev/null 2>&1 || "
					      "{ *; exit 2; }\ngit lfs %s \"$@\"\n",
					      delta->name);
	}
	return pattern && S_ISREG(delta->guest.mode) && !delta->guest.withheld &&
	       merged_read(merged, &delta->guest, LARGEST_HOOK, &text) > 0 &&
	       count_lines(text) == 3 && fnmatch(pattern, text, 0) == 0;
}
