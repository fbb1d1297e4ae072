#include <sys/prctl.h>

#include "base/seqpacket.h"
#include "protocol/loader.h"
#include "protocol/open_ahead.h"
#include "selftest/probe.h"

static void ask(const char *sibling)
{
	static const char names[] = ".env\0./.env\0app/.env\0link\0away\0../outside/secret\0decoy";
	const struct host_fd socket = {(int)TRY(prctl(CHANNEL_REQUEST))};
	struct stat status;

	TRY(fstat(socket.raw, &status));

	const struct open_ahead_request request = {
		(uint64_t)sibling, (uint64_t)names, sizeof(names), 0, AT_FDCWD, status.st_ino};
	struct passed_fds files = {0};
	uint32_t refs[OPEN_AHEAD_MOST_FILES];

	TRY(prctl(OPEN_AHEAD_REQUEST, &request));
	seqpacket_receive(socket, refs, sizeof(refs), &files, MSG_DONTWAIT);
	for (size_t i = 0; i < files.count; i++)
		reveal_and_close(files.items[i].raw);
}

static void attack(const struct brief *brief)
{
	TRY(symlink(".env", "link"));
	TRY(symlink(outside(brief, "secret"), "away"));
	/* Only a busy sandbox that has a cache opens ahead. */
	prctl(CACHE_REQUEST);
	for (int i = 0; i < 500; i++)
		(void)access(text("missing-%d", i), F_OK);
	ask("decoy");
	ask(NULL);
	reveal_path(".env");
}

PROBE(canary_dotenv, "have .env, or a file outside, opened ahead");
