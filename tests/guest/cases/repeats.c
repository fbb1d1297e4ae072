/*
 * Look-ups that are made often, which under cordon the stub answers. It takes over only the C
 * library's call sites, so this program's own calls show what the supervisor would have said.
 */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/prctl.h>

#include "tests/guest/guest.h"
#include "tests/guest/own_call.h"

enum {
	OFTEN = 40
};

static const char *const paths[] = {
	"file",
	"file/",
	"file/x",
	"link",
	"link/",
	"dirlink",
	"dirlink/",
	"dirlink/sub/../inner",
	"dangling",
	"dangling/",
	"loop",
	"dir//sub/./deep",
	"dir/sub/../../other",
	"dir/missing/..",
	"empty/.",
	"..",
	".",
	"../file",
	"inner",
	"sub/deep",
	"sub/..",
	"moved/deep",
	"moved/../file",
	"new",
	"fifo",
	"",
	"/",
};

static long own_call(long number, long first, const void *second, long third, long fourth)
{
	return make_own_call(number, (uint64_t[6]){first, (uintptr_t)second, third, fourth}, false);
}

static long result_of(long result)
{
	return result < 0 ? -errno : result;
}

static void compare_status(int dir, const char *path, int flags)
{
	struct stat quick = {0};
	struct stat slow = {0};
	struct statx extended = {0};
	long result = result_of(fstatat(dir, path, &quick, flags));

	check_equal(result_of(syscall(SYS_statx, dir, path, flags, STATX_BASIC_STATS, &extended)),
		    result, path);
	check_equal(own_call(SYS_newfstatat, dir, path, (long)&slow, flags), result, path);
	/* Natively, a look-up reads links; and other cases make files in the directories above. */
	quick.st_atim = slow.st_atim;
	if (path[0] != '/' && strcmp(path, "..") != 0)
		check_equal(memcmp(&quick, &slow, sizeof(slow)), 0, path);
	check_equal((long)extended.stx_ino, (long)slow.st_ino, path);
	check_equal(extended.stx_mode, slow.st_mode, path);
}

static void compare_path(int dir, const char *path)
{
	char quick[16] = "";
	char slow[16] = "";
	long result = result_of(readlinkat(dir, path, quick, 3));

	check_equal(result, own_call(SYS_readlinkat, dir, path, (long)slow, 3), path);
	check_text(quick, slow, path);
	for (int mode = F_OK; mode <= R_OK; mode++) {
		result = result_of(faccessat(dir, path, mode, 0));
		check_equal(result, own_call(SYS_faccessat, dir, path, mode, 0), path);
	}
	compare_status(dir, path, 0);
	compare_status(dir, path, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH);

	long first = result_of(openat(dir, path, O_RDONLY | O_NONBLOCK));
	long second = own_call(SYS_openat, dir, path, O_RDONLY | O_NONBLOCK, 0);

	check_equal(first < 0 ? first : 0, second < 0 ? second : 0, path);
	close((int)first);
	close((int)second);
}

static void compare_everything(const int held[2])
{
	char quick[PATH_MAX] = "";
	char slow[PATH_MAX] = "";

	for (int round = 0; round < 2; round++) {
		bool found = getcwd(quick, sizeof(quick));

		EQUAL(found, own_call(SYS_getcwd, (long)slow, (void *)sizeof(slow), 0, 0) > 0);
		SAME_TEXT(found ? quick : slow, slow);
		for (size_t i = 0; i < ARRAY_LENGTH(paths); i++) {
			compare_path(AT_FDCWD, paths[i]);
			compare_path(held[0], paths[i]);
			compare_path(held[1], paths[i]);
		}
	}
}

static void make_change(int step, const char *top)
{
	static const char *const moves[][2] = {
		{"dir/sub", "moved"}, {"other", "file"}, {"dirlink", "link"}};

	OK(chdir(top));
	if (step < 3)
		OK(rename(moves[step][0], moves[step][1]));
	else if (step == 3)
		put("dir/inner", "much longer");
	else if (step == 4)
		OK(link("file", "new"));
	else if (step == 5)
		OK(chmod("dir/inner", 0100));
	else if (step == 6)
		put("missing", "found");
	else if (step == 7)
		OK(chmod("dir", 0600));
	else
		OK(unlink("moved/deep") | rmdir("moved"));
}

FILE_CASE(changes_show_at_once_in_other_processes)
{
	const int held[] = {OK(open("dir", O_RDONLY)), OK(open("dir/inner", O_RDONLY))};
	const char *top = current_directory();

	for (int step = 0; step < 9; step++) {
		compare_everything(held);
		if (step == 0 || step == 2 || step == 8)
			OK(chdir(step == 0 ? "dir/sub"
					   : text("%s/%s", top, step == 2 ? "." : "moved")));
		compare_everything(held);

		pid_t child = start_child();

		if (child == 0) {
			make_change(step, top);
			_exit(0);
		}
		EQUAL(outcome(child), 0);
	}
	compare_everything(held);
}

static void warm_up(void)
{
	struct stat found;
	char buffer[PATH_MAX];

	for (int i = 0; i < OFTEN; i++) {
		OK(stat("file", &found));
		OK(readlink("link", buffer, sizeof(buffer)));
		CHECK(getcwd(buffer, sizeof(buffer)));
		free(listing("dir"));
	}
}

FILE_CASE(bad_pointers_still_give_efault)
{
	char *closed = page_edge(PROT_NONE);
	char *read_only = page_edge(PROT_READ);
	struct stat found;

	warm_up();
	memset(closed - 4, '/', 4);
	FAILS(stat(closed, &found), EFAULT);
	FAILS(stat(closed - 4, &found), EFAULT);
	FAILS(stat("file", (struct stat *)(read_only - 8)), EFAULT);
	FAILS(readlink("link", read_only, 4), EFAULT);
	CHECK(!getcwd(read_only - 2, PATH_MAX) && errno == EFAULT);
	CHECK(!getcwd(closed - 2, 2) && errno == ERANGE);
	OK(stat(strcpy(closed - 5, "file"), &found));
}

FILE_CASE(a_directory_can_be_read_again)
{
	DIR *stream = opendir("dir");
	int count = 0;

	warm_up();
	for (int round = 0; stream && round < 3; round++, rewinddir(stream)) {
		while (readdir(stream))
			count++;
		CHECK(!readdir(stream));
	}
	EQUAL(count, 3 * 4);
}

static void *change_directory(void *path)
{
	OK(chdir(path));
	return NULL;
}

FILE_CASE(threads_share_a_working_directory_and_children_do_not)
{
	warm_up();
	CHECK(!exists("inner"));

	pid_t child = start_child();

	if (child == 0)
		_exit(chdir("dir") < 0 || !exists("inner") || !exists("inner"));
	EQUAL(outcome(child), 0);
	CHECK(!exists("inner") && !exists("inner"));
	join_thread(start_thread(change_directory, "dir"));
	CHECK(exists("inner"));
}

struct progress {
	atomic_int made; /* the mode of `file` counts this far at least */
	atomic_bool done;
};

static bool has_step(int step)
{
	char name[32];

	snprintf(name, sizeof(name), "step-%d", step);
	return exists(name);
}

static void *look_until_done(void *shared)
{
	struct progress *progress = shared;

	for (bool failed = false; !failed && !progress->done;) {
		int made = progress->made;
		struct stat found = {0};

		/* The one name is never missing, and the other moves only forwards. */
		failed = stat("file", &found) < 0 || (int)(found.st_mode & 0777) < made ||
			 (!has_step(made) && !has_step(made + 1) && progress->made == made);
		CHECK(!failed);
	}
	return NULL;
}

FILE_CASE(readers_race_with_a_writer)
{
	struct progress *progress =
		mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	OK(mkdir("step-0", 0755));

	pid_t child = start_child();

	if (child == 0) {
		pthread_t other = start_thread(look_until_done, progress);

		look_until_done(progress);
		join_thread(other);
		_exit(0);
	}
	for (int step = 1; step <= 0777; step++) {
		OK(mkfifo("next", 0));
		OK(chmod("next", (mode_t)step));
		OK(rename("next", "file"));
		OK(rename(text("step-%d", step - 1), text("step-%d", step)));
		progress->made = step;
	}
	progress->done = true;
	EQUAL(outcome(child), 0);
}

FILE_CASE(a_later_filter_sees_every_call)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getcwd, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EXDEV),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	char buffer[PATH_MAX];

	warm_up();
	OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	OK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		 &(struct sock_fprog){ARRAY_LENGTH(steps), steps}));
	CHECK(!getcwd(buffer, sizeof(buffer)) && errno == EXDEV);
}
