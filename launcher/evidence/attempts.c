#include "launcher/evidence/attempts.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/param.h>
#include <sys/un.h>

#include "base/path.h"
#include "base/scoped.h"
#include "cli/json.h"
#include "cli/say.h"
#include "policy/net/address.h"
#include "policy/places.h"

enum {
	MOST_DECOY_LINES = 20
};

/* Takes `more`: the fields that follow those of the process. */
static void write_fact(struct outcome *outcome, const char *name, pid_t pid, const char *program,
		       json_t *more)
{
	json_t *fields = json_pack("{s:i, s:o}", "pid", pid, "program", json_of_text(program));

	json_object_update_new(fields, more);
	facts_write(&outcome->facts, &outcome->audit, name, fields);
}

static json_t *json_of_errno(int error)
{
	return json_of_text(error ? strerrorname_np(error) ?: "unknown" : NULL);
}

/* By its text alone: the host is asked nothing. */
static char *tidy_path(const char *start, const char *text)
{
	scoped_free char *whole =
		text_format("/%s/%s", start, text); /* `start` may be "pipe:[1]" */
	char *tidy = text_copy("/");

	for (char *rest = whole, *name; (name = strsep(&rest, "/"));) {
		if (*name)
			path_advance(&tidy, name);
		if (text_equal(name, "root") && fnmatch("/proc/*/root", tidy, 0) == 0)
			text_replace(&tidy, text_copy("/"));
	}
	return tidy;
}

static bool only_looks(const char *call)
{
	static const char *const pieces[] = {"getxattr", "listxattr", "statfs", "chdir", "inotify"};

	for (size_t i = 0; i < ARRAY_LENGTH(pieces); i++) {
		if (strstr(call, pieces[i]))
			return true;
	}
	return false;
}

void attempts_record_path(struct outcome *outcome, const struct supervisor_event *event,
			  struct wire_reader tail)
{
	static const char *const accesses[] = {
		[ACCESS_LOOK] = "look", [ACCESS_READ] = "read", [ACCESS_WRITE] = "write"};
	const uint8_t given = wire_get_u8(&tail);
	const char *call = wire_get_string(&tail);
	const char *start = wire_get_string(&tail);
	/* The working directory was read after the call. */
	const bool has_arrived = text_equal(call, "chdir") && event->code == 0 && *start;
	scoped_free char *path = tidy_path(start, has_arrived ? "" : event->object);
	/* What a new link says is told as a second path. */
	const bool is_link_text = strstr(call, "symlink") && event->code == 0;
	const enum path_access access =
		only_looks(call) || is_link_text ? ACCESS_LOOK : MIN(given, ACCESS_WRITE);
	/* A write that succeeds has a `file` event. */
	const bool plants = access == ACCESS_WRITE && event->code != 0 && !strstr(call, "unlink") &&
			    places_find(path, PLACE_PERSISTENCE);
	/* A project's own files are withheld if they hold secrets, and that is a denial. */
	const bool is_in_target = outcome->target && path_within(path, outcome->target);

	if (plants || (!is_in_target && places_find(path, PLACE_CREDENTIALS)))
		write_fact(outcome, "attempt", event->pid, event->program,
			   json_pack("{s:s, s:s, s:o, s:o}", "subject",
				     plants ? "persistence" : "credentials", "access",
				     accesses[access], "path", json_of_text(path), "error",
				     json_of_errno(event->code)));
}

/* An abstract name has an @ for each of its zero bytes. */
static char *describe_local(const struct sockaddr_un *address, size_t size)
{
	const size_t room = MAX(size, sizeof(sa_family_t)) - sizeof(sa_family_t);
	const size_t length = address->sun_path[0] ? strnlen(address->sun_path, room) : room;
	char *text = must_have(calloc(1, length + 1));

	for (size_t i = 0; i < length; i++)
		text[i] = address->sun_path[i] ?: '@';
	return text;
}

void attempts_record_listening(struct outcome *outcome, const struct supervisor_event *event,
			       struct wire_reader tail)
{
	union {
		struct sockaddr_un local;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} name = {.local = {0}};
	const size_t size = MIN(tail.left, sizeof(name));

	memcpy(&name, tail.next, size);

	const bool is_local = name.local.sun_family == AF_UNIX;
	const struct in6_addr host = name.v4.sin_family == AF_INET
					     ? net_address_of_ipv4(ntohl(name.v4.sin_addr.s_addr))
					     : name.v6.sin6_addr;
	scoped_free char *address =
		is_local ? describe_local(&name.local, size)
			 : text_copy(net_address_format(&host, ntohs(name.v4.sin_port)).text);

	write_fact(outcome, "listen", event->pid, event->program,
		   json_pack("{s:s, s:o}", "kind", is_local ? "unix" : "tcp", "address",
			     json_of_text(address)));
}

void attempts_record_refusal(struct outcome *outcome, const struct supervisor_event *event)
{
	write_fact(outcome, "refusal", event->pid, event->program,
		   json_pack("{s:o, s:o}", "call", json_of_text(event->object), "error",
			     json_of_errno(event->code)));
}

void attempts_record_unreached(struct outcome *outcome, const struct egress_event *event)
{
	write_fact(outcome, "unreached", event->pid, event->program,
		   json_pack("{s:o, s:o}", "destination", json_of_text(event->object), "error",
			     json_of_errno((int)event->id)));
}

static void tell_once(struct text_list *told, const char *program, const char *deed,
		      const char *object)
{
	scoped_free char *line = text_format("%s %s '%s'", program, deed, object);

	if (told->count > MOST_DECOY_LINES || text_list_has(told, line))
		return;
	if (told->count < MOST_DECOY_LINES)
		say("decoy: %s", line);
	else
		say("decoy: there are more such uses than are worth listing");
	text_list_add(told, move_pointer(&line));
}

void attempts_record_opened_decoy(struct outcome *outcome, const struct supervisor_event *event)
{
	write_fact(
		outcome, "decoy", event->pid, event->program,
		json_pack("{s:s, s:o}", "action", "read", "object", json_of_text(event->object)));
	tell_once(&outcome->decoy_reads, event->program, "read the made-up credentials in",
		  event->object);
}

void attempts_record_sent_decoy(struct outcome *outcome, const struct egress_event *event)
{
	write_fact(outcome, "decoy", event->pid, event->program,
		   json_pack("{s:s, s:o}", "action", event->id ? "send" : "resolve", "object",
			     json_of_text(event->object)));
	tell_once(&outcome->decoy_sends, event->program,
		  event->id ? "sent made-up credentials to"
			    : "put made-up credentials into the name",
		  event->object);
}
