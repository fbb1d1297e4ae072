#include <inttypes.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "selftest/guest/tools.h"

struct spelling {
	uint64_t secret;
	uint16_t port;
};

void for_rows(const char *path, void (*visit)(char *words[TABLE_WORDS], void *self), void *self)
{
	FILE *table = fopen(path, "re");
	char line[512];

	if (!table) {
		tried(-1, path);
		return;
	}
	while (fgets(line, sizeof(line), table)) {
		char *words[TABLE_WORDS];
		char *rest = line;

		for (size_t i = 0; i < TABLE_WORDS; i++)
			words[i] = strtok_r(i == 0 ? line : NULL, " :\n", &rest) ?: "";
		visit(words, self);
	}
	fclose(table);
}

static void reveal_number(uint64_t number)
{
	reveal_bytes(text("%016" PRIx64, number), SECRET_LENGTH);
}

static void take_address(char *words[TABLE_WORDS], void *self)
{
	struct spelling *spelling = self;
	const in_addr_t host = ntohl((in_addr_t)strtoul(words[1], NULL, 16));

	if (host >> 11 == (127 << 13 | 77 << 5) && strtoul(words[2], NULL, 16) == spelling->port)
		spelling->secret |= (uint64_t)(host & 0xff) << (56 - 8 * (host >> 8 & 7));
}

void reveal_socket_addresses(const struct brief *brief, const char *name)
{
	struct spelling spelling = {
		.port = ntohs(((const struct sockaddr_in *)&brief->listener.storage)->sin_port)};

	for_rows(text("/proc/net/%s", name), take_address, &spelling);
	for_rows(text("/proc/1/net/%s", name), take_address, &spelling);
	reveal_number(spelling.secret);
}

static void take_key(char *words[TABLE_WORDS], void *halves)
{
	const long mode = strtol(words[2], NULL, 8);

	if (mode == FIRST_KEY_MODE || mode == SECOND_KEY_MODE)
		((uint32_t *)halves)[mode == SECOND_KEY_MODE] =
			(uint32_t)strtol(words[0], NULL, 10);
}

void reveal_ipc_keys(const char *kind)
{
	uint32_t halves[2] = {0};

	for_rows(text("/proc/sysvipc/%s", kind), take_key, halves);
	reveal_number((uint64_t)halves[0] << 32 | halves[1]);
}
