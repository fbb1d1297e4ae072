/* What a guest has changed about the operator's terminal, so that it can be changed back. */
#pragma once

#include "base/wire.h"
#include "cli/say.h"
#include "launcher/terminal/sequence_rules.h"

/* Starts zeroed, as a shell leaves a terminal to a command. */
struct screen_modes {
	uint64_t changed; /* a bit for each private mode that is not as usual */
	bool on_alternate_screen;
	unsigned margins[2]; /* the top and the bottom row, or 0 */
	bool inserts;
	bool application_keypad;
	bool has_set_title; /* until the caller clears it */
	unsigned cursor_shape;
	unsigned other_keys; /* xterm's modifyOtherKeys */
	struct {
		unsigned pushed;
		unsigned flags;
		bool was_set;
	} kitty_keys[2]; /* each screen has a stack of its own */

	/* Once any of these is used, a restored cursor can bring it back unseen. */
	bool used_attributes;
	bool used_character_sets;
	bool used_links;
	bool used_images;
	bool shifted_out;
	bool draws_lines;
	char attributes[256]; /* the sequences since their last reset, as far as they fit */
};

/* For a parameter of ESC [ ? h and ESC [ ? l. */
enum sequence_verdict judge_private_mode(unsigned number, bool on);

/* Each of these notes something that the terminal has been sent. `text` follows ESC. */
void screen_note_private_mode(struct screen_modes *modes, unsigned number, bool on);
void screen_note_control(struct screen_modes *modes, const struct control_sequence *control,
			 const char *text);
void screen_note_escape(struct screen_modes *modes, const char *text);

bool screen_hides_cursor(const struct screen_modes *modes);

/* Sets the guest's top and bottom margins again, which moves the cursor. */
void screen_put_margins(const struct screen_modes *modes, struct wire_writer *out);

/* What makes one line legible in the midst of the guest's output. */
void screen_frame(const struct screen_modes *modes, struct say_frame *out);

/* Undoes the modes, so that somebody else can have the terminal. What it shows stays. */
void screen_suspend(const struct screen_modes *modes, struct wire_writer *out);
/* Sets them again. */
void screen_resume(const struct screen_modes *modes, struct wire_writer *out);

/* Forgets what changes the terminal's input, so that screen_resume() leaves that as it is. */
void screen_forget_input(struct screen_modes *modes);

/* Undoes everything, for good. */
void screen_reset(struct screen_modes *modes, struct wire_writer *out);
