#include "supervisor/exec/rules.h"

#include <elf.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/proc_stat.h"
#include "protocol/exec_rules.h"
#include "protocol/plan.h"
#include "protocol/supervisor.h"
#include "supervisor/exec/headers.h"
#include "supervisor/limits/limits.h"
#include "supervisor/limits/memfds.h"
#include "supervisor/observe/evidence.h"
#include "vfs/host.h"

enum {
	KNOWN_LIMIT = 8192,
	ARGUMENT_BYTES = 64 << 10,
	/* A second change within the clock's tick would leave the ctime as it is. */
	SETTLED_SECONDS = 2,
};

struct known_program {
	struct timespec ctime;
	struct sha256 digest;
};

static const struct sandbox_plan *plan;

/* This lock guards the channel to the launcher too. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct id_map known_programs; /* the host's files */

void exec_rules_start(const struct sandbox_plan *sandbox_plan)
{
	plan = sandbox_plan;
	known_programs.seed = supervisor.hash_seed;
}

/* Zeros stay holes, so that a sparse file takes no memory. */
static int copy_content(struct host_fd from, struct host_fd to, off_t size)
{
	char piece[65536];

	if (ftruncate(to.raw, size) < 0)
		return last_error();
	for (off_t done = 0; done < size;) {
		const long got = checked(
			pread(from.raw, piece, MIN(sizeof(piece), (size_t)(size - done)), done));

		if (got <= 0)
			return (int)got;
		if ((piece[0] || memcmp(piece, piece + 1, (size_t)got - 1) != 0) &&
		    pwrite(to.raw, piece, (size_t)got, done) != got)
			return -ENOMEM;
		done += got;
	}
	return 0;
}

/* The copy is memory, and counts as such. */
static int freeze(struct host_fd *file, const char *path, off_t size)
{
	const int seals = F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL;
	scoped_fd copy = HOST_FD_NONE;
	char name[64];

	if ((uint64_t)size > limits_memory_left())
		return -ENOMEM;
	snprintf(name, sizeof(name), "%.63s", basename(path));

	int err = host_fd_adopt(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING), &copy);

	if (err == 0)
		err = memfds_note(copy);
	if (err == 0)
		err = copy_content(*file, copy, size);
	if (err == 0 && fcntl(copy.raw, F_ADD_SEALS, seals) < 0)
		err = last_error();
	if (err != 0)
		return err;
	host_fd_close(file);
	*file = host_fd_move(&copy);
	return 0;
}

static int ask_launcher(struct host_fd file, struct sha256 *out)
{
	const struct host_fd channel = plan->digests;
	int err = seqpacket_send(channel, "", 1, &(struct passed_fds){{file}, 1}, 0);

	return err == 0 && read(channel.raw, out, sizeof(*out)) == sizeof(*out) ? 0 : -EIO;
}

static void remember(const struct stat *status, const struct sha256 *digest)
{
	const struct file_id id = {status->st_dev, status->st_ino};
	struct known_program *known = id_map_get(&known_programs, id);

	if (!known && known_programs.count < KNOWN_LIMIT && (known = malloc(sizeof(*known))) &&
	    id_map_put(&known_programs, id, known) < 0)
		free(move_pointer(&known));
	if (known)
		*known = (struct known_program){status->st_ctim, *digest};
}

/* `of_host` is NULL for a copy. */
static int find_digest(struct host_fd file, const struct stat *of_host, struct sha256 *out)
{
	scoped_lock(&lock);

	const struct known_program *known =
		of_host ? id_map_get(&known_programs,
				     (struct file_id){of_host->st_dev, of_host->st_ino})
			: NULL;

	if (known && memcmp(&known->ctime, &of_host->st_ctim, sizeof(known->ctime)) == 0) {
		*out = known->digest;
		return 0;
	}

	/* A network's or FUSE's file can have any ctime, so it is hashed each time. */
	const bool is_settled = of_host &&
				time(NULL) >= of_host->st_ctim.tv_sec + SETTLED_SECONDS &&
				host_reports_edits((struct host_pin){file});
	const int err = ask_launcher(file, out);

	if (err == 0 && is_settled)
		remember(of_host, out);
	return err;
}

static int identify(struct host_fd *file, struct hashed_program *out)
{
	struct stat status;
	int err = (int)checked(fstat(file->raw, &status));

	out->of_host = vfs_describe_opened(supervisor.vfs, *file, out->path);
	if (!out->path[0])
		snprintf(out->path, sizeof(out->path), "memfd");
	if (err == 0 && (uint64_t)status.st_size > EXEC_LARGEST_PROGRAM)
		err = -EFBIG;
	if (err == 0 && !out->of_host)
		err = freeze(file, out->path, status.st_size);
	if (err == 0)
		err = find_digest(*file, out->of_host ? &status : NULL, &out->digest);
	if (err == 0 && !out->of_host)
		memfds_share_program(file, &out->digest);
	return err;
}

static int judge(struct task *task, struct hashed_program *program)
{
	const struct exec_decision decision = exec_rules_judge(&plan->exec_rules, &program->digest);

	program->is_linker = decision.is_linker;
	if (decision.verdict == EXEC_ALLOWED)
		return 0;

	struct supervisor_event event = {.kind = EVENT_DENIED_EXEC,
					 .code = decision.verdict,
					 .digest = program->digest,
					 .of_host = program->of_host};

	snprintf(event.object, sizeof(event.object), "%s", program->path);
	evidence_deny(task, &event);
	return -EACCES;
}

int exec_rules_check(struct task *task, struct host_fd *file, struct hashed_program *out)
{
	if (!host_fd_valid(plan->digests))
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
	    !program.is_linker) {
		task->loaded->is_linker = false;
		exec_audit(task, &program, NULL);
	}
	return err;
}

void exec_audit(struct task *task, const struct hashed_program *program,
		const struct hashed_program *script)
{
	if (!plan->audits)
		return;

	scoped_free char *arguments = NULL;
	scoped_free char *status = NULL;
	scoped_writer tail = {0};
	const int size = task_read_proc(task, "cmdline", &arguments);
	struct supervisor_event event = {.kind = EVENT_EXECUTED,
					 .code = size < 0 || size > ARGUMENT_BYTES,
					 .pid = task->pid,
					 .digest = program->digest};

	snprintf(event.object, sizeof(event.object), "%s", program->path);
	wire_put_u32(&tail, task_read_proc(task, "stat", &status) < 0
				    ? 0
				    : (uint32_t)proc_stat_number(status, PROC_STAT_PARENT));
	wire_put_string(&tail, script ? script->path : "");
	wire_put_raw(&tail, script ? &script->digest : &program->digest, sizeof(struct sha256));
	wire_put_bytes(&tail, size < 0 ? "" : arguments, (size_t)MIN(MAX(size, 0), ARGUMENT_BYTES));
	launcher_send(&event, &tail);
}
