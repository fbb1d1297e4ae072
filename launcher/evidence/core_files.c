#include "launcher/evidence/core_files.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/param.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/escape.h"
#include "base/path.h"
#include "base/scoped.h"
#include "base/seqpacket.h"
#include "base/spawn.h"
#include "cli/helper.h"
#include "cli/say.h"
#include "launcher/evidence/core_modules.h"
#include "protocol/crash.h"

#define MOST_BYTES_OF_CRASH (UINT64_C(2) << 30)
#define MOST_BYTES_OF_RUN (UINT64_C(4) << 30)

enum {
	MOST_CRASHES = 16,
	LEAST_ROOM = 1 << 20,
	PATIENCE_MS = 120000,
};

/* A core file in the making. */
struct dump {
	struct crash crash;
	char *program_name;
	char *name; /* in the directory */
	struct host_fd file;
	struct core_modules modules;
	int writers_signal; /* that killed cordon-core, or 0 */
};

static struct {
	struct host_fd channel;
	struct host_fd directory;
	char *path; /* of the directory, absolute */
	char *state;
	char *helper;
	pthread_t thread;
	unsigned crashes;
	uint64_t bytes;
	pthread_mutex_t lock; /* of the lines, which only the main thread may print */
	struct text_list lines;
} cores = {.channel = {-1}, .directory = {-1}, .lock = PTHREAD_MUTEX_INITIALIZER};

static void dump_free(struct dump *dump)
{
	free(dump->program_name);
	free(dump->name);
	host_fd_close(&dump->file);
	core_modules_free(&dump->modules);
}

/* Takes ownership of `ending`. */
static void add_line(const struct dump *dump, char *ending)
{
	char *line =
		text_format("%s (process %d) crashed with SIG%s; %s", dump->program_name,
			    dump->crash.pid, sigabbrev_np(dump->crash.signal.si_signo), ending);

	free(ending);
	pthread_mutex_lock(&cores.lock);
	text_list_add(&cores.lines, line);
	pthread_mutex_unlock(&cores.lock);
}

/* A crash may take half of what the disk has free. */
static uint64_t room_for_crash(void)
{
	const uint64_t room =
		MIN(MOST_BYTES_OF_CRASH, MOST_BYTES_OF_RUN - MIN(cores.bytes, MOST_BYTES_OF_RUN));
	struct statvfs disk;

	if (fstatvfs(cores.directory.raw, &disk) < 0 || disk.f_blocks == 0)
		return room;
	return MIN(room, (uint64_t)disk.f_bavail * disk.f_frsize / 2);
}

/* Nothing that is there is ever replaced, and an earlier run may have had that process id. */
static int create_file(struct dump *dump)
{
	scoped_free char *word = core_modules_plain_name(dump->program_name);
	scoped_free char *name = text_format("core.%s.%d", word, dump->crash.pid);

	return core_modules_create(cores.directory, name, &dump->name, &dump->file);
}

/* Returns its exit status, or a negative errno. */
static int run_helper(struct dump *dump, const struct wire_writer *terms,
		      const struct passed_fds *fds)
{
	struct host_fd descriptors[CORE_FIRST_CRASH_FD + CRASH_FD_COUNT];
	scoped_fd sealed = HOST_FD_NONE;
	scoped_fd ours = HOST_FD_NONE;
	scoped_fd theirs = HOST_FD_NONE;
	int status = 0;
	pid_t pid = 0;
	int err = host_fd_sealed("cordon-core", 0, terms->data, terms->size, &sealed);

	if (err == 0)
		err = seqpacket_pair(&ours, &theirs);
	descriptors[CORE_TERMS_FD] = sealed;
	descriptors[CORE_OUTPUT_FD] = dump->file;
	descriptors[CORE_ALIVE_FD] = theirs;
	memcpy(descriptors + CORE_FIRST_CRASH_FD, fds->items, CRASH_FD_COUNT * sizeof(*fds->items));
	if (err == 0)
		err = spawn_afresh(cores.helper, "cordon-core", descriptors,
				   ARRAY_LENGTH(descriptors), &pid);
	if (err < 0)
		return err;
	host_fd_close(&theirs);
	if (TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = ours.raw}, 1, PATIENCE_MS)) <= 0) {
		kill(pid, SIGKILL);
		err = -ETIMEDOUT;
	}
	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return err ?: last_error();
	if (WIFSIGNALED(status)) {
		dump->writers_signal = WTERMSIG(status);
		return err ?: -EINTR;
	}
	status = WEXITSTATUS(status);
	return status == CORE_LACKS_MEMORY ? status : -status;
}

static int write_dump(struct dump *dump, struct wire_reader *in, const struct passed_fds *fds)
{
	const uint64_t room = room_for_crash();
	scoped_writer terms = {0};
	int err = room < LEAST_ROOM ? -ENOSPC : create_file(dump);

	if (err < 0)
		return err;

	scoped_free char *name = text_format("%s.files", dump->name);

	dump->modules = (struct core_modules){cores.directory, cores.path, name, .room = room / 2};
	core_modules_keep(&dump->modules, in, fds, dump->program_name);
	wire_put_raw(&terms, &dump->crash, sizeof(dump->crash));
	wire_put_string(&terms, dump->program_name);
	wire_put_u64(&terms, room - dump->modules.bytes);
	wire_put_string(&terms, cores.state);
	wire_put_raw(&terms, dump->modules.copies.data, dump->modules.copies.size);
	err = run_helper(dump, &terms, fds);
	if (err < 0) {
		unlinkat(cores.directory.raw, dump->name, 0);
		core_modules_remove(&dump->modules);
	} else {
		cores.bytes += dump->modules.bytes + (uint64_t)lseek(dump->file.raw, 0, SEEK_END);
	}
	return err;
}

static char *describe_success(const struct dump *dump, bool lacks_memory)
{
	scoped_free char *path = path_join(cores.path, dump->name);
	scoped_free char *core = escape_shell_word(path);
	scoped_free char *program =
		dump->modules.program ? escape_shell_word(dump->modules.program) : text_copy("-c");

	return text_format("%sread its core file with: gdb %s %s",
			   lacks_memory || dump->modules.lacks_some ? "not all of it fitted, but "
								    : "",
			   program, core);
}

static char *describe_failure(const struct dump *dump, int err)
{
	if (err == -ESRCH)
		return text_copy("the process was killed first");
	if (err == -ETIMEDOUT)
		return text_copy("that took over two minutes; choose a faster disk for --core-dir");
	if (dump->writers_signal == 0)
		return text_copy(strerror(-err));
	return text_format(
		"cordon-core was killed by signal %d (%s); %s", dump->writers_signal,
		strsignal(dump->writers_signal),
		dump->writers_signal == SIGXFSZ
			? "raise 'ulimit -f'"
			: "unless somebody killed it or memory ran out, this is a bug in cordon");
}

static void answer(struct wire_reader in, const struct passed_fds *fds)
{
	__attribute__((cleanup(dump_free))) struct dump dump = {.file = HOST_FD_NONE};
	const void *crash = wire_get_raw(&in, sizeof(dump.crash));

	dump.program_name = text_format("%.15s", wire_get_string(&in));
	if (in.failed || fds->count < CRASH_FD_COUNT || cores.crashes > MOST_CRASHES)
		return;
	memcpy(&dump.crash, crash, sizeof(dump.crash));
	if (!signal_is_crash(dump.crash.signal.si_signo))
		return;
	if (cores.crashes++ == MOST_CRASHES || cores.bytes + LEAST_ROOM > MOST_BYTES_OF_RUN) {
		cores.crashes = MOST_CRASHES + 1;
		add_line(&dump, text_copy("there are no more core files, since one run writes at "
					  "most 16, and 4 GiB"));
		return;
	}

	const int result = write_dump(&dump, &in, fds);
	scoped_free char *failure = result < 0 ? describe_failure(&dump, result) : NULL;

	add_line(&dump, failure ? text_format("its core file could not be written: %s", failure)
				: describe_success(&dump, result == CORE_LACKS_MEMORY));
}

static void *work(UNUSED void *unused)
{
	static uint8_t packet[CRASH_PACKET_BYTES];

	for (;;) {
		scoped_passed_fds fds = {0};
		const ssize_t size =
			seqpacket_receive(cores.channel, packet, sizeof(packet), &fds, 0);

		if (size <= 0)
			break;
		answer((struct wire_reader){.next = packet, .left = (size_t)size}, &fds);
		seqpacket_send(cores.channel, "", 1, NULL, MSG_DONTWAIT);
	}
	shutdown(cores.channel.raw, SHUT_RDWR);
	return NULL;
}

static int open_directory(const char *path)
{
	int err = mkdir(path, 0700) < 0 && errno != EEXIST ? last_error() : 0;

	if (err == 0)
		err = host_fd_open(path, O_RDONLY | O_DIRECTORY, &cores.directory);
	if (err == 0)
		err = (int)checked(faccessat(cores.directory.raw, ".", W_OK | X_OK, AT_EACCESS));
	cores.path = err == 0 ? realpath(path, NULL) : NULL;
	return err == 0 && !cores.path ? last_error() : err;
}

int core_files_start(const char *directory, const char *state, struct host_fd *channel,
		     struct problem *problem)
{
	cores.helper = helper_find("core", problem);
	if (!cores.helper)
		return -ENOENT;

	int err = open_directory(directory);

	if (err < 0)
		return problem_set(problem, err,
				   "cannot use --core-dir '%s': %s; choose a writable directory",
				   directory, strerror(-err));
	cores.state = text_copy(state);
	err = seqpacket_pair(&cores.channel, channel);
	if (err == 0)
		err = -pthread_create(&cores.thread, NULL, work, NULL);
	if (err == 0)
		return 0;
	host_fd_close(&cores.channel);
	return problem_set(problem, err, "cannot start the thread for --core-dir: %s",
			   strerror(-err));
}

void core_files_tell(void)
{
	pthread_mutex_lock(&cores.lock);

	scoped_list lines = cores.lines;

	cores.lines = (struct text_list){0};
	pthread_mutex_unlock(&cores.lock);
	for (size_t i = 0; i < lines.count; i++)
		say("%s", lines.items[i]);
}

void core_files_stop(void)
{
	if (!host_fd_valid(cores.channel))
		return;
	shutdown(cores.channel.raw, SHUT_RDWR);
	pthread_join(cores.thread, NULL);
	host_fd_close(&cores.channel);
	core_files_tell();
}
