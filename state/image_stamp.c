#include "state/image_stamp.h"

#include <stdint.h>
#include <time.h>

#include "arch/level.h"
#include "base/scoped.h"
#include "base/sha256.h"

enum {
	STAMP_VERSION = 2, /* also rises when an image would be chosen or unpacked differently */
	TICK_MS = 20,	   /* of the clock that stamps files */
	COARSE_TICK_MS = 2000, /* on a file system that keeps no fractions */
};

static char *identity_of(const struct stat *status)
{
	if (!status)
		return text_copy("absent");
	return text_format("%ju %ju %jd %jd.%ld %jd.%ld", (uintmax_t)status->st_dev,
			   (uintmax_t)status->st_ino, (intmax_t)status->st_size,
			   (intmax_t)status->st_mtim.tv_sec, status->st_mtim.tv_nsec,
			   (intmax_t)status->st_ctim.tv_sec, status->st_ctim.tv_nsec);
}

/* A second change within one tick would leave the same ctime. */
static bool has_settled(const struct stat *status)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);

	const int64_t age = (now.tv_sec - status->st_ctim.tv_sec) * 1000 +
			    (now.tv_nsec - status->st_ctim.tv_nsec) / 1000000;

	return age > (status->st_ctim.tv_nsec ? TICK_MS : COARSE_TICK_MS);
}

void image_stamp_note(struct image_stamp *stamp, const char *path, const struct stat *status)
{
	if (status && (!S_ISREG(status->st_mode) || !has_settled(status)))
		stamp->is_fleeting = true;
	text_list_add(&stamp->paths, text_copy(path));
	text_list_add(&stamp->identities, identity_of(status));
}

bool image_stamp_holds(const struct image_stamp *stamp)
{
	for (size_t i = 0; i < stamp->paths.count; i++) {
		struct stat status;
		const bool exists = stat(stamp->paths.items[i], &status) == 0;
		scoped_free char *identity = identity_of(exists ? &status : NULL);

		if (!text_equal(identity, stamp->identities.items[i]))
			return false;
	}
	return !stamp->is_fleeting;
}

void image_stamp_encode(const struct image_stamp *stamp, struct wire_writer *out)
{
	wire_put_u32(out, STAMP_VERSION);
	wire_put_u8(out, (uint8_t)native_level());
	wire_put_string(out, stamp->id);
	wire_put_string(out, stamp->digest);
	wire_put_string(out, stamp->fingerprint ? stamp->fingerprint : "");
	wire_put_list(out, stamp->variables.items);
	wire_put_list(out, stamp->paths.items);
	wire_put_list(out, stamp->identities.items);
	wire_put_u8(out, stamp->is_fleeting);
}

static void get_list(struct wire_reader *in, struct text_list *list)
{
	for (uint32_t left = wire_get_u32(in); left > 0 && !in->failed; left--)
		text_list_add(list, text_copy(wire_get_string(in)));
}

bool image_stamp_decode(struct wire_reader *in, struct image_stamp *out)
{
	struct sha256 id;

	image_stamp_free(out);
	if (wire_get_u32(in) != STAMP_VERSION || wire_get_u8(in) != native_level())
		return false;
	out->id = text_copy(wire_get_string(in));
	out->digest = text_copy(wire_get_string(in));
	out->fingerprint = text_copy(wire_get_string(in));
	get_list(in, &out->variables);
	get_list(in, &out->paths);
	get_list(in, &out->identities);
	out->is_fleeting = wire_get_u8(in);
	return !in->failed && in->left == 0 && out->paths.count == out->identities.count &&
	       sha256_parse(out->id, &id);
}

void image_stamp_free(struct image_stamp *stamp)
{
	free(stamp->id);
	free(stamp->digest);
	free(stamp->fingerprint);
	text_list_free(&stamp->variables);
	text_list_free(&stamp->paths);
	text_list_free(&stamp->identities);
	*stamp = (struct image_stamp){0};
}

bool image_name_marks_root(const char *name)
{
	static const char *const marks[] = {"bin", "dev",  "etc",  "lib", "lib64",
					    "nix", "proc", "sbin", "usr"};

	for (size_t i = 0; i < ARRAY_LENGTH(marks); i++)
		if (text_equal(name, marks[i]))
			return true;
	return false;
}
