#include "image/cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/path.h"
#include "base/scoped.h"
#include "cli/json.h"
#include "image/unpack.h"

#define DRAFT "draft"
#define NEW_COPY "new" /* in the draft */
#define OLD_COPY "old"
#define ABOUT "about"

enum {
	/* A copy whose `about` has no `unpacker` was made without the whiteouts below links. */
	UNPACKER_VERSION = 2
};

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

json_t *cache_read_about(struct host_fd cache, const char *id)
{
	scoped_free char *path = path_join(id, ABOUT);
	scoped_fd file = HOST_FD_NONE;

	return host_fd_open_at(cache, path, O_RDONLY, &file) == 0 ? json_loadfd(file.raw, 0, NULL)
								  : NULL;
}

static int describe(struct host_fd copy, const struct source *source, uint64_t bytes)
{
	scoped_fd file = HOST_FD_NONE;
	int err = host_fd_open_at(copy, ABOUT, O_WRONLY | O_CREAT | O_EXCL, &file);

	return err < 0 ? err
		       : json_write(file,
				    json_pack("{s:o, s:I, s:i}", "source",
					      json_of_text(source->reference), "bytes",
					      (json_int_t)bytes, "unpacker", UNPACKER_VERSION));
}

/* An image of one layer has no whiteouts to apply, so every version unpacks it alike. */
static bool is_current(struct host_fd cache, const char *id, const struct manifest *manifest)
{
	json_t *about = cache_read_about(cache, id);
	const json_int_t version = json_integer_value(json_object_get(about, "unpacker"));

	json_decref(about);
	return version >= UNPACKER_VERSION ||
	       (manifest->layer_count == 1 && faccessat(cache.raw, id, F_OK, 0) == 0);
}

static int move_unless_in_use(struct host_fd cache, const char *id, const char *to)
{
	scoped_fd image = HOST_FD_NONE;
	int err = directory_open(cache, id, &image);

	if (err < 0)
		return err;
	if (flock(image.raw, LOCK_EX | LOCK_NB) < 0)
		return errno == EWOULDBLOCK ? -EBUSY : last_error();
	return (int)checked(renameat(cache.raw, id, cache.raw, to));
}

/* An earlier version's copy that turns out to be right stays, because sandboxes may run on it. */
static int install(struct host_fd cache, struct source *source, const char *id,
		   const struct unpacked *unpacked)
{
	scoped_free char *about = path_join(id, ABOUT);

	if (!unpacked->has_hidden_through_link && faccessat(cache.raw, id, F_OK, 0) == 0)
		return (int)checked(
			renameat(cache.raw, DRAFT "/" NEW_COPY "/" ABOUT, cache.raw, about));

	int err = move_unless_in_use(cache, id, DRAFT "/" OLD_COPY);

	if (err == -EBUSY)
		return source_refuse(source,
				     "must be unpacked again, because an earlier cordon kept files "
				     "that its layers remove; end the sandboxes that run on it");
	if (err < 0 && err != -ENOENT)
		return err;
	return (int)checked(renameat(cache.raw, DRAFT "/" NEW_COPY, cache.raw, id));
}

static int fill_draft(struct host_fd cache, struct source *source, const struct manifest *manifest,
		      struct unpacked *unpacked)
{
	scoped_fd draft = HOST_FD_NONE;
	scoped_fd copy = HOST_FD_NONE;
	scoped_fd root = HOST_FD_NONE;
	int err = directory_make(cache, DRAFT, &draft);

	if (err == 0)
		err = directory_make(draft, NEW_COPY, &copy);
	if (err == 0)
		err = directory_make(copy, IMAGE_ROOT, &root);
	if (err == 0)
		err = unpack_layers(source, manifest, root, unpacked);
	if (err == 0)
		err = owners_save(&unpacked->owners, copy);
	return err < 0 ? err : describe(copy, source, unpacked->bytes);
}

int cache_add(struct host_fd cache, struct source *source, const struct manifest *manifest)
{
	const char *id = digest_hex(&manifest->configuration.digest);
	struct unpacked unpacked = {0};

	if (is_current(cache, id, manifest))
		return 0;

	int err = cache_lock(cache);

	if (err < 0 || is_current(cache, id, manifest))
		return err;
	err = fill_draft(cache, source, manifest, &unpacked);
	if (err == 0)
		err = install(cache, source, id, &unpacked);
	owners_free(&unpacked.owners);
	directory_remove(cache, DRAFT);
	return err;
}

int cache_remove(struct host_fd cache, const char *id)
{
	int err = move_unless_in_use(cache, id, DRAFT);

	return err < 0 ? err : directory_remove(cache, DRAFT);
}
