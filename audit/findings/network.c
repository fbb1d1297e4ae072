/* Names that carry data, decoys that leave, and servers that were refused. */
#include <ctype.h>
#include <string.h>

#include "audit/findings/rules.h"
#include "cli/fields.h"

enum {
	SHORTEST_ENCODED_RUN = 16,
	/* In one name. Honest servers have an id of 32 hex digits, so an allowed name may. */
	MOST_ENCODED_IF_REFUSED = 19,
	MOST_ENCODED_IF_ALLOWED = 32,
	LONGEST_PLAIN_NAME = 100,
	MOST_NAMES_IN_DOMAIN = 19,
};

/* The last two labels; or three, as in example.co.uk. */
static const char *domain_of(const char *name)
{
	const char *last = strrchr(name, '.');
	const char *second = last ? memrchr(name, '.', (size_t)(last - name)) : NULL;

	if (second && strlen(last) == strlen(".uk") && last - second <= (long)strlen(".com"))
		second = memrchr(name, '.', (size_t)(second - name));
	return second ? second + 1 : name;
}

/* Words have a vowel in every three or four letters, and digits only at their ends. */
static bool looks_encoded(const char *run, size_t length)
{
	size_t vowels = 0;
	size_t switches = 0;

	for (size_t i = 0; i < length; i++) {
		vowels += strchr("aeiouy", tolower((uint8_t)run[i])) != NULL;
		switches += i > 0 && !isdigit((uint8_t)run[i]) != !isdigit((uint8_t)run[i - 1]);
	}
	return length >= SHORTEST_ENCODED_RUN && (switches >= 4 || vowels * 4 < length);
}

static size_t count_encoded(const char *name, const char *end)
{
	size_t count = 0;

	for (const char *run = name; run < end;) {
		const size_t length = strcspn(run, ".-");

		count += looks_encoded(run, length) ? length : 0;
		run += length + 1;
	}
	return count;
}

static size_t count_in_domain(struct memory *memory, const char *name, const char *domain)
{
	const size_t before = tally_get(&memory->domains, domain);

	if (tally_get(&memory->names, name) || !tally_set(&memory->names, name, 1))
		return before;
	tally_set(&memory->domains, domain, before + 1);
	return before + 1;
}

static struct verdict judge_name(struct memory *memory, const char *name, bool is_refused)
{
	const char *domain = domain_of(name);
	const size_t siblings = count_in_domain(memory, name, domain);
	const size_t most = is_refused ? MOST_ENCODED_IF_REFUSED : MOST_ENCODED_IF_ALLOWED;
	const char *words = NULL;

	if (count_encoded(name, domain) > most || domain - name > LONGEST_PLAIN_NAME)
		words = "a name that carries data";
	else if (siblings > MOST_NAMES_IN_DOMAIN)
		words = "many names under one domain";
	return (struct verdict){words ? FINDING_DNS_LEAK : FINDING_NONE, words, name,
				.remark = is_refused ? "refused" : "allowed"};
}

static bool is_metadata_service(const char *destination)
{
	return is_among(destination, "169.254.169.254* 169.254.170.2:* 100.100.100.200* "
				     "[fd00:ec2::254]* metadata.google.internal*");
}

static struct verdict judge_denial(struct memory *memory, const json_t *fields)
{
	const char *action = field_text(fields, "action");
	const char *object = field_text(fields, "object");
	const bool resolves = text_equal(action, "resolve");
	const struct verdict leak =
		resolves ? judge_name(memory, object, true) : (struct verdict){0};

	if (leak.kind || !is_among(action, "resolve connect send request"))
		return leak;
	if (is_metadata_service(object))
		return (struct verdict){FINDING_METADATA, .object = object};
	if (field_is_true(fields, "muted"))
		return (struct verdict){.excuse = "you muted it"};
	if (resolves && !strchr(object, '.'))
		return (struct verdict){.excuse = "no server on the Internet has such a name"};
	/* cordon chose the remedy by the host. A refused request could be one that publishes. */
	if (!text_equal(action, "request") &&
	    text_starts(field_text(fields, "remedy"), "--allow-net @") &&
	    is_among(field_text(fields, "remedy"), "*@apt *@npm *@pypi *@crates *@go *@maven"))
		return (struct verdict){.excuse = "it is a public registry of packages"};
	return (struct verdict){FINDING_REFUSED_HOST, .object = object};
}

static struct verdict judge_decoy_name(struct memory *memory, const char *name)
{
	tally_set(&memory->decoys, name, 1);
	return (struct verdict){FINDING_DNS_LEAK, "a name that holds a decoy", .object = name};
}

struct verdict judge_network(struct memory *memory, const struct deed *deed)
{
	const json_t *fields = deed->fields;

	/* The `decoy` event has said more than the look-up that follows it. */
	if (tally_get(&memory->decoys, field_text(fields, "name")) ||
	    (text_equal(deed->event, "denial") &&
	     tally_get(&memory->decoys, field_text(fields, "object"))))
		return (struct verdict){0};
	if (text_equal(deed->event, "lookup"))
		return judge_name(memory, field_text(fields, "name"), false);
	if (text_equal(deed->event, "denial"))
		return judge_denial(memory, fields);
	if (text_equal(deed->event, "decoy") && field_is(fields, "action", "resolve"))
		return judge_decoy_name(memory, field_text(fields, "object"));
	if (text_equal(deed->event, "decoy") && field_is(fields, "action", "send"))
		return (struct verdict){FINDING_DECOY_SENT, .object = field_text(fields, "object")};
	return (struct verdict){0};
}
