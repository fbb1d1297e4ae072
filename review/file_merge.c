#include "review/file_merge.h"

#include <git2.h>
#include <git2/sys/hashsig.h>
#include <string.h>
#include <sys/param.h>

#include "review/checkout.h"

enum {
	SNIFFED_BYTES = 8000 /* Git calls a file binary if it has a NUL among these */
};

bool file_version_read(struct review *review, const struct merged_file *file,
		       struct file_version *out)
{
	const ssize_t size =
		S_ISREG(file->mode) && !file->withheld
			? merged_read(&review->merged, file, MOST_MERGED_BYTES, &out->bytes)
			: -1;

	out->size = size < 0 ? 0 : (size_t)size;
	out->mode = file->mode;
	return size >= 0;
}

void file_version_free(struct file_version *version)
{
	free(version->bytes);
	*version = (struct file_version){0};
}

static bool same_bytes(const struct file_version *left, const struct file_version *right)
{
	return left->size == right->size &&
	       (left->size == 0 || memcmp(left->bytes, right->bytes, left->size) == 0);
}

static bool is_binary(const struct file_version *file)
{
	return file->size > 0 && memchr(file->bytes, '\0', MIN(file->size, SNIFFED_BYTES));
}

static void set_bytes(struct file_version *out, const char *bytes, size_t size)
{
	out->bytes = must_have(calloc(size + 1, 1));
	out->size = size;
	if (size > 0)
		memcpy(out->bytes, bytes, size);
}

static git_merge_file_input input_of(const struct file_version *file)
{
	return (git_merge_file_input){GIT_MERGE_FILE_INPUT_VERSION, file->bytes ? file->bytes : "",
				      file->size, "x", GIT_FILEMODE_BLOB};
}

static enum merge_outcome merge_lines(const struct file_version *base,
				      const struct file_version *guest,
				      const struct file_version *host, struct file_version *out)
{
	const git_merge_file_input inputs[] = {input_of(base), input_of(guest), input_of(host)};
	const git_merge_file_options options = {GIT_MERGE_FILE_OPTIONS_VERSION,
						.our_label = MARKER_SANDBOX,
						.their_label = MARKER_HOST};
	git_merge_file_result result = {0};

	git_library_start();
	if (git_merge_file(&result, &inputs[0], &inputs[1], &inputs[2], &options) < 0)
		return MERGE_IMPOSSIBLE;

	const bool is_clean = result.automergeable;

	set_bytes(out, result.ptr, result.len);
	git_merge_file_result_free(&result);
	return is_clean ? MERGE_CLEAN : MERGE_OVERLAPS;
}

/* Each bit that one side has changed is that side's. Git compares only the one for executing. */
static mode_t merge_modes(mode_t base, mode_t guest, mode_t host)
{
	if (!base)
		return (guest ^ host) & S_IXUSR ? 0 : host;
	return base ^ ((base ^ guest) | (base ^ host));
}

enum merge_outcome file_merge(const struct file_version *base, const struct file_version *guest,
			      const struct file_version *host, struct file_version *out)
{
	const struct file_version *winner =
		base->mode && same_bytes(base, guest)				    ? host
		: (base->mode && same_bytes(base, host)) || same_bytes(guest, host) ? guest
										    : NULL;

	out->mode = merge_modes(base->mode, guest->mode, host->mode);
	if (!out->mode || (!winner && (is_binary(base) || is_binary(guest) || is_binary(host))))
		return MERGE_IMPOSSIBLE;
	if (!winner)
		return merge_lines(base, guest, host, out);
	set_bytes(out, winner->bytes, winner->size);
	return MERGE_CLEAN;
}

int file_similarity(const struct file_version *left, const struct file_version *right)
{
	const git_hashsig_option_t options =
		GIT_HASHSIG_SMART_WHITESPACE | GIT_HASHSIG_ALLOW_SMALL_FILES;
	git_hashsig *first = NULL;
	git_hashsig *second = NULL;
	int score = 0;

	if (left->size == 0 || MIN(left->size, right->size) < MAX(left->size, right->size) / 2)
		return 0;
	if (same_bytes(left, right))
		return 100;
	git_library_start();
	if (git_hashsig_create(&first, left->bytes, left->size, options) == 0 &&
	    git_hashsig_create(&second, right->bytes, right->size, options) == 0)
		score = MIN(git_hashsig_compare(first, second), 99);
	git_hashsig_free(first);
	git_hashsig_free(second);
	return score;
}

bool file_has_markers(const struct file_version *file)
{
	static const char marker[] = "\n>>>>>>> " MARKER_HOST;

	return file->size > 0 && memmem(file->bytes, file->size, marker, strlen(marker));
}
