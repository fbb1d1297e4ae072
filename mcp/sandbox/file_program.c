#include "mcp/sandbox/file_program.h"

#include "base/sha256.h"
#include "protocol/file_tools.h"

#ifndef MFD_EXEC
#define MFD_EXEC 0x10U
#endif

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
	const int err = host_fd_sealed(FILE_PROGRAM_NAME, MFD_EXEC, file_program_bytes,
				       program_size(), out);

	/* Before Linux 6.3 there is no such flag, and every memfd is executable. */
	return err == -EINVAL ? host_fd_sealed(FILE_PROGRAM_NAME, 0, file_program_bytes,
					       program_size(), out)
			      : err;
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
