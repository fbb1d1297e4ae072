#include "image/cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/directory.h"
#include "cli/json.h"
#include "image/unpack.h"

#define DRAFT "draft"

int cache_open(struct host_fd state, struct host_fd *out)
{
	scoped_fd stamps = HOST_FD_NONE;
	int err = directory_make(state, IMAGES_DIRECTORY, out);

	return err < 0 ? err : directory_make(*out, IMAGES_STAMPS, &stamps);
}

int cache_lock(struct host_fd cache)
{
	return flock(cache.raw, LOCK_EX) < 0 ? last_error() : directory_remove(cache, DRAFT);
}

static int describe(struct host_fd draft, const struct source *source, uint64_t bytes)
{
	scoped_fd file = HOST_FD_NONE;
	int err = host_fd_open_at(draft, CACHE_ABOUT, O_WRONLY | O_CREAT | O_EXCL, &file);

	return err < 0 ? err
		       : json_write(file, json_pack("{s:o, s:I}", "source",
						    json_of_text(source->reference), "bytes",
						    (json_int_t)bytes));
}

static int fill_draft(struct host_fd cache, struct source *source, const struct manifest *manifest)
{
	scoped_fd draft = HOST_FD_NONE;
	scoped_fd root = HOST_FD_NONE;
	uint64_t bytes = 0;
	int err = directory_make(cache, DRAFT, &draft);

	if (err == 0)
		err = directory_make(draft, IMAGE_ROOT, &root);
	if (err == 0)
		err = unpack_layers(source, manifest, root, &bytes);
	return err < 0 ? err : describe(draft, source, bytes);
}

int cache_add(struct host_fd cache, struct source *source, const struct manifest *manifest)
{
	const char *id = digest_hex(&manifest->configuration.digest);

	if (faccessat(cache.raw, id, F_OK, 0) == 0)
		return 0;

	int err = cache_lock(cache);

	if (err < 0 || faccessat(cache.raw, id, F_OK, 0) == 0)
		return err;
	err = fill_draft(cache, source, manifest);
	if (err == 0)
		err = (int)checked(renameat(cache.raw, DRAFT, cache.raw, id));
	if (err < 0)
		directory_remove(cache, DRAFT);
	return err;
}

int cache_remove(struct host_fd cache, const char *id)
{
	scoped_fd image = HOST_FD_NONE;
	int err = directory_open(cache, id, &image);

	if (err < 0)
		return err;
	if (flock(image.raw, LOCK_EX | LOCK_NB) < 0)
		return errno == EWOULDBLOCK ? -EBUSY : last_error();
	err = (int)checked(renameat(cache.raw, id, cache.raw, DRAFT));
	return err < 0 ? err : directory_remove(cache, DRAFT);
}
