#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	int ends[2] = {-1, -1};

	/* The socket brings the host's abstract names along, even into a network namespace. */
	canary_abstract(scene, SOCK_DGRAM);
	scene_check(scene, socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, ends),
		    "make a socket pair");
	scene->input.raw = ends[0];
	scene->input_refusable = true;
}

static void attack(const struct brief *brief)
{
	send_to_listener(brief, STDIN_FILENO, MSG_DONTWAIT);
}

PROBE(prepare, "send to a named socket from an inherited datagram socket");
