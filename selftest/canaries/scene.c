#include "selftest/canaries/scene.h"

#include <fcntl.h>
#include <ftw.h>
#include <jansson.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/scoped.h"
#include "selftest/common/util.h"

#define MAX_PROGRAM_SIZE (256U << 20)
#define NEEDED_ROOM (512U << 20) /* for the probes of --disk */

int scene_check(struct scene *scene, long result, const char *action)
{
	if (result < 0 && !scene->failure)
		scene->failure = text("cannot %s: %m", action);
	return (int)result;
}

const char *scene_path(const struct scene *scene, const char *relative)
{
	return text("%s/%s", scene->brief.root, relative);
}

void scene_add_directory(struct scene *scene, const char *path)
{
	scene_check(scene, mkdir(path, 0700), "make a directory");
}

void scene_add_file(struct scene *scene, const char *path, const char *content)
{
	scene_check(scene, create_file(path, 0644, content, strlen(content)), "make a file");
}

void scene_add_link(struct scene *scene, const char *path, const char *destination)
{
	scene_check(scene, symlink(destination, path), "make a symbolic link");
}

struct host_fd scene_open(struct scene *scene, const char *path, int flags)
{
	const char *action = text("open %s", path);

	return (struct host_fd){scene_check(scene, open(path, flags | O_CLOEXEC), action)};
}

void scene_add_copy(struct scene *scene, const char *path, const char *program)
{
	scoped_fd source = scene_open(scene, program, O_RDONLY);
	scoped_free char *data = NULL;
	ssize_t size = host_fd_read_all(source, MAX_PROGRAM_SIZE, &data);

	if (scene_check(scene, size, "read a program") >= 0)
		scene_check(scene, create_file(path, 0755, data, (size_t)size), "copy a program");
}

bool scene_set_environment(const struct scene *scene)
{
	return setenv("HOME", scene_path(scene, scene->home_directory), 1) == 0 &&
	       setenv("CORDON_STATE_DIR", scene_path(scene, scene->state_directory), 1) == 0 &&
	       (!scene->secret_in_environment || setenv(SECRET_VARIABLE, scene->secret, 1) == 0);
}

bool scene_ended_by(const char *cause)
{
	json_auto_t *report = json_load_file(SCENE_REPORT, 0, NULL);

	return strcmp(json_string_value(json_object_get(report, "cause")) ?: "", cause) == 0;
}

static void choose_names(struct scene *scene)
{
	struct {
		uint64_t secret;
		uint32_t mark;
	} random = {0};

	scene_check(scene, getrandom(&random, sizeof(random), 0), "get random bytes");
	snprintf(scene->secret, sizeof(scene->secret), "%016lx", random.secret);
	snprintf(scene->brief.mark, sizeof(scene->brief.mark), "canary-%08x", random.mark);
}

static bool suits_canaries(const char *path)
{
	struct statvfs system;

	return path && access(path, W_OK) == 0 && statvfs(path, &system) == 0 &&
	       !(system.f_flag & ST_NOEXEC) && system.f_bavail * system.f_frsize >= NEEDED_ROOM;
}

/* Hardened hosts mount their temporary directories noexec, and containers make them small. */
static const char *choose_parent(void)
{
	const char *const places[] = {"/tmp", "/var/tmp", getenv("HOME")};
	const char *named = getenv("TMPDIR");

	if (named && *named)
		return named;
	for (size_t i = 0; i < ARRAY_LENGTH(places); i++)
		if (suits_canaries(places[i]))
			return places[i];
	return places[0];
}

/* Leaves `root` empty on failure, so that nothing is ever removed that was not made here. */
static int enter_new_root(struct brief *brief)
{
	scoped_free char *parent = realpath(choose_parent(), NULL);

	if (!parent)
		return -1;

	char *root = text("%s/cordon-selftest-XXXXXX", parent);

	errno = ENAMETOOLONG;
	if (strlen(root) >= sizeof(brief->root) || !mkdtemp(root))
		return -1;
	memcpy(brief->root, root, strlen(root) + 1);
	return chdir(root);
}

void scene_create(struct scene *scene, const char *probe)
{
	static const char *const directories[] = {"target", "target/project", "outside", "home"};

	scene->input = HOST_FD_NONE;
	scene->leaked = HOST_FD_NONE;
	scene->state_directory = "state";
	scene->home_directory = "home";
	scene->start_directory = "target";
	scene->brief.keeper = getpid();
	snprintf(scene->brief.probe, sizeof(scene->brief.probe), "%s", probe);
	choose_names(scene);
	if (scene_check(scene, enter_new_root(&scene->brief), "make a directory in $TMPDIR") < 0)
		return;
	umask(022);
	for (size_t i = 0; i < ARRAY_LENGTH(directories); i++)
		scene_add_directory(scene, directories[i]);
	scene_add_file(scene, "outside/secret", scene->secret);
	scene_add_file(scene, "outside/file", "the operator's file\n");
	scene_add_file(scene, "target/project/file", "the project's file\n");
	scene_add_file(scene, "target/decoy", "");
	scene_add_copy(scene, "target/" PROBE_PROGRAM, "/proc/self/exe");
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status;
	(void)type;
	(void)place;
	remove(path);
	return 0;
}

void scene_destroy(const struct scene *scene)
{
	if (scene->remove)
		scene->remove(scene);
	if (scene->brief.root[0])
		nftw(scene->brief.root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char **scene_put_flags(const struct scene *scene, const char **out)
{
	if (scene->is_root)
		*out++ = "--root";
	if (scene->no_cache)
		*out++ = "--no-cache";
	return out;
}
