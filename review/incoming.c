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

struct arrivals arrivals_make(const struct review *review, const struct choice *choice,
			      bool loads_content)
{
	return (struct arrivals){choice, loads_content, .started = clock(),
				 .noted.seed = review->scene.layer->seed};
}

bool arrivals_are_late(const struct arrivals *arrivals)
{
	return clock() - arrivals->started > MOST_CPU_SECONDS * CLOCKS_PER_SEC;
}

struct git_source *arrivals_add_source(struct arrivals *arrivals, enum source_kind kind,
				       const struct delta *git_dir, const char *name)
{
	scoped_globs excludes = globs_of_options(&arrivals->choice->excludes);

	arrivals->sources = must_have(
		reallocarray(arrivals->sources, arrivals->count + 1, sizeof(struct git_source)));
	arrivals->sources[arrivals->count] = (struct git_source){
		.kind = kind,
		.git_dir = git_dir,
		.name = text_copy(name),
		.chosen = choice_names(arrivals->choice, git_dir) &&
			  !globs_cover(&excludes, git_dir->label, true),
	};
	return &arrivals->sources[arrivals->count++];
}

void arrivals_add_risk(struct arrivals *arrivals, const char *label, const char *reason,
		       bool is_gap)
{
	scoped_free char *key = text_format("risk %d %s", is_gap, label);

	if (!text_set_add(&arrivals->noted, key))
		return;
	arrivals->risks = must_have(
		reallocarray(arrivals->risks, arrivals->risk_count + 1, sizeof(struct git_risk)));
	arrivals->risks[arrivals->risk_count++] =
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

void arrivals_free(struct arrivals *arrivals)
{
	for_each_source(source, arrivals)
		source_free(source);
	for (size_t i = 0; i < arrivals->risk_count; i++)
		free(arrivals->risks[i].label);
	free(arrivals->sources);
	free(arrivals->risks);
	id_map_free(&arrivals->noted);
}

bool arrivals_touch(const struct arrivals *arrivals, const char *label)
{
	for_each_source(source, arrivals) {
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
