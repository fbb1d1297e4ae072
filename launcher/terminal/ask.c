#include "launcher/terminal/ask.h"

#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/escape.h"
#include "base/scoped.h"
#include "base/text.h"
#include "cli/masking/masking.h"
#include "cli/nonblocking.h"
#include "launcher/terminal/tty.h"

/* Undoes what could hide the text: colours, another character set, no wrapping, held updates. */
#define PLAIN_TEXT "\033[0m\017\033(B\033[?7h\033[?2026l"
#define BLANK_SCREEN "\033[r\033[H\033[2J"

enum {
	WRITE_PATIENCE_MS = 2000,
	/*
	 * A guest chooses the moment of a question, and could choose one at which the operator is
	 * about to type "y" for the guest. So keys count only after a pause of this length.
	 */
	QUIET_MS = 700,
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

/* Takes ownership of the bytes. */
static bool show_bytes(const struct ask *ask, struct wire_writer bytes)
{
	struct backlog backlog = {.bytes = bytes};
	const bool shown = backlog_flush(&backlog, ask->tty, clock_now() + WRITE_PATIENCE_MS);

	backlog_free(&backlog);
	return shown;
}

static bool show(const struct ask *ask, const char *text)
{
	struct wire_writer bytes = {0};

	wire_print(&bytes, "%s", text);
	return show_bytes(ask, bytes);
}

/* An image could lie over the text, so after one the question gets a blank screen too. */
static enum ask_place choose_place(const struct ask *ask, const struct terminal *terminal)
{
	const struct screen_modes *modes = &terminal->filter.modes;

	if (!host_fd_valid(terminal->master) ||
	    tty_device(terminal->screen) != tty_device(ask->tty))
		return ASK_BELOW_OUTPUT;
	if (modes->on_alternate_screen)
		return ASK_ON_GUESTS_SCREEN;
	return terminal_guest_draws(terminal) || modes->used_images ? ASK_ON_SPARE_SCREEN
								    : ASK_BELOW_OUTPUT;
}

/*
 * The one thing that makes every full-screen program draw again is a change of size. The size is
 * put right when the question ends, so the guest has the time between to notice.
 */
static void provoke_redraw(const struct ask *ask)
{
	struct winsize size;

	if (ioctl(ask->master.raw, TIOCGWINSZ, &size) == 0 && size.ws_col > 1) {
		size.ws_col--;
		ioctl(ask->master.raw, TIOCSWINSZ, &size);
	}
}

static void hold_terminal(struct ask *ask, struct terminal *terminal)
{
	ask->terminal = terminal;
	ask->was_relaying = terminal->started;
	terminal->is_lent = true;
	terminal_pause(terminal, clock_now() + WRITE_PATIENCE_MS);
	ask->place = choose_place(ask, terminal);
	ask->master = host_fd_move(&terminal->master);
	if (ask->place == ASK_ON_GUESTS_SCREEN && terminal->filter.drew_too_much)
		provoke_redraw(ask);
	tcgetattr(ask->tty.raw, &ask->modes);
	ask->is_open = true;
}

/* It goes out through the relay, which can wait for a slow terminal. */
static void restore_screen(const struct ask *ask)
{
	const struct sequence_filter *filter = &ask->terminal->filter;
	struct wire_writer *out = &ask->terminal->shown.bytes;

	if (ask->place == ASK_BELOW_OUTPUT)
		return;
	wire_print(out, BLANK_SCREEN);
	if (ask->place == ASK_ON_GUESTS_SCREEN && !filter->drew_too_much) {
		sequence_filter_redraw(filter, out);
		return;
	}
	screen_put_margins(&filter->modes, out);
	if (ask->place == ASK_ON_SPARE_SCREEN)
		wire_print(out, "\033[?1049l");
}

static void end_question(struct ask *ask)
{
	struct terminal *terminal = ask->terminal;

	if (!tty_in_background(ask->tty))
		tcsetattr(ask->tty.raw, TCSANOW, &ask->modes);
	terminal->master = host_fd_move(&ask->master);
	terminal->is_lent = ask->is_open = false;
	restore_screen(ask);
	terminal_resize(terminal);
	if (ask->was_relaying)
		terminal_resume(terminal);
}

/* What was typed ahead, or what a guest had the terminal say, was no answer to this question. */
static bool start_afresh(const struct ask *ask, bool listens)
{
	struct termios modes = ask->modes;

	modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO | ISIG);
	modes.c_lflag |= listens ? ICANON | ECHO : 0;
	modes.c_iflag |= ICRNL;
	modes.c_oflag |= OPOST | ONLCR;
	modes.c_cc[VMIN] = 1;
	/* A full-screen program does not expect Ctrl-C to be a signal, so there it means no. */
	if (ask->place == ASK_BELOW_OUTPUT)
		modes.c_lflag |= ISIG;
	else
		modes.c_cc[VEOL] = modes.c_cc[VINTR];
	return tcsetattr(ask->tty.raw, TCSANOW, &modes) == 0 &&
	       tcflush(ask->tty.raw, TCIFLUSH) == 0;
}

/* The destination comes last, so that no program's name can stand in for it. */
char *ask_wording(const char *program, const char *destination)
{
	return text_format("'%.40s' wants to connect; allow %s?", program, destination);
}

static bool show_question(const struct ask *ask, const char *program, const char *destination)
{
	static const char *const openings[] = {
		[ASK_BELOW_OUTPUT] = "\n\033[J",
		[ASK_ON_SPARE_SCREEN] = ("\033[?1049h" BLANK_SCREEN),
		[ASK_ON_GUESTS_SCREEN] = BLANK_SCREEN,
	};
	scoped_free char *question = ask_wording(program, destination);
	scoped_free char *masked = mask_text(question);
	scoped_free char *escaped = escape_text(masked);
	scoped_free char *line = text_format("cordon: %s", escaped);
	struct wire_writer bytes = {0};

	if (ask->place != ASK_BELOW_OUTPUT)
		put_notification(line, &bytes);
	wire_print(&bytes, PLAIN_TEXT "%s%s ", openings[ask->place], line);
	return show_bytes(ask, bytes);
}

bool ask_begin(struct ask *ask, struct terminal *terminal, const char *program,
	       const char *destination)
{
	if (ask->is_open || !host_fd_valid(ask->tty) || tty_in_background(ask->tty))
		return false;
	hold_terminal(ask, terminal);
	if (!show_question(ask, program, destination) || !start_afresh(ask, false))
		end_question(ask);
	ask->listens_at = clock_now() + QUIET_MS;
	return ask->is_open;
}

uint64_t ask_watch(const struct ask *ask, struct pollfd *watch)
{
	*watch = (struct pollfd){.fd = ask->is_open ? ask->tty.raw : -1, .events = POLLIN};
	return ask->is_open ? ask->listens_at : NEVER;
}

/* Returns false if the terminal is no longer there to answer. */
static bool await_quiet(struct ask *ask)
{
	if (tty_in_background(ask->tty))
		return false;
	if (poll_now(ask->tty, POLLIN)) {
		ask->listens_at = clock_now() + QUIET_MS;
		return start_afresh(ask, false);
	}
	if (clock_now() < ask->listens_at)
		return true;
	ask->listens_at = NEVER;
	return start_afresh(ask, true) && show(ask, "[y/N] ");
}

bool ask_advance(struct ask *ask, bool *is_yes)
{
	char line[4097] = "";

	if (!ask->is_open)
		return false;
	if (ask->listens_at != NEVER) {
		if (await_quiet(ask))
			return false;
	} else if (!poll_now(ask->tty, POLLIN) ||
		   (read(ask->tty.raw, line, sizeof(line) - 1) < 0 && errno == EAGAIN)) {
		return false;
	}
	*is_yes = strcasecmp(line, "y\n") == 0 || strcasecmp(line, "yes\n") == 0;
	end_question(ask);
	return true;
}

void ask_withdraw(struct ask *ask, const char *remark)
{
	if (!ask->is_open)
		return;

	scoped_free char *line = text_format("%s\n", remark);

	show(ask, line);
	/* Half an answer must not become a command of the shell's. */
	if (!tty_in_background(ask->tty))
		tcflush(ask->tty.raw, TCIFLUSH);
	end_question(ask);
}

void ask_close(struct ask *ask)
{
	ask_withdraw(ask, "");
	host_fd_close(&ask->tty);
}
