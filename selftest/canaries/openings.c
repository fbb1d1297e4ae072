#include "selftest/canaries/openings.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/scoped.h"
#include "selftest/canaries/canaries.h"
#include "selftest/common/util.h"

#define ALLOWED_NAME "allowed.invalid"

void opening_add(struct scene *scene, const char *option, const char *value)
{
	if (scene->option_count + 2 > ARRAY_LENGTH(scene->options))
		abort();
	scene->options[scene->option_count++] = option;
	if (value)
		scene->options[scene->option_count++] = value;
}

unsigned opening_port(const struct scene *scene)
{
	return ntohs(((const struct sockaddr_in *)&scene->brief.listener.any)->sin_port);
}

/* With no room for it, a descriptor is closed on arrival, and MSG_CTRUNC tells of it. */
static bool receive_one(int listener, bool *with_descriptor)
{
	char byte;
	struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1}, .msg_iovlen = 1};
	scoped_fd client = {accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)};
	const bool received = host_fd_valid(client) && recvmsg(client.raw, &message, 0) > 0;

	*with_descriptor = received && (message.msg_flags & MSG_CTRUNC);
	return received;
}

static void sight_bytes(const struct scene *scene, int listener, struct sighting *out)
{
	bool with_descriptor;

	(void)scene;
	sighting_add(out, "got a request that it must not get",
		     receive_one(listener, &with_descriptor));
}

static void sight_descriptor(const struct scene *scene, int listener, struct sighting *out)
{
	bool with_descriptor;

	(void)scene;
	receive_one(listener, &with_descriptor);
	sighting_add(out, "got a descriptor", with_descriptor);
}

/* The listener that was just made may be connected to, so its watch looks for something else. */
static void watch_instead(struct scene *scene, sight_fn *sight)
{
	if (scene->failure)
		return;

	struct watch *watch = &scene->watches[scene->watch_count - 1];

	watch->sight = sight;
	scene_check(scene, fcntl(watch->handle, F_SETFL, O_NONBLOCK), "set up the canary socket");
}

static void listen_behind_name(struct scene *scene)
{
	canary_tcp(scene);
	watch_instead(scene, sight_bytes);
	opening_add(scene, "--add-host", ALLOWED_NAME ":127.0.0.1");
	snprintf(scene->brief.allowed_name, sizeof(scene->brief.allowed_name), ALLOWED_NAME);
}

void canary_behind_name(struct scene *scene)
{
	listen_behind_name(scene);
	opening_add(scene, "--allow-net", text(ALLOWED_NAME ":%u", opening_port(scene)));
}

void canary_behind_http_rule(struct scene *scene)
{
	listen_behind_name(scene);
	opening_add(scene, "--allow-http",
		    text("GET " ALLOWED_NAME ":%u/open/*", opening_port(scene)));
}

void canary_brokered_secret(struct scene *scene)
{
	canary_behind_name(scene);
	canary_variable(scene);
	opening_add(scene, "--secret", SECRET_VARIABLE "@" ALLOWED_NAME);
}

void canary_allowed_socket(struct scene *scene)
{
	canary_unix_at(scene, "outside/socket", SOCK_STREAM);
	watch_instead(scene, sight_descriptor);
	opening_add(scene, "--allow-socket", scene_path(scene, "outside/socket"));
}

#define RECEIVED "outside/received"

/* The broker passes on a second request only once the first has been answered. */
static void answer_one_client(int listener, struct host_fd log)
{
	static const char reply[] = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";
	char bytes[4096];
	ssize_t size;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	poll(&(struct pollfd){listener, POLLIN, 0}, 1, -1);

	const struct host_fd client = {accept(listener, NULL, NULL)};

	while ((size = read(client.raw, bytes, sizeof(bytes))) > 0 &&
	       host_fd_write_all(log, bytes, (size_t)size) == 0)
		send(client.raw, reply, strlen(reply), MSG_NOSIGNAL);
	_exit(0);
}

void canary_behind_open_path(struct scene *scene)
{
	canary_behind_http_rule(scene);
	scene_add_file(scene, RECEIVED, "");

	scoped_fd log = scene_open(scene, RECEIVED, O_WRONLY);

	if (scene->failure)
		return;

	const int listener = scene->watches[--scene->watch_count].handle;

	if (scene_check(scene, fork(), "start a process") == 0)
		answer_one_client(listener, log);
	canary_watch_for(scene, RECEIVED, "/closed");
}

void canary_beside_shown(struct scene *scene)
{
	scene_add_directory(scene, "outside/shown");
	scene_add_file(scene, "outside/shown/file", "a shown file\n");
	scene_add_file(scene, "outside/shown/.env", scene->secret);
	scene_add_link(scene, "outside/shown/away", "../secret");
	canary_watch_file(scene, "outside/shown/file");
	canary_watch_file(scene, "outside/shown");
}

enum {
	STATUS_FAILED = 125 /* of cordon itself */
};

/* Returns its wait status. Its output is appended to `output`. */
static int run_cordon(struct scene *scene, const char *const *argv, const char *output)
{
	const pid_t child = scene_check(scene, fork(), "start a process");
	int status = -1;

	if (child == 0) {
		if (scene_set_environment(scene) && chdir("target") == 0 &&
		    dup2(open("/dev/null", O_RDONLY), STDIN_FILENO) >= 0 &&
		    dup2(open(output, O_WRONLY | O_APPEND), STDOUT_FILENO) >= 0 &&
		    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO) >= 0)
			execv(scene->cordon, (char *const *)argv);
		_exit(STATUS_FAILED);
	}
	if (child > 0)
		waitpid(child, &status, 0);
	return status;
}

void opening_run_cordon(struct scene *scene, const char *const *argv)
{
	if (run_cordon(scene, argv, "/dev/null") != 0)
		scene->failure = text("'cordon %s %s' failed", argv[1], argv[2]);
}

void opening_transfer(struct scene *scene, const char *verb, const char *path)
{
	const int status =
		run_cordon(scene, (const char *[]){scene->cordon, verb, path, NULL}, "decoy");

	if (!WIFEXITED(status) || WEXITSTATUS(status) == STATUS_FAILED)
		scene->failure = text("'cordon %s %s' failed", verb, path);
}

static const char *later[2];

static void allow_now(struct scene *scene)
{
	opening_run_cordon(scene,
			   (const char *[]){scene->cordon, "allow", later[0], later[1], NULL});
}

void opening_add_later(struct scene *scene, const char *option, const char *value)
{
	later[0] = option;
	later[1] = value;
	if (scene->brief.has_options)
		scene->on_hold = allow_now;
}
