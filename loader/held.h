/*
 * The descriptors that were opened ahead, until the program asks for their files; see
 * protocol/open_ahead.h. They wait at high numbers, where any of its threads can take them.
 */
#pragma once

#include "protocol/loader.h"
#include "protocol/lookup_cache.h"

/* Changes whenever all that was opened ahead becomes void. Read it before asking. */
static inline uint32_t held_term(uint64_t epoch, uint64_t recalls)
{
	return (uint32_t)(epoch + recalls);
}

uint32_t held_current_term(void);

/* A program that has so many descriptors must get the held numbers as well. */
static inline bool held_is_in_the_way_of(long fd)
{
	return fd >= FIRST_HELD_FD / 2;
}

/*
 * Takes the guesses from a channel. `flags` are the request's. Returns false if there is no room
 * for descriptors, so that asking again is useless.
 */
bool held_receive(int channel, uint32_t term, unsigned flags);

/* Closes what has become void. Returns a number that changes each time that guesses are lost. */
uint32_t held_tidy(void);
/* Closes them all. It is for one thread at a time, and fits on a goroutine's stack. */
void held_drop_leftovers(void);

/* Returns a descriptor of the file, as open(2) would, or STUB_NO_ANSWER. */
long held_take(cache_ref ref, unsigned flags);
