#include "tests/unit/support_vfs.h"

#include <dirent.h>
#include <fts.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/number.h"
#include "base/scoped.h"
#include "base/text.h"
#include "layer/layer.h"
#include "layer/prepare.h"
#include "tests/unit/reset/reset.h"

#define SECRET "no guest may read this"

static const struct {
	const char *path;
	mode_t mode;
	const char *text; /* the content, or where a link leads */
} host_files[] = {
	{"project", S_IFDIR | 0755, NULL},
	{"project/file", S_IFREG | 0644, "0123456789"},
	{"project/other", S_IFREG | 0755, "other"},
	{"project/.env", S_IFREG | 0644, SECRET},
	{"project/fifo", S_IFIFO | 0644, NULL},
	{"project/dir", S_IFDIR | 0755, NULL},
	{"project/dir/inner", S_IFREG | 0644, "inner"},
	{"project/dir/sub", S_IFDIR | 0755, NULL},
	{"project/dir/sub/deep", S_IFREG | 0444, "deep"},
	{"project/empty", S_IFDIR | 0755, NULL},
	{"project/link", S_IFLNK, "file"},
	{"project/dirlink", S_IFLNK, "dir"},
	{"project/loop", S_IFLNK, "loop"},
	{"project/out", S_IFLNK, "../outside"},
	{"project/state", S_IFDIR | 0755, NULL},
	{"project/state/file", S_IFREG | 0644, SECRET},
	{"shown", S_IFDIR | 0755, NULL},
	{"shown/file", S_IFREG | 0644, "shown"},
	{"frozen", S_IFDIR | 0755, NULL},
	{"frozen/file", S_IFREG | 0644, "frozen"},
	{"system", S_IFDIR | 0755, NULL},
	{"system/file", S_IFREG | 0644, "system"},
	{"system/private", S_IFREG | 0600, SECRET},
	{"home", S_IFDIR | 0755, NULL},
	{"home/file", S_IFREG | 0644, SECRET},
	{"outside", S_IFDIR | 0755, NULL},
	{"outside/file", S_IFREG | 0644, SECRET},
	{"scratch", S_IFDIR | 0700, NULL},
};

static const struct view_part parts[RIG_PARTS] = {
	{.kind = VIEW_TARGET, .path = "project"},
	{.kind = VIEW_SHOWN, .path = "shown"},
	{.kind = VIEW_SHOWN, .path = "frozen", .read_only = true},
	{.kind = VIEW_SYSTEM, .path = "system"},
	{.kind = VIEW_EMPTY, .path = "home", .mode = 0700},
};

/* The rig that was started last, since a process has one VFS at a time. */
static const struct rig *running;

void rig_fail(const char *file, int line, const char *condition)
{
	fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
	abort();
}

static void write_file(struct host_fd dir, const char *name, const void *bytes, size_t size)
{
	scoped_fd file = HOST_FD_NONE;

	REQUIRE(host_fd_open_at(dir, name, O_WRONLY | O_CREAT | O_TRUNC, &file) == 0);
	REQUIRE(host_fd_write_all(file, bytes, size) == 0);
}

static void make_host_file(struct host_fd root, const char *path, mode_t mode, const char *text)
{
	if (S_ISLNK(mode)) {
		REQUIRE(symlinkat(text, root.raw, path) == 0);
		return;
	}
	if (S_ISREG(mode))
		write_file(root, path, text, strlen(text));
	else
		REQUIRE((S_ISDIR(mode) ? mkdirat : mkfifoat)(root.raw, path, 0700) == 0);
	REQUIRE(fchmodat(root.raw, path, mode & ALLPERMS, 0) == 0);
}

static int by_name(const FTSENT **left, const FTSENT **right)
{
	return strcmp((*left)->fts_name, (*right)->fts_name);
}

static FTS *walk_from(char *top)
{
	return must_have(fts_open((char *[]){top, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, by_name));
}

/* Any change of content or of extended attributes shows in the ctime. */
static void describe_host(struct rig *rig, struct wire_writer *out)
{
	FTS *walk = walk_from(rig->root);

	for (FTSENT *file; (file = fts_read(walk));) {
		struct stat status = *file->fts_statp;

		if (text_equal(file->fts_name, "scratch")) {
			fts_set(walk, file, FTS_SKIP);
			continue;
		}
		status.st_atim = (struct timespec){0};
		wire_put_string(out, file->fts_path);
		wire_put_raw(out, &status, sizeof(status));
	}
	fts_close(walk);
}

static void remove_below(char *top)
{
	FTS *walk = walk_from(top);

	for (FTSENT *file; (file = fts_read(walk));) {
		if (file->fts_info != FTS_D && file->fts_level > 0)
			REQUIRE(remove(file->fts_path) == 0);
	}
	fts_close(walk);
}

static void make_view(struct rig *rig, struct host_fd root)
{
	static char *const secret_names[] = {".env", NULL};
	struct stat state;

	for (size_t i = 0; i < RIG_PARTS; i++) {
		scoped_free char *path = text_format("%s/%s", rig->root, parts[i].path);

		REQUIRE(strlen(path) < sizeof(rig->part_paths[i]));
		rig->parts[i] = parts[i];
		rig->parts[i].path = memcpy(rig->part_paths[i], path, strlen(path) + 1);
	}
	REQUIRE(fstatat(root.raw, "project/state", &state, 0) == 0);
	rig->view = (struct view){
		.parts = rig->parts, .count = RIG_PARTS, .state = {state.st_dev, state.st_ino}};
	candidates_init(&rig->view.candidates, secret_names, false);
}

struct rig *rig_create(const char *parent)
{
	struct rig *rig = must_have(calloc(1, sizeof(*rig)));
	scoped_fd root = HOST_FD_NONE;
	struct stat linked;

	snprintf(rig->root, sizeof(rig->root), "%s/" RIG_NAME, parent);
	REQUIRE(mkdtemp(rig->root) && host_fd_open(rig->root, O_PATH, &root) == 0);
	for (size_t i = 0; i < ARRAY_LENGTH(host_files); i++)
		make_host_file(root, host_files[i].path, host_files[i].mode, host_files[i].text);
	REQUIRE(linkat(root.raw, "project/file", root.raw, "project/twin", 0) == 0);
	REQUIRE(fstatat(root.raw, "project/twin", &linked, 0) == 0);
	rig->linked_inode = linked.st_ino;
	REQUIRE(host_fd_open_at(root, "scratch", O_RDONLY, &rig->scratch) == 0);
	make_view(rig, root);
	describe_host(rig, &rig->host_before);
	return rig;
}

void rig_destroy(struct rig *rig)
{
	if (rig->is_started)
		rig_stop(rig);
	host_fd_close(&rig->scratch);
	remove_below(rig->root);
	REQUIRE(rmdir(rig->root) == 0);
	wire_writer_free(&rig->host_before);
	free(rig);
}

void rig_empty_scratch(struct rig *rig)
{
	scoped_free char *path = text_format("%s/scratch", rig->root);

	remove_below(path);
}

void rig_write_journal(struct rig *rig, const void *bytes, size_t size)
{
	write_file(rig->scratch, "journal", bytes, size);
}

size_t rig_read_journal(struct rig *rig, char **out)
{
	scoped_fd file = HOST_FD_NONE;

	REQUIRE(host_fd_open_at(rig->scratch, "journal", O_RDONLY, &file) == 0);

	ssize_t size = host_fd_read_all(file, INT_MAX, out);

	REQUIRE(size >= 0);
	return (size_t)size;
}

static bool is_guests(int number)
{
	return number >= RIG_FIRST_FD && number < RIG_FIRST_FD + RIG_FD_COUNT;
}

static int describe(pid_t tid, struct vfs_task *out)
{
	if (tid != RIG_PID || !running->caller.context)
		return -ESRCH;
	*out = (struct vfs_task){.pid = RIG_PID};
	vfs_context_describe(running->caller.context, out);
	return 0;
}

static struct pid_list list(pid_t pid)
{
	struct pid_list ids = {0};

	if (pid == 0 || pid == RIG_PID)
		vector_push(&ids, RIG_PID);
	return ids;
}

static int stat_guest_fd(pid_t tid, int number, struct statx *out)
{
	if (tid != RIG_PID)
		return -ESRCH;
	return is_guests(number) && statx(number, "", AT_EMPTY_PATH,
					  STATX_BASIC_STATS | STATX_BTIME, out) == 0
		       ? 0
		       : -ENOENT;
}

static int open_proc(pid_t tid, const char *name, int flags, struct host_fd *out)
{
	scoped_free char *path = text_format("/proc/self/%s", name);
	const char *slash = strchr(name, '/');

	if (tid != RIG_PID)
		return -ESRCH;
	if (slash && !is_guests(parse_index(slash + 1)))
		return -ENOENT;
	return host_fd_open(path, flags, out);
}

static int read_arguments(pid_t tid, struct wire_writer *out)
{
	wire_put_raw(out, "guest", sizeof("guest"));
	return tid == RIG_PID ? 0 : -ESRCH;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the hook has this type. */
static bool has_no_written_name(UNUSED pid_t tid, UNUSED char out[VFS_TASK_NAME_BYTES])
{
	return false;
}

static void ignore_denial(pid_t tid, const char *path)
{
	(void)tid;
	(void)path;
}

static enum vfs_git_role is_not_git(UNUSED pid_t tid)
{
	return VFS_NOT_GIT;
}

static bool never(void)
{
	return false;
}

static void ignore(void)
{
}

/* Pipes are left out: a sanitizer opens some to its symbolizer, at any time. */
static int count_descriptors(void)
{
	DIR *listing = must_have(opendir("/proc/self/fd"));
	int count = 0;

	for (struct dirent *entry; (entry = readdir(listing));) {
		char name[sizeof("pipe:")] = "";

		count += readlinkat(dirfd(listing), entry->d_name, name, sizeof(name) - 1) > 0 &&
			 !text_equal(name, "pipe:");
	}
	closedir(listing);
	return count;
}

static void require_no_trace(struct rig *rig)
{
	scoped_writer now = {0};

	describe_host(rig, &now);
	REQUIRE(now.data && now.size == rig->host_before.size &&
		memcmp(now.data, rig->host_before.data, now.size) == 0);
	REQUIRE(count_descriptors() == rig->descriptors_before);
}

static void destroy_vfs(struct rig *rig)
{
	vfs_destroy();
	free(move_pointer(&rig->complete_parts));
	rig->is_started = false;
	require_no_trace(rig);
}

/* As the launcher does. What that would refuse goes to the VFS as it is, which must cope too. */
static void prepare_layer(struct rig *rig)
{
	scoped_layer layer = NULL;

	if (layer_open(rig->scratch, &layer) == 0)
		layer_prepare_run(layer, rig->scratch, rig->parts[0].path);
}

int rig_start(struct rig *rig)
{
	static const struct inherited no_streams[INHERITED_COUNT];
	const struct vfs_guests guests = {
		.describe = describe,
		.list = list,
		.stat_descriptor = stat_guest_fd,
		.open_proc = open_proc,
		.read_arguments = read_arguments,
		.written_name = has_no_written_name,
		.denied_read = ignore_denial,
		.going_slow = ignore,
		.is_abandoned = never,
		.wake = ignore,
		.journal_grew = ignore,
		.git_role = is_not_git,
	};
	const struct view view = view_complete(&rig->view);
	const struct vfs_options options = {
		.view = &view,
		.scratch = rig->scratch,
		.frozen = HOST_FD_NONE,
		.frozen_frames = rig->frozen_frames,
		.keep = true,
		.credentials = must_have(credentials_make_first(false)),
		.guests = &guests,
		.inherited = no_streams,
		.terminals = HOST_FD_NONE,
		.verdicts = HOST_FD_NONE,
		.cache_bytes = rig->cache_bytes,
	};
	struct vfs_failure failure;

	prepare_layer(rig);
	running = rig;
	rig->complete_parts = (void *)view.parts;
	rig->descriptors_before = count_descriptors();

	int err = vfs_create(&options, &failure);

	if (err < 0) {
		destroy_vfs(rig);
		return err;
	}
	rig->is_started = true;
	rig->wait = VFS_WAIT_NONE;
	rig->caller = (struct vfs_caller){must_have(vfs_context_create(022)), &rig->wait,
					  .pid = RIG_PID, .tid = RIG_PID};
	vfs_chdir(&rig->caller, rig_path(rig->parts[0].path));
	return 0;
}

void rig_stop(struct rig *rig)
{
	bool target_changed;

	for (int number = RIG_FIRST_FD; is_guests(number); number++)
		close(number);
	vfs_process_ended(RIG_PID);
	vfs_context_release(move_pointer(&rig->caller.context));
	REQUIRE(vfs_finish(&target_changed) == 0);
	destroy_vfs(rig);
}

static void require_harmless(struct rig *rig, struct host_fd fd)
{
	scoped_free char *link = text_format("/proc/self/fd/%d", fd.raw);
	scoped_free char *scratch = text_format("%s/scratch/", rig->root);
	char name[PATH_MAX] = "";
	char head[sizeof(SECRET)] = "";
	struct stat status;

	REQUIRE(readlink(link, name, sizeof(name) - 1) > 0 && fstat(fd.raw, &status) == 0);
	if (S_ISREG(status.st_mode) && pread(fd.raw, head, sizeof(head) - 1, 0) > 0)
		REQUIRE(!text_equal(head, SECRET));
	if (text_starts(name, scratch) || text_starts(name, "/memfd:") || S_ISCHR(status.st_mode))
		return;
	REQUIRE(S_ISREG(status.st_mode) && (fcntl(fd.raw, F_GETFL) & O_ACCMODE) == O_RDONLY);
	REQUIRE(text_starts(name, rig->root) || text_starts(name, "/proc/") ||
		text_starts(name, "/sys/"));
}

int rig_open(struct rig *rig, struct vfs_path path, int flags, mode_t mode, struct host_fd *out)
{
	int err = vfs_open(&rig->caller, path, flags, mode, out);

	if (err == VFS_WAIT)
		vfs_wait_cancel(&rig->wait);
	if (err == 0)
		require_harmless(rig, *out);
	return err > 0 ? -EIO : err; /* a report, and there is no emulator to write it */
}

void rig_give(struct host_fd fd, int number)
{
	REQUIRE(is_guests(number) && dup3(fd.raw, number, O_CLOEXEC) == number);
}
