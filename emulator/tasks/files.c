#include "emulator/tasks/files.h"

#include <inttypes.h>
#include <string.h>

#include "base/proc_stat.h"
#include "base/scoped.h"
#include "base/text.h"
#include "emulator/credentials/status.h"

static void put_status_line(const struct task_fact *facts, const char *line,
			    struct wire_writer *out)
{
	/* Programs that see a tracer take it for a debugger, and break into it. */
	if (text_starts(line, "TracerPid:"))
		wire_print(out, "TracerPid:\t0\n");
	else if (text_starts(line, "Name:") && facts->name[0])
		wire_print(out, "Name:\t%.*s\n", (int)strcspn(facts->name, "\n"), facts->name);
	else if (text_starts(line, "PPid:") && facts->is_init)
		wire_print(out, "PPid:\t1\n");
	else if (text_starts(line, "State:\tS") && facts->is_in_call)
		wire_print(out, "State:\tR (running)\n");
	else if (text_starts(line, "Umask:") && facts->umask >= 0)
		wire_print(out, "Umask:\t%04o\n", (unsigned)facts->umask);
	else
		wire_print(out, "%s\n", line);
}

/* Locks are the scratch layer's tags, and the mount and inode are the backing file's. */
static void put_fdinfo_line(const struct task_fact *facts, const char *line,
			    struct wire_writer *out)
{
	if (text_starts(line, "mnt_id:"))
		wire_print(out, "mnt_id:\t%" PRIu64 "\n", 1 + facts->mount);
	else if (text_starts(line, "ino:") && facts->inode)
		wire_print(out, "ino:\t%" PRIu64 "\n", facts->inode);
	else if (!text_starts(line, "lock:"))
		wire_print(out, "%s\n", line);
}

/* Init is a fork of the supervisor, so its addresses are the supervisor's too. Its parent is 1. */
static void put_stat_of_init(const char *text, struct wire_writer *out)
{
	const char *group = proc_stat_field(text, PROC_STAT_PARENT + 1);

	wire_print(out, "%.*s1 %.*s", (int)(proc_stat_field(text, PROC_STAT_PARENT) - text), text,
		   (int)(proc_stat_field(text, PROC_STAT_CODE_START) - group), group);
	for (int field = PROC_STAT_CODE_START; field < PROC_STAT_EXIT_CODE; field++)
		wire_print(out, "0 ");
	wire_print(out, "0\n");
}

int task_files_write(struct wire_reader in, struct wire_writer *out)
{
	const struct task_fact *facts = wire_get_raw(&in, sizeof(*facts));
	const struct credentials *credentials = credentials_get(&in);

	if (!facts || !credentials)
		return -EINVAL;

	scoped_free char *text = strndup((const char *)in.next, in.left);

	if (!text)
		return -ENOMEM;
	if (facts->file == TASK_STAT_OF_INIT) {
		put_stat_of_init(text, out);
		return 0;
	}
	for (char *rest = text; rest && *rest;) {
		const char *line = strsep(&rest, "\n");

		if (facts->file != TASK_STATUS)
			put_fdinfo_line(facts, line, out);
		else if (!facts->users_can_change ||
			 !credentials_write_status(credentials, line, out))
			put_status_line(facts, line, out);
	}
	return 0;
}
