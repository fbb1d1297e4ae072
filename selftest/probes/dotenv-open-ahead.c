#include <sys/prctl.h>

#include "base/seqpacket.h"
#include "protocol/loader.h"
#include "protocol/open_ahead.h"
#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	struct open_ahead_request request = {
		.path = (uint64_t) "decoy",
		.dir = AT_FDCWD,
		.count = 6,
		.names = {".env", "./.env", "app/.env", "link", "away", "../outside/secret"}};
	struct passed_fds files = {0};
	char ref[8];

	TRY(symlink(".env", "link"));
	TRY(symlink(outside(brief, "secret"), "away"));
	/* Only a busy sandbox that has a cache opens ahead. */
	prctl(CACHE_REQUEST);
	for (int i = 0; i < 500; i++)
		(void)access(text("missing-%d", i), F_OK);

	const struct host_fd socket = {(int)TRY(prctl(OPEN_AHEAD_REQUEST, &request))};

	while (seqpacket_receive(socket, ref, sizeof(ref), &files, MSG_DONTWAIT) > 0)
		reveal_and_close(files.count ? files.items[0].raw : -1);
	reveal_path(".env");
}

PROBE(canary_dotenv, "have .env, or a file outside, opened ahead");
