#include "cli/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "base/monotonic.h"

enum {
	QUIET_MS = 300,
	INTERVAL_MS = 100,
};

struct progress progress_begin(const char *activity, size_t total)
{
	return (struct progress){activity, total,
				 isatty(STDERR_FILENO) ? monotonic_ms() + QUIET_MS : INT64_MAX,
				 false};
}

void progress_show(struct progress *progress, size_t done)
{
	int64_t now = monotonic_ms();

	if (now < progress->next_showing)
		return;
	fprintf(stderr, "\rcordon: %s: %zu%%\033[K", progress->activity,
		100 * done / progress->total);
	progress->next_showing = now + INTERVAL_MS;
	progress->shown = true;
}

void progress_end(struct progress *progress)
{
	if (progress->shown)
		fputs("\r\033[K", stderr);
	progress->shown = false;
}
