/* The input side of the operator's terminal: its modes, and what is typed on it. */
#pragma once

#include <termios.h>

#include "base/fd.h"
#include "base/wire.h"

struct keyboard {
	struct host_fd fd;
	struct termios usual; /* the modes to restore */
	bool raw;
	/* In raw mode these keys signal nobody outside the sandbox, so cordon makes up for it. */
	unsigned interrupts_typed;
	bool suspend_typed;
};

/* Goes raw. What was typed ahead is appended to `typed`. */
void keyboard_take(struct keyboard *keyboard, struct wire_writer *typed);
void keyboard_restore(struct keyboard *keyboard);

/* After a stop that cordon did not see coming, during which the shell set modes of its own. */
void keyboard_reassert(struct keyboard *keyboard);

/* In raw mode: appends the keys that wait. */
void keyboard_read(struct keyboard *keyboard, struct wire_writer *typed);

/* Otherwise: appends a line that waits, unless the modes show that another program is prompting. */
void keyboard_read_line(struct keyboard *keyboard, struct wire_writer *typed);

/* Whether the terminal edits and echoes lines, as it does until a program asks for more. */
bool modes_are_plain(const struct termios *modes);
