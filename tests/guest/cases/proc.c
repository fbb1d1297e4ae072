/* /proc. */
#include <linux/magic.h>
#include <sys/prctl.h>
#include <sys/vfs.h>

#include "tests/guest/guest.h"

static long status_field(const char *path, const char *field)
{
	const char *line = strstr(content(path), text("\n%s:", field));

	return line ? strtol(line + strlen(field) + 2, NULL, 0) : -1;
}

static bool lists(const char *path, long number)
{
	return strstr(text(" %s ", listing(path)), text(" %ld ", number));
}

CASE(self_is_the_caller)
{
	SAME_TEXT(link_text("/proc/self"), text("%d", getpid()));
	EQUAL(strtol(content("/proc/self/stat"), NULL, 10), getpid());
	EQUAL(status_field("/proc/self/status", "Pid"), getpid());
	EQUAL(status_field("/proc/self/status", "PPid"), getppid());
	EQUAL(status_field("/proc/self/status", "Uid"), getuid());
	SAME_TEXT(link_text("/proc/self/root"), "/");
}

CASE(status_shows_the_umask)
{
	umask(027);
	EQUAL(status_field("/proc/self/status", "Umask"), 027);
}

static void *look_at_own_thread(void *unused)
{
	SAME_TEXT(link_text("/proc/self"), text("%d", getpid()));
	SAME_TEXT(link_text("/proc/thread-self"), text("%d/task/%d", getpid(), gettid()));
	EQUAL(status_field("/proc/thread-self/status", "Pid"), gettid());
	CHECK(lists("/proc/self/task", gettid()) && lists("/proc/self/task", getpid()));
	CHECK(!lists("/proc", gettid()));
	OK(prctl(PR_SET_NAME, "worker"));
	SAME_TEXT(content("/proc/thread-self/comm"), "worker\n");
	SAME_TEXT(content("/proc/self/comm"), "compat\n");
	return unused;
}

CASE(threads)
{
	join_thread(start_thread(look_at_own_thread, NULL));
}

static void *wait_at(void *gate)
{
	gate_pass(*(struct gate *)gate);
	return NULL;
}

/* glibc writes to /proc/self/task/TID/comm for this. */
CASE(another_thread_can_be_named)
{
	struct gate done = gate_new();
	pthread_t thread = start_thread(wait_at, &done);
	char name[16] = "";

	EQUAL(pthread_setname_np(thread, "named"), 0);
	EQUAL(pthread_getname_np(thread, name, sizeof(name)), 0);
	SAME_TEXT(name, "named");
	gate_open(done);
	join_thread(thread);
}

CASE(child_is_there_until_reaped)
{
	pid_t child = start_idle_child();
	siginfo_t info;

	CHECK(lists("/proc", child));
	SAME_TEXT(link_text(text("/proc/%d/cwd", child)), current_directory());
	SAME_TEXT(link_text(text("/proc/%d/exe", child)), link_text("/proc/self/exe"));
	OK(kill(child, SIGKILL));
	OK(waitid(P_PID, child, &info, WEXITED | WNOWAIT));
	CHECK(strstr(content(text("/proc/%d/stat", child)), ") Z "));
	CHECK(lists("/proc", child));
	outcome(child);
	CHECK(!exists(text("/proc/%d", child)));
}

FILE_CASE(descriptor_links_follow_the_file)
{
	char *file = fd_path(OK(open("link", O_RDWR)));

	SAME_TEXT(link_text(file), absolute("file"));
	SAME_TEXT(link_text(fd_path(OK(open("dirlink", O_PATH)))), absolute("dir"));
	OK(rename("file", "dir/moved"));
	OK(rename("dir", "top"));
	SAME_TEXT(link_text(file), absolute("top/moved"));
	OK(unlink("top/moved"));
	SAME_TEXT(link_text(file), absolute("top/moved (deleted)"));
}

CASE(descriptor_links_without_a_file)
{
	int pipe_end = gate_new().ends[0];

	SAME_TEXT(link_text(fd_path(pipe_end)), text("pipe:[%lu]", fd_status(pipe_end).st_ino));
	SAME_TEXT(link_text(fd_path(OK(memfd_create("label", 0)))), "/memfd:label (deleted)");
	SAME_TEXT(link_text(fd_path(OK(open("/dev/null", O_RDONLY)))), "/dev/null");
	SAME_TEXT(link_text(fd_path(999)), "<ENOENT>");
	SAME_TEXT(link_text("/proc/self/fd/00"), "<ENOENT>");
}

CASE(descriptors_are_listed)
{
	OK(dup2(STDERR_FILENO, 77));
	SAME_TEXT(listing("/proc/self/fd"), "0 1 2 3 77");
	close(77);
	SAME_TEXT(listing("/dev/fd"), "0 1 2 3");
}

FILE_CASE(reopening_makes_a_new_open)
{
	int fd = OK(open("file", O_RDONLY));

	OK(lseek(fd, 5, SEEK_SET));
	SAME_TEXT(content(text("/dev/fd/%d", fd)), "0123456789");
	put(fd_path(fd), "rewritten");
	SAME_TEXT(content("file"), "rewritten");
	OK(chmod(fd_path(fd), 0600));
	EQUAL(permissions("file"), 0600);
	FAILS(open(fd_path(fd), O_RDONLY | O_NOFOLLOW), ELOOP);
}

CASE(reopening_a_pipe_and_a_memfd)
{
	struct gate pipe = gate_new();
	int memory = OK(memfd_create("m", 0));

	put(text("/dev/fd/%d", pipe.ends[1]), "piped");
	close(pipe.ends[1]);
	OK(dup2(pipe.ends[0], STDIN_FILENO));
	SAME_TEXT(content("/dev/stdin"), "piped");
	put(fd_path(memory), "held");
	SAME_TEXT(read_rest(memory), "held");
}

FILE_CASE(paths_lead_through_links)
{
	SAME_TEXT(content(text("%s/sub/deep", fd_path(OK(open("dir", O_RDONLY))))), "deep");
	SAME_TEXT(content("/proc/self/cwd/other"), "other");
	SAME_TEXT(content(text("/proc/self/root%s", absolute("other"))), "other");
	SAME_TEXT(content(text("/proc/self/../..%s", absolute("other"))), "other");
	OK(chdir("/proc/self"));
	SAME_TEXT(current_directory(), text("/proc/%d", getpid()));
	SAME_TEXT(content("comm"), "compat\n");
}

FILE_CASE(maps_name_the_files)
{
	OK(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, OK(open("file", O_RDWR)), 0));

	char *maps = content("/proc/self/maps");

	CHECK(strstr(maps, text(" %s\n", absolute("file"))));
	CHECK(strstr(maps, text(" %s\n", link_text("/proc/self/exe"))));
	CHECK(strstr(maps, "[stack]"));
}

/* glibc reads /proc/self/maps for this. */
CASE(main_stack_can_be_found)
{
	pthread_attr_t attributes;
	void *low = NULL;
	size_t size = 0;

	EQUAL(pthread_getattr_np(pthread_self(), &attributes), 0);
	pthread_attr_getstack(&attributes, &low, &size);
	CHECK((uintptr_t)&size - (uintptr_t)low < size);
}

CASE(system_files)
{
	struct statfs seen;

	CHECK(strstr(content("/proc/cpuinfo"), "processor"));
	CHECK(strstr(content("/proc/meminfo"), "MemTotal:"));
	CHECK(strstr(content("/proc/stat"), "cpu "));
	CHECK(strstr(content("/proc/mounts"), " /proc "));
	CHECK(strstr(content("/proc/self/mountinfo"), " /proc "));
	CHECK(strtod(content("/proc/uptime"), NULL) > 0);
	CHECK(strchr(content("/proc/loadavg"), '/'));
	EQUAL(content("/sys/devices/system/cpu/online")[0], '0');
	OK(statfs("/proc/self/fd", &seen));
	EQUAL(seen.f_type, PROC_SUPER_MAGIC);
}
