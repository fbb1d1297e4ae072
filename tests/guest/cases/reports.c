/* The files of /proc that list sockets, locks and IPC objects, and its link counts and modes. */
#include <sys/auxv.h>
#include <sys/file.h>
#include <sys/msg.h>

#include "tests/guest/network.h"

/* The line that holds `piece`, or an empty one. */
static char *line_with(const char *all, const char *piece)
{
	const char *found = strstr(all, piece);

	while (found && found > all && found[-1] != '\n')
		found--;
	return found ? text("%.*s", (int)strcspn(found, "\n"), found) : "";
}

static char *line_of_socket(const char *table, int fd)
{
	return line_with(content(text("/proc/net/%s", table)), text(" %lu ", fd_status(fd).st_ino));
}

CASE(sockets_are_listed_while_they_are_open)
{
	int listener = listening_on(SOCK_STREAM, ip_address("127.0.0.1", 0), 1);
	int client = connected_to(SOCK_STREAM, name_of(listener));
	int udp = bound_to(SOCK_DGRAM, ip_address("0.0.0.0", 0));
	int local = listening_on(SOCK_STREAM, unix_address("@listed"), 1);
	const char *listening = text("0100007F:%04X 00000000:0000 0A", port_of(listener));

	CHECK(strstr(line_of_socket("tcp", listener), listening));
	CHECK(strstr(line_of_socket("tcp", client), text("0100007F:%04X 01", port_of(listener))));
	CHECK(strstr(line_of_socket("udp", udp), text("00000000:%04X", port_of(udp))));
	CHECK(strstr(line_of_socket("unix", local), "listed"));
	close(listener);
	SAME_TEXT(line_with(content("/proc/net/tcp"), listening), "");
}

FILE_CASE(locks_are_listed_anew_after_a_seek)
{
	int fd = OK(open("file", O_RDWR));
	int locks = OK(open("/proc/locks", O_RDONLY));
	const char *holder = text("WRITE %d ", getpid());

	SAME_TEXT(line_with(read_rest(locks), holder), "");
	OK(flock(fd, LOCK_EX));
	OK(lseek(locks, 0, SEEK_SET));

	const char *line = line_with(read_rest(locks), holder);

	CHECK(strstr(line, "FLOCK  ADVISORY"));
	CHECK(strstr(line, text(":%lu 0 EOF", fd_status(fd).st_ino)));
}

CASE(queues_are_listed)
{
	int id = OK(msgget(IPC_PRIVATE, 0640));
	const char *all = content("/proc/sysvipc/msg");

	OK(msgctl(id, IPC_RMID, NULL));
	CHECK(strstr(all, text(" %d   640 ", id)));
}

static void *wait_at(void *gate)
{
	gate_pass(*(struct gate *)gate);
	return NULL;
}

FILE_CASE(link_counts_and_modes)
{
	struct gate gate = gate_new();

	EQUAL(status("/proc/self/task").st_nlink, 3);
	start_thread(wait_at, &gate);
	EQUAL(status("/proc/self/task").st_nlink, 4);
	EQUAL(permissions(fd_path(OK(open("file", O_RDONLY)))), 0500);
	EQUAL(permissions(fd_path(OK(open("file", O_WRONLY)))), 0300);
	EQUAL(fd_status(OK(open("/proc/self/status", O_RDONLY))).st_mode, S_IFREG | 0444);
}

CASE(auxiliary_vector_is_the_programs)
{
	unsigned long words[128] = {0};
	int compared = 0;

	OK(read(OK(open("/proc/self/auxv", O_RDONLY)), words, sizeof(words)));
	for (const unsigned long *pair = words; pair[0] != AT_NULL; pair += 2) {
		if (pair[0] != AT_EXECFN && pair[0] != AT_ENTRY && pair[0] != AT_BASE)
			continue;
		EQUAL(pair[1], getauxval(pair[0]));
		compared++;
	}
	EQUAL(compared, 3);
}

CASE(oom_score_is_inherited)
{
	put("/proc/self/oom_score_adj", "1000");

	pid_t child = start_child();

	if (child == 0)
		_exit(strcmp(content("/proc/self/oom_score_adj"), "1000\n") != 0);
	EQUAL(outcome(child), 0);
}

CASE(there_is_a_process_1)
{
	CHECK(strncmp(content("/proc/1/stat"), "1 (", 3) == 0);
	CHECK(strstr(content("/proc/1/status"), "\nPPid:\t0\n"));
}

CASE(the_reader_is_running)
{
	CHECK(strstr(content("/proc/self/status"), "\nState:\tR"));
}
