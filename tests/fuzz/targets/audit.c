/* An audit log, through each form of `cordon audit show`. A broken chain stops none of them. */
#include <sys/mman.h>
#include <unistd.h>

#include "audit/show/show.h"
#include "base/escape.h"
#include "tests/fuzz/target.h"

/* The fuzzer could hardly find a line's ending by itself. */
static void write_log(struct host_fd file, const uint8_t *data, size_t size)
{
	scoped_writer log = {0};

	for (size_t i = 0; i < size; i++) {
		if (data[i] == '\n')
			wire_print(&log, AUDIT_HASH_OPENS "%064d" AUDIT_HASH_CLOSES, 0);
		wire_put_u8(&log, data[i]);
	}
	REQUIRE(host_fd_write_all(file, log.data, log.size) == 0);
	REQUIRE(lseek(file.raw, 0, SEEK_SET) == 0);
}

static char *render(const struct story *story, void (*show)(const struct story *, FILE *))
{
	char *text = NULL;
	size_t size = 0;
	FILE *out = must_have(open_memstream(&text, &size));

	show(story, out);
	REQUIRE(fclose(out) == 0);

	scoped_free char *escaped = escape_lines(text, size);

	REQUIRE(text_equal(escaped, text));
	return text;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	scoped_fd file = {memfd_create("log", MFD_CLOEXEC)};
	scoped_story story = {.reader = {.file = file}};
	struct problem problem = {0};

	REQUIRE(sha256_load(&problem) == 0);
	write_log(file, data, size);
	if (story_read(&story, "log", &problem) < 0)
		return 0;

	scoped_writer summary = {0};
	scoped_free char *json = render(&story, show_json);
	json_auto_t *parsed = json_loads(json, 0, NULL);

	REQUIRE(parsed && !strchr(json, '<'));
	free(render(&story, show_text));
	show_summary(&story, &summary);
	return 0;
}
