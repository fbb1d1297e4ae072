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

int lfs_verify(struct merged_tree *merged, const struct delta *delta)
{
	scoped_fd file = HOST_FD_NONE;
	struct full_id digest;
	int err = merged_open(merged, &delta->guest, &file);

	if (err == 0)
		err = full_id_hash_file(SHA256_SIZE, file, &digest);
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
