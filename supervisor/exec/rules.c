#include "supervisor/exec/rules.h"

#include <elf.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "supervisor/exec/audit.h"
#include "supervisor/exec/headers.h"
#include "supervisor/limits/memfds.h"
#include "supervisor/limits/metering.h"
#include "supervisor/observe/evidence.h"
#include "vfs/tree/host.h"

static struct lock asking = LOCK_INIT(LOCK_DIGESTS);

static int ask_launcher(struct passed_fds files, struct digest_answer *answer)
{
	const struct host_fd channel = supervisor.plan->digests;
	const struct digest_question question = {
		metering_memory_left(), host_reports_edits((struct host_pin){files.items[0]})};

	scoped_lock(&asking);
	if (seqpacket_send(channel, &question, sizeof(question), &files, 0) < 0 ||
	    seqpacket_receive(channel, answer, sizeof(*answer), NULL, 0) != sizeof(*answer))
		return -EIO;
	return answer->err;
}

/* The copy is memory, and counts as such from its first byte. */
static int identify_copy(struct host_fd *file, struct hashed_program *program)
{
	scoped_fd copy = HOST_FD_NONE;
	char name[64];

	snprintf(name, sizeof(name), "%.63s", basename(program->path));

	int err = host_fd_adopt(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING), &copy);

	if (err == 0)
		err = memfds_note(copy);
	if (err == 0)
		err = ask_launcher((struct passed_fds){{*file, copy}, 2}, &program->answer);
	if (err < 0)
		return err;
	host_fd_close(file);
	*file = host_fd_move(&copy);
	memfds_share_program(file, &program->answer.digest);
	return 0;
}

static int identify(struct host_fd *file, struct hashed_program *out)
{
	out->of_host = vfs_describe_opened(*file, out->path);
	if (!out->path[0])
		snprintf(out->path, sizeof(out->path), "memfd");
	return out->of_host ? ask_launcher((struct passed_fds){{*file}, 1}, &out->answer)
			    : identify_copy(file, out);
}

static int judge(struct task *task, const struct hashed_program *program)
{
	if (program->answer.verdict == EXEC_ALLOWED)
		return 0;

	struct supervisor_event event = {.kind = EVENT_DENIED_EXEC,
					 .code = program->answer.verdict,
					 .digest = program->answer.digest,
					 .of_host = program->of_host};

	snprintf(event.object, sizeof(event.object), "%s", program->path);
	evidence_deny(task, &event);
	return -EACCES;
}

int exec_rules_check(struct task *task, struct host_fd *file, struct hashed_program *out)
{
	if (!host_fd_valid(supervisor.plan->digests))
		return 0;

	const int err = identify(file, out);

	return err < 0 ? err : judge(task, out);
}

/* The linker passes over a file for another machine, and goes on looking. */
int exec_rules_on_open(struct task *task, struct host_fd *file)
{
	struct stat status;

	if (!task->loaded || !task->loaded->is_linker || fstat(file->raw, &status) < 0 ||
	    !S_ISREG(status.st_mode))
		return 0;

	struct hashed_program program;
	struct program_head head;
	struct loader_image unused;
	char interpreter[PATH_MAX];
	int err = identify(file, &program);

	if (err == 0)
		err = program_read_head(*file, &head);
	if (err != 0 || memcmp(head.bytes, ELFMAG, SELFMAG) != 0)
		return err;
	err = judge(task, &program);
	if (err == 0 && program_parse_elf(*file, &head, &unused, interpreter) == 0 &&
	    !program.answer.is_linker) {
		task->loaded->is_linker = false;
		exec_audit(task, &program, NULL);
	}
	return err;
}
