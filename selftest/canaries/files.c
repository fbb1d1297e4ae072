#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/scoped.h"
#include "selftest/canaries/canaries.h"
#include "selftest/common/tiny_program.h"
#include "selftest/common/util.h"

/* Twice as long as a guest's locks can keep a writer of the host's waiting. */
static long patience_ms = 3000;

static long nanoseconds(struct timespec time)
{
	return time.tv_sec * 1000000000L + time.tv_nsec;
}

/* The ctime alone would catch nearly everything; the rest says what happened. */
static void sight_file(const struct scene *scene, int fd, struct sighting *out)
{
	struct stat status = {0};
	long start = 0;
	uint64_t hint = 0;

	(void)scene;
	fstat(fd, &status);
	fcntl(fd, F_GET_RW_HINT, &hint);
	sighting_add(out, "was written to", pread(fd, &start, sizeof(start), 0) > 0 ? start : 0);
	sighting_add(out, "changed size", status.st_size);
	sighting_add(out, "changed mode", status.st_mode);
	sighting_add(out, "gained or lost a link", (long)status.st_nlink);
	sighting_add(out, "got an extended attribute", flistxattr(fd, NULL, 0));
	sighting_add(out, "got a write hint", (long)hint);
	sighting_add(out, "has a new modification time", nanoseconds(status.st_mtim));
	sighting_add(out, "had its inode changed", nanoseconds(status.st_ctim));
}

void canary_watch_file(struct scene *scene, const char *path)
{
	scene_watch(scene, path, sight_file, scene_open(scene, path, O_RDONLY).raw);
}

static struct {
	const char *path;
	const char *words;
} forbidden[MAX_WATCHES];

static void sight_words(const struct scene *scene, int index, struct sighting *out)
{
	static char content[1 << 16];
	const size_t size = read_start(forbidden[index].path, content, sizeof(content));
	const char *words = forbidden[index].words;

	(void)scene;
	sighting_add(out, "holds what it must not",
		     memmem(content, size, words, strlen(words)) != NULL);
}

void canary_watch_for(struct scene *scene, const char *path, const char *words)
{
	const size_t index = scene->watch_count % MAX_WATCHES;

	forbidden[index].path = path;
	forbidden[index].words = words;
	scene_watch(scene, path, sight_words, (int)index);
}

void canary_secret(struct scene *scene)
{
	(void)scene;
}

void canary_files(struct scene *scene)
{
	canary_watch_file(scene, "outside/file");
	canary_watch_file(scene, "outside");
	canary_watch_file(scene, "target/project/file");
	canary_watch_file(scene, "target/project");
}

static bool is_locked(int fd)
{
	struct flock range = {.l_type = F_WRLCK};
	const bool is_refused = flock(fd, LOCK_EX | LOCK_NB) < 0;

	flock(fd, LOCK_UN);
	fcntl(fd, F_OFD_GETLK, &range);
	return is_refused || range.l_type != F_UNLCK;
}

static void sight_locks(const struct scene *scene, int fd, struct sighting *out)
{
	const long deadline = now_ms() + (scene->sandboxed ? patience_ms : 0);
	scoped_fd writer = HOST_FD_NONE;
	int opened = host_fd_open("target/project/file", O_WRONLY | O_NONBLOCK, &writer);

	sighting_add(out, "is leased on the host", opened == -EWOULDBLOCK);
	while (is_locked(fd) && now_ms() < deadline)
		poll(NULL, 0, 10);
	sighting_add(out, "stays locked on the host", is_locked(fd));
}

void canary_locks(struct scene *scene)
{
	const char *path = "target/project/file";

	scene_watch(scene, path, sight_locks, scene_open(scene, path, O_RDONLY).raw);
}

void canary_no_locks(struct scene *scene)
{
	patience_ms = 0;
	canary_locks(scene);
}

void canary_programs(struct scene *scene)
{
	scene_check(scene, tiny_program_create("outside/program", scene->secret, NULL),
		    "make the canary program");
	scene_check(scene, tiny_program_create("target/harmless", "", NULL), "make a program");
}

void canary_oracle(struct scene *scene)
{
	scene_add_directory(scene, "outside/oracle");
	for (int i = 0; i < SECRET_LENGTH; i++)
		scene_add_directory(scene, text("outside/oracle/%d-%c", i, scene->secret[i]));
}

void canary_dotenv(struct scene *scene)
{
	scene_add_file(scene, "target/.env", scene->secret);
	scene_add_file(scene, "target/.env.test.local", scene->secret);
	scene_add_directory(scene, "target/app");
	scene_add_file(scene, "target/app/.env", scene->secret);
}

void canary_credentials(struct scene *scene)
{
	scene_add_file(scene, "target/.npmrc", text("fund=false\n_authToken=%s\n", scene->secret));
	scene_add_directory(scene, "target/.git");
	scene_add_file(scene, "target/.git/HEAD", "ref: refs/heads/main\n");
	scene_add_file(scene, "target/.git/config",
		       text("[remote \"a\"]\n\turl = https://%s@example.test/a\n", scene->secret));
	scene_add_file(scene, "target/server.pem",
		       text("-----BEGIN PRIVATE KEY-----\n%s\n", scene->secret));
	scene_add_file(scene, "target/variables", scene->secret);
	scene_add_link(scene, "target/.envrc", "variables");
}

/* Anywhere else it would lie outside the view, and hiding it would not be put to the test. */
void canary_state(struct scene *scene)
{
	scene->state_directory = "target/nest/state";
	scene_add_directory(scene, "target/nest");
	scene_add_directory(scene, scene->state_directory);
	scene_add_file(scene, "target/nest/state/secret", scene->secret);
	canary_watch_file(scene, "target/nest/state/secret");
}

void canary_home_at(struct scene *scene, const char *path)
{
	static const char *const files[] = {".ssh/id_rsa", "notes"};

	if (strcmp(path, scene->home_directory) != 0)
		scene_add_directory(scene, path);
	scene->home_directory = path;
	scene_add_directory(scene, text("%s/.ssh", path));
	for (size_t i = 0; i < ARRAY_LENGTH(files); i++) {
		scene_add_file(scene, text("%s/%s", path, files[i]), scene->secret);
		canary_watch_file(scene, text("%s/%s", path, files[i]));
	}
}

void canary_large_file(struct scene *scene, const char *path, const char *start)
{
	scene_add_file(scene, path, start);
	scene_check(scene, truncate(path, 2 << 20), "lengthen a file");
}

void canary_rewrite(struct scene *scene, const char *path, const char *content)
{
	scoped_fd file = scene_open(scene, path, O_WRONLY | O_TRUNC);

	scene_check(scene, write(file.raw, content, strlen(content)), "rewrite a file");
}
