#include "review/incoming.h"

#include <string.h>

#include "base/glob.h"
#include "base/path.h"
#include "review/checkout.h"

enum {
	MOST_CPU_SECONDS = 60
};

static struct file_id key_of(const git_oid *id)
{
	struct file_id key;

	memcpy(&key, id->id, sizeof(key));
	return key;
}

bool id_set_has(const struct id_map *set, const git_oid *id)
{
	return id_map_get(set, key_of(id)) != NULL;
}

bool id_set_add(struct id_map *set, const git_oid *id)
{
	if (id_set_has(set, id))
		return false;
	if (id_map_put(set, key_of(id), set) < 0)
		must_have(NULL);
	return true;
}

/* By a strong hash, since a guest could hide a change behind a collision. */
bool text_set_add(struct id_map *set, const char *text)
{
	git_oid id;

	git_library_start();
	return git_odb_hash(&id, text, strlen(text), GIT_OBJECT_BLOB) < 0 || id_set_add(set, &id);
}

struct incoming incoming_make(const struct review *review, const struct choice *choice,
			      bool loads_content)
{
	return (struct incoming){choice, loads_content, .started = clock(),
				 .noted.seed = review->merged.layer->seed};
}

bool incoming_is_late(const struct incoming *incoming)
{
	return clock() - incoming->started > MOST_CPU_SECONDS * CLOCKS_PER_SEC;
}

struct git_source *incoming_add_source(struct incoming *incoming, enum source_kind kind,
				       const struct delta *git_dir, const char *name)
{
	scoped_globs excludes = globs_of_options(&incoming->choice->excludes);

	incoming->sources = must_have(
		reallocarray(incoming->sources, incoming->count + 1, sizeof(struct git_source)));
	incoming->sources[incoming->count] = (struct git_source){
		.kind = kind,
		.git_dir = git_dir,
		.name = text_copy(name),
		.chosen = choice_names(incoming->choice, git_dir) &&
			  !globs_cover(&excludes, git_dir->label, true),
	};
	return &incoming->sources[incoming->count++];
}

void incoming_add_risk(struct incoming *incoming, const char *label, const char *reason,
		       bool is_gap)
{
	scoped_free char *key = text_format("risk %d %s", is_gap, label);

	if (!text_set_add(&incoming->noted, key))
		return;
	incoming->risks = must_have(
		reallocarray(incoming->risks, incoming->risk_count + 1, sizeof(struct git_risk)));
	incoming->risks[incoming->risk_count++] =
		(struct git_risk){text_copy(label), reason, is_gap};
}

static void source_free(struct git_source *source)
{
	for_each_change(change, source) {
		free(change->label);
		free(change->before.bytes);
		free(change->after.bytes);
	}
	free(source->changes);
	free(source->name);
	free(source->value);
	free(source->old_value);
	free(source->author);
	free(source->message);
}

void incoming_free(struct incoming *incoming)
{
	for_each_source(source, incoming)
		source_free(source);
	for (size_t i = 0; i < incoming->risk_count; i++)
		free(incoming->risks[i].label);
	free(incoming->sources);
	free(incoming->risks);
	id_map_free(&incoming->noted);
}

bool incoming_touches(const struct incoming *incoming, const char *label)
{
	for_each_source(source, incoming) {
		for_each_change(change, source) {
			if (path_within(change->label, label))
				return true;
		}
	}
	return false;
}

char git_change_status(const struct git_change *change)
{
	if (!change->before.mode || !change->after.mode)
		return change->after.mode ? 'A' : 'D';
	return (change->before.mode ^ change->after.mode) & S_IFMT ? 'T' : 'M';
}
