#include "policy/net/http_token.h"

#include <ctype.h>
#include <string.h>

bool http_is_token_byte(unsigned char byte)
{
	return isalnum(byte) || (byte && strchr("!#$%&'*+-.^_`|~", byte));
}

bool http_is_token(const char *text)
{
	const char *end = text;

	while (http_is_token_byte((unsigned char)*end))
		end++;
	return end > text && !*end;
}

static char fold(char letter)
{
	return letter == '_' ? '-' : (char)tolower((unsigned char)letter);
}

bool http_name_is(const char *name, const char *other)
{
	for (; *name && fold(*name) == fold(*other); name++)
		other++;
	return !*name && !*other;
}

bool http_name_in(const char *name, const char *const names[])
{
	while (*names && !http_name_is(name, *names))
		names++;
	return *names != NULL;
}
