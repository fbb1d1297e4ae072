#include "policy/resolve/image_client.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/scoped.h"
#include "cli/helper.h"
#include "protocol/helper.h"

enum {
	MOST_STAMP_BYTES = 8 << 20,
	MOST_ATTEMPTS = 3,
};

/* A stamp's file starts with the request, so the hash in its name decides nothing. */
struct request {
	struct text_list words;
	struct wire_writer encoded;
	char *stamp_path;
};

static void request_free(struct request *request)
{
	text_list_free(&request->words);
	wire_writer_free(&request->encoded);
	free(request->stamp_path);
}

static char *absolute(const char *path)
{
	scoped_free char *here = path && path[0] != '/' ? getcwd(NULL, 0) : NULL;

	return here ? path_join(here, path) : text_copy(path ? path : "");
}

static void request_make(struct request *request, const struct state *state,
			 const struct policy *policy)
{
	text_list_add(&request->words, text_copy("image"));
	text_list_add(&request->words, text_copy(IMAGE_PREPARE));
	text_list_add(&request->words, text_copy(state->path));
	text_list_add(&request->words, absolute(policy->image));
	text_list_add(&request->words, absolute(policy->image_key));
	text_list_add(&request->words, absolute(policy->image_signature));
	wire_put_list(&request->encoded, request->words.items);
	must_have(request->encoded.failed ? NULL : request);
	request->stamp_path =
		text_format("%s/" IMAGES_DIRECTORY "/" IMAGES_STAMPS "/%016" PRIx64, state->path,
			    hash_bytes(request->encoded.data, request->encoded.size, 0));
}

static bool recall(const struct request *request, struct image_stamp *stamp)
{
	const size_t start = request->encoded.size;
	scoped_fd file = HOST_FD_NONE;
	scoped_free char *bytes = NULL;
	int err = host_fd_open(request->stamp_path, O_RDONLY | O_NOFOLLOW, &file);
	const ssize_t size = err < 0 ? err : host_fd_read_all(file, MOST_STAMP_BYTES, &bytes);

	if (!bytes || size < (ssize_t)start || memcmp(bytes, request->encoded.data, start) != 0)
		return false;

	struct wire_reader in = {(const uint8_t *)bytes + start, (size_t)size - start, false};

	return image_stamp_decode(&in, stamp) && image_stamp_holds(stamp);
}

/* If this fails, the next run only verifies again. */
static void remember(const struct request *request, const struct wire_writer *answer)
{
	scoped_free char *draft = text_format("%s.XXXXXX", request->stamp_path);
	scoped_fd file = HOST_FD_NONE;

	if (host_fd_adopt(mkostemp(draft, O_CLOEXEC), &file) < 0)
		return;
	if (host_fd_write_all(file, request->encoded.data, request->encoded.size) < 0 ||
	    host_fd_write_all(file, answer->data, answer->size) < 0 ||
	    rename(draft, request->stamp_path) < 0)
		unlink(draft);
}

static int prepare(const struct request *request, struct image_stamp *stamp,
		   struct problem *problem)
{
	scoped_writer answer = {0};
	int err = helper_ask(request->words.items, &answer, problem);
	struct wire_reader in = {answer.data, answer.size, false};

	if (err < 0)
		return err;
	if (!image_stamp_decode(&in, stamp))
		return problem_set(problem, -EBADMSG,
				   "cordon-image is of another version; install cordon again");
	if (!stamp->is_fleeting)
		remember(request, &answer);
	return 0;
}

/*
 * Whoever removes an image locks it and then moves it away, so it must still be there afterwards.
 */
static bool take_hold(const struct state *state, const struct image_stamp *stamp,
		      struct host_fd *hold)
{
	scoped_free char *name = path_join(IMAGES_DIRECTORY, stamp->id);
	scoped_fd directory = HOST_FD_NONE;
	struct stat held;
	struct stat named;

	if (directory_open(state->directory, name, &directory) < 0 ||
	    flock(directory.raw, LOCK_SH) < 0 || fstat(directory.raw, &held) < 0 ||
	    fstatat(state->directory.raw, name, &named, 0) < 0 || held.st_ino != named.st_ino)
		return false;
	*hold = host_fd_move(&directory);
	return true;
}

int image_open(const struct state *state, const struct policy *policy, struct image_stamp *stamp,
	       struct host_fd *hold, struct problem *problem)
{
	__attribute__((cleanup(request_free))) struct request request = {0};

	request_make(&request, state, policy);
	if (recall(&request, stamp) && take_hold(state, stamp, hold))
		return 0;
	for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
		int err = prepare(&request, stamp, problem);

		if (err < 0 || take_hold(state, stamp, hold))
			return err;
	}
	return problem_set(problem, -EBUSY,
			   "--image '%s' keeps vanishing from '%s'; stop what removes it, and try "
			   "again",
			   policy->image, state->path);
}

char *image_root(const struct state *state, const struct image_stamp *stamp)
{
	return text_format("%s/" IMAGES_DIRECTORY "/%s/" IMAGE_ROOT, state->path, stamp->id);
}

char *image_find_directory(const char *reference)
{
	scoped_fd directory = HOST_FD_NONE;
	scoped_list names = {0};

	if (host_fd_open(reference, O_RDONLY | O_DIRECTORY, &directory) < 0 ||
	    directory_list(directory, &names) < 0 || text_list_has(&names, "oci-layout"))
		return NULL;
	for (size_t i = 0; i < names.count; i++)
		if (image_name_marks_root(names.items[i]))
			return realpath(reference, NULL);
	return NULL;
}

/* vfs/tree/owners.h says how a node stores root's id, and one that equals the operator's. */
static uint32_t stored_id(uint32_t id, uint32_t operators)
{
	if (geteuid() == 0)
		return id;
	return id == 0 ? operators : id == operators ? UINT32_MAX : id;
}

size_t image_read_owners(struct host_fd hold, struct image_owner **out)
{
	scoped_fd file = HOST_FD_NONE;
	char *bytes = NULL;
	const ssize_t size =
		host_fd_open_at(hold, IMAGE_OWNERS, O_RDONLY, &file)
			?: host_fd_read_all(file, IMAGE_MOST_OWNERS * sizeof(**out), &bytes);
	const size_t count = size > 0 ? (size_t)size / sizeof(**out) : 0;
	struct image_owner *owners = (struct image_owner *)bytes;

	for (size_t i = 0; owners && i < count; i++)
		owners[i] = (struct image_owner){stored_id(owners[i].uid, geteuid()),
						 stored_id(owners[i].gid, getegid()),
						 owners[i].set_ids & (S_ISUID | S_ISGID)};
	*out = owners;
	return count;
}
