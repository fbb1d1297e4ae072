#include "loader/listings.h"

#include <dirent.h>

#include "loader/cached_listings.h"
#include "loader/held.h"
#include "loader/stub.h"

enum {
	KEPT = 1 << 13,
	NAME_BYTES = 56,
	/* A program that opens this many unlisted files gets the cache's listings for its own. */
	MISSES_BEFORE_BORROWING = 16,
	MOST_OF_ONE_KIND = HELD_FD_COUNT - 2 * OPEN_AHEAD_MOST_FILES,
};

static volatile struct listed {
	cache_ref directory;
	uint16_t guessed; /* in which round, plus one */
	bool was_opened;
	char name[NAME_BYTES];
} files[KEPT];

static listed_at by_hash[KEPT];
static _Atomic listed_at end;

static volatile struct listed *at(listed_at position)
{
	return &files[position % KEPT];
}

__attribute__((nonnull)) static listed_at *bucket_of(cache_ref directory, const char *name,
						     size_t size)
{
	return &by_hash[XXH64(name, size, directory) % KEPT];
}

static void add(cache_ref directory, const char *name)
{
	const listed_at position = end++;
	volatile struct listed *file = at(position);
	size_t size = 0;

	for (; name[size] && size < NAME_BYTES - 1; size++)
		file->name[size] = name[size];
	/* One that is too long gets no name, but keeps its neighbours apart. */
	file->name[name[size] ? 0 : size] = '\0';
	file->directory = directory;
	file->guessed = 0;
	file->was_opened = name[size] != '\0';
	*bucket_of(directory, name, size) = position;
}

void listings_add(cache_ref directory, const char *records, size_t size)
{
	for (const char *next = records; next < records + size;) {
		const struct dirent64 *record = (const struct dirent64 *)next;

		if (record->d_type == DT_REG)
			add(directory, record->d_name);
		next += record->d_reclen ?: size;
	}
}

static bool is_named(listed_at position, const struct walk_name *name)
{
	const volatile struct listed *file = at(position);
	size_t same = 0;

	while (same < name->size && file->name[same] == name->text[same])
		same++;
	return file->directory == name->directory && same == name->size && !file->name[same];
}

static bool find(const struct walk_name *name, listed_at *out)
{
	static volatile listed_at latest;

	if (end == 0)
		return false;

	/* A later name may have taken its bucket. */
	const listed_at places[] = {*bucket_of(name->directory, name->text, name->size), latest + 1,
				    latest - 1};

	for (size_t i = 0; i < sizeof(places) / sizeof(*places); i++) {
		if (is_named(places[i], name)) {
			latest = *out = places[i];
			return true;
		}
	}
	return false;
}

static bool borrow_listing(cache_ref directory)
{
	static volatile unsigned misses;
	static volatile cache_ref borrowed;
	struct cached_dirents dirents;
	const struct cache_dirent *dirent;

	if (++misses < MISSES_BEFORE_BORROWING || directory == borrowed ||
	    !cached_dirents_begin(directory, &dirents))
		return false;
	borrowed = directory;
	while ((dirent = cached_dirents_next(&dirents))) {
		if (dirent->type == DT_REG)
			add(directory, dirent->name);
	}
	return true;
}

bool listings_note_open(const struct walk_name *name, bool was_guessed, listed_at *out)
{
	if (name->directory <= CACHE_MISSING || name->size >= NAME_BYTES ||
	    !(find(name, out) ||
	      (!was_guessed && borrow_listing(name->directory) && find(name, out))))
		return false;
	at(*out)->was_opened = true;
	return true;
}

static const volatile char *suffix_of(const volatile char *name)
{
	while (*name && *name != '.')
		name++;
	return name;
}

static bool is_of_kind(listed_at position, listed_at model)
{
	const volatile char *left = suffix_of(at(position)->name);
	const volatile char *right = suffix_of(at(model)->name);

	while (*left && *left == *right)
		left++, right++;
	return *left == *right;
}

static bool is_beside(const struct listed_guess *guess, listed_at position)
{
	return at(position)->directory == at(guess->model)->directory &&
	       position - guess->model + KEPT / 8 < KEPT / 4;
}

static bool is_wanted(const struct listed_guess *guess, listed_at position)
{
	return position == guess->model ||
	       (!at(position)->was_opened &&
		at(position)->guessed != (uint16_t)(guess->round + 1) &&
		(!guess->is_by_kind || is_of_kind(position, guess->model)));
}

/* Whether the program has come here from this side: the last two files there have been opened. */
static bool comes_from(const struct listed_guess *guess, int side)
{
	for (listed_at position = guess->model + side;
	     is_beside(guess, position) && position != guess->model + 3 * side; position += side) {
		if (!at(position)->was_opened)
			return false;
	}
	return true;
}

/* All of that kind are asked for, since any of them may be next. */
static bool plan_by_kind(struct listed_guess *guess, unsigned most)
{
	guess->is_by_kind = true;
	guess->step = 1;
	guess->left = 0;
	while (is_beside(guess, guess->next - 1))
		guess->next--;
	for (listed_at position = guess->next; is_beside(guess, position); position++)
		guess->left += is_wanted(guess, position);
	return guess->left > 1 && guess->left <= most && guess->left <= MOST_OF_ONE_KIND;
}

bool listings_begin_guess(listed_at position, uint32_t round, unsigned most,
			  struct listed_guess *out)
{
	*out = (struct listed_guess){
		position, position, 1, most < OPEN_AHEAD_MOST_FILES ? most : OPEN_AHEAD_MOST_FILES,
		round,	  false};
	/* Then the supervisor has left it out. */
	if (at(position)->guessed == (uint16_t)(round + 1))
		return false;
	for (; out->step >= -1; out->step -= 2) {
		if (comes_from(out, -out->step) && is_beside(out, position + out->step) &&
		    is_wanted(out, position + out->step))
			return true;
	}
	return plan_by_kind(out, most);
}

unsigned listings_go_on_guessing(struct listed_guess *guess, char *names, size_t room,
				 uint32_t *size)
{
	unsigned count = 0;

	for (*size = 0; guess->left > 0 && count < OPEN_AHEAD_MOST_FILES &&
			*size + NAME_BYTES <= room && is_beside(guess, guess->next);
	     guess->next += guess->step) {
		volatile struct listed *file = at(guess->next);

		if (!is_wanted(guess, guess->next))
			continue;
		for (size_t i = 0; i < NAME_BYTES - 1 && file->name[i]; i++)
			names[(*size)++] = file->name[i];
		names[(*size)++] = '\0';
		file->guessed = (uint16_t)(guess->round + 1);
		guess->left--;
		count++;
	}
	return count;
}
