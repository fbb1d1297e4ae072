/* The OCI image specification has the layout, and Docker's image specification 1.3 the archive. */
#include "image/manifest.h"

#include <string.h>

#include "arch/machine.h"
#include "base/scoped.h"

/* Starts zeroed. */
struct choice {
	const json_t *item;
	bool is_ambiguous;
	struct wire_writer tags; /* all that were seen, for a message */
};

static bool is_absent_or(const json_t *object, const char *key, const char *wanted)
{
	const char *value = document_text(object, key);

	return !value || !*value || text_equal(value, wanted);
}

static bool runs_here(const json_t *platform)
{
	return is_absent_or(platform, "os", "linux") &&
	       is_absent_or(platform, "architecture", NATIVE_IMAGE_ARCHITECTURE);
}

/* `12`, `debian:12` and `docker.io/library/debian:12` all mean the last. */
static bool note_tag(struct choice *choice, const char *tag, const char *wanted)
{
	if (!tag)
		return false;
	wire_print(&choice->tags, "%s%s", choice->tags.size ? ", " : "", tag);
	if (!wanted || strlen(wanted) > strlen(tag))
		return false;

	const char *end = tag + strlen(tag) - strlen(wanted);

	return text_equal(end, wanted) && (end == tag || strchr(":/", end[-1]));
}

static void offer(struct choice *choice, const json_t *item, const char *identity)
{
	if (choice->item)
		choice->is_ambiguous |= !json_equal(json_object_get(choice->item, identity),
						    json_object_get(item, identity));
	else
		choice->item = item;
}

static int settle(struct source *source, struct choice *choice)
{
	scoped_writer tags = choice->tags;

	if (choice->item && !choice->is_ambiguous)
		return 0;
	return source_refuse(
		source,
		"matches %s for linux/" NATIVE_IMAGE_ARCHITECTURE "; write PATH:TAG (it has: %.*s)",
		choice->item ? "several images" : "no image", tags.size ? (int)tags.size : 7,
		tags.size ? (const char *)tags.data : "no tags");
}

static int choose_tagged(struct source *source, const json_t *index, struct link *out)
{
	const json_t *list = json_object_get(index, "manifests");
	struct choice choice = {0};

	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *item = json_array_get(list, i);
		const json_t *notes = json_object_get(item, "annotations");
		const char *tag = document_text(notes, "org.opencontainers.image.ref.name");
		const char *name = document_text(notes, "io.containerd.image.name");
		bool is_meant = note_tag(&choice, tag, source->tag) || !source->tag;

		is_meant |= note_tag(&choice, name, source->tag);
		if (is_meant && runs_here(json_object_get(item, "platform")))
			offer(&choice, item, "digest");
	}

	int err = settle(source, &choice);

	return err < 0 ? err : link_of_descriptor(source, choice.item, out);
}

static int choose_platform(struct source *source, const json_t *list, struct link *out)
{
	for (size_t i = 0; i < json_array_size(list); i++)
		if (runs_here(json_object_get(json_array_get(list, i), "platform")))
			return link_of_descriptor(source, json_array_get(list, i), out);
	return source_refuse(source, "has nothing for linux/" NATIVE_IMAGE_ARCHITECTURE
				     "; copy that platform");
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

static int descend(struct source *source, struct document *document, struct manifest *out)
{
	int err = choose_tagged(source, document->json, &out->chain[0]);

	while (err == 0) {
		err = document_read(source, &out->chain[out->levels++], document);

		const json_t *platforms = json_object_get(document->json, "manifests");

		if (err < 0 || !platforms)
			break;
		err = out->levels < MANIFEST_MOST_LEVELS
			      ? choose_platform(source, platforms, &out->chain[out->levels])
			      : source_refuse(source,
					      "nests its indexes too deeply; copy one platform");
	}
	return err;
}

static int find_in_layout(struct source *source, struct manifest *out)
{
	scoped_document document = {0};
	int err =
		document_read(source, &(struct link){.name = "index.json", .size = -1}, &document);

	if (err == 0)
		err = descend(source, &document, out);
	if (err == 0)
		err = link_of_descriptor(source, json_object_get(document.json, "config"),
					 &out->configuration);
	out->digest = document.digest;
	return err < 0 ? err : take_layers(source, json_object_get(document.json, "layers"), out);
}

static int choose_saved(struct source *source, const json_t *list, struct choice *choice)
{
	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *item = json_array_get(list, i);
		const json_t *tags = json_object_get(item, "RepoTags");
		bool is_meant = !source->tag;

		for (size_t j = 0; j < json_array_size(tags); j++)
			is_meant |= note_tag(choice, json_string_value(json_array_get(tags, j)),
					     source->tag);
		if (is_meant)
			offer(choice, item, "Config");
	}
	return settle(source, choice);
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

static int try_member(struct source *source, const char *name)
{
	scoped_member member = MEMBER_NONE;

	return source_open(source, name, &member);
}

int manifest_find(struct source *source, struct manifest *out)
{
	int err = try_member(source, "index.json");

	if (err != -ENOENT)
		return err < 0 ? err : find_in_layout(source, out);
	err = try_member(source, "manifest.json");
	if (err != -ENOENT)
		return err < 0 ? err : find_in_saved(source, out);
	return source_refuse(source, "has neither index.json nor manifest.json; make an image with "
				     "`skopeo copy SOURCE oci:DIR` or `docker save`");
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
	if (!runs_here(document.json))
		return source_refuse(source, "is not for linux/" NATIVE_IMAGE_ARCHITECTURE
					     "; copy that platform");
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
