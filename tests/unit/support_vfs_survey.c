#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/scoped.h"
#include "base/text.h"
#include "tests/unit/support_vfs.h"

enum {
	SURVEY_FD = RIG_FIRST_FD + RIG_FD_COUNT - 1,
	SURVEYED_BYTES = 4096,
};

struct name_sink {
	struct vfs_dirent_sink sink;
	struct wire_writer *out;
	size_t batch;
	size_t taken;
};

static bool take(struct vfs_dirent_sink *self, const struct vfs_dirent *dirent)
{
	struct name_sink *sink = (struct name_sink *)self;

	if (sink->taken == sink->batch)
		return false;
	REQUIRE(dirent->name[0] && !strchr(dirent->name, '/') && strlen(dirent->name) <= NAME_MAX);
	wire_put_raw(sink->out, dirent->name, strlen(dirent->name) + 1);
	sink->taken++;
	return true;
}

static long deliver(struct vfs_dirent_sink *self, bool at_end)
{
	(void)at_end;
	return (long)((struct name_sink *)self)->taken;
}

long rig_list(struct rig *rig, int fd, size_t batch, struct wire_writer *out)
{
	long result;

	do {
		struct name_sink sink = {{take, deliver}, out, batch, 0};

		result = vfs_read_directory(&rig->caller, fd, &sink.sink);
	} while (result > 0);
	return result;
}

static void survey_xattrs(struct rig *rig, const char *path, struct wire_writer *out)
{
	scoped_writer names = {0};

	vfs_listxattr(&rig->caller, rig_path(path), &names);
	for (size_t at = 0; at < names.size; at += strlen((char *)names.data + at) + 1) {
		const char *name = (char *)names.data + at;
		scoped_writer value = {0};

		vfs_getxattr(&rig->caller, rig_path(path), name, &value);
		wire_print(out, " %s=%lx", name, hash_bytes(value.data, value.size, 0));
	}
}

static void survey_content(struct rig *rig, const char *path, const struct statx *status,
			   struct wire_writer *out)
{
	scoped_fd file = HOST_FD_NONE;
	char head[SURVEYED_BYTES];
	long size = rig_open(rig, rig_path(path), O_RDONLY, 0, &file);

	if (size == 0)
		size = checked(read(file.raw, head, sizeof(head)));
	wire_print(out, " size=%llu mtime=%lld.%u read=%ld:%lx", status->stx_size,
		   status->stx_mtime.tv_sec, status->stx_mtime.tv_nsec, size,
		   hash_bytes(head, size > 0 ? (size_t)size : 0, 0));
}

static bool is_kernels(const char *path)
{
	return text_equal(path, "/proc") || text_equal(path, "/sys") ||
	       (text_starts(path, "/dev/") && !text_starts(path, "/dev/shm"));
}

static void find_children(struct rig *rig, const char *path, struct text_list *found,
			  struct wire_writer *out)
{
	scoped_fd directory = HOST_FD_NONE;
	scoped_writer names = {0};
	long err = rig_open(rig, rig_path(path), O_RDONLY, 0, &directory);

	if (err == 0) {
		rig_give(directory, SURVEY_FD);
		err = rig_list(rig, SURVEY_FD, SIZE_MAX, &names);
		close(SURVEY_FD);
	}
	wire_print(out, " list=%ld", err);
	for (size_t at = 0; at < names.size; at += strlen((char *)names.data + at) + 1) {
		const char *name = (char *)names.data + at;
		scoped_free char *child = text_format("%s/%s", path[1] ? path : "", name);

		if (!text_equal(name, ".") && !text_equal(name, "..") && !is_kernels(child) &&
		    strlen(child) < PATH_MAX)
			text_list_add(found, move_pointer(&child));
	}
}

static void survey_file(struct rig *rig, const char *path, struct text_list *found,
			struct wire_writer *out)
{
	struct statx status;
	char link[PATH_MAX];
	int result = vfs_stat(&rig->caller, rig_path(path), &status);

	if (result < 0) {
		wire_print(out, "%s error=%d\n", path, result);
		return;
	}
	wire_print(out, "%s mode=%o owner=%u:%u", path, status.stx_mode, status.stx_uid,
		   status.stx_gid);
	/* The journal does not say that an unchanged file of the host has lost one of its names. */
	if (status.stx_ino != rig->linked_inode)
		wire_print(out, " links=%u", status.stx_nlink);
	result = vfs_readlink(&rig->caller, rig_path(path), link);
	if (result > 0)
		wire_print(out, " -> %.*s", result, link);
	survey_xattrs(rig, path, out);
	if (S_ISREG(status.stx_mode))
		survey_content(rig, path, &status, out);
	if (S_ISDIR(status.stx_mode))
		find_children(rig, path, found, out);
	wire_print(out, "\n");
}

static int compare_texts(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

char *rig_survey(struct rig *rig)
{
	scoped_list paths = {0};
	struct wire_writer out = {0};

	text_list_add(&paths, text_copy("/"));
	for (size_t i = 0; i < paths.count; i++) {
		size_t known = paths.count;

		survey_file(rig, paths.items[i], &paths, &out);
		qsort(paths.items + known, paths.count - known, sizeof(char *), compare_texts);
	}
	wire_put_u8(&out, 0);
	REQUIRE(!out.failed);
	return (char *)out.data;
}

static void show_missing(const char *label, const char *survey, const char *other)
{
	for (size_t size; *survey; survey += size) {
		size = strcspn(survey, "\n") + 1;
		if (!memmem(other, strlen(other), survey, size))
			fprintf(stderr, "only %s: %.*s", label, (int)size, survey);
	}
}

void rig_restart(struct rig *rig)
{
	scoped_free char *before = rig_survey(rig);

	rig_stop(rig);
	REQUIRE(rig_start(rig) == 0);

	scoped_free char *after = rig_survey(rig);

	if (!text_equal(before, after)) {
		show_missing("before the restart", before, after);
		show_missing("after the restart", after, before);
	}
	REQUIRE(text_equal(before, after));
}
