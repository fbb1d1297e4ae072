/* cordon-image. protocol/helper.h says how `cordon` executes it. */
#include <fcntl.h>
#include <linux/landlock.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/confine.h"
#include "base/scoped.h"
#include "cli/helper.h"
#include "cli/say.h"
#include "cli/status.h"
#include "image/cache.h"
#include "image/images.h"
#include "image/root_archive.h"
#include "image/signature.h"
#include "image/stream.h"
#include "protocol/helper.h"

/* The signature comes first, so that nothing else of an image that lacks it is parsed. */
static int verify(struct source *source, const char *key, const char *signature,
		  struct manifest *manifest)
{
	int err = source_locate(source);

	if (err == 0)
		err = source_is_root_archive(source);
	if (err >= 0)
		err = err > 0 ? root_archive_describe(source, manifest)
			      : manifest_find(source, manifest);
	if (err == 0 && *key)
		err = signature_check(source, manifest, key, *signature ? signature : NULL);
	if (err < 0 || source->is_root)
		return err;
	err = manifest_configure(source, manifest, &source->stamp->variables);
	for (size_t i = 0; err == 0 && i < manifest->layer_count; i++)
		err = stream_verify(source, &manifest->layers[i]);
	return err;
}

/* Hard links across directories need ABI 2. */
static int confine_to(struct host_fd cache)
{
	const uint64_t reading = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;
	const int abi = confine_landlock_abi();
	struct ruleset ruleset = {HOST_FD_NONE, 0};
	scoped_fd root = HOST_FD_NONE;

	if (abi < 2)
		return 0;

	int err = (int)checked(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));

	if (err == 0)
		err = host_fd_open("/", O_PATH, &root);
	if (err == 0)
		err = confine_create_ruleset(abi, false, &ruleset);
	if (err == 0)
		err = confine_allow(&ruleset, root, reading);
	if (err == 0)
		err = confine_allow(&ruleset, cache, ~(uint64_t)LANDLOCK_ACCESS_FS_EXECUTE);
	return confine_enforce(&ruleset, err);
}

static int verify_and_store(const char *state_path, struct source *source, const char *key,
			    const char *signature, struct manifest *manifest)
{
	scoped_fd state = HOST_FD_NONE;
	scoped_fd cache = HOST_FD_NONE;
	int err = host_fd_open(state_path, O_RDONLY | O_DIRECTORY, &state);

	if (err == 0)
		err = cache_open(state, &cache);
	if (err == 0)
		err = confine_to(cache);
	if (err == 0 && verify(source, key, signature, manifest) < 0)
		return -EINVAL;
	if (err == 0)
		err = cache_add(cache, source, manifest);
	if (err < 0)
		return source_refuse(source,
				     "cannot be unpacked in '%s': %s; set CORDON_STATE_DIR to a "
				     "writable directory with free space",
				     state_path, strerror(-err));
	return 0;
}

static int prepare(const char *state, const char *reference, const char *key, const char *signature)
{
	scoped_free struct manifest *manifest = must_have(calloc(1, sizeof(*manifest)));
	scoped_stamp stamp = {0};
	scoped_writer answer = {0};
	struct problem problem = {0};
	struct source source = {.reference = reference, .stamp = &stamp, .problem = &problem};

	umask(022);
	if (verify_and_store(state, &source, key, signature, manifest) == 0) {
		stamp.id = text_copy(digest_hex(&manifest->configuration.digest));
		stamp.digest = text_copy(manifest->digest.text);
		image_stamp_encode(&stamp, &answer);
	}
	free(source.path);
	return helper_answer(&answer, &problem);
}

static int dispatch(int count, char **words)
{
	if (count == 5 && text_equal(words[0], IMAGE_PREPARE))
		return prepare(words[1], words[2], words[3], words[4]);
	if (count > 0 && text_equal(words[0], images_command.name))
		return images_command.main(words);
	say("this program is a part of cordon; use 'cordon run --image' or 'cordon images'");
	return STATUS_FAILED;
}

int main(int argc, char **argv)
{
	signal(SIGXFSZ, SIG_IGN); /* a limit on file sizes is an error like a full disk */
	return helper_flush(dispatch(argc - 2, argv + (argc < 2 ? argc : 2)));
}
