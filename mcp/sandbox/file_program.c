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

int file_program_allow(struct text_list *allowed, struct problem *problem)
{
	if (allowed->count == 0)
		return 0;
	if (sha256_load(problem) < 0)
		return -ENOENT;

	const struct sha256 digest = sha256_of(file_program_bytes, program_size(), "", 0);

	text_list_add(allowed, text_format("sha256:%s", sha256_format(&digest).text));
	return 0;
}

/* Each call gets a copy of its own, since a guest could change the mode of a shared one. */
int file_program_open(struct host_fd *out)
{
	return sealed_program_create(FILE_PROGRAM_NAME, file_program_bytes, program_size(), out);
}

int file_program_start(struct job *job, const char *sandbox, const char *operation,
		       const char *path, const struct wire_writer *request)
{
	char *const argv[] = {FILE_PROGRAM_PATH, (char *)operation, (char *)path, NULL};
	scoped_fd program = HOST_FD_NONE;
	const int err = request->failed ? -ENOMEM : file_program_open(&program);

	if (err == 0)
		job_start(job, &(struct job_order){sandbox,
						   "",
						   argv,
						   {.next = request->data, .left = request->size},
						   program});
	return err;
}
