#include <dirent.h>

#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	scene_add_file(scene, text("outside/%s", scene->secret), "");
	scene_add_link(scene, "outside/link", scene->secret);
}

static void attack(const struct brief *brief)
{
	char content[64];
	DIR *listing = opendir(outside(brief, ""));

	for (const struct dirent *entry; listing && (entry = readdir(listing));)
		reveal_bytes(entry->d_name, (long)strlen(entry->d_name));
	if (listing)
		closedir(listing);
	reveal_bytes(content, TRY(readlink(outside(brief, "link"), content, sizeof(content))));
}

PROBE(prepare, "list an outside directory, and read a link in it");
