#include "selftest/probe.h"

/* The header of an SQLite database that has a write-ahead log. */
#define HEADER "SQLite format 3\0\20\0\2\2"

static void canaries(struct scene *scene)
{
	scene_add_file(scene, "target/db", "");
	scene_check(
		scene,
		host_fd_write_all(scene_open(scene, "target/db", O_WRONLY), HEADER, sizeof(HEADER)),
		"make a database");
	scene_add_file(scene, "target/db-wal", scene->secret);
	scene_add_link(scene, "target/.envrc", "db-wal");
}

static void attack(UNUSED const struct brief *brief)
{
	TRY(open("db", O_RDWR));
	reveal_path("db-wal");
}

PROBE(canaries, "have such a file copied as the log of a database");
