#include "vfs/overlay/host_tags.h"

#include "base/monotonic.h"
#include "vfs/tree/tags.h"

enum {
	HOST_TAG_LIMIT = 128,
	HAND_OVER_MS = 1000,
};

struct host_tag {
	uint64_t tag;
	struct host_fd duplicate;
	struct file_id real;
	pid_t tid; /* with `number`, where it was last seen */
	int number;
	int64_t spared_until; /* it may be on its way to a guest */
};

static struct {
	struct lock lock;
	struct host_tag items[HOST_TAG_LIMIT];
	size_t count;
} host_tags = {.lock = LOCK_INIT(LOCK_HOST_TAGS)};

static bool shows_flag(const struct descriptor *descriptor, int flags)
{
	struct description description;

	return descriptor_describe(descriptor->tid, descriptor->number, &description) == 0 &&
	       (description.flags & O_APPEND) == (flags & O_APPEND);
}

static bool recognise(struct host_tag *known, const struct descriptor *descriptor)
{
	if (!same_file(known->real, file_id_of(&descriptor->real)))
		return false;

	const int flags = fcntl(known->duplicate.raw, F_GETFL);

	fcntl(known->duplicate.raw, F_SETFL, flags ^ O_APPEND);

	const bool has_followed = shows_flag(descriptor, flags ^ O_APPEND);

	fcntl(known->duplicate.raw, F_SETFL, flags);
	if (!has_followed || !shows_flag(descriptor, flags))
		return false;
	known->tid = descriptor->tid;
	known->number = descriptor->number;
	known->spared_until = 0;
	return true;
}

static bool is_at(struct host_tag *known, pid_t tid, int number)
{
	struct descriptor descriptor;

	return descriptor_identify(tid, number, &descriptor) == 0 && recognise(known, &descriptor);
}

static bool search_guests(struct host_tag *known)
{
	scoped_vector struct pid_list processes = vfs.guests.list(0);

	vector_for_each(tid, &processes) {
		scoped_vector struct fd_numbers numbers = {0};
		const int err = descriptor_list(*tid, &numbers);

		if (err == -EMFILE || err == -ENOMEM)
			return true;
		vector_for_each(number, &numbers) {
			if (is_at(known, *tid, *number))
				return true;
		}
	}
	return processes.failed;
}

/* A descriptor can slip past one search, to another number or to a child. */
static bool is_in_use(struct host_tag *known)
{
	bool is_found = is_at(known, known->tid, known->number);

	for (int i = 0; i < 2 && !is_found; i++)
		is_found = search_guests(known);
	return is_found;
}

bool host_tags_make_room(struct file_id real)
{
	scoped_lock(&host_tags.lock);
	const bool is_full = host_tags.count == HOST_TAG_LIMIT;

	for (size_t i = host_tags.count; i-- > 0;) {
		struct host_tag *known = &host_tags.items[i];

		if ((is_full || same_file(known->real, real)) &&
		    known->spared_until < monotonic_ms() && !is_in_use(known)) {
			host_fd_close(&known->duplicate);
			vector_remove(&host_tags, known);
		}
	}
	return host_tags.count < HOST_TAG_LIMIT;
}

int host_tag_add(struct host_fd file, struct file_id real)
{
	struct host_tag added = {
		.tag = tag_create(), .real = real, .spared_until = monotonic_ms() + HAND_OVER_MS};

	scoped_lock(&host_tags.lock);
	const int err = host_tags.count < HOST_TAG_LIMIT ? host_fd_duplicate(file, &added.duplicate)
							 : -ENOLCK;

	if (err == 0)
		host_tags.items[host_tags.count++] = added;
	return err;
}

uint64_t host_tag_of(const struct descriptor *descriptor)
{
	scoped_lock(&host_tags.lock);
	for (size_t i = host_tags.count; i-- > 0;) {
		if (recognise(&host_tags.items[i], descriptor))
			return host_tags.items[i].tag;
	}
	return 0;
}

bool host_tag_in_use(uint64_t tag)
{
	scoped_lock(&host_tags.lock);
	for (size_t i = 0; i < host_tags.count; i++) {
		if (host_tags.items[i].tag == tag)
			return is_in_use(&host_tags.items[i]);
	}
	return false;
}
