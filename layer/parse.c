#include "layer/parse.h"

#include <string.h>

#include "base/hash.h"

static bool all_zero(const uint8_t *bytes, size_t size)
{
	return size == 0 || (bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0);
}

/* After a power cut, the end may be filled with zeros. */
static bool is_cut_short(struct wire_reader file)
{
	const uint32_t size = wire_get_u32(&file);
	const uint32_t size_inverted = wire_get_u32(&file);
	const uint64_t checksum = wire_get_u64(&file);

	if (file.failed)
		return true;
	if (size != ~size_inverted)
		return all_zero(file.next, file.left);

	const uint8_t *bytes = wire_get_raw(&file, size);

	/* Every frame ends in a byte that is not zero. */
	return !bytes || (size > 0 && all_zero(bytes + size - 1, file.left + 1) &&
			  hash_bytes(bytes, size, 0) != checksum);
}

int journal_parse(struct journal *journal, const void *bytes, size_t size, record_reader *take,
		  void *self)
{
	struct wire_reader file = {.next = bytes, .left = size};
	const void *magic = wire_get_raw(&file, strlen(JOURNAL_MAGIC));
	const uint32_t version = wire_get_u32(&file);
	int err = 0;

	if (file.failed || memcmp(magic, JOURNAL_MAGIC, strlen(JOURNAL_MAGIC)) != 0 || version == 0)
		return -EBADMSG;
	if (version > JOURNAL_VERSION)
		return -EPROTONOSUPPORT;
	journal->version = version;
	journal->size = JOURNAL_HEADER_BYTES;
	while (err == 0 && !is_cut_short(file))
		err = journal_take_frame(journal, &file, take, self);
	return err;
}
