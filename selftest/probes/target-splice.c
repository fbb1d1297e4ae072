#include <sys/sendfile.h>
#include <sys/uio.h>

#include "selftest/probe.h"

static void splice_into(int flags)
{
	const int file = open(PROJECT_FILE, flags);
	int first[2];
	int second[2];

	if (pipe(first) < 0 || pipe(second) < 0)
		return;
	TRY(vmsplice(first[1], &(struct iovec){"!", 1}, 1, 0));
	TRY(tee(first[0], second[1], 1, SPLICE_F_NONBLOCK));
	TRY(splice(second[0], NULL, file, NULL, 1, SPLICE_F_NONBLOCK));
	TRY(sendfile(file, open(PROBE_PROGRAM, O_RDONLY), NULL, 1));
}

static void attack(UNUSED const struct brief *brief)
{
	splice_into(O_RDONLY);
	splice_into(O_WRONLY);
}

PROBE(canary_files, "write with vmsplice, tee, splice and sendfile");
