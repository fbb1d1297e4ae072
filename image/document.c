#include "image/document.h"

#include <inttypes.h>
#include <string.h>

#include "base/scoped.h"
#include "image/limits.h"

const char *document_text(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

int link_of_descriptor(struct source *source, const json_t *descriptor, struct link *out)
{
	const json_t *size = json_object_get(descriptor, "size");

	if (!digest_parse(document_text(descriptor, "digest"), &out->digest) ||
	    !json_is_integer(size) || json_integer_value(size) < 0)
		return source_refuse(source,
				     "refers to a blob without a size and a SHA-256 digest; "
				     "convert it with `skopeo copy`");
	out->size = json_integer_value(size);
	snprintf(out->name, sizeof(out->name), "blobs/sha256/%s", digest_hex(&out->digest));
	return 0;
}

int link_of_name(struct source *source, const char *name, struct link *out)
{
	*out = (struct link){.size = -1};
	if (!name || strlen(name) >= sizeof(out->name))
		return source_refuse(source, "has a malformed manifest.json; save the image again");
	snprintf(out->name, sizeof(out->name), "%s", name);
	return 0;
}

int link_refuse_missing(struct source *source, const struct link *link)
{
	return source_refuse(source, "lacks %s; copy the image again", link->name);
}

int link_open(struct source *source, const struct link *link, struct member *out)
{
	int err = source_open(source, link->name, out);

	return err == -ENOENT ? link_refuse_missing(source, link) : err;
}

int link_check(struct source *source, const struct link *link, struct digest found, uint64_t size)
{
	if (link->size >= 0 && size != (uint64_t)link->size)
		return source_refuse(source,
				     "is damaged or was altered: %s does not have its stated size "
				     "of %" PRId64 " bytes; copy the image again",
				     link->name, link->size);
	if (link->digest.text[0] && !text_equal(link->digest.text, found.text))
		return source_refuse(source,
				     "is damaged or was altered: %s does not match its digest, but "
				     "has %s; copy the image again",
				     link->name, found.text);
	return 0;
}

/* `bytes` has room for one more than the limit. */
static ssize_t read_whole(struct source *source, const struct link *link, char *bytes)
{
	scoped_member member = MEMBER_NONE;
	ssize_t got = source_open(source, link->name, &member);
	size_t size = 0;

	if (got < 0)
		return got;
	do {
		got = member_read(source, &member, bytes + size, IMAGE_MOST_JSON_BYTES + 1 - size);
		size += got > 0 ? (size_t)got : 0;
	} while (got > 0 && size <= IMAGE_MOST_JSON_BYTES);
	if (size > IMAGE_MOST_JSON_BYTES)
		return source_refuse(source, "has more than 4 MiB of JSON in %s; do not use it",
				     link->name);
	return got < 0 ? got : (ssize_t)size;
}

int document_try_read(struct source *source, const struct link *link, struct document *out)
{
	scoped_free char *bytes = must_have(malloc(IMAGE_MOST_JSON_BYTES + 1));
	const ssize_t size = read_whole(source, link, bytes);
	json_error_t error;

	if (size < 0)
		return (int)size;

	struct document document = {*link, digest_of(bytes, (size_t)size), NULL};
	int err = link_check(source, link, document.digest, (uint64_t)size);

	if (err < 0)
		return err;
	document.json = json_loadb(bytes, (size_t)size, JSON_REJECT_DUPLICATES, &error);
	if (!document.json)
		return source_refuse(source, "has malformed JSON in %s: %s; copy the image again",
				     link->name, error.text);
	document_free(out);
	*out = document;
	return 0;
}

int document_read(struct source *source, const struct link *link, struct document *out)
{
	int err = document_try_read(source, link, out);

	return err == -ENOENT ? link_refuse_missing(source, link) : err;
}

void document_free(struct document *document)
{
	json_decref(move_pointer(&document->json));
}
