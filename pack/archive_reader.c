#include "pack/archive_reader.h"

#include <archive.h>
#include <archive_entry.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/scoped.h"
#include "base/text.h"

#define ZSTD_MAGIC "\x28\xb5\x2f\xfd"

int pack_reader_refuse(struct pack_reader *reader, const char *format, ...)
{
	char fault[2048];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(fault, sizeof(fault), format, arguments);
	va_end(arguments);
	return problem_set(
		reader->problem, -EBADMSG,
		"'%s' is not a whole pack as cordon writes them: it %s; copy it again, or make "
		"another with 'cordon pack'",
		reader->path, fault);
}

static int refuse_archive(struct pack_reader *reader)
{
	return pack_reader_refuse(reader, "cannot be read (%.200s)",
				  archive_error_string(reader->tar) ?: "it ends early");
}

static ssize_t read_input(struct pack_reader *reader, size_t at)
{
	const ssize_t got = TEMP_FAILURE_RETRY(
		read(reader->input.raw, reader->block + at, PACK_BLOCK_BYTES - at));

	return got < 0 ? problem_set(reader->problem, last_error(),
				     "cannot read '%s': %s; name a file of 'cordon pack'",
				     reader->path, strerror(errno))
		       : got;
}

static la_ssize_t give_block(UNUSED struct archive *tar, void *self, const void **block)
{
	struct pack_reader *reader = self;
	const ssize_t got = reader->unread > 0 ? (ssize_t)reader->unread : read_input(reader, 0);

	reader->unread = 0;
	*block = reader->block;
	return got < 0 ? ARCHIVE_FATAL : got;
}

/* Left to choose, libarchive would undo one compression inside another, each multiplying the work.
 */
int pack_reader_open(struct pack_reader *reader)
{
	reader->block = must_have(calloc(1, PACK_BLOCK_BYTES));
	reader->tar = must_have(archive_read_new());
	reader->sums = digest_start();
	for (ssize_t got = 1; got > 0 && reader->unread < strlen(ZSTD_MAGIC);
	     reader->unread += (size_t)got) {
		got = read_input(reader, reader->unread);
		if (got < 0)
			return (int)got;
	}
	archive_read_support_format_tar(reader->tar);
	if (memcmp(reader->block, ZSTD_MAGIC, strlen(ZSTD_MAGIC)) == 0 &&
	    archive_read_append_filter(reader->tar, ARCHIVE_FILTER_ZSTD) != ARCHIVE_OK)
		return refuse_archive(reader);
	return archive_read_open(reader->tar, reader, NULL, give_block, NULL) == ARCHIVE_OK
		       ? 0
		       : refuse_archive(reader);
}

void pack_reader_close(struct pack_reader *reader)
{
	archive_read_free(reader->tar);
	EVP_MD_CTX_free(reader->sums);
	free(reader->block);
}

int pack_reader_next(struct pack_reader *reader)
{
	struct archive_entry *entry;
	const int result = archive_read_next_header(reader->tar, &entry);

	if (result == ARCHIVE_EOF)
		return pack_reader_refuse(reader, "ends early");
	if (result != ARCHIVE_OK)
		return refuse_archive(reader);
	reader->name = archive_entry_pathname(entry) ?: "";
	reader->size = (uint64_t)archive_entry_size(entry);
	if (archive_entry_filetype(entry) != AE_IFREG || archive_entry_hardlink(entry))
		return pack_reader_refuse(reader, "has a member that is no regular file, '%.200s'",
					  reader->name);
	return 0;
}

static int read_member(struct pack_reader *reader, pack_sink *sink, void *self, struct digest *out)
{
	static char block[PACK_BLOCK_BYTES];
	EVP_MD_CTX *hash = digest_start();
	int err = 0;

	for (uint64_t left = reader->size; left > 0 && err == 0;) {
		const la_ssize_t got =
			archive_read_data(reader->tar, block, MIN(left, sizeof(block)));

		if (got <= 0) {
			err = refuse_archive(reader);
			break;
		}
		EVP_DigestUpdate(hash, block, (size_t)got);
		err = sink ? sink(self, block, (size_t)got) : 0;
		left -= (uint64_t)got;
	}
	*out = digest_finish(hash);
	EVP_MD_CTX_free(hash);
	return err;
}

int pack_reader_take(struct pack_reader *reader, pack_sink *sink, void *self)
{
	struct digest digest;
	const int err = read_member(reader, sink, self, &digest);
	scoped_free char *line = text_format(SUM_FORMAT, digest_hex(&digest), reader->name);

	EVP_DigestUpdate(reader->sums, line, strlen(line));
	reader->sums_size += strlen(line);
	return err;
}

static int append_to(void *self, const char *bytes, size_t size)
{
	struct wire_writer *out = self;

	wire_put_raw(out, bytes, size);
	if (out->failed)
		must_have(NULL);
	return 0;
}

int pack_reader_load(struct pack_reader *reader, const char *name, size_t limit,
		     struct wire_writer *out)
{
	const int err = pack_reader_next(reader);

	if (err < 0)
		return err;
	if (!text_equal(reader->name, name))
		return pack_reader_refuse(reader, "has '%.200s' in the place of '%s'", reader->name,
					  name);
	if (reader->size == 0 || reader->size > limit)
		return pack_reader_refuse(reader, "has a '%s' that is empty or too large", name);
	return pack_reader_take(reader, append_to, out);
}

int pack_reader_finish(struct pack_reader *reader, struct digest *out)
{
	const struct digest expected = digest_finish(reader->sums);
	struct archive_entry *entry;

	*out = (struct digest){0};
	if (reader->size == reader->sums_size && read_member(reader, NULL, NULL, out) < 0)
		return -EBADMSG;
	if (!text_equal(out->text, expected.text))
		return pack_reader_refuse(reader, "does not match its checksums");
	if (archive_read_next_header(reader->tar, &entry) != ARCHIVE_EOF)
		return pack_reader_refuse(reader, "does not end after its checksums");
	return 0;
}
