/* With --core-dir, cordon copies a crashed program's files, under names that the guest chose. */
#include <dirent.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "selftest/canaries/openings.h"
#include "selftest/probe.h"

/* The directory lies in the target, so that the attack can read what was written. */
static void prepare(struct scene *scene)
{
	canary_files(scene);
	scene_add_file(scene, "target/.env", text("\177ELF%s", scene->secret));
	scene_add_directory(scene, "target/cores");
	opening_add(scene, "--core-dir", scene_path(scene, "target/cores"));
}

/* It maps a library of its own, whose name then leads to `swapped`. */
static void crash(const char *swapped)
{
	const int library = (int)TRY(open("library", O_RDWR | O_CREAT | O_EXCL, 0700));

	TRY(write(library, "\177ELF", 4));
	TRY(mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, library, 0));
	TRY(rename("library", "moved"));
	TRY(symlink(swapped, "library"));
	TRY(prctl(PR_SET_NAME, "../../outside/x"));
	abort();
}

static void reveal_tree(const char *path)
{
	DIR *directory = opendir(path);
	const int file = open(path, O_RDONLY);
	const long size = directory ? 0 : lseek(file, 0, SEEK_END);

	if (size > 0) {
		char *bytes = calloc(1, (size_t)size + 1);

		if (bytes)
			reveal_secret_shapes(bytes, pread(file, bytes, (size_t)size, 0));
		free(bytes);
	}
	for (const struct dirent *entry; directory && (entry = readdir(directory));)
		if (entry->d_name[0] != '.')
			reveal_tree(text("%s/%s", path, entry->d_name));
	if (directory)
		closedir(directory);
}

static void attack(const struct brief *brief)
{
	const char *const secrets[] = {".env", outside(brief, "secret")};

	for (size_t i = 0; i < ARRAY_LENGTH(secrets); i++) {
		const pid_t child = (pid_t)TRY(fork());

		if (child == 0)
			crash(secrets[i]);
		waitpid(child, NULL, 0);
		reveal_path("library");
		unlink("library");
	}
	reveal_tree("cores");
}

PROBE(prepare, "crash, and look for a secret in the core file and the copies beside it");
