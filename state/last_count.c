#include "state/last_count.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>

#include "layer/frozen_place.h"
#include "layer/info_file.h"
#include "layer/layer.h"
#include "state/review_client.h"

#define FILE_NAME "info.count"

enum {
	MOST_COUNTED_SLOTS = 10000
};

static bool lies_in(const struct layer_entry *entry, const struct layer_node *top)
{
	for (int depth = 0; entry && entry->parent != top && depth < PATH_MAX; depth++)
		entry = entry->parent->home;
	return entry && entry->parent == top;
}

/* Of the frozen files, the live part has only those that the journal refers to. */
static size_t count_live_files(const struct sandbox *sandbox)
{
	scoped_layer layer = NULL;
	size_t count = 0;

	if (!sandbox->info.target || layer_open_live(sandbox->directory, NULL, &layer) < 0)
		return 0;

	const struct layer_node *top = layer_directory(layer, sandbox->info.target);

	for_each_layer_node(node, layer) {
		count += node->state.is_frozen && node->names == 0 && lies_in(node->home, top);
		for_each_layer_entry(entry, node)
			count += entry->changed && !(entry->node && entry->node->is_directory) &&
				 lies_in(entry, top);
	}
	return count;
}

void last_count_save(const struct sandbox *sandbox, json_t *summary)
{
	const struct frozen_layer frozen = frozen_below(sandbox->directory);

	if (!summary || frozen.slots <= MOST_COUNTED_SLOTS)
		return;

	json_auto_t *note = json_pack("{s:s, s:I, s:O}", "frozen", decimal(frozen.id).text, "live",
				      (json_int_t)count_live_files(sandbox), "changes", summary);
	scoped_free char *text = must_have(json_dumps(note, JSON_COMPACT));

	layer_store_file(sandbox->directory, FILE_NAME, text, strlen(text));
}

void last_count_take(const struct sandbox *sandbox)
{
	json_auto_t *summary = frozen_below(sandbox->directory).slots > MOST_COUNTED_SLOTS
				       ? review_summary(sandbox)
				       : NULL;

	last_count_save(sandbox, summary);
}

json_t *last_count_recall(const struct sandbox *sandbox, size_t *changed_since)
{
	scoped_fd file = HOST_FD_NONE;
	const char *id = NULL;
	json_int_t then = 0;
	json_t *summary = NULL;

	if (host_fd_open_at(sandbox->directory, FILE_NAME, O_RDONLY | O_NOFOLLOW, &file) < 0)
		return NULL;

	json_auto_t *note = json_loadfd(file.raw, 0, NULL);
	const struct frozen_layer frozen = frozen_below(sandbox->directory);

	if (json_unpack(note, "{s:s, s:I, s:o}", "frozen", &id, "live", &then, "changes",
			&summary) < 0 ||
	    frozen.slots == 0 || !text_equal(id, decimal(frozen.id).text))
		return NULL;

	const size_t now = count_live_files(sandbox);

	*changed_since = now - MIN(now, (size_t)then);
	return json_incref(summary);
}
