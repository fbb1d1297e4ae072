/* execve(2) and execveat(2). The programs are builds of subject.c, kept in the project's top. */
#include <elf.h>
#include <spawn.h>
#include <stddef.h>
#include <sys/resource.h>

#include "tests/guest/guest.h"

#define WORDS(...) ((char *[]){__VA_ARGS__, NULL})

struct launch {
	int dir;
	const char *path;
	int flags;
	char **argv;
	char **envp;
	bool from_thread;
};

static void make_programs(void)
{
	const char *kinds[] = {"pie", "fixed", "static", "static-pie", "aligned", "execstack"};

	for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++)
		copy_file(text("../subject-%s", kinds[i]), kinds[i]);
}

static void make_program(void)
{
	make_tree();
	copy_file("../subject-pie", "program");
}

static void put_script(const char *path, const char *lines)
{
	put(path, lines);
	OK(chmod(path, 0755));
}

static void *execute(void *argument)
{
	const struct launch *launch = argument;

	if (launch->dir)
		syscall(SYS_execveat, launch->dir, launch->path, launch->argv, launch->envp,
			launch->flags);
	else
		syscall(SYS_execve, launch->path, launch->argv, launch->envp);
	dprintf(STDOUT_FILENO, "<%s>", strerrorname_np(errno));
	_exit(0);
}

/* What the program prints, or else why it did not start or finish. */
static char *output_of(struct launch launch)
{
	struct gate pipe = gate_new();
	pid_t child = OK(fork());

	if (child == 0) {
		OK(dup2(pipe.ends[1], STDOUT_FILENO));
		if (launch.from_thread)
			join_thread(start_thread(execute, &launch));
		execute(&launch);
	}
	close(pipe.ends[1]);

	char *output = read_rest(pipe.ends[0]);
	int result = outcome(child);

	close(pipe.ends[0]);
	return result == 0 ? output : text("<outcome %d>", result);
}

static char *shown(const char *path, const char *what)
{
	return output_of((struct launch){
		.path = path, .argv = WORDS("zero", "one"), .envp = WORDS(text("SHOW=%s", what))});
}

static char *run(const char *path)
{
	return shown(path, "arguments");
}

static char *run_at(int dir, const char *path, int flags)
{
	return output_of((struct launch){dir, path, flags, .argv = WORDS("zero", "one")});
}

CASE_WITH(every_link_mode, make_programs)
{
	SAME_TEXT(shown("pie", "image"), "checked");
	SAME_TEXT(shown("fixed", "image"), "checked");
	SAME_TEXT(shown("static", "image"), "checked");
	SAME_TEXT(shown("static-pie", "image"), "checked");
	SAME_TEXT(run("static"), "zero|one");
}

CASE(segment_alignment_is_honoured)
{
	for (int round = 0; round < 4; round++)
		SAME_TEXT(shown("../subject-aligned", "image"), "checked");
}

CASE(stack_is_executable_only_on_request)
{
	OK(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}));
	SAME_TEXT(shown("../subject-execstack", "stack"), "returned");
	SAME_TEXT(shown("../subject-pie", "stack"), text("<outcome %d>", -SIGSEGV));
}

CASE_WITH(arguments_and_environment, make_program)
{
	struct launch launch = {.path = "program", .argv = WORDS("", "a b", "", "\n")};

	SAME_TEXT(output_of(launch), "|a b||\n");
	launch.envp = WORDS("SHOW=environment", "odd", "A=1", "A=2");
	SAME_TEXT(output_of(launch), "SHOW=environment|odd|A=1|A=2");
	launch.argv = NULL;
	launch.envp = WORDS("SHOW=count");
	SAME_TEXT(output_of(launch), "1");
}

CASE_WITH(program_knows_its_names, make_program)
{
	OK(symlink("program", "a-name-longer-than-comm"));
	SAME_TEXT(shown("./a-name-longer-than-comm", "execfn"), "./a-name-longer-than-comm");
	SAME_TEXT(shown("./a-name-longer-than-comm", "/proc/self/comm"), "a-name-longer-t\n");
	SAME_TEXT(shown("./a-name-longer-than-comm", "exe"), absolute("program"));
	SAME_TEXT(shown("program", "/proc/self/cmdline"), "zero|one|");
	SAME_TEXT(shown("program", "/proc/self/environ"), "SHOW=/proc/self/environ|");
	SAME_TEXT(shown("program", "again"), absolute("program"));
}

CASE_WITH(descriptors_survive_unless_marked, make_program)
{
	SAME_TEXT(shown("program", "descriptors"), "");
	OK(dup2(STDERR_FILENO, 40));
	OK(dup3(STDERR_FILENO, 41, O_CLOEXEC));
	SAME_TEXT(shown("program", "descriptors"), "40 ");
}

CASE_WITH(directories_survive, make_program)
{
	OK(dup2(OK(open("dir", O_RDONLY)), 40));
	SAME_TEXT(shown("program", "/proc/self/fd/40/inner"), "inner");
	OK(chdir("dir/sub"));
	SAME_TEXT(shown("../../program", "deep"), "deep");
}

CASE_WITH(closed_standard_input_stays_closed, make_program)
{
	OK(fcntl(STDIN_FILENO, F_SETFD, FD_CLOEXEC));
	SAME_TEXT(shown("program", "/proc/self/fd/0"), "");
	SAME_TEXT(shown("program", "descriptors"), "");
}

CASE_WITH(handlers_are_reset_but_not_the_rest, make_program)
{
	handle_signal(SIGHUP, SIG_IGN, 0);
	handle_signal(SIGUSR1, _exit, 0);
	block_signal(SIGUSR2);
	SAME_TEXT(shown("program", "signals"), "ignored default default+blocked ");
}

CASE_WITH(script_gets_one_argument, make_program)
{
	put_script("bare", "#!program\n");
	put_script("spaced", "#! \t./program  two  words \t\nignored\n");
	put_script("unended", "#!program x");
	SAME_TEXT(run("./bare"), "program|./bare|one");
	SAME_TEXT(run("spaced"), "./program|two  words|spaced|one");
	SAME_TEXT(run("unended"), "program|x|unended|one");
	SAME_TEXT(shown("bare", "/proc/self/comm"), "bare\n");
	SAME_TEXT(shown("bare", "/proc/self/cmdline"), "program|bare|one|");
	SAME_TEXT(shown("bare", "exe"), absolute("program"));
	SAME_TEXT(shown("bare", "execfn"), "bare");
}

CASE_WITH(scripts_nest_five_deep, make_program)
{
	put_script("1", "#!program a\n");
	for (int i = 2; i <= 6; i++)
		put_script(text("%d", i), text("#!%d\n", i - 1));
	SAME_TEXT(run("5"), "program|a|1|2|3|4|5|one");
	SAME_TEXT(run("6"), "<ELOOP>");
}

CASE_WITH(script_line_is_cut, make_program)
{
	put_script("wordy", text("#!program %s\n", repeated("w", 300)));
	put_script("endless", text("#!%s\n", repeated("p", 300)));
	SAME_TEXT(run("wordy"), text("program|%s|wordy|one", repeated("w", 245)));
	SAME_TEXT(run("endless"), "<ENOEXEC>");
}

CASE_WITH(script_errors, make_program)
{
	put_script("blank", "#!  \n");
	put_script("lost", "#!/missing/interpreter\n");
	put_script("from-windows", "#!program\r\n");
	put_script("by-data", "#!file\n");
	SAME_TEXT(run("blank"), "<ENOEXEC>");
	SAME_TEXT(run("lost"), "<ENOENT>");
	SAME_TEXT(run("from-windows"), "<ENOENT>");
	SAME_TEXT(run("by-data"), "<EACCES>");
}

CASE_WITH(path_errors, make_program)
{
	OK(chmod("fifo", 0755));
	SAME_TEXT(run("missing"), "<ENOENT>");
	SAME_TEXT(run(""), "<ENOENT>");
	SAME_TEXT(run("loop"), "<ELOOP>");
	SAME_TEXT(run("program/"), "<ENOTDIR>");
	SAME_TEXT(run("dir"), "<EACCES>");
	SAME_TEXT(run("fifo"), "<EACCES>");
	OK(chmod("program", 0644));
	SAME_TEXT(run("program"), "<EACCES>");
}

CASE_WITH(format_errors, make_program)
{
	const Elf64_Half no_machine = EM_NONE;
	int fd = OK(open("program", O_WRONLY));

	OK(pwrite(fd, &no_machine, sizeof(no_machine), offsetof(Elf64_Ehdr, e_machine)));
	close(fd);
	put_script("nothing", "");
	put_script("plain", "echo no interpreter line\n");
	put_script("stub", ELFMAG);
	SAME_TEXT(run("program"), "<ENOEXEC>");
	SAME_TEXT(run("nothing"), "<ENOEXEC>");
	SAME_TEXT(run("plain"), "<ENOEXEC>");
	SAME_TEXT(run("stub"), "<ENOEXEC>");
	SAME_TEXT(run("../subject-lost"), "<ENOENT>");
}

CASE_WITH(a_segment_that_cannot_be_mapped_kills, make_program)
{
	int fd = OK(open("program", O_RDWR));
	Elf64_Ehdr header;
	Elf64_Phdr segment = {0};

	OK(pread(fd, &header, sizeof(header), 0));

	off_t at = (off_t)(header.e_phoff - sizeof(segment));

	while (segment.p_type != PT_LOAD)
		OK(pread(fd, &segment, sizeof(segment), at += (off_t)sizeof(segment)));
	segment.p_memsz = segment.p_filesz - 1;
	OK(pwrite(fd, &segment, sizeof(segment), at));
	close(fd);
	OK(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}));
	SAME_TEXT(run("program"), text("<outcome %d>", -SIGSEGV));
}

static char *count_arguments(size_t count, size_t length)
{
	char **argv = calloc(count + 1, sizeof(*argv));
	char *word = repeated("a", length);

	for (size_t i = 0; i < count; i++)
		argv[i] = word;
	return output_of((struct launch){
		.path = "../subject-pie", .argv = argv, .envp = WORDS("SHOW=count")});
}

/* All the arguments together may fill a quarter of the stack limit. */
CASE(argument_size_is_limited)
{
	OK(setrlimit(RLIMIT_STACK, &(struct rlimit){4 << 20, 4 << 20}));
	SAME_TEXT(count_arguments(1, 32 * PAGE - 1), "1");
	SAME_TEXT(count_arguments(1, 32 * PAGE), "<E2BIG>");
	SAME_TEXT(count_arguments(10, 100000), "10");
	SAME_TEXT(count_arguments(11, 100000), "<E2BIG>");
	SAME_TEXT(count_arguments(20000, 1), "20000");
}

CASE(bad_argument_pointers)
{
	char *wild = page_edge(PROT_NONE);
	const char *path = "../subject-pie";

	SAME_TEXT(output_of((struct launch){.path = path, .argv = (char **)wild}), "<EFAULT>");
	SAME_TEXT(output_of((struct launch){.path = path, .argv = WORDS(wild)}), "<EFAULT>");
	SAME_TEXT(output_of((struct launch){.path = path, .envp = WORDS(wild)}), "<EFAULT>");
}

CASE_WITH(failure_leaves_the_caller_as_it_was, make_program)
{
	put_script("lost", "#!missing\n");
	FAILS(execv("lost", WORDS("lost")), ENOENT);
	FAILS(execv("../subject-lost", WORDS("lost")), ENOENT);
	SAME_TEXT(listing("/proc/self/fd"), "0 1 2 3");
	SAME_TEXT(content("/proc/self/comm"), "compat\n");
}

CASE_WITH(relative_to_a_descriptor, make_program)
{
	int dir = OK(open("dir", O_RDONLY));

	OK(symlink("program", "alias"));
	SAME_TEXT(run_at(dir, "../alias", 0), "zero|one");
	SAME_TEXT(run_at(dir, "../alias", AT_SYMLINK_NOFOLLOW), "<ELOOP>");
	SAME_TEXT(run_at(dir, "../program", 1), "<EINVAL>");
	SAME_TEXT(run_at(dir, "", 0), "<ENOENT>");
	SAME_TEXT(run_at(999, "program", 0), "<EBADF>");
}

CASE_WITH(from_a_descriptor, make_program)
{
	int fd = OK(open("program", O_RDONLY | O_CLOEXEC));

	SAME_TEXT(run_at(OK(open("program", O_PATH)), "", AT_EMPTY_PATH), "zero|one");
	OK(unlink("program"));
	SAME_TEXT(run_at(fd, "", AT_EMPTY_PATH), "zero|one");
	SAME_TEXT(run(fd_path(fd)), "zero|one");
	EQUAL(lseek(fd, 0, SEEK_CUR), 0);
}

CASE_WITH(script_from_a_descriptor, make_program)
{
	put_script("script", "#!program\n");

	int fd = OK(open("script", O_RDONLY));

	SAME_TEXT(run_at(fd, "", AT_EMPTY_PATH), text("program|/dev/fd/%d|one", fd));
	OK(fcntl(fd, F_SETFD, FD_CLOEXEC));
	SAME_TEXT(run_at(fd, "", AT_EMPTY_PATH), "<ENOENT>");
}

CASE(from_a_memfd)
{
	int fd = OK(memfd_create("program", MFD_CLOEXEC));

	copy_file("../subject-static", fd_path(fd));
	SAME_TEXT(run_at(fd, "", AT_EMPTY_PATH), "zero|one");
	SAME_TEXT(shown(fd_path(fd), "exe"), "/memfd:program (deleted)");
}

CASE_WITH(from_another_thread, make_program)
{
	struct launch launch = {.path = "program", .argv = WORDS("zero"), .from_thread = true};

	launch.envp = WORDS("SHOW=leader");
	for (int round = 0; round < 10; round++)
		SAME_TEXT(output_of(launch), "1");
	launch.envp = WORDS("SHOW=exe");
	SAME_TEXT(output_of(launch), absolute("program"));
}

CASE(from_several_threads_at_once)
{
	struct launch launch = {.path = "/bin/true", .argv = WORDS("true")};

	for (int round = 0; round < 20; round++) {
		pid_t child = OK(fork());

		/* The exec that wins makes a concurrent pthread_create fail. */
		for (int i = 0; child == 0 && i < 3; i++)
			pthread_create(&(pthread_t){0}, NULL, execute, &launch);
		if (child == 0)
			execute(&launch);
		EQUAL(outcome(child), 0);
	}
}

CASE(vfork_parent_keeps_its_memory)
{
	char path[] = "/bin/true";
	char *argv[] = {path, NULL};
	volatile char canary[512];

	for (size_t i = 0; i < sizeof(canary); i++)
		canary[i] = 'c';

	pid_t child = vfork();

	if (child == 0) {
		execv(path, argv);
		_exit(1);
	}
	EQUAL(outcome(child), 0);
	SAME_TEXT(argv[0], "/bin/true");
	for (size_t i = 0; i < sizeof(canary); i++)
		EQUAL(canary[i], 'c');
}

static void *spawn_repeatedly(void *unused)
{
	pid_t child;

	for (int round = 0; round < 10; round++) {
		EQUAL(posix_spawn(&child, "missing", NULL, NULL, WORDS("x"), environ), ENOENT);
		EQUAL(posix_spawnp(&child, "false", NULL, NULL, WORDS("false"), environ), 0);
		EQUAL(outcome(child), 1);
	}
	return unused;
}

CASE(posix_spawn_from_many_threads)
{
	pthread_t threads[4];

	for (size_t i = 0; i < ARRAY_LENGTH(threads); i++)
		threads[i] = start_thread(spawn_repeatedly, NULL);
	for (size_t i = 0; i < ARRAY_LENGTH(threads); i++)
		join_thread(threads[i]);
}

CASE_WITH(a_program_that_is_open_for_writing_is_busy, make_program)
{
	int fd = OK(open("program", O_WRONLY | O_CLOEXEC));

	SAME_TEXT(run("./program"), "<ETXTBSY>");
	close(fd);
	CHECK(run("./program")[0] != '<');
}
