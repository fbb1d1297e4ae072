/* member -> hash -> decompressor -> hash -> tar reader. */
#include "image/stream.h"

enum {
	BLOCK_BYTES = 64 << 10
};

struct stage {
	EVP_MD_CTX *hash;
	uint64_t size;
	char block[BLOCK_BYTES];
};

struct stream {
	struct source *source;
	const struct layer_link *layer;
	struct member member;
	struct archive *decompressor;
	struct stage stored;
	struct stage unpacked;
};

#define scoped_stream __attribute__((cleanup(stream_close))) struct stream

static void stream_close(struct stream *stream)
{
	archive_read_free(stream->decompressor);
	member_close(&stream->member);
	EVP_MD_CTX_free(stream->stored.hash);
	EVP_MD_CTX_free(stream->unpacked.hash);
}

static int stream_open(struct stream *stream, struct source *source, const struct layer_link *layer)
{
	stream->source = source;
	stream->layer = layer;
	stream->stored.hash = digest_start();
	stream->unpacked.hash = digest_start();
	return link_open(source, &layer->link, &stream->member);
}

static int refuse_layer(struct stream *stream, struct archive *archive)
{
	return source_refuse(stream->source,
			     "has a layer, %s, that cannot be unpacked: %s; build the image again",
			     stream->layer->link.name, source_reader_error(archive));
}

static la_ssize_t pass_on(struct stream *stream, struct stage *stage, ssize_t got,
			  const void **block)
{
	if (got < 0)
		return ARCHIVE_FATAL;
	stage->size += (uint64_t)got;
	if (stage->size > IMAGE_MOST_BYTES) {
		source_refuse(stream->source,
			      "has a layer larger than 16 GiB; make a smaller image");
		return ARCHIVE_FATAL;
	}
	EVP_DigestUpdate(stage->hash, stage->block, (size_t)got);
	*block = stage->block;
	return got;
}

static la_ssize_t read_stored(struct archive *unused, void *self, const void **block)
{
	struct stream *stream = self;
	const ssize_t got =
		member_read(stream->source, &stream->member, stream->stored.block, BLOCK_BYTES);

	(void)unused;
	return pass_on(stream, &stream->stored, got, block);
}

static la_ssize_t read_unpacked(struct archive *unused, void *self, const void **block)
{
	struct stream *stream = self;
	const ssize_t got =
		archive_read_data(stream->decompressor, stream->unpacked.block, BLOCK_BYTES);

	(void)unused;
	if (got < 0)
		refuse_layer(stream, stream->decompressor);
	return pass_on(stream, &stream->unpacked, got, block);
}

static int start_decompressor(struct stream *stream)
{
	struct archive *archive = stream->decompressor = source_new_reader();
	struct archive_entry *entry;

	archive_read_support_format_raw(archive);
	if (archive_read_open(archive, stream, NULL, read_stored, NULL) != ARCHIVE_OK ||
	    archive_read_next_header(archive, &entry) != ARCHIVE_OK)
		return refuse_layer(stream, archive);
	return 0;
}

static int drain(struct stream *stream, archive_read_callback *read_block)
{
	const void *block;
	la_ssize_t got;

	do
		got = read_block(NULL, stream, &block);
	while (got > 0);
	return got < 0 ? -EIO : 0;
}

static int check_stored(struct stream *stream)
{
	int err = drain(stream, read_stored);

	return err < 0 ? err
		       : link_check(stream->source, &stream->layer->link,
				    digest_finish(stream->stored.hash), stream->stored.size);
}

static int check_both(struct stream *stream)
{
	struct link unpacked = stream->layer->link;
	int err = drain(stream, read_unpacked);

	unpacked.digest = stream->layer->unpacked;
	unpacked.size = -1;
	if (err == 0)
		err = check_stored(stream);
	return err < 0 ? err
		       : link_check(stream->source, &unpacked, digest_finish(stream->unpacked.hash),
				    0);
}

int stream_digest(struct source *source, const struct layer_link *layer, struct digest *out)
{
	scoped_stream stream = {.member = MEMBER_NONE};
	int err = stream_open(&stream, source, layer);

	if (err == 0)
		err = drain(&stream, read_stored);
	if (err == 0)
		*out = digest_finish(stream.stored.hash);
	return err;
}

int stream_verify(struct source *source, const struct layer_link *layer)
{
	scoped_stream stream = {.member = MEMBER_NONE};
	int err = stream_open(&stream, source, layer);

	if (err < 0 || layer->link.digest.text[0])
		return err < 0 ? err : check_stored(&stream);
	err = start_decompressor(&stream);
	return err < 0 ? err : check_both(&stream);
}

static int visit_entries(struct stream *stream, struct archive *tar, stream_visitor *visit,
			 void *self)
{
	int err = 0;

	archive_read_support_format_tar(tar);
	if (archive_read_open(tar, stream, NULL, read_unpacked, NULL) != ARCHIVE_OK)
		return refuse_layer(stream, tar);
	while (err == 0) {
		struct archive_entry *entry;
		const int result = archive_read_next_header(tar, &entry);

		if (result == ARCHIVE_EOF)
			break;
		/*
		 * In the C locale, a name that is not ASCII earns a warning, and keeps its bytes.
		 */
		err = result == ARCHIVE_OK || result == ARCHIVE_WARN ? visit(self, tar, entry)
								     : refuse_layer(stream, tar);
	}
	return err;
}

int stream_visit(struct source *source, const struct layer_link *layer, stream_visitor *visit,
		 void *self)
{
	scoped_stream stream = {.member = MEMBER_NONE};
	struct archive *tar = must_have(archive_read_new());
	int err = stream_open(&stream, source, layer);

	if (err == 0)
		err = start_decompressor(&stream);
	if (err == 0)
		err = visit_entries(&stream, tar, visit, self);
	archive_read_free(tar);
	return err < 0 ? err : check_both(&stream);
}
