#include "image/source.h"

#include <archive_entry.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/path.h"
#include "base/scoped.h"
#include "image/entry_path.h"
#include "image/limits.h"

#define BLOBS "blobs/sha256/"

enum {
	BLOCK_BYTES = 64 << 10
};

int source_refuse(struct source *source, const char *format, ...)
{
	char text[2048];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	return problem_set(source->problem, -EINVAL, "--image '%s' %s", source->reference, text);
}

/* Paths and tags may both hold colons, so the longest path that exists wins. */
int source_locate(struct source *source)
{
	struct stat status;

	source->path = text_copy(source->reference);
	while (stat(source->path, &status) < 0) {
		char *colon = strrchr(source->path, ':');

		if (!colon)
			return source_refuse(source,
					     "cannot be opened: %s; name an OCI layout, an archive "
					     "of `docker save`, or a root directory or its tar, as "
					     "PATH or PATH:TAG (cordon downloads nothing)",
					     strerror(errno));
		image_stamp_note(source->stamp, source->path, NULL);
		*colon = '\0';
		source->tag = source->reference + (colon + 1 - source->path);
	}
	for (char *end = strchr(source->path, '\0') - 1; end > source->path && *end == '/'; end--)
		*end = '\0';
	source->is_archive = !S_ISDIR(status.st_mode);
	return 0;
}

int source_open_file(struct source *source, const char *path, int flags, struct host_fd *out)
{
	struct stat status;
	int err = host_fd_open(path, O_RDONLY | flags, out);

	if (err == 0)
		err = (int)checked(fstat(out->raw, &status));
	image_stamp_note(source->stamp, path, err == 0 ? &status : NULL);
	return err;
}

/* A layout's links may lead anywhere, so nothing but a regular file is opened. */
static int open_regular(struct source *source, const char *path, struct host_fd *out)
{
	struct stat status;

	if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
		return source_refuse(
			source, "cannot be read: '%s' is not a regular file; save the image to one",
			path);

	int err = source_open_file(source, path, O_NONBLOCK, out);

	if (err < 0 && err != -ENOENT)
		return source_refuse(source, "cannot be read: '%s': %s", path, strerror(-err));
	return err;
}

struct archive *source_new_reader(void)
{
	struct archive *archive = must_have(archive_read_new());

	archive_read_support_filter_gzip(archive);
	archive_read_support_filter_zstd(archive);
	archive_read_support_filter_xz(archive);
	archive_read_support_filter_bzip2(archive);
	return archive;
}

const char *source_reader_error(struct archive *archive)
{
	const char *text = archive_error_string(archive);

	return text ? text : "it is damaged";
}

static int refuse_archive(struct source *source, struct archive *archive)
{
	return source_refuse(source, "cannot be read as a tar archive: %s; save the image again",
			     source_reader_error(archive));
}

static const char *without_dot(const char *name)
{
	return name && text_starts(name, "./") ? name + 2 : name;
}

static int open_archive(struct source *source, struct member *out)
{
	int err = open_regular(source, source->path, &out->file);

	if (err < 0)
		return err;
	out->archive = source_new_reader();
	archive_read_support_format_tar(out->archive);
	if (archive_read_open_fd(out->archive, out->file.raw, BLOCK_BYTES) != ARCHIVE_OK)
		return refuse_archive(source, out->archive);
	return 0;
}

/* `*entry` lasts until the member is read or closed. The archive's end gives -ENOENT. */
static int next_in_archive(struct source *source, struct member *member,
			   struct archive_entry **entry)
{
	if (member->passed > IMAGE_MOST_BYTES)
		return source_refuse(source, "is larger than 16 GiB; make a smaller image");

	const int result = archive_read_next_header(member->archive, entry);

	if (result == ARCHIVE_EOF)
		return -ENOENT;
	if (result != ARCHIVE_OK && result != ARCHIVE_WARN)
		return refuse_archive(source, member->archive);
	member->passed +=
		IMAGE_MOST_BYTES / IMAGE_MOST_ENTRIES + (uint64_t)archive_entry_size(*entry);
	return 0;
}

static const char *name_of(struct archive_entry *entry)
{
	return without_dot(archive_entry_pathname(entry)) ?: "";
}

static int seek_in_archive(struct source *source, const char *name, struct member *out,
			   struct archive_entry **entry)
{
	int err = open_archive(source, out);

	while (err == 0) {
		err = next_in_archive(source, out, entry);
		if (err == 0 && text_equal(name_of(*entry), name))
			break;
	}
	return err;
}

/* `docker save` stores a layer that is used twice as a link, to ../ID/layer.tar. */
static int open_in_archive(struct source *source, const char *name, struct member *out)
{
	struct archive_entry *entry = NULL;
	int err = seek_in_archive(source, name, out, &entry);
	const char *link = err == 0 ? archive_entry_symlink(entry) : NULL;

	if (!link || !text_starts(link, "../"))
		return err;

	scoped_free char *other = text_copy(link + strlen("../"));

	member_close(out);
	return seek_in_archive(source, other, out, &entry);
}

int source_is_root_archive(struct source *source)
{
	scoped_member member = MEMBER_NONE;
	int err = source->is_archive ? open_archive(source, &member) : -ENOENT;

	while (err == 0) {
		struct archive_entry *entry = NULL;
		scoped_list names = {0};

		err = next_in_archive(source, &member, &entry);
		if (err < 0 || !entry_path_split(name_of(entry), &names) || names.count == 0)
			continue;
		if (image_name_marks_root(names.items[0]))
			return 1;
	}
	return err == -ENOENT ? 0 : err;
}

int source_open(struct source *source, const char *name, struct member *out)
{
	if (source->is_root)
		return open_regular(source, source->path, &out->file);

	scoped_free char *path = path_join(source->path, name);

	if (strstr(path + strlen(source->path), "/../"))
		return source_refuse(source, "names '%.300s', which lies outside it; do not use it",
				     name);
	return source->is_archive ? open_in_archive(source, without_dot(name), out)
				  : open_regular(source, path, &out->file);
}

ssize_t member_read(struct source *source, struct member *member, void *buffer, size_t size)
{
	const ssize_t got = member->archive ? archive_read_data(member->archive, buffer, size)
					    : read(member->file.raw, buffer, size);

	if (got >= 0)
		return got;
	return member->archive ? refuse_archive(source, member->archive)
			       : source_refuse(source, "cannot be read: %s", strerror(errno));
}

void member_close(struct member *member)
{
	archive_read_free(move_pointer(&member->archive));
	host_fd_close(&member->file);
	member->passed = 0;
}

struct blob_search {
	size_t limit;
	source_blob_visitor *visit;
	void *self;
	bool has_ended;
};

static int visit_blob(struct source *source, struct member *member, size_t size,
		      struct blob_search *search)
{
	scoped_free char *bytes = must_have(malloc(size + 1));
	size_t done = 0;
	ssize_t got = 1;

	while (done < size && (got = member_read(source, member, bytes + done, size - done)) > 0)
		done += (size_t)got;
	if (got < 0)
		return (int)got;
	search->has_ended = search->visit(search->self, bytes, done);
	return 0;
}

static int search_archive(struct source *source, struct blob_search *search)
{
	scoped_member member = MEMBER_NONE;
	int err = open_archive(source, &member);

	while (err == 0 && !search->has_ended) {
		struct archive_entry *entry = NULL;

		err = next_in_archive(source, &member, &entry);
		if (err == 0 && text_starts(name_of(entry), BLOBS) &&
		    (uint64_t)archive_entry_size(entry) <= search->limit)
			err = visit_blob(source, &member, (size_t)archive_entry_size(entry),
					 search);
	}
	return err == -ENOENT ? 0 : err;
}

/* A blob that cannot be opened may belong to another image, so it is passed over. */
static int search_file(struct source *source, const char *path, struct blob_search *search)
{
	scoped_member member = MEMBER_NONE;
	struct stat status;

	if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
	    (uint64_t)status.st_size > search->limit ||
	    host_fd_open(path, O_RDONLY | O_NONBLOCK, &member.file) < 0)
		return 0;

	int err = visit_blob(source, &member, (size_t)status.st_size, search);

	if (search->has_ended)
		image_stamp_note(source->stamp, path, &status);
	return err;
}

static int search_directory(struct source *source, struct blob_search *search)
{
	scoped_free char *blobs = path_join(source->path, BLOBS);
	scoped_fd directory = HOST_FD_NONE;
	scoped_list names = {0};
	int err = 0;

	if (host_fd_open(blobs, O_RDONLY | O_DIRECTORY, &directory) == 0)
		directory_list(directory, &names);
	for (size_t i = 0; i < names.count && err == 0 && !search->has_ended; i++) {
		scoped_free char *path = text_format("%s%s", blobs, names.items[i]);

		err = search_file(source, path, search);
	}
	return err;
}

int source_search_blobs(struct source *source, size_t limit, source_blob_visitor *visit, void *self)
{
	struct blob_search search = {limit, visit, self, false};

	return source->is_archive ? search_archive(source, &search)
				  : search_directory(source, &search);
}
