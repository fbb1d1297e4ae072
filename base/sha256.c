#include "base/sha256.h"

#include <string.h>
#include <unistd.h>

#include "base/sha256_engine.h"

static const char digits[] = "0123456789abcdef";

static const struct sha256_engine *engine;

int sha256_load(struct problem *problem)
{
	if (!engine)
		engine = sha256_engine_load(problem);
	return engine ? 0 : -ENOENT;
}

static struct sha256 finish(void *context)
{
	struct sha256 digest;

	engine->finish(context, digest.bytes);
	return digest;
}

struct sha256 sha256_of(const void *first, size_t first_size, const void *second,
			size_t second_size)
{
	void *context = engine->begin();

	engine->add(context, first, first_size);
	engine->add(context, second, second_size);
	return finish(context);
}

int sha256_of_file(struct host_fd file, uint64_t limit, struct sha256 *out)
{
	void *context = engine->begin();
	char piece[65536];
	uint64_t done = 0;
	long size = 1;

	while (size > 0 && done <= limit) {
		size = checked(pread(file.raw, piece, sizeof(piece), (off_t)done));
		if (size > 0) {
			engine->add(context, piece, (size_t)size);
			done += (uint64_t)size;
		}
	}
	*out = finish(context);
	return size > 0 ? -EFBIG : (int)size;
}

struct sha256_text sha256_format(const struct sha256 *digest)
{
	struct sha256_text spelled = {0};

	for (size_t i = 0; i < sizeof(digest->bytes); i++) {
		spelled.text[2 * i] = digits[digest->bytes[i] >> 4];
		spelled.text[2 * i + 1] = digits[digest->bytes[i] & 15];
	}
	return spelled;
}

bool sha256_parse(const char *text, struct sha256 *out)
{
	const size_t length = 2 * sizeof(out->bytes);

	if (strspn(text, "0123456789abcdefABCDEF") != length || text[length])
		return false;
	for (size_t i = 0; i < length; i++)
		out->bytes[i / 2] = (uint8_t)((i % 2 ? out->bytes[i / 2] << 4 : 0) |
					      (strchr(digits, text[i] | 0x20) - digits));
	return true;
}
