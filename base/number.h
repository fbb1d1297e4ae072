/* Numbers as /proc spells them. These sit on hot paths, where printf and scanf would show. */
#pragma once

#include <limits.h>
#include <stdint.h>

struct decimal {
	char text[24];
};

static inline struct decimal decimal(uint64_t value)
{
	struct decimal result = {0};
	int length = 1;

	for (uint64_t rest = value; rest >= 10; rest /= 10)
		length++;
	for (; length > 0; value /= 10)
		result.text[--length] = (char)('0' + value % 10);
	return result;
}

/* Returns -1 unless all of `text` is a number that fits an int, with no sign or leading zero. */
static inline int parse_index(const char *text)
{
	long value = 0;

	if (text[0] == '\0' || (text[0] == '0' && text[1] != '\0'))
		return -1;
	for (; *text; text++) {
		if (*text < '0' || *text > '9')
			return -1;
		value = value * 10 + (*text - '0');
		if (value > INT_MAX)
			return -1;
	}
	return (int)value;
}
