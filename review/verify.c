#include "review/verify.h"

#include <fcntl.h>
#include <git2.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/same_bytes.h"
#include "base/scoped.h"
#include "base/text.h"
#include "review/content.h"
#include "review/pack.h"

enum {
	CHUNK_BYTES = 32 << 10
};

struct inflation {
	z_stream stream;
	EVP_MD_CTX *digest;
	char start[32]; /* "TYPE SIZE", a NUL, and the first of the content */
};

static int inflate_chunk(struct inflation *inflation)
{
	z_stream *stream = &inflation->stream;
	unsigned char bytes[CHUNK_BYTES];
	size_t before = stream->total_out;

	stream->next_out = bytes;
	stream->avail_out = sizeof(bytes);

	int result = inflate(stream, Z_NO_FLUSH);
	size_t size = stream->total_out - before;
	size_t room = sizeof(inflation->start) - 1;

	if (before < room)
		memcpy(inflation->start + before, bytes,
		       size < room - before ? size : room - before);
	return EVP_DigestUpdate(inflation->digest, bytes, size) ? result : Z_MEM_ERROR;
}

static int inflate_file(struct inflation *inflation, struct host_fd file)
{
	z_stream *stream = &inflation->stream;
	unsigned char bytes[CHUNK_BYTES];
	int result = Z_OK;

	while (result == Z_OK) {
		if (stream->avail_in == 0) {
			ssize_t got = read(file.raw, bytes, sizeof(bytes));

			if (got < 0)
				return last_error();
			stream->next_in = bytes;
			stream->avail_in = (unsigned)got;
		}
		result = inflate_chunk(inflation);
	}
	return result == Z_STREAM_END && stream->avail_in == 0 && read(file.raw, bytes, 1) == 0
		       ? 0
		       : -EBADMSG;
}

static bool has_true_header(const struct inflation *inflation)
{
	static const char *const types[] = {"blob", "tree", "commit", "tag"};
	size_t size = inflation->stream.total_out - strlen(inflation->start) - 1;

	for (size_t i = 0; i < ARRAY_LENGTH(types); i++) {
		scoped_free char *header = text_format("%s %zu", types[i], size);

		if (text_equal(header, inflation->start))
			return i == 0 || size <= LARGEST_STRUCTURE;
	}
	return false;
}

static bool has_digest(EVP_MD_CTX *context, const char *id)
{
	unsigned char digest[EVP_MAX_MD_SIZE];
	char text[2 * EVP_MAX_MD_SIZE + 1] = "";
	unsigned size = 0;

	if (!EVP_DigestFinal_ex(context, digest, &size))
		return false;
	for (size_t i = 0; i < size; i++)
		snprintf(text + 2 * i, 3, "%02x", digest[i]);
	return text_equal(text, id);
}

int verify_loose_object(struct host_fd file, const char *id)
{
	struct inflation inflation = {.digest = must_have(EVP_MD_CTX_new())};
	const EVP_MD *kind = strlen(id) == GIT_OID_HEXSZ ? EVP_sha1() : EVP_sha256();
	int err = -ENOMEM;

	if (EVP_DigestInit_ex(inflation.digest, kind, NULL) &&
	    inflateInit(&inflation.stream) == Z_OK)
		err = inflate_file(&inflation, file);
	if (err == 0 && !(has_true_header(&inflation) && has_digest(inflation.digest, id)))
		err = -EBADMSG;
	inflateEnd(&inflation.stream);
	EVP_MD_CTX_free(inflation.digest);
	return err;
}

static int indexer_failure(void)
{
	const git_error *error = git_error_last();

	return error && error->klass == GIT_ERROR_OS && (errno == ENOSPC || errno == EDQUOT)
		       ? last_error()
		       : -EBADMSG;
}

static int feed_indexer(git_indexer *indexer, struct host_fd pack)
{
	git_indexer_progress progress = {0};
	char bytes[CHUNK_BYTES];
	ssize_t got;

	while ((got = read(pack.raw, bytes, sizeof(bytes))) > 0) {
		if (git_indexer_append(indexer, bytes, (size_t)got, &progress) < 0)
			return indexer_failure();
	}
	if (got < 0)
		return last_error();
	return git_indexer_commit(indexer, &progress) < 0 ? indexer_failure() : 0;
}

/* The indexer names its files after the checksum with which the pack ends. */
static char *made_index_path(struct host_fd pack, const char *directory)
{
	git_oid checksum = {0};
	off_t end = lseek(pack.raw, 0, SEEK_END);

	if (pread(pack.raw, checksum.id, GIT_OID_RAWSZ, end - GIT_OID_RAWSZ) != GIT_OID_RAWSZ)
		return NULL;
	return text_format("%s/pack-%s.idx", directory, git_oid_tostr_s(&checksum));
}

static int compare_index(struct host_fd pack, struct host_fd index, const char *directory)
{
	scoped_free char *path = made_index_path(pack, directory);
	scoped_fd made = HOST_FD_NONE;
	struct stat ours;
	struct stat theirs;
	int err = path ? host_fd_open(path, O_RDONLY, &made) : -EIO;

	if (err < 0)
		return err;
	if (fstat(made.raw, &ours) < 0 || fstat(index.raw, &theirs) < 0)
		return last_error();
	return ours.st_size == theirs.st_size &&
			       files_have_same_bytes(made, index, (uint64_t)ours.st_size)
		       ? 0
		       : -EBADMSG;
}

int verify_pack(struct host_fd pack, struct host_fd index, const char *directory)
{
	git_indexer *indexer = NULL;
	int err = git_indexer_new(&indexer, directory, 0, NULL, NULL) < 0
			  ? indexer_failure()
			  : feed_indexer(indexer, pack);

	if (err == 0)
		err = compare_index(pack, index, directory);
	git_indexer_free(indexer);
	return err;
}

int verify_sha256_pack(struct host_fd pack, struct host_fd index)
{
	scoped_mapping pack_bytes = {0};
	scoped_mapping index_bytes = {0};
	int err = mapping_open(pack, &pack_bytes);

	if (err == 0)
		err = mapping_open(index, &index_bytes);
	if (err < 0)
		return err;

	struct pack *opened = pack_open(pack_bytes, index_bytes);
	const bool is_true = opened && pack_verify(opened);

	pack_close(opened);
	return is_true ? 0 : -EBADMSG;
}
