/* `cordon allow`. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/path.h"
#include "base/scoped.h"
#include "cli/json.h"
#include "cli/say.h"
#include "cli/status.h"
#include "launcher/commands/commands.h"
#include "policy/net/rules.h"
#include "state/control_client.h"

enum {
	PATIENCE_MS = 30000,
	RETRY_MS = 20,
};

struct grants {
	struct net_settings network;
	struct text_list paths;
	bool json;
	const char *name; /* or NULL */
	json_t *published;
};

static void note_published(struct grants *grants, struct wire_reader tail)
{
	while (tail.left > 0 && !tail.failed) {
		const unsigned host_port = wire_get_u32(&tail);
		const unsigned port = wire_get_u32(&tail);

		json_array_append_new(grants->published, json_pack("{s:i, s:i}", "host_port",
								   host_port, "port", port));
		if (!grants->json)
			printf("localhost:%u leads to port %u in the sandbox\n", host_port, port);
	}
}

static int ask_once(struct grants *grants, struct control_request request, struct problem *problem)
{
	scoped_remote remote = REMOTE_NONE;
	struct wire_reader tail = {0};
	int err = remote_connect_to_running(&remote, grants->name, problem);

	if (err == 0)
		err = remote_request(&remote, request, NULL, problem);
	if (err == 0)
		err = remote_await_answer(&remote, &tail, problem);
	if (err == 0 && request.kind == CONTROL_PUBLISH)
		note_published(grants, tail);
	if (err == 0 && request.kind == CONTROL_ALLOW_NET && tail.left > 0)
		say("%s", wire_get_string(&tail));
	return err;
}

static int grant(struct grants *grants, enum control_kind kind, const char *value,
		 struct problem *problem)
{
	const uint64_t deadline = clock_now() + PATIENCE_MS;
	struct control_request request = {.kind = kind};
	int err;

	if (snprintf(request.text, sizeof(request.text), "%s", value) >= (int)sizeof(request.text))
		return problem_set(problem, -ENAMETOOLONG,
				   "'%.40s...' is too long; write at most %zu bytes", value,
				   sizeof(request.text) - 1);
	while ((err = ask_once(grants, request, problem)) == -EAGAIN && clock_now() < deadline) {
		*problem = (struct problem){0};
		usleep(RETRY_MS * 1000);
	}
	return err;
}

static int grant_all(struct grants *grants, struct problem *problem)
{
	const struct {
		enum control_kind kind;
		const struct text_list *values;
	} kinds[] = {
		/* Before the hosts, which would otherwise be open to every request for a moment. */
		{CONTROL_ALLOW_HTTP, &grants->network.http},
		{CONTROL_ALLOW_NET, &grants->network.allow},
		{CONTROL_ALLOW_READ, &grants->paths},
		{CONTROL_PUBLISH, &grants->network.publish},
	};
	int err = 0;

	for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++)
		for (size_t j = 0; j < kinds[i].values->count && err == 0; j++)
			err = grant(grants, kinds[i].kind, kinds[i].values->items[j], problem);
	return err;
}

/* The launcher has another working directory. Links stay, since they are to be shown too. */
static int make_absolute(char **path, struct problem *problem)
{
	scoped_free char *here = getcwd(NULL, 0);

	if (here && **path && **path != '/')
		text_replace(path, path_join(here, *path));
	if (**path == '/' && access(*path, F_OK) == 0)
		return 0;

	const int err = **path == '/' ? last_error() : -ENOENT;

	return problem_set(problem, err,
			   "cannot use --allow-read '%s': %s; name a path that you can reach",
			   *path, strerror(-err));
}

/* A mistake in one value is found before any is granted. */
static int check(struct grants *grants, size_t names, struct problem *problem)
{
	const struct net_settings *network = &grants->network;
	scoped_net_rules parsed = {0};

	if (names > 1 || network->allow.count + network->http.count + network->publish.count +
					 grants->paths.count ==
				 0)
		return problem_set(problem, -EINVAL,
				   "the usage is: cordon allow [NAME], with --allow-net, "
				   "--allow-http, --allow-read or --publish");

	int err = net_rules_parse(&parsed, network, problem);

	for (size_t i = 0; i < grants->paths.count && err == 0; i++)
		err = make_absolute(&grants->paths.items[i], problem);
	return err;
}

static int allow_main(char **argv)
{
	json_auto_t *published = json_array();
	struct grants grants = {.published = published};
	scoped_list names = {0};
	struct problem problem = {0};
	int status = 0;

	if (command_parse_mixed(&allow_command, argv, &grants, &names, &status)) {
		grants.name = names.count ? names.items[0] : NULL;
		if (check(&grants, names.count, &problem) < 0 || grant_all(&grants, &problem) < 0) {
			say("%s", problem.text);
			status = STATUS_FAILED;
		} else if (grants.json) {
			json_print(json_pack("{s:O}", "published", published));
		}
	}
	setting_free_all(allow_command.settings, &grants);
	return status;
}

const struct command allow_command = {
	.name = "allow",
	.summary = "give a running sandbox a host, a request, a path or a port",
	.main = allow_main,
	.usage = "[NAME] OPTION...",
	.description = "Each option means what it does for 'cordon run', can be repeated, and "
		       "holds until\n"
		       "the sandbox ends. The sandbox's --deny-net and --deny-read still win.",
	.settings =
		(const struct setting[]){
			{"allow-net", 0, SETTING_LIST, offsetof(struct grants, network.allow),
			 "RULE", "let it connect to this host"},
			{"allow-http", 0, SETTING_LIST, offsetof(struct grants, network.http),
			 "'VERB HOST/GLOB'", "let it make these requests"},
			{"allow-read", 0, SETTING_LIST, offsetof(struct grants, paths), "PATH",
			 "show this file or directory"},
			{"publish", 0, SETTING_LIST, offsetof(struct grants, network.publish),
			 "HOSTPORT:PORT", "pass clients of HOSTPORT to PORT; 0 takes a free one"},
			{"json", 0, SETTING_FLAG, offsetof(struct grants, json), NULL,
			 "print the published ports as JSON"},
			{0}},
};
