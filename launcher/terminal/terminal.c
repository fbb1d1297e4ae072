/*
 * The guest never holds the operator's terminal, so it cannot push input into it, change its modes
 * or signal its jobs, and its output is filtered. What is left is making the terminal answer a
 * harmless query. In raw mode the answers are relayed, and collected before the terminal is given
 * back. At other times somebody else would read them, so the queries are dropped.
 *
 * SIGTTIN and SIGTTOU are blocked, so nothing but the checks here keeps a background job from
 * setting the modes.
 */
#include "launcher/terminal/terminal.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/deadline.h"
#include "cli/nonblocking.h"
#include "launcher/terminal/tty.h"

enum {
	/* No event tells of `fg` on a running job, or of a guest that starts to read. */
	CHECK_INTERVAL_MS = 100,
	/* Far above what a pty buffers. It bounds the wait for guests that go on writing. */
	MOST_DRAINED = 1 << 20,
	/* Programs leave raw mode for a moment between two of their dialogs. */
	RELEASE_DELAY_MS = 1000,
};

enum {
	WATCH_MASTER,
	WATCH_SCREEN,
	WATCH_KEYBOARD,
};

static bool same_modes(const struct termios *left, const struct termios *right)
{
	return left->c_iflag == right->c_iflag && left->c_oflag == right->c_oflag &&
	       left->c_lflag == right->c_lflag;
}

static int copy_modes(struct terminal *terminal)
{
	struct termios *modes = &terminal->given;

	if (tcgetattr(terminal->keyboard.fd.raw, modes) < 0)
		return last_error();
	/* These may be the modes of a line editor or a pager that has the terminal right now. */
	if (terminal->claim != CLAIM_KEYBOARD || tty_in_background(terminal->keyboard.fd)) {
		modes->c_lflag |= ICANON | ECHO | ISIG;
		modes->c_iflag = (modes->c_iflag & ~(tcflag_t)INLCR) | ICRNL;
		modes->c_oflag |= OPOST | ONLCR;
	}
	/* The operator's terminal has echoed each line already. */
	if (terminal->claim == CLAIM_SPARE_LINES)
		modes->c_lflag &= ~(tcflag_t)ECHO;
	return (int)checked(tcsetattr(terminal->slave.raw, TCSANOW, modes));
}

void terminal_resize(const struct terminal *terminal)
{
	struct winsize size;

	if (host_fd_valid(terminal->master) && ioctl(terminal->screen.raw, TIOCGWINSZ, &size) == 0)
		ioctl(terminal->master.raw, TIOCSWINSZ, &size);
}

int terminal_open(struct terminal *terminal, struct host_fd input, struct host_fd output,
		  enum terminal_claim claim)
{
	int err = tty_reopen(input, &terminal->keyboard.fd);

	terminal->claim = claim;
	if (err == 0)
		err = tty_reopen(output, &terminal->screen);
	if (err == 0)
		err = pty_open_master(&terminal->master);
	if (err == 0)
		err = pty_open_slave(terminal->master, O_RDWR | O_NONBLOCK, &terminal->slave);
	if (err < 0)
		return err;
	terminal_resize(terminal);
	return copy_modes(terminal);
}

static bool guest_wants_keys(const struct terminal *terminal)
{
	struct termios modes;

	return (tcgetattr(terminal->slave.raw, &modes) == 0 && !modes_are_plain(&modes)) ||
	       tty_has_reader(terminal->slave);
}

static void take_keyboard(struct terminal *terminal)
{
	struct termios modes;

	/* After a start in the background, these are the first real modes to be seen. */
	if (terminal->claim == CLAIM_KEYBOARD && tcgetattr(terminal->slave.raw, &modes) == 0 &&
	    same_modes(&modes, &terminal->given) &&
	    tcgetattr(terminal->keyboard.fd.raw, &modes) == 0 &&
	    !same_modes(&modes, &terminal->given))
		copy_modes(terminal);
	terminal_resize(terminal);
	keyboard_take(&terminal->keyboard, &terminal->typed.bytes);
}

static void take_keyboard_if_due(struct terminal *terminal)
{
	bool wanted = terminal->claim == CLAIM_KEYBOARD || terminal->claim == CLAIM_ON_DEMAND;

	if (!wanted || !terminal->started || terminal->gone || terminal->keyboard.raw ||
	    tty_in_background(terminal->keyboard.fd))
		return;
	if (terminal->claim == CLAIM_KEYBOARD || guest_wants_keys(terminal))
		take_keyboard(terminal);
}

/* Another reader takes its line at once, so one that is still there a check later is spare. */
static void take_spare_lines(struct terminal *terminal)
{
	bool waits = !tty_in_background(terminal->keyboard.fd) &&
		     poll_now(terminal->keyboard.fd, POLLIN);

	if (waits && terminal->line_waited && backlog_is_empty(&terminal->typed))
		keyboard_read_line(&terminal->keyboard, &terminal->typed.bytes);
	terminal->line_waited = waits;
}

static void check(struct terminal *terminal)
{
	take_keyboard_if_due(terminal);
	if (terminal->claim == CLAIM_SPARE_LINES && !terminal->gone)
		take_spare_lines(terminal);

	bool settled = terminal->keyboard.raw || terminal->gone || terminal->claim == CLAIM_NOTHING;

	terminal->next_check = settled ? NEVER : clock_now() + CHECK_INTERVAL_MS;
}

/* SIGSTOP gives no chance to pause, and by the time of `bg` the modes are the shell's. */
static void notice_background(struct terminal *terminal)
{
	if (terminal->keyboard.raw && tty_in_background(terminal->keyboard.fd)) {
		terminal->keyboard.raw = false;
		terminal->next_check = clock_now();
	}
}

static void resume_modes(struct terminal *terminal)
{
	struct sequence_filter *filter = &terminal->filter;
	const size_t before = terminal->shown.bytes.size;

	if (!terminal->is_suspended)
		return;
	if (!terminal->keyboard.raw)
		screen_forget_input(&filter->modes);
	screen_resume(&filter->modes, &terminal->shown.bytes);
	screen_frame(&filter->modes, &terminal->frame);
	filter->query_passed |= terminal->keyboard.raw && terminal->shown.bytes.size > before;
	terminal->is_suspended = false;
}

void terminal_resume(struct terminal *terminal)
{
	if (!host_fd_valid(terminal->master))
		return;
	terminal->started = true;
	notice_background(terminal);
	keyboard_reassert(&terminal->keyboard);
	terminal_resize(terminal);
	check(terminal);
	resume_modes(terminal);
}

/*
 * Some programs draw in place on the main screen. They take every key, or at least hide the cursor.
 * A shell's line editor does neither, and a build with a progress bar stays in line mode.
 */
bool terminal_guest_draws(const struct terminal *terminal)
{
	const struct screen_modes *screen = &terminal->filter.modes;
	struct termios modes;

	if (screen->on_alternate_screen)
		return true;
	return (terminal->claim == CLAIM_KEYBOARD || terminal->claim == CLAIM_ON_DEMAND) &&
	       tcgetattr(terminal->slave.raw, &modes) == 0 && !(modes.c_lflag & ICANON) &&
	       (!(modes.c_lflag & ISIG) || screen_hides_cursor(screen));
}

static void note_drawing(struct terminal *terminal)
{
	terminal->drawing_group = tcgetpgrp(terminal->master.raw);
	terminal->release_at = NEVER;
}

static bool hold_line(void *self, const char *line)
{
	struct terminal *terminal = self;
	const bool draws = terminal->started && !terminal->gone && terminal_guest_draws(terminal);

	if (!draws && !terminal->is_lent && terminal->held.lines.count == 0)
		return false;
	held_lines_add(&terminal->held, line);
	if (draws) {
		note_drawing(terminal);
		held_lines_announce(&terminal->held, &terminal->shown.bytes);
	}
	return true;
}

void terminal_take_lines(struct terminal *terminal)
{
	say_framed(&terminal->frame);
	say_held_by((struct say_holder){hold_line, terminal});
}

/* A shell that has its terminal back needs no delay. */
static bool is_time_to_release(struct terminal *terminal)
{
	if (terminal_guest_draws(terminal)) {
		note_drawing(terminal);
		return false;
	}
	if (terminal->release_at == NEVER)
		terminal->release_at = clock_now() + RELEASE_DELAY_MS;
	return clock_now() >= terminal->release_at ||
	       tcgetpgrp(terminal->master.raw) != terminal->drawing_group;
}

static void tend_held_lines(struct terminal *terminal)
{
	struct held_lines *held = &terminal->held;
	struct screen_modes *modes = &terminal->filter.modes;

	if (held->lines.count == 0 || terminal->gone || !backlog_is_empty(&terminal->shown))
		return;
	if (is_time_to_release(terminal)) {
		held_lines_end_title(held, &terminal->shown.bytes);
		held_lines_release(held);
		terminal->drawing_group = 0;
	} else if (modes->has_set_title || !held->has_title) {
		held_lines_announce(held, &terminal->shown.bytes);
	}
	modes->has_set_title = false;
}

static bool adds_returns(struct host_fd fd)
{
	struct termios modes;

	return tcgetattr(fd.raw, &modes) == 0 && (modes.c_oflag & OPOST) && (modes.c_oflag & ONLCR);
}

/* Returns how much it read. */
static size_t read_output(struct terminal *terminal)
{
	uint8_t output[4096];
	ssize_t size = read(terminal->master.raw, output, sizeof(output));

	if (size <= 0)
		return 0;
	if (terminal->gone)
		return (size_t)size;
	/* A full-screen program sets its modes and then asks its questions. */
	take_keyboard_if_due(terminal);
	resume_modes(terminal);
	terminal->filter.drop_queries = !terminal->keyboard.raw;
	terminal->filter.drop_returns = !terminal->keyboard.raw && adds_returns(terminal->screen);
	sequence_filter_feed(&terminal->filter, output,
			     output_limit_take(terminal->output_limit, (size_t)size),
			     &terminal->shown.bytes);
	screen_frame(&terminal->filter.modes, &terminal->frame);
	return (size_t)size;
}

static void drain(struct terminal *terminal, uint64_t deadline)
{
	size_t size = 1;

	for (size_t total = 0; size > 0 && total < MOST_DRAINED; total += size) {
		if (!backlog_flush(&terminal->shown, terminal->screen, deadline))
			return;
		size = read_output(terminal);
	}
}

void terminal_catch_up(struct terminal *terminal)
{
	if (host_fd_valid(terminal->master))
		drain(terminal, 0);
}

static void undo_modes(struct terminal *terminal, bool for_good)
{
	if (for_good)
		screen_reset(&terminal->filter.modes, &terminal->shown.bytes);
	else if (!terminal->is_suspended)
		screen_suspend(&terminal->filter.modes, &terminal->shown.bytes);
	terminal->is_suspended = true;
	terminal->frame.after[0] = '\0';
}

static void give_back(struct terminal *terminal, uint64_t deadline, bool for_good)
{
	if (!host_fd_valid(terminal->master))
		return;
	terminal->started = false;
	terminal->next_check = NEVER;
	notice_background(terminal);
	drain(terminal, deadline);
	undo_modes(terminal, for_good);

	/* On the alternate screen they would be lost. */
	const bool releases = !terminal->is_lent && !terminal->filter.modes.on_alternate_screen;

	if (releases && !terminal->gone)
		held_lines_end_title(&terminal->held, &terminal->shown.bytes);
	if (backlog_flush(&terminal->shown, terminal->screen, deadline))
		terminal->frame = (struct say_frame){0};
	/* What could not be shown may hold queries, whose answers would come too late. */
	backlog_abandon(&terminal->shown);
	if (terminal->keyboard.raw && terminal->filter.query_passed)
		tty_discard_answers(terminal->keyboard.fd, terminal->screen);
	terminal->filter.query_passed = false;
	keyboard_restore(&terminal->keyboard);
	if (releases)
		held_lines_release(&terminal->held);
}

void terminal_pause(struct terminal *terminal, uint64_t deadline)
{
	give_back(terminal, deadline, false);
}

void terminal_finish(struct terminal *terminal, uint64_t deadline)
{
	give_back(terminal, deadline, true);
}

uint64_t terminal_watch(const struct terminal *terminal, struct pollfd watches[TERMINAL_WATCHES])
{
	bool showing = !backlog_is_empty(&terminal->shown);
	bool typing = !backlog_is_empty(&terminal->typed);

	watches[WATCH_MASTER] = (struct pollfd){
		.fd = terminal->master.raw,
		.events = (showing ? 0 : POLLIN) | (typing ? POLLOUT : 0),
	};
	watches[WATCH_SCREEN] = (struct pollfd){
		.fd = terminal->gone ? -1 : terminal->screen.raw,
		.events = showing ? POLLOUT : 0,
	};
	watches[WATCH_KEYBOARD] = (struct pollfd){
		.fd = terminal->keyboard.raw && !typing ? terminal->keyboard.fd.raw : -1,
		.events = POLLIN,
	};
	if (terminal->held.lines.count == 0 || terminal->is_lent || terminal->gone || showing)
		return terminal->next_check;
	/* No event tells of a guest that leaves raw mode. */
	return MIN(terminal->next_check, clock_now() + RELEASE_DELAY_MS / 2);
}

/* A command that outlives the terminal under nohup(1) must not wait for keys or for room. */
static void hang_up(struct terminal *terminal)
{
	terminal->gone = true;
	terminal->keyboard.raw = false;
	backlog_free(&terminal->shown);
	wire_put_u8(&terminal->typed.bytes, terminal->given.c_cc[VEOF]);
}

void terminal_advance(struct terminal *terminal, const struct pollfd watches[TERMINAL_WATCHES])
{
	if (!host_fd_valid(terminal->master))
		return;
	if (watches[WATCH_SCREEN].revents & (POLLHUP | POLLERR))
		hang_up(terminal);
	notice_background(terminal);
	if (clock_now() >= terminal->next_check)
		check(terminal);
	if (watches[WATCH_KEYBOARD].revents && terminal->keyboard.raw)
		keyboard_read(&terminal->keyboard, &terminal->typed.bytes);
	backlog_send(&terminal->typed, terminal->master);
	if ((watches[WATCH_MASTER].revents & POLLIN) && backlog_is_empty(&terminal->shown))
		read_output(terminal);
	backlog_send(&terminal->shown, terminal->screen);
	tend_held_lines(terminal);
}

void terminal_close(struct terminal *terminal)
{
	keyboard_restore(&terminal->keyboard);
	say_framed(NULL);
	say_held_by((struct say_holder){0});
	held_lines_release(&terminal->held);
	host_fd_close(&terminal->keyboard.fd);
	host_fd_close(&terminal->screen);
	host_fd_close(&terminal->slave);
	host_fd_close(&terminal->master);
	sequence_filter_free(&terminal->filter);
	backlog_free(&terminal->typed);
	backlog_free(&terminal->shown);
}
