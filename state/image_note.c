#include "state/image_note.h"

#include <unistd.h>

#include "base/replace.h"
#include "base/scoped.h"
#include "base/text.h"
#include "base/wire.h"
#include "layer/info_file.h"

#define FILE_NAME "info.image"

enum {
	MOST_BYTES = 64 << 10
};

int image_note_save(struct host_fd sandbox, const struct image_note *note)
{
	scoped_writer out = {0};

	if (!note->id && !note->option)
		return unlinkat(sandbox.raw, FILE_NAME, 0) == 0 || errno == ENOENT ? 0
										   : last_error();
	wire_put_string(&out, note->id ?: "");
	wire_put_string(&out, note->option ?: "");
	return out.failed ? -ENOMEM : layer_store_file(sandbox, FILE_NAME, out.data, out.size);
}

static char *get_optional(struct wire_reader *in)
{
	const char *text = wire_get_string(in);

	return *text ? text_copy(text) : NULL;
}

void image_note_load(struct host_fd sandbox, struct image_note *out)
{
	scoped_free char *bytes = NULL;
	const ssize_t size = file_read(sandbox, FILE_NAME, MOST_BYTES, &bytes);
	struct wire_reader in = {(const uint8_t *)bytes, size < 0 ? 0 : (size_t)size, false};

	out->id = get_optional(&in);
	out->option = get_optional(&in);
}

void image_note_free(struct image_note *note)
{
	free(note->id);
	free(note->option);
}

int image_note_check(struct host_fd sandbox, const char *name, const char *image, const char *id,
		     struct problem *problem)
{
	scoped_image_note note = {0};

	image_note_load(sandbox, &note);
	if (!note.option || (image && (!note.id || !id || text_equal(note.id, id))))
		return 0;
	if (!image)
		return problem_set(
			problem, -EXDEV,
			"sandbox %s was prepared with %s, which its pack could not bring; "
			"name your copy of that with --image, or drop it and the sandbox's "
			"deny rules with --forget",
			name, note.option);
	return problem_set(
		problem, -EXDEV,
		"sandbox %s was prepared on the image %.12s, and '%s' is %.12s; name a copy "
		"of its own, which was %s, or drop that and the sandbox's deny rules with "
		"--forget",
		name, note.id, image, id, note.option);
}
