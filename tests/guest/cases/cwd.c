/* The working directory and the umask, and who shares them. */
#include <sched.h>

#include "tests/guest/guest.h"

FILE_CASE(is_physical)
{
	char *dir = absolute("dir");
	int top = OK(open(".", O_RDONLY));

	OK(chdir("dirlink/sub"));
	SAME_TEXT(current_directory(), text("%s/sub", dir));
	SAME_TEXT(content("deep"), "deep");
	OK(chdir(".."));
	SAME_TEXT(link_text("/proc/self/cwd"), dir);
	OK(chdir("/"));
	SAME_TEXT(current_directory(), "/");
	OK(fchdir(top));
	SAME_TEXT(listing("."), TREE_NAMES);
}

FILE_CASE(errors)
{
	char *before = current_directory();
	char buffer[PATH_MAX];

	FAILS(chdir("file"), ENOTDIR);
	FAILS(chdir("missing"), ENOENT);
	FAILS(chdir(""), ENOENT);
	FAILS(fchdir(OK(open("file", O_RDONLY))), ENOTDIR);
	FAILS(fchdir(AT_FDCWD), EBADF);
	FAILS(syscall(SYS_getcwd, buffer, strlen(before)), ERANGE);
	EQUAL(syscall(SYS_getcwd, buffer, strlen(before) + 1), strlen(before) + 1);
	SAME_TEXT(buffer, before);
}

FILE_CASE(follows_a_rename)
{
	char *moved = absolute("empty/moved/sub");

	OK(chdir("dir/sub"));
	OK(rename("../../dir", "../../empty/moved"));
	SAME_TEXT(current_directory(), moved);
	SAME_TEXT(content("../inner"), "inner");
}

FILE_CASE(may_be_removed)
{
	char *top = current_directory();

	OK(chdir("empty"));
	OK(rmdir("../empty"));
	SAME_TEXT(current_directory(), "<ENOENT>");
	SAME_TEXT(link_text("/proc/self/cwd"), text("%s/empty (deleted)", top));
	FAILS(mkdir("new", 0755), ENOENT);
	CHECK(S_ISDIR(status(".").st_mode));
	OK(chdir(".."));
	SAME_TEXT(current_directory(), top);
}

CASE(may_be_deeper_than_the_longest_path)
{
	char *name = repeated("d", 200);
	int depth = PATH_MAX / 200 + 2;

	for (int i = 0; i < depth; i++) {
		OK(mkdir(name, 0755));
		OK(chdir(name));
	}
	put("bottom", "reached");
	SAME_TEXT(content("bottom"), "reached");
	SAME_TEXT(current_directory(), "<ENAMETOOLONG>");
	OK(unlink("bottom"));
	for (int i = 0; i < depth; i++) {
		OK(chdir(".."));
		OK(rmdir(name));
	}
}

static int move_and_mask(void *unused)
{
	(void)unused;
	OK(chdir("dir"));
	umask(077);
	return 0;
}

static void *move_and_mask_in_thread(void *unused)
{
	move_and_mask(unused);
	return NULL;
}

static void move_and_mask_in_clone(int flags)
{
	static char stack[65536] __attribute__((aligned(16)));

	EQUAL(outcome(OK(clone(move_and_mask, stack + sizeof(stack), flags | SIGCHLD, NULL))), 0);
}

FILE_CASE(is_shared_by_threads)
{
	join_thread(start_thread(move_and_mask_in_thread, NULL));
	SAME_TEXT(content("inner"), "inner");
	EQUAL(umask(0), 077);
}

FILE_CASE(is_shared_with_clone_fs)
{
	move_and_mask_in_clone(CLONE_FS);
	SAME_TEXT(content("inner"), "inner");
	EQUAL(umask(0), 077);
}

FILE_CASE(is_copied_without_clone_fs)
{
	move_and_mask_in_clone(0);
	move_and_mask_in_clone(CLONE_VM | CLONE_VFORK);
	SAME_TEXT(listing("."), TREE_NAMES);
	EQUAL(umask(0), 022);
}

FILE_CASE(is_copied_at_the_moment_of_fork)
{
	for (int round = 0; round < 50; round++) {
		pid_t child = start_child();

		if (child == 0)
			_exit(!exists("other") || umask(0) != 022);
		move_and_mask(NULL);
		EQUAL(outcome(child), 0);
		OK(chdir(".."));
		umask(022);
	}
}

FILE_CASE(umask_applies_to_new_files)
{
	EQUAL(umask(07027), 022);
	OK(open("new", O_WRONLY | O_CREAT, 0777));
	OK(mkdir("new-dir", 0777));
	OK(mkfifo("new-fifo", 0666));
	OK(symlink("x", "new-link"));
	OK(chmod("file", 0666));
	EQUAL(permissions("new"), 0750);
	EQUAL(permissions("new-dir"), 0750);
	EQUAL(permissions("new-fifo"), 0640);
	EQUAL(permissions("new-link"), 0777);
	EQUAL(permissions("file"), 0666);
	EQUAL(umask(0), 027);
	EQUAL(fd_status(OK(creat("open-to-all", 0666))).st_mode, S_IFREG | 0666);
}
