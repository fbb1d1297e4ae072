#include "image/runnable.h"

#include "arch/level.h"
#include "arch/machine.h"
#include "image/document.h"

/* Each list holds the starts of media types. */
static const char *const manifest_types[] = {
	"application/vnd.oci.image.manifest.",
	"application/vnd.oci.image.index.",
	"application/vnd.docker.distribution.manifest.",
	NULL,
};
static const char *const configuration_types[] = {
	"application/vnd.oci.image.config.",
	"application/vnd.docker.container.image.",
	"application/octet-stream", /* from early versions of Docker */
	NULL,
};
static const char *const layer_types[] = {
	"application/vnd.oci.image.layer.",
	"application/vnd.docker.image.rootfs.",
	NULL,
};

static bool is_absent_or(const json_t *object, const char *key, const char *wanted)
{
	const char *value = document_text(object, key);

	return !value || !*value || text_equal(value, wanted);
}

static bool is_absent_or_among(const json_t *object, const char *key, const char *const *types)
{
	const char *value = document_text(object, key);

	if (!value || !*value)
		return true;
	for (; *types; types++)
		if (text_starts(value, *types))
			return true;
	return false;
}

static int rank_of_level(int level)
{
	return RANK_BASELINE + level - NATIVE_LOWEST_LEVEL;
}

int runnable_best_rank(void)
{
	return rank_of_level(native_level());
}

int runnable_platform_rank(const json_t *platform)
{
	const char *variant = document_text(platform, "variant");

	if (!json_is_object(platform))
		return RANK_UNKNOWN;
	if (!is_absent_or(platform, "os", "linux") ||
	    !is_absent_or(platform, "architecture", NATIVE_IMAGE_ARCHITECTURE))
		return RANK_NONE;
	if (!variant || !*variant)
		return RANK_BASELINE;
	for (int level = NATIVE_LOWEST_LEVEL; level_name(level); level++)
		if (text_equal(variant, level_name(level)))
			return level <= native_level() ? rank_of_level(level) : RANK_NONE;
	return RANK_UNKNOWN;
}

/*
 * BuildKit and containerd mark what only refers to an image with an annotation each. Some tools
 * give an image its configuration's type as its `artifactType`.
 */
int runnable_rank(const json_t *descriptor)
{
	const json_t *notes = json_object_get(descriptor, "annotations");

	if (json_object_get(notes, "vnd.docker.reference.type") ||
	    json_object_get(notes, "io.containerd.manifest.subject") ||
	    !is_absent_or_among(descriptor, "mediaType", manifest_types) ||
	    !is_absent_or_among(descriptor, "artifactType", configuration_types))
		return RANK_NONE;
	return runnable_platform_rank(json_object_get(descriptor, "platform"));
}

/* Older attestations and signatures pose as images, and only their layers' types differ. */
bool runnable_is_image(const json_t *manifest)
{
	const json_t *layers = json_object_get(manifest, "layers");

	if (!is_absent_or_among(manifest, "artifactType", configuration_types) ||
	    !is_absent_or_among(json_object_get(manifest, "config"), "mediaType",
				configuration_types))
		return false;
	for (size_t i = 0; i < json_array_size(layers); i++)
		if (is_absent_or_among(json_array_get(layers, i), "mediaType", layer_types))
			return true;
	return json_array_size(layers) == 0;
}
