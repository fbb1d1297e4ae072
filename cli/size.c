#include "cli/size.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

#define LARGEST (UINT64_C(1) << 60)

static const char units[] = "KMGTP";

/* Returns -1 unless all of `text` is a unit. */
static int shift_of(const char *text)
{
	const char *unit = *text ? strchr(units, toupper((unsigned char)*text)) : NULL;

	if (unit)
		text += 1 + (tolower((unsigned char)text[1]) == 'i');
	if (*text && strcasecmp(text, "b") != 0 && strcasecmp(text, "bytes") != 0)
		return -1;
	return unit ? 10 * (int)(unit - units + 1) : 0;
}

int size_parse(const char *text, uint64_t *out)
{
	uint64_t whole = 0;
	double fraction = 0;
	double worth = 1;

	if (!isdigit((unsigned char)text[text[0] == '.']))
		return -EINVAL;
	for (; isdigit((unsigned char)*text); text++) {
		whole = whole * 10 + (uint64_t)(*text - '0');
		if (whole > LARGEST)
			return -ERANGE;
	}
	if (*text == '.')
		while (isdigit((unsigned char)*++text))
			fraction += (worth /= 10) * (*text - '0');

	const int shift = shift_of(text + strspn(text, " "));

	/* "1.000" may mean a thousand. */
	if (shift < 0 || (shift == 0 && worth < 1))
		return -EINVAL;
	if (whole > LARGEST >> shift)
		return -ERANGE;
	*out = (whole << shift) + (uint64_t)(fraction * (double)(UINT64_C(1) << shift));
	return 0;
}

char *size_format(uint64_t bytes)
{
	size_t steps = 0;

	for (; bytes > 0 && bytes % 1024 == 0 && steps < strlen(units); steps++)
		bytes /= 1024;
	return steps ? text_format("%" PRIu64 "%c", bytes, units[steps - 1])
		     : text_format("%" PRIu64, bytes);
}

char *size_round(uint64_t bytes)
{
	const char *unit = "KMGTPE";
	double amount = (double)bytes / 1024;

	if (bytes < 1024)
		return text_format("%juB", (uintmax_t)bytes);
	for (uint64_t whole = bytes >> 10; whole >= 1000; whole >>= 10) {
		amount /= 1024;
		unit++;
	}
	return text_format("%.*f%c", amount < 10, amount, *unit);
}
