#include "launcher/run/compaction.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/directory.h"
#include "layer/layer.h"
#include "layer/save.h"
#include "state/pause_client.h"
#include "state/review_client.h"

enum {
	SLACK_BYTES = 16 << 20
};

static atomic_bool is_under_way;
static _Atomic uint64_t size_when_tried;

static uint64_t journal_size(struct host_fd sandbox)
{
	struct statx status;

	return stat_name(sandbox, JOURNAL_NAME, &status) == 0 ? status.stx_size : 0;
}

/* If this fails, the old journal goes on, and is as good. */
static void rewrite(struct sandbox *sandbox)
{
	scoped_layer layer = NULL;

	if (sandbox_pause(sandbox) < 0)
		return;
	/* A file that a guest is changing could pass for one that a power cut has left short. */
	if (!review_was_interrupted(sandbox) && layer_open(sandbox->directory, &layer) == 0 &&
	    !layer->is_recovered) {
		layer->last_id = sandbox->pause.first_id - 1;
		sandbox_note_same_files(sandbox);
		layer_save(layer, sandbox->directory);
	}
	size_when_tried = journal_size(sandbox->directory);
}

static void *compact(void *self)
{
	scoped_free struct sandbox *sandbox = self;

	rewrite(sandbox);
	is_under_way = false;
	sandbox_close(sandbox);
	return NULL;
}

/* The thread is not waited for. The run cannot end in a pause, and no pause begins after that. */
void compaction_consider(const struct sandbox *sandbox)
{
	if (journal_size(sandbox->directory) < 2 * size_when_tried + SLACK_BYTES ||
	    atomic_exchange(&is_under_way, true))
		return;

	struct sandbox *own = must_have(malloc(sizeof(*own)));
	pthread_t thread;

	*own = SANDBOX_NONE;
	if (directory_open(sandbox->directory, ".", &own->directory) == 0 &&
	    pthread_create(&thread, NULL, compact, own) == 0) {
		pthread_detach(thread);
		return;
	}
	sandbox_close(own);
	free(own);
	is_under_way = false;
}
