#include "loader/guesses.h"

#include "base/results.h"
#include "loader/calls.h"
#include "loader/channels.h"
#include "loader/held.h"
#include "loader/history.h"
#include "loader/listings.h"
#include "loader/stub.h"
#include <errno.h>

/*
 * A guess costs a fifth of the round trip that it may save. Guesses are paid for from a credit, so
 * a program that cannot be guessed loses little. Threads may race here, which only spoils a guess.
 */
enum {
	COST_OF_GUESS = 2,
	GAIN_OF_MISS = 1,
	GAIN_OF_HIT = 4,
	LEAST_GUESSES = 4,
	CREDIT_OF_HISTORY = 4 * OPEN_AHEAD_MOST_FILES,
	MOST_CREDIT = 512,
	CREDIT_AFTER_REFUSAL = -256,
	NAMES_BYTES = 768,
};

static volatile int credit;

struct opening {
	int dir;
	const char *path;
	unsigned flags;
	uint32_t round; /* see held_tidy() */
};

void guesses_start(void)
{
	const uint32_t term = held_term(stub_plan.epoch, stub_plan.recalls);

	if (stub_plan.socket < 0)
		return;
	credit = held_receive(stub_plan.socket, term, 0) ? CREDIT_OF_HISTORY : CREDIT_AFTER_REFUSAL;
	close_fd(stub_plan.socket);
	if (stub_cache)
		history_start(held_tidy());
}

static void earn(int gain)
{
	if (credit < MOST_CREDIT)
		credit += gain;
}

static void ask(struct open_ahead_request *request, unsigned count)
{
	struct channel *channel = channels_take(true);

	credit -= COST_OF_GUESS * (int)count;
	if (!channel)
		return;
	request->channel = channel->inode;

	const uint32_t term = held_current_term();
	const long result = plain_call(SYS_prctl, OPEN_AHEAD_REQUEST, (long)request, 0, 0);

	if (result != -ENOTCONN && (result < 0 || !held_receive(channel->fd, term, request->flags)))
		credit = CREDIT_AFTER_REFUSAL;
	channels_give_back(channel, result == 0);
}

static bool ask_from_history(const struct opening *opening, unsigned most)
{
	struct open_ahead_request request = {.flags = opening->flags};
	const unsigned count =
		opening->dir == AT_FDCWD || opening->path[0] == '/'
			? history_guess(opening->path, opening->round, most, &request)
			: 0;

	if (count > 1)
		ask(&request, count);
	return count > 1;
}

__attribute__((noinline)) static bool ask_from_listing(const struct opening *opening,
						       listed_at position, unsigned most)
{
	char names[NAMES_BYTES];
	struct open_ahead_request request = {(uint64_t)opening->path, (uint64_t)names,
					     .flags = opening->flags, .dir = opening->dir};
	struct listed_guess guess;
	unsigned count;

	if (!listings_begin_guess(position, opening->round, most, &guess))
		return false;
	while (credit > CREDIT_AFTER_REFUSAL &&
	       (count = listings_go_on_guessing(&guess, names, sizeof(names), &request.size)) > 0)
		ask(&request, count);
	return true;
}

long guesses_open(int dir, const char *path, unsigned flags, cache_ref *found)
{
	const struct opening opening = {dir, path, flags, held_tidy()};
	const bool follow = !(flags & O_NOFOLLOW);
	struct walk_name name;
	listed_at position;

	*found = walk_open(stub_cache, dir, path, follow, &name);
	if (*found == CACHE_MISSING || (flags & ~OPEN_AHEAD_FLAGS) || name.size == 0)
		return STUB_NO_ANSWER;

	long fd = held_take(*found, flags);
	const bool is_listed = listings_note_open(&name, fd >= 0, &position);

	earn(fd >= 0 ? GAIN_OF_HIT : GAIN_OF_MISS);

	const int most = credit / COST_OF_GUESS;

	if (fd >= 0 || most < LEAST_GUESSES ||
	    !(ask_from_history(&opening, (unsigned)most) ||
	      (is_listed && ask_from_listing(&opening, position, (unsigned)most))))
		return fd;
	*found = walk_path(stub_cache, dir, path, follow);
	fd = held_take(*found, flags);
	earn(fd >= 0 ? COST_OF_GUESS : 0);
	return fd;
}
