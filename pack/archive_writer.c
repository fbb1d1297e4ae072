#include "pack/archive_writer.h"

#include <archive.h>
#include <archive_entry.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/scoped.h"
#include "base/text.h"

static int failure(const struct pack_writer *writer)
{
	const int code = archive_errno(writer->tar);

	return code > 0 ? -code : -EIO;
}

int pack_writer_open(struct pack_writer *writer, struct host_fd output)
{
	writer->tar = must_have(archive_write_new());
	if (archive_write_set_format_gnutar(writer->tar) != ARCHIVE_OK ||
	    archive_write_add_filter_zstd(writer->tar) != ARCHIVE_OK ||
	    archive_write_set_bytes_in_last_block(writer->tar, 1) != ARCHIVE_OK ||
	    archive_write_open_fd(writer->tar, output.raw) != ARCHIVE_OK)
		return failure(writer);
	return 0;
}

static int add_header(struct pack_writer *writer, const char *name, uint64_t size)
{
	struct archive_entry *entry = must_have(archive_entry_new());

	archive_entry_set_pathname(entry, name);
	archive_entry_set_mode(entry, AE_IFREG | 0600);
	archive_entry_set_size(entry, (la_int64_t)size);

	const int result = archive_write_header(writer->tar, entry);

	archive_entry_free(entry);
	return result == ARCHIVE_OK ? 0 : failure(writer);
}

static int add_data(struct pack_writer *writer, const void *bytes, size_t size)
{
	return size == 0 || archive_write_data(writer->tar, bytes, size) == (la_ssize_t)size
		       ? 0
		       : failure(writer);
}

static int add_sum(struct pack_writer *writer, const char *name, struct digest digest)
{
	wire_print(&writer->sums, SUM_FORMAT, digest_hex(&digest), name);
	return writer->sums.failed ? -ENOMEM : 0;
}

int pack_writer_add_bytes(struct pack_writer *writer, const char *name, const void *bytes,
			  size_t size)
{
	return add_header(writer, name, size) ?: add_data(writer, bytes, size)
					      ?: add_sum(writer, name, digest_of(bytes, size));
}

int pack_writer_add_file(struct pack_writer *writer, const char *name, struct host_fd file,
			 uint64_t size)
{
	static char block[PACK_BLOCK_BYTES];
	EVP_MD_CTX *hash = digest_start();
	int err = add_header(writer, name, size);

	for (uint64_t at = 0; at < size && err == 0;) {
		const ssize_t got =
			pread(file.raw, block, MIN(size - at, sizeof(block)), (off_t)at);

		if (got <= 0) {
			err = got < 0 ? last_error() : -ESTALE;
			break;
		}
		EVP_DigestUpdate(hash, block, (size_t)got);
		err = add_data(writer, block, (size_t)got);
		at += (uint64_t)got;
	}
	if (err == 0)
		err = add_sum(writer, name, digest_finish(hash));
	EVP_MD_CTX_free(hash);
	return err;
}

int pack_writer_finish(struct pack_writer *writer, struct digest *out)
{
	const struct wire_writer *sums = &writer->sums;
	const int err = add_header(writer, MEMBER_SUMS, sums->size)
				?: add_data(writer, sums->data, sums->size);

	*out = digest_of(sums->data, sums->size);
	return err < 0 || archive_write_close(writer->tar) == ARCHIVE_OK ? err : failure(writer);
}

void pack_writer_close(struct pack_writer *writer)
{
	archive_write_free(writer->tar);
	wire_writer_free(&writer->sums);
}
