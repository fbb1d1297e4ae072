#include "mcp/sandbox/file_program.h"

#include "base/sealed_program.h"
#include "base/sha256.h"
#include "protocol/file_tools.h"

__asm__(".pushsection .rodata\n"
	"file_program_bytes: .incbin \"mcp-files\"\n"
	"file_program_end:\n"
	".popsection\n");

extern const char file_program_bytes[] __attribute__((visibility("hidden")));
extern const char file_program_end[] __attribute__((visibility("hidden")));

static size_t program_size(void)
{
	return (uintptr_t)file_program_end - (uintptr_t)file_program_bytes;
}

char *file_program_rule(struct problem *problem)
{
	if (sha256_load(problem) < 0)
		return NULL;

	const struct sha256 digest = sha256_of(file_program_bytes, program_size(), "", 0);

	return text_format("sha256:%s", sha256_format(&digest).text);
}

/* Each call gets a copy of its own, since a guest could change the mode of a shared one. */
static int open_program(struct host_fd *out)
{
	return sealed_program_create(FILE_PROGRAM_NAME, file_program_bytes, program_size(), out);
}

int file_program_start(struct job *job, const char *sandbox, const char *operation,
		       const char *path, const struct wire_writer *request)
{
	char *const argv[] = {FILE_PROGRAM_PATH, (char *)operation, (char *)path, NULL};
	scoped_fd program = HOST_FD_NONE;
	const int err = request->failed ? -ENOMEM : open_program(&program);

	if (err == 0)
		job_start(job, &(struct job_order){sandbox,
						   "",
						   argv,
						   {.next = request->data, .left = request->size},
						   program});
	return err;
}
