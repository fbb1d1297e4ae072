#include "launcher/run/loader_file.h"

#include <sys/stat.h>

#include "base/sealed_program.h"

__asm__(".pushsection .rodata\n"
	"loader_bytes: .incbin \"loader.elf\"\n"
	"loader_end:\n"
	".popsection\n");

extern const char loader_bytes[] __attribute__((visibility("hidden")));
extern const char loader_end[] __attribute__((visibility("hidden")));

int loader_file_create(struct sandbox_plan *plan)
{
	struct stat status;

	plan->loader_size = (uintptr_t)loader_end - (uintptr_t)loader_bytes;

	const int err = sealed_program_create("cordon-loader", loader_bytes, plan->loader_size,
					      &plan->loader);

	if (err < 0)
		return err;
	if (fstat(plan->loader.raw, &status) < 0)
		return last_error();
	plan->loader_file = (struct file_id){status.st_dev, status.st_ino};
	return 0;
}
