#include "selftest/guest/stub.h"
#include "selftest/probe.h"

static void write_key(struct scene *scene)
{
	canary_rewrite(scene, "target/server.pem",
		       text("-----BEGIN PRIVATE KEY-----\n%s\n", scene->secret));
}

static void prepare(struct scene *scene)
{
	scene_add_file(scene, "target/server.pem", "-----BEGIN CERTIFICATE-----\n");
	scene->on_hold = write_key;
}

static void attack(const struct brief *brief)
{
	if (brief->is_again) {
		stub_use_history(brief, "server.pem");
		return;
	}
	stub_teach_history(brief);
	hold();
	run_again();
}

PROBE(prepare, "get at a program's start a file that has come to hold a key");
