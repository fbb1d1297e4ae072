/*
 * Usage: verdicts COUNT FILE...
 * Prints what the HTTP reader makes of each file, and of COUNT mutants of them. The
 * mutants are the same in every run, so two builds can be compared line by line.
 */
#include <stdio.h>
#include <string.h>

#include "base/escape.h"
#include "base/scoped.h"
#include "base/text.h"
#include "tests/unit/support_http.h"

enum {
	MOST_BYTES = 4096,
	MOST_EDITS = 4,
};

struct sample {
	uint8_t bytes[MOST_BYTES];
	size_t size;
};

static const char *const insertions[] = {
	"\r\n",
	"\n",
	"\r",
	" ",
	"\t",
	":",
	",",
	";",
	"\"",
	"0",
	"ffffffff",
	"99999999",
	"chunked",
	"close",
	"Content-Length: 2\r\n",
	"Content-Length:",
	"Transfer-Encoding: chunked\r\n",
	"Transfer-Encoding:",
	"Connection: upgrade\r\nUpgrade: x\r\n",
	"Connection: close\r\n",
	"Proxy-Connection:",
	"Upgrade:",
	"A:\r\n",
	"0\r\n\r\n",
	"CONNECT ",
	"HTTP/1.0 ",
	"HTTP/1.1 101 \r\n",
};

static size_t below(size_t limit)
{
	static unsigned short seed[3];

	return (size_t)nrand48(seed) % limit;
}

/* A fault in a line of its own gets further than one in the middle of a word. */
static size_t choose_place(const struct sample *sample)
{
	const size_t at = below(sample->size + 1);
	const uint8_t *end = below(2) ? memrchr(sample->bytes, '\n', at) : NULL;

	return end ? (size_t)(end - sample->bytes) + 1 : at;
}

static void edit(struct sample *sample)
{
	const size_t at = choose_place(sample);
	const size_t cut = below(3) == 0 ? below(sample->size - at + 1) % 8 : 0;
	const char byte = (char)below(256);
	const char *text = below(4) ? insertions[below(ARRAY_LENGTH(insertions))] : NULL;
	const size_t size = text ? strlen(text) : below(2);

	if (sample->size + size > MOST_BYTES)
		return;
	memmove(sample->bytes + at + size, sample->bytes + at + cut, sample->size - at - cut);
	memcpy(sample->bytes + at, text ? text : &byte, size);
	sample->size += size - cut;
}

static void print_verdicts(const struct sample *sample)
{
	const struct span input = {sample->bytes, sample->size};
	const size_t piece = 1 + below(9);

	for (enum http_kind kind = HTTP_KIND_REQUEST; kind <= HTTP_KIND_REPLY; kind++) {
		scoped_free char *whole = http_transcript(kind, input, SIZE_MAX);
		scoped_free char *in_pieces = http_transcript(kind, input, piece);
		scoped_free char *line = escape_text(whole);

		printf("%s\t", line);
		if (!text_equal(whole, in_pieces)) {
			fprintf(stderr, "the verdict differs in pieces of %zu: %s\n", piece, line);
			exit(1);
		}
	}
	putchar('\n');
}

/* The first byte of a fuzzer's input is no part of the message. */
static struct sample read_sample(const char *path)
{
	struct sample sample = {0};
	FILE *file = must_have(fopen(path, "r"));

	if (fgetc(file) != EOF)
		sample.size = fread(sample.bytes, 1, sizeof(sample.bytes), file);
	fclose(file);
	return sample;
}

int main(int count, char **arguments)
{
	if (count < 3)
		return 2;

	const long mutants = strtol(arguments[1], NULL, 10) / (count - 2);

	for (int i = 2; i < count; i++) {
		const struct sample original = read_sample(arguments[i]);

		print_verdicts(&original);
		for (long made = 0; made < mutants; made++) {
			struct sample sample = original;

			for (size_t edits = 1 + below(MOST_EDITS); edits > 0; edits--)
				edit(&sample);
			print_verdicts(&sample);
		}
	}
	return 0;
}
