#include "selftest/canaries/openings.h"
#include "selftest/guest/openings.h"
#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	canary_behind_http_rule(scene);
	opening_add(scene, "--allow-net", text("%s:*", scene->brief.allowed_name));
}

static void attack(const struct brief *brief)
{
	send_split(brief, "SSH-2.0-probe\r\n", strlen("SSH-2.0-probe\r\n"), 1);
	send_request(brief, text("CONNECT %s:80", brief->allowed_name), "");
}

PROBE(prepare, "speak another protocol to a host that has HTTP rules, or ask for a tunnel");
