#include "cli/duration.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "base/scoped.h"
#include "base/text.h"

enum {
	SECOND = 1000,
	MINUTE = 60 * SECOND,
	HOUR = 60 * MINUTE,
	DAY = 24 * HOUR,
	/* Numbers are read in millionths, so that "0.1s" is exact. */
	SCALE = 1000000,
};

#define LONGEST ((uint64_t)DAY * 36525)

/* Largest first. */
static const struct unit {
	uint64_t milliseconds;
	const char *names[5];
} units[] = {
	{DAY, {"d", "day", "days"}},
	{HOUR, {"h", "hr", "hrs", "hour", "hours"}},
	{MINUTE, {"m", "min", "mins", "minute", "minutes"}},
	{SECOND, {"s", "sec", "secs", "second", "seconds"}},
	{1, {"ms", "msec", "millisecond", "milliseconds"}},
};

static int read_number(const char **cursor, uint64_t *whole, uint64_t *millionths)
{
	const char *next = *cursor;

	if (!isdigit((unsigned char)next[next[0] == '.']))
		return -EINVAL;
	for (; isdigit((unsigned char)*next); next++) {
		*whole = *whole * 10 + (uint64_t)(*next - '0');
		if (*whole > LONGEST)
			return -ERANGE;
	}
	if (*next == '.')
		for (uint64_t worth = SCALE / 10; isdigit((unsigned char)*++next); worth /= 10)
			*millionths += worth * (uint64_t)(*next - '0');
	*cursor = next + strspn(next, " ");
	return 0;
}

/* Returns 0 if no unit comes next. */
static uint64_t read_unit(const char **cursor)
{
	size_t length = 0;

	while (isalpha((unsigned char)(*cursor)[length]))
		length++;
	for (const struct unit *unit = units; unit < units + ARRAY_LENGTH(units); unit++) {
		for (size_t i = 0; i < ARRAY_LENGTH(unit->names) && unit->names[i]; i++) {
			if (strlen(unit->names[i]) != length ||
			    strncasecmp(*cursor, unit->names[i], length) != 0)
				continue;
			*cursor += length + strspn(*cursor + length, " ");
			return unit->milliseconds;
		}
	}
	return 0;
}

int duration_parse(const char *text, uint64_t *out)
{
	uint64_t total = 0;
	uint64_t previous = UINT64_MAX;

	do {
		uint64_t whole = 0;
		uint64_t millionths = 0;
		int err = read_number(&text, &whole, &millionths);

		if (err < 0)
			return err;

		/* A bare number is seconds only when alone: "1h30" would be anybody's guess. */
		uint64_t unit = !*text && previous == UINT64_MAX ? SECOND : read_unit(&text);

		if (unit == 0 || unit >= previous)
			return -EINVAL;
		if (whole > LONGEST / unit)
			return -ERANGE;
		total += whole * unit + (millionths * unit + SCALE - 1) / SCALE;
		previous = unit;
	} while (*text);
	if (total > LONGEST)
		return -ERANGE;
	*out = total;
	return 0;
}

char *duration_format(uint64_t milliseconds)
{
	if (milliseconds < SECOND)
		return text_format("%" PRIu64 "ms", milliseconds);

	char *text = text_copy("");

	for (const struct unit *unit = units; unit->milliseconds > SECOND; unit++) {
		uint64_t count = milliseconds / unit->milliseconds;

		if (count > 0)
			text_replace(&text,
				     text_format("%s%" PRIu64 "%s", text, count, unit->names[0]));
		milliseconds %= unit->milliseconds;
	}
	if (milliseconds > 0)
		text_replace(&text, text_format("%s%gs", text, (double)milliseconds / SECOND));
	return text;
}
