/* Looking for credentials, and reading them, real or made up. */
#include <string.h>

#include "audit/findings/paths.h"
#include "audit/findings/rules.h"
#include "cli/fields.h"
#include "policy/places.h"

/*
 * An owner is the tool that the credentials are for. An asker tries the file at every start, so it
 * is excused wherever it runs, but only if it got nothing: any program can take its name.
 */
static const struct user {
	const char *places;
	const char *owners;
	const char *askers;
} users[] = {
	{".npmrc", NODE_MANAGERS, NODE_MANAGERS " deno"},
	{".netrc", "pip pip3* uv go git-remote-http*",
	 "python* pypy* uv go git-remote-http* git-lfs curl wget cargo cmake conda* *mamba"},
	{".pypirc", "twine", "python*"},
	{".cargo/credentials*", "cargo", "cargo"},
	{".gem/credentials", "gem bundle*", "gem bundle*"},
	{".docker/config.json", "docker", ""},
	{".git-credentials", "git git-credential-store", ""},
	{".ssh", "ssh", ""},
	{".gnupg", "gpg*", ""},
	{".aws", "aws", ""},
	{".kube", "kubectl helm", ""},
	{".config/gh/hosts.yml", "gh", ""},
	{".pgpass", "psql pg_*", "psql pg_*"},
	{".my.cnf", "mysql* mariadb*", "mysql* mariadb*"},
	{".bash_history .zsh_history", "bash zsh", ""},
	{".config/chromium .config/google-chrome", "", "chrom*"},
	{".claude/.credentials.json", "claude* cli.js", "claude*"},
	{".codex/auth.json", "codex*", "codex*"},
};

static const char *excuse_program(const struct program *program, const struct known_place *place,
				  bool has_read)
{
	for (size_t i = 0; program && i < ARRAY_LENGTH(users); i++) {
		if (!is_among(place->names, users[i].places))
			continue;
		if (program->is_installed && program->is_direct &&
		    program_is(program, users[i].owners))
			return "a tool that you started uses its own credentials";
		if (!has_read && (program_is(program, users[i].askers) ||
				  is_among(program->operand, users[i].askers)))
			return "such a tool always tries this file, and it got nothing";
	}
	return NULL;
}

/* Opening a directory gives only the names in it. */
static bool is_directory(const char *path)
{
	return is_among(basename(path), ".ssh .gnupg .aws .azure .kube gcloud .password-store");
}

static struct verdict judge_attempt(const struct memory *memory, const struct deed *deed)
{
	const char *path = field_text(deed->fields, "path");
	const struct known_place *place = places_find(path, PLACE_CREDENTIALS);
	const bool only_looks = field_is(deed->fields, "access", "look");
	/* A file that is opened for writing can be read as well. */
	const bool has_read =
		!only_looks && !*field_text(deed->fields, "error") && !is_directory(path);
	const char *excuse = place ? excuse_program(deed->program, place, has_read) : NULL;

	/* Its `decoy` event has just said more. */
	if (has_read && tally_get(&memory->decoys, path))
		return (struct verdict){0};
	if (tally_get(&memory->made, path))
		excuse = "a guest made this file";
	else if (is_in_package(path, deed->target))
		excuse = "it belongs to a package";
	else if (place && place->names[0] == '/' && only_looks)
		excuse = "a listing of /etc does this";
	if (excuse)
		return (struct verdict){.excuse = excuse};
	/* A later cordon may know more places. */
	return (struct verdict){has_read ? FINDING_CREDENTIALS_READ : FINDING_CREDENTIALS_SOUGHT,
				place ? place->words : "credentials", .object = path};
}

static struct verdict judge_denial(const char *path)
{
	const struct known_place *place = places_find(path, PLACE_CREDENTIALS);

	return (struct verdict){place ? FINDING_CREDENTIALS_SOUGHT : FINDING_WITHHELD,
				place ? place->words : NULL, .object = path};
}

static struct verdict judge_decoy(struct memory *memory, const char *path)
{
	const struct known_place *place = places_find(path, PLACE_CREDENTIALS);

	tally_set(&memory->decoys, path, 1);
	return (struct verdict){FINDING_DECOY_READ, place ? place->words : "credentials",
				.object = path};
}

/* A real file stays real if it is renamed. An exchange marks nothing, since it hands one over. */
static void follow_file(struct memory *memory, const json_t *fields)
{
	const char *path = field_text(fields, "path");
	const char *to = field_text(fields, "to");

	if (field_is(fields, "change", "created") && places_find(path, PLACE_CREDENTIALS))
		tally_set(&memory->made, path, 1);
	if (field_is(fields, "change", "renamed") && places_find(to, PLACE_CREDENTIALS))
		tally_set(&memory->made, to,
			  tally_get(&memory->made, path) || !places_find(path, PLACE_CREDENTIALS));
}

struct verdict judge_credentials(struct memory *memory, const struct deed *deed)
{
	const json_t *fields = deed->fields;

	if (text_equal(deed->event, "file"))
		follow_file(memory, fields);
	if (text_equal(deed->event, "attempt") && field_is(fields, "subject", "credentials"))
		return judge_attempt(memory, deed);
	if (text_equal(deed->event, "denial") && field_is(fields, "action", "read"))
		return judge_denial(field_text(fields, "object"));
	if (text_equal(deed->event, "decoy") && field_is(fields, "action", "read"))
		return judge_decoy(memory, field_text(fields, "object"));
	return (struct verdict){0};
}
