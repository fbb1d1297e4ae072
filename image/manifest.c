/* The OCI image specification has the layout, and Docker's image specification 1.3 the archive. */
#include "image/manifest.h"

#include <string.h>

#include "arch/level.h"
#include "arch/machine.h"
#include "base/scoped.h"
#include "image/runnable.h"

#define TAG_NOTE "org.opencontainers.image.ref.name"
#define NAME_NOTE "io.containerd.image.name"

/* Starts zeroed. */
struct choice {
	const json_t *item;
	bool is_ambiguous;
	struct wire_writer tags; /* all that were seen, for a message */
};

/* The way from an entry of index.json to an image's manifest. Starts zeroed. */
struct route {
	struct link chain[MANIFEST_MOST_LEVELS];
	size_t levels;
	struct document manifest;
	struct link lacking; /* the first file that was missing on the way */
	bool is_whole;
};

#define scoped_route __attribute__((cleanup(route_free))) struct route

struct search {
	struct source *source;
	size_t reads;
	struct choice choice;
	struct route route; /* of the choice's item */
};

static void route_free(struct route *route)
{
	document_free(&route->manifest);
}

/* `12`, `debian:12` and `docker.io/library/debian:12` all mean the last. */
static bool tag_matches(const char *tag, const char *wanted)
{
	if (!tag || !wanted || strlen(wanted) > strlen(tag))
		return false;

	const char *end = tag + strlen(tag) - strlen(wanted);

	return text_equal(end, wanted) && (end == tag || strchr(":/", end[-1]));
}

static void note_tag(struct choice *choice, const char *tag)
{
	if (tag)
		wire_print(&choice->tags, "%s%s", choice->tags.size ? ", " : "", tag);
}

static int settle(struct source *source, const struct choice *choice)
{
	const struct wire_writer *tags = &choice->tags;

	if (choice->item && !choice->is_ambiguous)
		return 0;
	return source_refuse(
		source,
		"matches %s for linux/" NATIVE_IMAGE_ARCHITECTURE "; write PATH:TAG (it has: %.*s)",
		choice->item ? "several images" : "no image", tags->size ? (int)tags->size : 7,
		tags->size ? (const char *)tags->data : "no tags");
}

static int refuse_platform(struct source *source)
{
	return source_refuse(source,
			     "has no image for linux/" NATIVE_IMAGE_ARCHITECTURE
			     " that this processor runs (up to variant %s); copy that platform",
			     level_name(native_level()));
}

static int try_member(struct source *source, const char *name)
{
	scoped_member member = MEMBER_NONE;

	return source_open(source, name, &member);
}

/* `docker save` keeps a whole index, but only the files of the platforms that were pulled. */
static int excuse_absence(struct route *route, const struct link *link, int err)
{
	if (err == -ENOENT && !route->lacking.name[0])
		route->lacking = *link;
	return err == -ENOENT ? 0 : err;
}

static int arrive(struct source *source, struct document *manifest, size_t levels,
		  struct route *route)
{
	struct link configuration = {0};
	int err = link_of_descriptor(source, json_object_get(manifest->json, "config"),
				     &configuration);

	if (err == 0)
		err = try_member(source, configuration.name);
	if (err < 0)
		return excuse_absence(route, &configuration, err);
	route->manifest = *manifest;
	route->manifest.json = move_pointer(&manifest->json);
	route->levels = levels;
	route->is_whole = true;
	return 0;
}

/* Looks for the best image below a descriptor. To find none is no error. */
static int follow(struct search *search, const json_t *descriptor, size_t level,
		  struct route *route)
{
	struct source *source = search->source;
	scoped_document document = {0};

	if (level == MANIFEST_MOST_LEVELS)
		return source_refuse(source, "nests its indexes too deeply; copy one platform");
	if (++search->reads > IMAGE_MOST_MANIFESTS)
		return source_refuse(source,
				     "has more than %d manifests to choose from; copy one platform",
				     IMAGE_MOST_MANIFESTS);

	int err = link_of_descriptor(source, descriptor, &route->chain[level]);

	if (err == 0)
		err = document_try_read(source, &route->chain[level], &document);
	if (err < 0)
		return excuse_absence(route, &route->chain[level], err);

	const json_t *list = json_object_get(document.json, "manifests");

	if (!list && runnable_is_image(document.json))
		return arrive(source, &document, level + 1, route);
	for (int rank = runnable_best_rank(); rank > RANK_NONE; rank--)
		for (size_t i = 0; i < json_array_size(list) && err == 0 && !route->is_whole; i++)
			if (runnable_rank(json_array_get(list, i)) == rank)
				err = follow(search, json_array_get(list, i), level + 1, route);
	return err;
}

static const char *note_of(const json_t *descriptor, const char *key)
{
	const char *note = document_text(json_object_get(descriptor, "annotations"), key);

	return note && *note ? note : NULL;
}

static bool is_meant(const struct source *source, const json_t *descriptor)
{
	return !source->tag || tag_matches(note_of(descriptor, TAG_NOTE), source->tag) ||
	       tag_matches(note_of(descriptor, NAME_NOTE), source->tag);
}

static bool have_same_note(const json_t *left, const json_t *right, const char *key)
{
	return text_equal(note_of(left, key) ?: "", note_of(right, key) ?: "");
}

/* index.json may itself list the variants of one image, all under the same name. */
static bool is_lower_variant(const json_t *item, const json_t *chosen)
{
	return json_object_get(item, "platform") && runnable_rank(item) < runnable_rank(chosen) &&
	       have_same_note(item, chosen, TAG_NOTE) && have_same_note(item, chosen, NAME_NOTE);
}

static bool end_alike(const struct route *left, const struct route *right)
{
	return left->is_whole && right->is_whole &&
	       text_equal(left->manifest.digest.text, right->manifest.digest.text);
}

/* Entries of index.json must come here with the highest rank first. */
static int consider(struct search *search, const json_t *item)
{
	const json_t *chosen = search->choice.item;
	const bool is_fallback = chosen && is_lower_variant(item, chosen);
	scoped_route route = {0};
	bool is_better = !chosen;

	if ((is_fallback && search->route.is_whole) ||
	    json_equal(json_object_get(item, "digest"), json_object_get(chosen, "digest")))
		return 0;

	int err = follow(search, item, 0, &route);

	if (err < 0 || (!route.is_whole && !route.lacking.name[0]))
		return err;
	if (is_fallback)
		is_better = route.is_whole;
	else if (end_alike(&route, &search->route))
		is_better =
			route.levels > search->route.levels; /* the index may be what is signed */
	else if (chosen)
		search->choice.is_ambiguous = true;
	if (is_better) {
		route_free(&search->route);
		search->route = route;
		search->route.manifest.json = move_pointer(&route.manifest.json);
		search->choice.item = item;
	}
	return 0;
}

static int choose_in_index(struct search *search, const json_t *list)
{
	struct choice *choice = &search->choice;
	bool is_any_meant = false;
	int err = 0;

	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *item = json_array_get(list, i);

		note_tag(choice, note_of(item, TAG_NOTE));
		note_tag(choice, note_of(item, NAME_NOTE));
		is_any_meant |= is_meant(search->source, item);
	}
	for (int rank = runnable_best_rank(); rank > RANK_NONE; rank--)
		for (size_t i = 0; i < json_array_size(list) && err == 0; i++) {
			const json_t *item = json_array_get(list, i);

			if (!choice->is_ambiguous && is_meant(search->source, item) &&
			    runnable_rank(item) == rank)
				err = consider(search, item);
		}
	if (err < 0)
		return err;
	return is_any_meant && !choice->item ? refuse_platform(search->source)
					     : settle(search->source, choice);
}

static int take_layers(struct source *source, const json_t *list, struct manifest *out)
{
	int err = 0;

	out->layer_count = json_array_size(list);
	if (out->layer_count == 0 || out->layer_count > IMAGE_MOST_LAYERS)
		return source_refuse(source, "has %zu layers; make an image with 1 to %d",
				     out->layer_count, IMAGE_MOST_LAYERS);
	for (size_t i = 0; i < out->layer_count && err == 0; i++) {
		const json_t *item = json_array_get(list, i);
		struct link *link = &out->layers[i].link;

		err = json_is_string(item) ? link_of_name(source, json_string_value(item), link)
					   : link_of_descriptor(source, item, link);
	}
	return err;
}

static int take_route(struct source *source, const struct route *route, struct manifest *out)
{
	const json_t *manifest = route->manifest.json;

	if (!route->is_whole)
		return link_refuse_missing(source, &route->lacking);
	memcpy(out->chain, route->chain, sizeof(out->chain));
	out->levels = route->levels;
	out->digest = route->manifest.digest;

	int err = link_of_descriptor(source, json_object_get(manifest, "config"),
				     &out->configuration);

	return err < 0 ? err : take_layers(source, json_object_get(manifest, "layers"), out);
}

static int find_in_layout(struct source *source, struct manifest *out)
{
	scoped_document index = {0};
	struct search search = {.source = source};
	int err = document_read(source, &(struct link){.name = "index.json", .size = -1}, &index);

	if (err == 0)
		err = choose_in_index(&search, json_object_get(index.json, "manifests"));
	if (err == 0)
		err = take_route(source, &search.route, out);
	wire_writer_free(&search.choice.tags);
	route_free(&search.route);
	return err;
}

static int choose_saved(struct source *source, const json_t *list, struct choice *choice)
{
	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *item = json_array_get(list, i);
		const json_t *tags = json_object_get(item, "RepoTags");
		bool is_wanted = !source->tag;

		for (size_t j = 0; j < json_array_size(tags); j++) {
			const char *tag = json_string_value(json_array_get(tags, j));

			note_tag(choice, tag);
			is_wanted |= tag_matches(tag, source->tag);
		}
		if (is_wanted && choice->item)
			choice->is_ambiguous |= !json_equal(json_object_get(choice->item, "Config"),
							    json_object_get(item, "Config"));
		else if (is_wanted)
			choice->item = item;
	}

	int err = settle(source, choice);

	wire_writer_free(&choice->tags);
	return err;
}

/* The only digest in a manifest.json is the configuration's, in the name of its file. */
static int take_saved_configuration(struct source *source, const json_t *item, struct link *out)
{
	int err = link_of_name(source, document_text(item, "Config"), out);
	const char *name = basename(out->name);
	scoped_free char *digest = text_format(
		"%s%.*s", strchr(name, ':') ? "" : "sha256:", (int)strcspn(name, "."), name);

	if (err == 0 && !digest_parse(digest, &out->digest))
		return source_refuse(source,
				     "does not name its configuration by digest; convert it "
				     "with `skopeo copy`");
	return err;
}

static int find_in_saved(struct source *source, struct manifest *out)
{
	scoped_document document = {0};
	struct choice choice = {0};
	int err = document_read(source, &(struct link){.name = "manifest.json", .size = -1},
				&document);

	if (err == 0)
		err = choose_saved(source, document.json, &choice);
	if (err == 0)
		err = take_saved_configuration(source, choice.item, &out->configuration);
	if (err < 0)
		return err;
	out->chain[0] = document.link;
	out->chain[out->levels++].digest = document.digest;
	out->digest = out->configuration.digest;
	return take_layers(source, json_object_get(choice.item, "Layers"), out);
}

int manifest_find(struct source *source, struct manifest *out)
{
	int err = try_member(source, "index.json");

	if (err != -ENOENT)
		return err < 0 ? err : find_in_layout(source, out);
	err = try_member(source, "manifest.json");
	if (err != -ENOENT)
		return err < 0 ? err : find_in_saved(source, out);
	return source_refuse(
		source,
		"has neither index.json nor manifest.json, and no bin, etc or usr at its top; make "
		"an image with `skopeo copy SOURCE oci:DIR`, `docker save` or `tar -C ROOT -c .`");
}

static bool take_unpacked_digests(const json_t *list, struct manifest *manifest)
{
	for (size_t i = 0; i < manifest->layer_count; i++)
		if (!digest_parse(json_string_value(json_array_get(list, i)),
				  &manifest->layers[i].unpacked))
			return false;
	return json_array_size(list) == manifest->layer_count;
}

int manifest_configure(struct source *source, struct manifest *manifest,
		       struct text_list *variables)
{
	scoped_document document = {0};
	int err = document_read(source, &manifest->configuration, &document);
	const json_t *list = json_object_get(json_object_get(document.json, "config"), "Env");

	if (err < 0)
		return err;
	if (runnable_platform_rank(document.json) == RANK_NONE)
		return refuse_platform(source);
	if (!take_unpacked_digests(
		    json_object_get(json_object_get(document.json, "rootfs"), "diff_ids"),
		    manifest))
		return source_refuse(source,
				     "does not state one SHA-256 digest for each layer in its "
				     "configuration; build the image again");
	for (size_t i = 0; i < json_array_size(list); i++) {
		const char *variable = json_string_value(json_array_get(list, i));

		if (variable && variable[0] != '=' && strchr(variable, '='))
			text_list_add(variables, text_copy(variable));
	}
	return 0;
}
