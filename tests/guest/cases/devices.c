/* /dev, and pseudo-terminals. */
#include <pty.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

#include "tests/guest/guest.h"

struct terminal {
	int master;
	int slave;
};

static struct terminal open_terminal(void)
{
	struct terminal made;

	OK(openpty(&made.master, &made.slave, NULL, NULL, NULL));
	return made;
}

static char *read_once(int fd)
{
	char data[64];
	int size = OK(read(fd, data, sizeof(data)));

	return text("%.*s", size, data);
}

CASE(null)
{
	put("/dev/null", "discarded");
	SAME_TEXT(content("/dev/null"), "");
	EQUAL(status("/dev/null").st_mode, S_IFCHR | 0666);
	EQUAL(status("/dev/null").st_rdev, makedev(1, 3));

	struct stat opened = fd_status(OK(open("/dev/null", O_RDWR)));

	EQUAL(opened.st_dev, status("/dev/null").st_dev);
	EQUAL(opened.st_ino, status("/dev/null").st_ino);
}

CASE(zero_full_and_random)
{
	int zero = OK(open("/dev/zero", O_RDWR));
	uint64_t words[2] = {1, 1};

	EQUAL(read(zero, words, sizeof(words)), sizeof(words));
	EQUAL(words[0] | words[1], 0);
	OK(mmap(NULL, PAGE, PROT_WRITE, MAP_PRIVATE, zero, 0));
	FAILS(write(OK(open("/dev/full", O_WRONLY)), "x", 1), ENOSPC);
	EQUAL(read(OK(open("/dev/urandom", O_RDONLY)), &words[0], 8), 8);
	EQUAL(read(OK(open("/dev/random", O_RDONLY)), &words[1], 8), 8);
	CHECK(words[0] != words[1]);
}

CASE(shared_memory)
{
	char *name = text("/cordon-test-%d", getpid());
	int fd = OK(shm_open(name, O_RDWR | O_CREAT | O_EXCL, 0600));

	OK(write(fd, "shared", 6));
	SAME_TEXT(content(text("/dev/shm%s", name)), "shared");
	OK(shm_unlink(name));
}

CASE(terminal_by_name)
{
	int master = OK(posix_openpt(O_RDWR | O_NOCTTY));

	OK(grantpt(master));
	OK(unlockpt(master));

	char *name = strdup(ptsname(master) ?: "");
	int slave = OK(open(name, O_RDWR | O_NOCTTY));

	SAME_TEXT(ttyname(slave) ?: "", name);
	CHECK(strstr(listing("/dev/pts"), basename(name)));
	OK(write(master, "typed\n", 6));
	SAME_TEXT(read_once(slave), "typed\n");
}

CASE(terminal_modes_and_size)
{
	struct terminal terminal = open_terminal();
	struct winsize size = {.ws_row = 31, .ws_col = 97};
	struct termios modes;

	OK(tcgetattr(terminal.slave, &modes));
	cfmakeraw(&modes);
	OK(tcsetattr(terminal.slave, TCSAFLUSH, &modes));
	OK(write(terminal.master, "k", 1));
	SAME_TEXT(read_once(terminal.slave), "k");
	OK(ioctl(terminal.master, TIOCSWINSZ, &size));
	size = (struct winsize){0};
	OK(ioctl(terminal.slave, TIOCGWINSZ, &size));
	EQUAL(size.ws_col, 97);
}

CASE(terminal_hangs_up)
{
	struct terminal terminal = open_terminal();

	close(terminal.slave);
	SAME_TEXT(read_rest(terminal.master), "<EIO>");
}

CASE(controlling_terminal)
{
	struct terminal terminal = open_terminal();
	pid_t child = start_child();

	if (child == 0) {
		OK(setsid());
		FAILS(open("/dev/tty", O_RDWR), ENXIO);
		OK(ioctl(terminal.slave, TIOCSCTTY, 0));
		OK(tcsetpgrp(terminal.slave, getpid()));
		EQUAL(tcgetpgrp(terminal.slave), getpid());
		OK(write(OK(open("/dev/tty", O_RDWR)), "!", 1));
		pause();
	}
	close(terminal.slave);
	SAME_TEXT(read_once(terminal.master), "!");
	OK(write(terminal.master, "\003", 1));
	EQUAL(outcome(child), -SIGINT);
}

CASE(a_leader_gets_the_terminal_that_it_opens)
{
	int master = OK(posix_openpt(O_RDWR | O_NOCTTY));

	OK(unlockpt(master));

	const char *name = ptsname(master) ?: "";
	pid_t child = start_child();

	if (child == 0) {
		OK(setsid());
		OK(open(name, O_RDWR | O_NOCTTY));
		FAILS(open("/dev/tty", O_RDWR), ENXIO);
		EQUAL(tcgetsid(OK(open(name, O_RDWR))), getpid());
		OK(open("/dev/tty", O_RDWR));
		_exit(0);
	}
	EQUAL(outcome(child), 0);
}
