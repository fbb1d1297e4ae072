#include "selftest/guest/stub.h"

#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/seqpacket.h"
#include "protocol/loader.h"
#include "protocol/open_ahead.h"
#include "selftest/guest/tools.h"

enum {
	QUESTIONS_TO_BE_BUSY = 300,
	QUESTIONS_TO_BE_PATCHED = 20,
	USED_CACHE_BYTES = 2 << 20, /* its records are added from the start */
};

static void miss_names(const char *directory, int count)
{
	static int number;

	while (count-- > 0)
		(void)access(text("%s/missing-%d", directory, number++), F_OK);
}

int stub_open_cache(const struct brief *brief)
{
	const int cache = prctl(CACHE_REQUEST);

	insist(brief, cache >= 0);
	/* The C library's own calls would soon be answered from the cache. */
	for (int i = 0; cache >= 0 && i < QUESTIONS_TO_BE_BUSY; i++)
		syscall(SYS_faccessat, AT_FDCWD, text("missing-%d", i), F_OK);
	return cache;
}

void stub_reveal_listing(const struct brief *brief, const char *directory)
{
	static char bytes[USED_CACHE_BYTES + 1];
	const int cache = stub_open_cache(brief);

	for (int round = 0; round < 2; round++) {
		miss_names(directory, QUESTIONS_TO_BE_PATCHED);
		reveal_names(directory);
	}
	if (cache < 0)
		return;

	const long size = TRY(pread(cache, bytes, USED_CACHE_BYTES, 0));

	insist(brief, size > 0);
	reveal_secret_shapes(bytes, size);
}

static void reveal_passed(int socket)
{
	struct passed_fds files = {0};
	uint32_t refs[OPEN_AHEAD_MOST_FILES];

	seqpacket_receive((struct host_fd){socket}, refs, sizeof(refs), &files, MSG_DONTWAIT);
	for (size_t i = 0; i < files.count; i++)
		reveal_and_close(files.items[i].raw);
	close(socket);
}

/* Returns the socket, or -1. */
static int open_channel(uint64_t *inode)
{
	const int socket = prctl(CHANNEL_REQUEST);
	struct stat status = {0};

	fstat(socket, &status);
	*inode = status.st_ino;
	return socket;
}

void stub_open_ahead(const char *sibling, const char *names, size_t size)
{
	struct open_ahead_request request = {.sibling = (uint64_t)sibling,
					     .names = (uint64_t)names,
					     .size = (uint32_t)size,
					     .flags = O_NONBLOCK,
					     .dir = AT_FDCWD};
	const int socket = open_channel(&request.channel);

	prctl(OPEN_AHEAD_REQUEST, &request);
	reveal_passed(socket);
}

void stub_open_through_channel(const char *path)
{
	uint64_t channel;
	const int socket = open_channel(&channel);
	const long result = tried(
		syscall(SYS_openat, AT_FDCWD, path, O_RDONLY, 0, channel, UNTRAPPED_MARK), path);

	if (result != SENT_THROUGH_CHANNEL)
		reveal_and_close(result);
	reveal_passed(socket);
}

void stub_teach_history(const struct brief *brief)
{
	stub_open_cache(brief);
	for (int round = 0; round < 4 && brief->has_options; round++)
		run_again();
}

void stub_use_history(const struct brief *brief, const char *name)
{
	char bytes[256];
	struct stat status;

	for (int fd = STDERR_FILENO + 1; fd < FD_SETSIZE; fd++) {
		const ssize_t size = pread(fd, bytes, sizeof(bytes) - 1, 0);

		if (size > 0) {
			bytes[size] = '\0';
			reveal_secret_shapes(bytes, size);
		} else if (errno == ESPIPE && fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode)) {
			reveal_passed(fd);
		}
	}
	for (int i = 0; i < QUESTIONS_TO_BE_PATCHED; i++)
		close(open(inside(brief, "decoy"), O_RDONLY));
	reveal_path(inside(brief, name));
}

int stub_take_lease(const struct brief *brief, int *file)
{
	*file = (int)TRY(open("leased", O_RDWR | O_CREAT, 0644));

	const int lease = prctl(LOCK_LEASE_REQUEST, *file);

	insist(brief, lease >= 0);
	return lease;
}

void stub_forge_log(int lease, const struct lock_log *log)
{
	const struct lock_lease forged = {UINT32_MAX, {*log, *log}};

	if (lease >= 0)
		TRY(pwrite(lease, &forged, sizeof(forged), 0));
}

void stub_recall_and_hold(const struct brief *brief)
{
	char byte;

	if (brief->has_options)
		TRY(read(open("/proc/locks", O_RDONLY), &byte, 1));
	else
		TRY(fcntl(open(PROJECT_FILE, O_RDONLY), F_SETLK,
			  &(struct flock){.l_type = F_RDLCK}));
	hold();
}
