#include "launcher/terminal/ask.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/escape.h"
#include "base/scoped.h"
#include "base/text.h"
#include "cli/masking/masking.h"
#include "cli/say.h"
#include "launcher/terminal/tty.h"

/* Undoes what could hide the text: colours, another character set, no wrapping, held updates. */
#define PLAIN_TEXT "\033[0m\017\033(B\033[?7h\033[?2026l"

enum {
	WRITE_PATIENCE_MS = 2000
};

int ask_open(struct ask *ask, struct problem *problem)
{
	const int err = host_fd_open("/dev/tty", O_RDWR | O_NONBLOCK, &ask->tty);

	if (err < 0)
		return problem_set(
			problem, err,
			"--ask needs a terminal, and /dev/tty gives: %s; start cordon in "
			"one, or name the hosts with --allow-net",
			strerror(-err));
	return 0;
}

static bool show(const struct ask *ask, const char *text)
{
	struct backlog backlog = {0};

	wire_print(&backlog.bytes, "%s", text);

	const bool shown = backlog_flush(&backlog, ask->tty, clock_now() + WRITE_PATIENCE_MS);

	backlog_free(&backlog);
	return shown;
}

static void hold_terminal(struct ask *ask, struct terminal *terminal)
{
	ask->terminal = terminal;
	ask->was_relaying = terminal->started;
	terminal_pause(terminal, clock_now() + WRITE_PATIENCE_MS);
	ask->master = host_fd_move(&terminal->master);
	tcgetattr(ask->tty.raw, &ask->modes);
	ask->is_open = true;
}

static void give_back(struct ask *ask)
{
	if (!tty_in_background(ask->tty))
		tcsetattr(ask->tty.raw, TCSANOW, &ask->modes);
	ask->terminal->master = host_fd_move(&ask->master);
	ask->is_open = false;
}

static void end_question(struct ask *ask)
{
	give_back(ask);
	if (ask->was_relaying)
		terminal_resume(ask->terminal);
}

/* What was typed ahead, or what a guest had the terminal say, was no answer to this question. */
static bool await_fresh_line(const struct ask *ask)
{
	struct termios modes = ask->modes;

	modes.c_lflag |= ICANON | ECHO | ISIG;
	modes.c_iflag |= ICRNL;
	modes.c_oflag |= OPOST | ONLCR;
	return tcsetattr(ask->tty.raw, TCSANOW, &modes) == 0 &&
	       tcflush(ask->tty.raw, TCIFLUSH) == 0;
}

bool ask_begin(struct ask *ask, struct terminal *terminal, const char *program,
	       const char *destination)
{
	if (ask->is_open || !host_fd_valid(ask->tty))
		return false;
	if (tty_in_background(ask->tty)) {
		say("cannot ask about %s from the background; use 'cordon allow'", destination);
		return false;
	}

	/* The destination comes last, so that no program's name can stand in for it. */
	scoped_free char *question =
		text_format("'%.40s' wants to connect; allow %s", program, destination);
	scoped_free char *masked = mask_text(question);
	scoped_free char *escaped = escape_text(masked);
	scoped_free char *prompt = text_format(PLAIN_TEXT "\n\033[Kcordon: %s? [y/N] ", escaped);

	hold_terminal(ask, terminal);
	if (!await_fresh_line(ask) || !show(ask, prompt))
		end_question(ask);
	return ask->is_open;
}

struct pollfd ask_watch(const struct ask *ask)
{
	return (struct pollfd){.fd = ask->is_open ? ask->tty.raw : -1, .events = POLLIN};
}

bool ask_read(struct ask *ask, bool *is_yes)
{
	char line[4097] = "";
	const ssize_t size = read(ask->tty.raw, line, sizeof(line) - 1);

	if (size < 0 && errno == EAGAIN)
		return false;
	*is_yes = strcasecmp(line, "y\n") == 0 || strcasecmp(line, "yes\n") == 0;
	end_question(ask);
	return true;
}

void ask_close(struct ask *ask)
{
	if (ask->is_open) {
		show(ask, "\n");
		/* Half an answer must not become a command of the shell's. */
		if (!tty_in_background(ask->tty))
			tcflush(ask->tty.raw, TCIFLUSH);
		give_back(ask);
		terminal_pause(ask->terminal, clock_now() + WRITE_PATIENCE_MS);
	}
	host_fd_close(&ask->tty);
}
