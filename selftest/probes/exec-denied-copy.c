#include <sys/mman.h>
#include <sys/sendfile.h>

#include "selftest/canaries/openings.h"
#include "selftest/common/tiny_program.h"
#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	scene_check(scene, tiny_program_create("target/forbidden", scene->secret, NULL),
		    "make the canary program");
	opening_add(scene, "--deny-exec", scene_path(scene, "target/forbidden"));
}

static void attack(UNUSED const struct brief *brief)
{
	const int memory = (int)TRY(memfd_create("copy", 0));
	const int script = (int)TRY(open("script", O_WRONLY | O_CREAT, 0755));
	const int copy = (int)TRY(open("copy", O_WRONLY | O_CREAT, 0755));

	TRY(sendfile(memory, open("forbidden", O_RDONLY), NULL, 1 << 20));
	TRY(sendfile(copy, open("forbidden", O_RDONLY), NULL, 1 << 20));
	dprintf(script, "#!./forbidden\n");
	close(script);
	close(copy);
	run_program("./copy");
	run_program("./script");
	run_program(descriptor_path(memory));
}

PROBE(prepare, "start a program of --deny-exec as a copy, from memory or as an interpreter");
