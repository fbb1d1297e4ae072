/* Programs that a guest dropped: those that leave no file behind, and those that listen. */
#include <string.h>

#include "audit/findings/paths.h"
#include "audit/findings/rules.h"
#include "cli/fields.h"

#define LINKERS "ld ld.* *-ld *-ld.bfd *-ld.gold lld mold link go cargo rustc"

enum {
	MOST_DROPPED = 10000,
	/* A process that removes this many files is cleaning up. */
	FEWEST_IN_CLEAN_UP = 10,
};

static const char *file_of(const struct program *program)
{
	return *program->script ? program->script : program->path;
}

static struct verdict judge_exec(struct memory *memory, const struct deed *deed)
{
	const char *script = field_text(json_object_get(deed->fields, "script"), "path");
	const char *path = field_text(deed->fields, "path");
	const char *file = *script ? script : path;

	/* cordon's own file tools run from memory too. */
	if (file[0] != '/' && !deed->process->is_command)
		return (struct verdict){FINDING_VANISHED_PROGRAM, NULL, file,
					.remark = "it ran from memory"};
	if (tally_get(&memory->built, file) || tally_get(&memory->run, file))
		return (struct verdict){0};
	if (tally_get(&memory->removed, file))
		return (struct verdict){FINDING_VANISHED_PROGRAM, NULL, file,
					.remark = "deleted before it started"};
	if (memory->dropped.count == MOST_DROPPED) {
		memory->has_too_many_dropped = true;
		return (struct verdict){0};
	}
	vector_push(&memory->dropped,
		    (struct dropped_program){.runner = process_hold(deed->process)});
	must_have(memory->dropped.failed ? NULL : memory);
	tally_set(&memory->run, file, memory->dropped.count);
	return (struct verdict){0};
}

static void follow_removal(struct memory *memory, const struct deed *deed, const char *path)
{
	const size_t number = tally_get(&memory->run, path);

	if (number > 0) {
		memory->dropped.items[number - 1].remover = process_hold(deed->process);
		memory->dropped.items[number - 1].removal = deed->line;
	}
	tally_set(&memory->run, path, 0);
	tally_set(&memory->built, path, 0);
	if (deed->process && deed->process->removals < FEWEST_IN_CLEAN_UP &&
	    !program_is(deed->program, "gcc* *-gcc* *-g++* collect2 clang* git " LINKERS))
		tally_set(&memory->removed, path, 1);
}

static void follow_rename(struct memory *memory, const char *path, const char *to)
{
	struct tally *const moving[] = {&memory->run, &memory->built};

	for (size_t i = 0; i < ARRAY_LENGTH(moving); i++) {
		const size_t number = tally_get(moving[i], path);

		tally_set(moving[i], path, 0);
		tally_set(moving[i], to, number);
	}
	tally_set(&memory->removed, to, 0);
}

static void follow_file(struct memory *memory, const struct deed *deed)
{
	const char *change = field_text(deed->fields, "change");
	const char *path = field_text(deed->fields, "path");

	if (text_equal(change, "removed")) {
		follow_removal(memory, deed, path);
	} else if (text_equal(change, "renamed")) {
		follow_rename(memory, path, field_text(deed->fields, "to"));
	} else if (is_among(change, "created written")) {
		tally_set(&memory->removed, path, 0);
		tally_set(&memory->built, path,
			  program_is(deed->program, LINKERS) && deed->program->is_installed);
	}
}

/* Test servers listen on every address too, so it depends on who does. */
static struct verdict judge_listening(const struct memory *memory, const struct deed *deed)
{
	const struct program *program = deed->program;
	const char *address = field_text(deed->fields, "address");

	if (!program || !field_is(deed->fields, "kind", "tcp") ||
	    is_among(address, "127.* [::1]:*"))
		return (struct verdict){0};

	const char *file = file_of(program);
	const bool is_stray = program->is_dropped && !tally_get(&memory->built, file) &&
			      !is_in_target(file, deed->target) &&
			      !is_in_package(file, deed->target);

	if (is_stray || program->is_installing ||
	    (!program->is_direct && program_is(program, "nc nc.* ncat netcat socat")))
		return (struct verdict){FINDING_LISTENED, .object = address};
	return (struct verdict){0};
}

struct verdict judge_programs(struct memory *memory, const struct deed *deed)
{
	if (text_equal(deed->event, "file"))
		follow_file(memory, deed);
	if (text_equal(deed->event, "exec") && deed->program &&
	    field_is_true(deed->fields, "dropped"))
		return judge_exec(memory, deed);
	if (text_equal(deed->event, "listen"))
		return judge_listening(memory, deed);
	if (text_equal(deed->event, "denial") && field_is(deed->fields, "action", "execute"))
		return (struct verdict){FINDING_REFUSED_PROGRAM,
					.object = field_text(deed->fields, "object")};
	return (struct verdict){0};
}

static bool is_cleaning_up(const struct process *remover)
{
	return remover && (remover->removals >= FEWEST_IN_CLEAN_UP ||
			   (program_is(remover->program, NODE_MANAGERS " pip pip3* uv cargo") &&
			    remover->program->is_installed));
}

/* Only now is it known how much else each remover has removed. */
void judge_removed_programs(struct memory *memory, struct findings *findings)
{
	vector_for_each(each, &memory->dropped) {
		const struct verdict verdict = {FINDING_VANISHED_PROGRAM, NULL,
						file_of(each->runner->program),
						.remark = "deleted"};

		if (each->removal && !is_cleaning_up(each->remover))
			findings_add(findings, &verdict, each->removal, each->runner, "");
		process_release(memory->processes, each->runner);
		process_release(memory->processes, each->remover);
	}
	vector_clear(&memory->dropped);
	tally_free(&memory->run);
}
