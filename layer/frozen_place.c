#include "layer/frozen_place.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/readdir.h"
#include "base/scoped.h"
#include "layer/parse.h"

enum {
	FIRST_BYTES = 256, /* the record has the first frame to itself */
	MOST_LEVELS = 6,
};

static int take_first(void *self, const struct record *record)
{
	if (record->type == RECORD_FROZEN)
		*(struct frozen_layer *)self = record->frozen;
	return -ECANCELED;
}

struct frozen_layer frozen_below(struct host_fd sandbox)
{
	struct frozen_layer layer = {0};
	scoped_fd file = HOST_FD_NONE;
	char bytes[FIRST_BYTES];

	if (host_fd_open_at(sandbox, JOURNAL_NAME, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, &file) < 0)
		return layer;

	const ssize_t size = read(file.raw, bytes, sizeof(bytes));

	if (size > 0)
		journal_parse(&JOURNAL_NONE, bytes, (size_t)size, take_first, &layer);
	return layer;
}

uint64_t frozen_id_of_link(const char *name)
{
	const uint64_t id =
		text_starts(name, FROZEN_LINK) ? strtoull(name + strlen(FROZEN_LINK), NULL, 10) : 0;

	return text_equal(name, frozen_link_name(id).text) ? id : 0;
}

static int note_link(void *self, const struct dir_name *found)
{
	uint64_t *id = self;

	*id = frozen_id_of_link(found->name);
	return *id != 0;
}

uint64_t frozen_find_link(struct host_fd sandbox)
{
	uint64_t id = 0;

	readdir_each(sandbox, note_link, &id);
	return id;
}

int frozen_locate(struct host_fd sandbox, uint64_t id, struct host_fd *out)
{
	scoped_free char *path = text_format("../" FROZEN_DIRECTORY "/%" PRIu64, id);
	int err = (int)checked(faccessat(sandbox.raw, frozen_link_name(id).text, F_OK, 0));

	for (int levels = 2; err == 0 && levels <= MOST_LEVELS; levels++) {
		text_replace(&path, text_format("../%s", path));
		err = directory_open(sandbox, path, out);
		if (err == 0)
			return levels;
		err = err == -ENOENT || err == -ENOTDIR ? 0 : err;
	}
	return err < 0 ? err : -ENOENT;
}
