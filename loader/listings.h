/*
 * Guesses from the regular files that this process has listed lately. A program goes through a
 * listing forwards or backwards, or opens the files of one kind in an order of its own.
 */
#pragma once

#include "loader/walk.h"
#include "protocol/open_ahead.h"

/* Positions count up for ever. Threads may race here, which only spoils a guess. */
typedef uint32_t listed_at;

struct listed_guess {
	listed_at next;
	listed_at model;
	int step;
	unsigned left;
	uint32_t round;
	bool is_by_kind;
};

/* `records` is what getdents64(2) has given. */
void listings_add(cache_ref directory, const char *records, size_t size);

/* Returns false unless the file is in a listing. */
bool listings_note_open(const struct walk_name *name, bool was_guessed, listed_at *out);

/* Plans at most `most` guesses, after the file at `position` was not among them. */
bool listings_begin_guess(listed_at position, uint32_t round, unsigned most,
			  struct listed_guess *out);
/* Writes the names for one request, and their size. Returns how many they are. */
unsigned listings_go_on_guessing(struct listed_guess *guess, char *names, size_t room,
				 uint32_t *size);
