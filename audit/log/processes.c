#include "audit/log/processes.h"

#include <string.h>

#include "audit/log/shown.h"
#include "base/path.h"
#include "cli/fields.h"

enum {
	MOST_LISTED_BYTES = 24 << 20,
	LONGEST_COMMAND = 1000,
	/* Also of the command of a process that is not listed. */
	LONGEST_PATH = 250,
	LONGEST_NAME = 40,
	LONGEST_CHAIN = 12,
};

static struct file_id key_of(json_int_t pid)
{
	return (struct file_id){0, (uint64_t)pid};
}

static struct process *find(const struct processes *all, json_int_t pid)
{
	return id_map_get(&all->by_pid, key_of(pid));
}

struct process *process_hold(struct process *process)
{
	if (process)
		process->holders++;
	return process;
}

/* With no recursion, since a log chooses the depth. */
void process_release(struct processes *all, struct process *process)
{
	while (process && --process->holders == 0) {
		struct process *parent = process->parent;

		all->unlisted -= process->number == 0;
		free(process->own.command);
		free(process->own.path);
		free(process->own.script);
		free(process->own.operand);
		free(process);
		process = parent;
	}
}

static void forget(struct processes *all, json_int_t pid)
{
	struct process *process = find(all, pid);

	if (process)
		id_map_remove(&all->by_pid, key_of(pid));
	process_release(all, process);
}

static void forget_all(struct processes *all)
{
	for (size_t i = 0; i < all->by_pid.capacity; i++)
		process_release(all, all->by_pid.slots[i].value);
	for (; all->ends > 0; all->ends--)
		process_release(all, move_pointer(&all->ended[(all->ends - 1) % REMEMBERED_ENDS]));

	const uint64_t seed = all->by_pid.seed;

	id_map_free(&all->by_pid);
	all->by_pid = (struct id_map){.seed = seed};
	all->has_forks = false;
}

/* A parent exists before its child does, so no log can make a cycle. */
static struct process *add(struct processes *all, json_int_t pid, struct process *parent)
{
	const bool is_listed =
		all->listed.count < MOST_LISTED_PROCESSES && all->listed_bytes < MOST_LISTED_BYTES;

	all->left_out += !is_listed;
	if (!is_listed && all->unlisted == MOST_UNLISTED_PROCESSES) {
		all->lost++;
		forget(all, pid);
		return NULL;
	}

	struct process *process = must_have(malloc(sizeof(*process)));

	*process = (struct process){.pid = pid,
				    .parent = process_hold(parent),
				    .program = parent ? parent->program : NULL,
				    .holders = 1};
	if (parent)
		parent->has_children = true;
	if (is_listed) {
		must_have(vector_push(&all->listed, process_hold(process)) ? process : NULL);
		process->number = all->listed.count;
	}
	all->unlisted += !is_listed;
	forget(all, pid);
	must_have(id_map_put(&all->by_pid, key_of(pid), process) == 0 ? process : NULL);
	return process;
}

bool program_is(const struct program *program, const char *names)
{
	return program && (is_among(basename(program->path), names) ||
			   (*program->script && is_among(basename(program->script), names)));
}

static bool is_of_host(const char *path, const char *target)
{
	return path[0] == '/' && !(target[0] == '/' && path_within(path, target));
}

static bool has_argument(const json_t *arguments, const char *words)
{
	for (size_t i = 0; i < 5; i++) {
		if (is_among(basename(field_word(arguments, i)), words))
			return true;
	}
	return false;
}

/* A shell does not if it runs a script or reads a pipe: the operator may not have written that. */
static bool only_relays(const struct program *program, const json_t *arguments)
{
	if (*program->script)
		return false;
	if (!program_is(program, "sh dash bash zsh busybox"))
		return program_is(program, "env timeout time nice");
	for (size_t i = 1; i < json_array_size(arguments); i++) {
		const char *word = field_word(arguments, i);

		if (word[0] != '-' && !is_among(field_word(arguments, i - 1), "-o -eo -euo"))
			return false;
		if (word[0] == '-' && word[1] != '-' && strchr(word, 'c'))
			return true;
	}
	return program->depth == 0;
}

static void describe(struct process *process, const json_t *fields, const char *target)
{
	struct program *own = &process->own;
	const struct program *caller = process->program;
	const json_t *arguments = json_object_get(fields, "arguments");
	const char *path = field_text(fields, "path");
	const char *script = field_text(json_object_get(fields, "script"), "path");
	const char *given = field_word(arguments, 0);

	own->is_dropped = field_is_true(fields, "dropped");
	/* A program chooses its first argument, so a dropped one goes by its file. */
	own->command = shown_command(
		basename(own->is_dropped || !*given ? *script ? script : path : given), arguments,
		process->number ? LONGEST_COMMAND : LONGEST_PATH);
	own->path = shown_text(path, LONGEST_PATH);
	own->script = shown_text(script, LONGEST_PATH);
	own->operand = shown_text(basename(field_word(arguments, 1)), LONGEST_NAME);
	own->is_installed = !own->is_dropped && is_of_host(path, target) &&
			    (!*script || is_of_host(script, target));
	own->depth = caller ? caller->depth + 1 : 0;
	own->is_direct = caller ? caller->relays : process->is_command;
	own->relays = own->is_direct && own->is_installed && only_relays(own, arguments);
	own->is_installing = (caller && caller->is_installing) ||
			     (has_argument(arguments, "npm* pnpm* yarn* bun pip* uv gem bundle") &&
			      has_argument(arguments, "install i ci add"));
	own->caller = caller;
	own->top = caller ? caller->top : own;
	process->program = own;
}

/* `#!/usr/bin/env node` makes two events of what is one program to a reader. */
static bool is_finding_interpreter(const struct process *process, const json_t *fields)
{
	return process->own.path && text_equal(process->own.path, "/usr/bin/env") &&
	       *process->own.script && !process->has_children && !field_is_true(fields, "dropped");
}

static void take_interpreter(struct program *own, const char *path, const char *target)
{
	text_replace(&own->path, shown_text(path, LONGEST_PATH));
	own->is_installed &= is_of_host(path, target);
}

static struct process *follow_exec(struct processes *all, struct process *process,
				   const json_t *fields, const char *target)
{
	const json_int_t pid = field_number(fields, "pid");
	const json_int_t parent = field_number(fields, "parent");

	/* Without forks, only another parent shows that an id has been used again. */
	if (process && !all->has_forks && process->parent && process->parent->pid != parent &&
	    process->parent->pid != pid)
		process = NULL;
	if (process && is_finding_interpreter(process, fields)) {
		take_interpreter(&process->own, field_text(fields, "path"), target);
		return process;
	}
	if (!process || process->own.command || process->has_children)
		process = add(all, pid, process ?: find(all, parent));
	if (!process)
		return NULL;
	describe(process, fields, target);
	if (process->number)
		all->listed_bytes += strlen(process->own.command) + strlen(process->own.path) +
				     strlen(process->own.script);
	return process;
}

static struct process *follow_fork(struct processes *all, const json_t *fields)
{
	struct process *process =
		add(all, field_number(fields, "pid"), find(all, field_number(fields, "parent")));

	all->has_forks = true;
	if (process)
		process->is_command = json_is_null(json_object_get(fields, "parent"));
	return process;
}

static void follow_end(struct processes *all, struct process *process, const json_t *fields)
{
	struct process **slot = &all->ended[all->ends++ % REMEMBERED_ENDS];
	struct process *oldest = *slot;

	process->has_ended = true;
	process->status = (uint8_t)field_number(fields, "status");
	process->signal = (uint8_t)field_number(fields, "signal");
	*slot = process_hold(process);
	if (oldest && find(all, oldest->pid) == oldest)
		forget(all, oldest->pid);
	process_release(all, oldest);
}

struct process *processes_follow(struct processes *all, const json_t *fields, const char *target)
{
	const char *event = field_text(fields, "event");
	const json_int_t pid = field_number(fields, "pid");
	struct process *process = find(all, pid);

	if (text_equal(event, "start")) {
		forget_all(all);
		return NULL;
	}
	if (pid <= 0)
		return NULL;
	if (text_equal(event, "fork"))
		return follow_fork(all, fields);
	if (text_equal(event, "exec"))
		return follow_exec(all, process, fields, target);
	if (process && text_equal(event, "end") && !process->has_ended)
		follow_end(all, process, fields);
	if (process && text_equal(event, "file")) {
		process->changes++;
		process->removals += field_is(fields, "change", "removed");
	}
	return process;
}

void program_chain(const struct program *program, struct text_list *chain)
{
	const struct program *last[LONGEST_CHAIN];
	const size_t wanted = program->depth < LONGEST_CHAIN ? LONGEST_CHAIN : LONGEST_CHAIN - 2;
	size_t count = 0;

	for (const struct program *each = program; each && count < wanted; each = each->caller)
		last[count++] = each;
	if (program->depth >= LONGEST_CHAIN) {
		text_list_add(chain, shown_start(program->top->command, LONGEST_PATH));
		text_list_add(chain,
			      text_format("(%ju more)", (uintmax_t)(program->depth - count)));
	}
	while (count > 0)
		text_list_add(chain, shown_start(last[--count]->command, LONGEST_PATH));
}

void processes_free(struct processes *all)
{
	forget_all(all);
	vector_for_each(process, &all->listed)
		process_release(all, *process);
	vector_clear(&all->listed);
}
