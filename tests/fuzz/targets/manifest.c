/*
 * An image's indexes, manifests and configuration. The input is its files, with a NUL after each.
 * The last is index.json, or manifest.json if it is a list. The others are blobs. Since no digest
 * can be guessed, `$0` to `$9` stand for the digits of an earlier file's, and `#0` to `#9` for its
 * size. What precedes the first newline is the tag.
 */
#include <ctype.h>

#include "base/directory.h"
#include "image/manifest.h"
#include "tests/fuzz/target.h"

struct blobs {
	struct digest digests[10];
	size_t sizes[10];
	size_t count;
};

static void expand(const struct blobs *blobs, const char *text, struct wire_writer *out)
{
	wire_reserve(out, 1);
	out->size = 0;
	for (; *text; text++) {
		const size_t index =
			isdigit((unsigned char)text[1]) ? (size_t)(text[1] - '0') : SIZE_MAX;

		if (index >= blobs->count || !strchr("$#", *text))
			wire_put_u8(out, (uint8_t)*text);
		else if (*text++ == '$')
			wire_print(out, "%s", digest_hex(&blobs->digests[index]));
		else
			wire_print(out, "%zu", blobs->sizes[index]);
	}
}

static void lay_out(struct host_fd layout, struct wire_reader in, struct blobs *blobs)
{
	scoped_fd parent = HOST_FD_NONE;
	scoped_fd directory = HOST_FD_NONE;

	REQUIRE(directory_make(layout, "blobs", &parent) == 0);
	REQUIRE(directory_make(parent, "sha256", &directory) == 0);
	while (in.left > 0 && blobs->count < ARRAY_LENGTH(blobs->digests)) {
		scoped_free char *text = fuzz_text(in.next, in.left);
		scoped_writer file = {0};
		struct digest *digest = &blobs->digests[blobs->count];

		wire_get_raw(&in, strlen(text) + (strlen(text) < in.left));
		expand(blobs, text, &file);
		*digest = digest_of(file.data, file.size);
		blobs->sizes[blobs->count++] = file.size;
		if (in.left > 0)
			fuzz_put(directory, digest_hex(digest), file.data, file.size);
		else
			fuzz_put(layout, *text == '[' ? "manifest.json" : "index.json", file.data,
				 file.size);
	}
}

static bool is_there(const struct blobs *blobs, const struct link *link)
{
	for (size_t i = 0; i < blobs->count; i++)
		if (text_equal(blobs->digests[i].text, link->digest.text))
			return link->size < 0 || (size_t)link->size == blobs->sizes[i];
	return false;
}

static void check_accepted(const struct manifest *manifest, const struct blobs *blobs,
			   const struct text_list *variables)
{
	REQUIRE(manifest->levels > 0 && manifest->levels <= MANIFEST_MOST_LEVELS);
	for (size_t i = 0; i < manifest->levels; i++)
		REQUIRE(is_there(blobs, &manifest->chain[i]));
	REQUIRE(is_there(blobs, &manifest->configuration));
	REQUIRE(manifest->layer_count > 0 && manifest->layer_count <= IMAGE_MOST_LAYERS);
	for (size_t i = 0; i < manifest->layer_count; i++)
		REQUIRE(manifest->layers[i].unpacked.text[0]);
	for (size_t i = 0; i < variables->count; i++)
		REQUIRE(variables->items[i][0] != '=' && strchr(variables->items[i], '='));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct wire_reader in = {data, size, false};
	const struct wire_reader first_line = fuzz_take_part(&in, "\n");
	scoped_free char *tag = fuzz_text(first_line.next, first_line.left);
	struct host_fd layout;
	scoped_free char *path = text_copy(fuzz_directory(&layout));
	scoped_free struct manifest *manifest = must_have(calloc(1, sizeof(*manifest)));
	scoped_stamp stamp = {0};
	struct blobs blobs = {0};
	struct problem problem = {0};
	struct source source = {"image", path, *tag ? tag : NULL, false, &stamp, &problem};

	lay_out(layout, in, &blobs);

	int err = manifest_find(&source, manifest);

	if (err == 0)
		err = manifest_configure(&source, manifest, &stamp.variables);
	REQUIRE((err < 0) == (problem.text[0] != '\0'));
	if (err == 0)
		check_accepted(manifest, &blobs, &stamp.variables);
	return 0;
}
