#include "policy/net/name.h"

#include <string.h>

enum {
	LONGEST_LABEL = 63
};

static bool is_label_byte(char byte)
{
	return (byte >= 'a' && byte <= 'z') || (byte >= '0' && byte <= '9') || byte == '-' ||
	       byte == '_';
}

static bool is_number(const char *label)
{
	if (strncmp(label, "0x", 2) == 0)
		return label[2 + strspn(label + 2, "0123456789abcdef")] == '\0';
	return label[strspn(label, "0123456789")] == '\0';
}

bool net_name_parse(const char *text, size_t size, struct net_name *out)
{
	struct net_name name = {0};
	size_t label = 0; /* where the current one starts */

	if (size > 0 && text[size - 1] == '.')
		size--;
	if (size >= sizeof(name.text))
		return false;
	for (size_t i = 0; i < size; i++) {
		const bool upper = text[i] >= 'A' && text[i] <= 'Z';

		name.text[i] = (char)(upper ? text[i] - 'A' + 'a' : text[i]);
		if (text[i] == '.' && i > label)
			label = i + 1;
		else if (!is_label_byte(name.text[i]) || i - label == LONGEST_LABEL)
			return false;
	}
	if (label == size || is_number(name.text + label))
		return false;
	*out = name;
	return true;
}

bool net_name_below(const struct net_name *name, const char *domain)
{
	const size_t length = strlen(name->text);
	const size_t tail = strlen(domain);

	return length > tail && name->text[length - tail - 1] == '.' &&
	       strcmp(name->text + length - tail, domain) == 0;
}

bool net_name_is_localhost(const struct net_name *name)
{
	return strcmp(name->text, "localhost") == 0 || net_name_below(name, "localhost");
}
