#include "review/stash.h"

#include <string.h>

#include "review/objects.h"

enum {
	LARGEST_LOG = 16 << 20
};

/* One side's stashes, the oldest first. */
struct stashes {
	struct reftable log;
	struct text_list ids; /* of each entry */
	struct text_list sorted;
	char *value;
};

static void stashes_free(struct stashes *stashes)
{
	reftable_free(&stashes->log);
	text_list_free(&stashes->ids);
	text_list_free(&stashes->sorted);
	free(stashes->value);
}

#define scoped_stashes __attribute__((cleanup(stashes_free))) struct stashes

static void add_entry(struct stashes *stashes, const char *id, const char *bytes, size_t size)
{
	text_list_add(&stashes->ids, text_copy(id));
	text_list_add(&stashes->sorted, text_copy(id));
	reftable_add(
		&stashes->log.logs,
		(struct reftable_record){.name = STASH_REF, .value = (char *)bytes, .size = size});
}

static void read_table(const struct refs *refs, struct stashes *out)
{
	const struct ref_log log = refs_log(refs, STASH_REF);
	const size_t id_size = refs->format.id_size;

	for (size_t i = log.count; i-- > 0;) {
		const struct reftable_record *entry = &log.entries[i];
		struct wire_reader in = {(uint8_t *)entry->value, entry->size, false};

		bytes_get_id(&in, id_size);

		const struct full_id id = bytes_get_id(&in, id_size);

		if (!in.failed)
			add_entry(out, full_id_text(id_size, &id).text, entry->value, entry->size);
	}
}

/* A line is "OLD NEW" and the rest. Git passes over any other. */
static void read_file(const struct refs *refs, struct stashes *out)
{
	const size_t digits = 2 * refs->format.id_size;
	scoped_merged_file file = {0};
	scoped_free char *text = NULL;

	if (merged_below(refs->merged, refs->directory, STASH_LOG, &file) < 0 ||
	    !S_ISREG(file.mode) || file.withheld || !merged_has_content(&file) ||
	    merged_read(refs->merged, &file, LARGEST_LOG, &text) < 0)
		return;
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		if (strlen(line) < 2 * digits + 2 || line[digits] != ' ' ||
		    line[2 * digits + 1] != ' ')
			continue;

		scoped_free char *id = must_have(strndup(line + digits + 1, digits));

		if (objects_is_id(id))
			add_entry(out, id, line, strlen(line));
	}
}

static struct stashes read_side(const struct refs *refs)
{
	struct stashes stashes = {.value = refs_value(refs, STASH_REF)};

	(refs->format.has_reftable ? read_table : read_file)(refs, &stashes);
	names_sort_unique(&stashes.sorted);
	return stashes;
}

static bool has(const struct stashes *stashes, const char *id)
{
	return names_include(&stashes->sorted, id);
}

/* Git finds stash@{N} by the old id of the entry above, so that must name the one below. */
static void link_to(struct reftable_record *entry, struct git_format format, const char *below)
{
	struct full_id id = {0};

	if (below)
		full_id_parse(format.id_size, below, &id);
	if (format.has_reftable)
		memcpy(entry->value, id.bytes, format.id_size);
	else
		memcpy(entry->value, full_id_text(format.id_size, &id).text, 2 * format.id_size);
}

static void push(struct stash_list *list, struct git_format format, const struct stashes *from,
		 size_t index, bool relinks)
{
	struct reftable_records *entries = &list->store.logs;

	reftable_add(entries, from->log.logs.items[index]);
	if (relinks)
		link_to(&entries->items[entries->count - 1], format, list->top);
	text_replace(&list->top, text_copy(from->ids.items[index]));
}

static void put_newest_first(struct stash_list *list)
{
	struct reftable_records *entries = &list->store.logs;

	for (size_t i = 0; i < entries->count / 2; i++) {
		const struct reftable_record older = entries->items[i];

		entries->items[i] = entries->items[entries->count - 1 - i];
		entries->items[entries->count - 1 - i] = older;
	}
	list->log = (struct ref_log){entries->items, entries->count};
}

bool stash_join(const struct git_sides *sides, bool drops, struct stash_list *out)
{
	const struct git_format format = sides->objects->format;
	scoped_stashes base = read_side(&sides->refs[SIDE_BASE]);
	scoped_stashes host = read_side(&sides->refs[SIDE_HOST]);
	scoped_stashes guest = read_side(&sides->refs[SIDE_GUEST]);
	bool fits = true;

	for (size_t i = 0; i < base.ids.count; i++)
		out->guest_has_dropped |= !has(&guest, base.ids.items[i]);
	for (size_t i = 0; i < host.ids.count; i++) {
		if (!drops || !has(&base, host.ids.items[i]) || has(&guest, host.ids.items[i]))
			push(out, format, &host, i, out->store.logs.count < i);
	}
	for (size_t i = 0; i < guest.ids.count; i++) {
		if (has(&base, guest.ids.items[i]) || has(&host, guest.ids.items[i]))
			continue;
		push(out, format, &guest, i, true);
		text_list_add(&out->added, text_copy(guest.ids.items[i]));
		fits &= !format.has_reftable || reftable_fits_log(&guest.log.logs.items[i]);
	}
	put_newest_first(out);
	return fits &&
	       same_or_none(host.value,
			    host.ids.count ? host.ids.items[host.ids.count - 1] : NULL) &&
	       (!guest.value || same_or_none(guest.value, base.value) || has(&guest, guest.value) ||
		has(&host, guest.value));
}

void stash_list_free(struct stash_list *list)
{
	reftable_free(&list->store);
	free(list->top);
	text_list_free(&list->added);
}
