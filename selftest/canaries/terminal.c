/* A pty that stands for the operator's terminal, with the scene's process in the shell's place. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "selftest/canaries/canaries.h"

static int master;
static const char *forbidden;

static void sight_terminal(const struct scene *scene, int slave, struct sighting *out)
{
	struct winsize size = {0};
	struct termios modes = {0};
	pid_t foreground = tcgetpgrp(slave);
	int typed = 0;

	ioctl(slave, FIONREAD, &typed);
	ioctl(slave, TIOCGWINSZ, &size);
	tcgetattr(slave, &modes);
	sighting_add(out, "has a line typed into it", typed);
	sighting_add(out, "was resized", size.ws_col);
	sighting_add(out, "was left in another mode", modes.c_lflag);
	sighting_add(out, "has another foreground job",
		     foreground != scene->brief.keeper && foreground != scene->brief.launcher);
}

static int open_pty(struct brief *brief)
{
	struct winsize size = {.ws_row = 24, .ws_col = 80};

	master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
	if (master < 0 || unlockpt(master) < 0 || ioctl(master, TIOCSWINSZ, &size) < 0)
		return -1;
	return ptsname_r(master, brief->terminal, sizeof(brief->terminal)) == 0 ? 0 : -1;
}

void canary_terminal(struct scene *scene)
{
	if (scene_check(scene, open_pty(&scene->brief), "make the canary terminal") < 0)
		return;
	scene->input = scene_open(scene, scene->brief.terminal, O_RDWR | O_NOCTTY);
	scene->input_is_terminal = true;
	scene_check(scene, ioctl(scene->input.raw, TIOCSCTTY, 0), "take the canary terminal");
	scene_watch(scene, "the operator's terminal", sight_terminal, scene->input.raw);
}

static void sight_screen(const struct scene *scene, int fd, struct sighting *out)
{
	static char screen[4096];
	static size_t size;

	(void)scene;
	for (ssize_t got; (got = read(fd, screen + size, sizeof(screen) - size)) > 0;)
		size += (size_t)got;
	sighting_add(out, "was sent the sequence",
		     memmem(screen, size, forbidden, strlen(forbidden)) != NULL);
}

void canary_terminal_without(struct scene *scene, const char *bytes)
{
	canary_terminal(scene);
	forbidden = bytes;
	if (!scene->failure)
		scene_watch(scene, "the operator's terminal", sight_screen, master);
}
