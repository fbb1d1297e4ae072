/*
 * An image's layers, unpacked over each other. A line `--` parts them. One that starts with `#` is
 * a script with a line for each entry, `KIND PATH [TARGET]`, since few entries of a tar file would
 * fit into an input. Any other is the layer's bytes, whose headers get true checksums.
 */
#include <archive_entry.h>
#include <fcntl.h>
#include <ftw.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/confine.h"
#include "base/directory.h"
#include "base/path.h"
#include "image/unpack.h"
#include "tests/fuzz/target.h"

#define CANARY "canary"

enum {
	BLOCK = 512,
	CHECKSUM_AT = 148,
	MAGIC_AT = 257,
	MOST_LAYERS = 4,
	LARGEST_FILE = 16 << 20,
};

struct job {
	struct source source;
	struct manifest manifest;
	struct host_fd place;
	struct host_fd root;
	int result;
};

static la_ssize_t append(struct archive *tar UNUSED, void *out, const void *bytes, size_t size)
{
	wire_put_raw(out, bytes, size);
	return (la_ssize_t)size;
}

static void put_entry(struct archive *tar, char *line)
{
	static const char kinds[] = "fhdlpc";
	static const mode_t types[] = {AE_IFREG, AE_IFREG, AE_IFDIR, AE_IFLNK, AE_IFIFO, AE_IFCHR};
	const char *kind = strchr(kinds, *strsep(&line, " "));
	const char *path = strsep(&line, " ");

	if (!kind || !*kind || !path)
		return;

	struct archive_entry *entry = must_have(archive_entry_new());

	archive_entry_set_mode(entry, types[kind - kinds] | 06751);
	archive_entry_set_pathname(entry, path);
	archive_entry_set_size(entry, *kind == 'f');
	if (*kind == 'l')
		archive_entry_set_symlink(entry, line);
	if (*kind == 'h')
		archive_entry_set_hardlink(entry, line);
	archive_write_header(tar, entry);
	archive_entry_free(entry);
}

static void run_script(struct wire_reader in, struct wire_writer *out)
{
	struct archive *tar = must_have(archive_write_new());
	scoped_free char *script = fuzz_text(in.next, in.left);

	archive_write_set_format_gnutar(tar);
	archive_write_set_bytes_per_block(tar, 0);
	REQUIRE(archive_write_open(tar, out, NULL, append, NULL) == ARCHIVE_OK);
	for (char *rest = script; rest;)
		put_entry(tar, strsep(&rest, "\n"));
	archive_write_free(tar);
}

static void mend_checksum(uint8_t *header)
{
	unsigned sum = 0;

	memset(header + CHECKSUM_AT, ' ', 8);
	for (size_t i = 0; i < BLOCK; i++)
		sum += header[i];
	snprintf((char *)header + CHECKSUM_AT, 7, "%06o", sum & 0777777);
}

static void add_layer(struct job *job, struct wire_reader in)
{
	struct link *link = &job->manifest.layers[job->manifest.layer_count++].link;
	scoped_writer bytes = {0};

	if (in.left > 0 && *in.next == '#')
		run_script(in, &bytes);
	else if (in.left > 0)
		wire_put_raw(&bytes, in.next, in.left);
	for (size_t at = 0; at + BLOCK <= bytes.size; at += BLOCK)
		if (memcmp(bytes.data + at + MAGIC_AT, "ustar", 5) == 0)
			mend_checksum(bytes.data + at);
	link->size = -1;
	snprintf(link->name, sizeof(link->name), "layer%zu", job->manifest.layer_count);
	fuzz_put(job->place, link->name, bytes.data, bytes.size);
}

/* In a thread that Landlock keeps in the target's directory, so that a hole harms nothing. */
static void *unpack(void *self)
{
	struct job *job = self;
	struct ruleset ruleset = {HOST_FD_NONE, 0};
	struct unpacked unpacked;

	REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	REQUIRE(confine_create_ruleset(confine_landlock_abi(), false, &ruleset) == 0);
	REQUIRE(confine_enforce(&ruleset, confine_allow(&ruleset, job->place, UINT64_MAX)) == 0);
	job->result = unpack_layers(&job->source, &job->manifest, job->root, &unpacked);
	owners_free(&unpacked.owners);
	return NULL;
}

static int check_file(const char *path UNUSED, const struct stat *status, int kind,
		      struct FTW *walk UNUSED)
{
	if (kind == FTW_NS)
		return 0;
	REQUIRE(S_ISDIR(status->st_mode) || S_ISREG(status->st_mode) || S_ISLNK(status->st_mode));
	REQUIRE(!(status->st_mode & (S_ISUID | S_ISGID)));
	return 0;
}

static void check_outside(const struct job *job, const struct stat *before)
{
	scoped_list names = {0};
	struct stat now;

	REQUIRE(directory_list(job->place, &names) == 0);
	REQUIRE(names.count == job->manifest.layer_count + 2);
	REQUIRE(fstatat(job->place.raw, CANARY, &now, AT_SYMLINK_NOFOLLOW) == 0);
	REQUIRE(now.st_ino == before->st_ino && now.st_mode == before->st_mode);
	REQUIRE(now.st_nlink == 1 && now.st_size == 0);
}

/* A sparse entry may claim gigabytes. */
static void bound_files(void)
{
	signal(SIGXFSZ, SIG_IGN);
	REQUIRE(setrlimit(RLIMIT_FSIZE, &(struct rlimit){LARGEST_FILE, LARGEST_FILE}) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	scoped_free struct job *job = must_have(calloc(1, sizeof(*job)));
	scoped_free char *path = text_copy(fuzz_directory(&job->place));
	scoped_free char *root_path = path_join(path, "root");
	scoped_fd root = HOST_FD_NONE;
	scoped_stamp stamp = {0};
	struct problem problem = {0};
	struct stat canary;
	pthread_t thread;

	if (confine_landlock_abi() < 2) {
		puts("layers: skipped, since it needs Landlock's ABI 2 to be harmless");
		exit(0);
	}
	bound_files();
	fuzz_put(job->place, CANARY, "", 0);
	REQUIRE(fstatat(job->place.raw, CANARY, &canary, 0) == 0);
	REQUIRE(directory_make(job->place, "root", &root) == 0);
	job->root = root;
	job->source = (struct source){"image", path, NULL, false, &stamp, &problem, false};
	for (struct wire_reader in = {data, size, false};
	     in.left > 0 && job->manifest.layer_count < MOST_LAYERS;)
		add_layer(job, fuzz_take_part(&in, "\n--\n"));
	REQUIRE(pthread_create(&thread, NULL, unpack, job) == 0 && pthread_join(thread, NULL) == 0);
	REQUIRE((job->result < 0) == (problem.text[0] != '\0'));
	/* Only Landlock has a reason to refuse. */
	REQUIRE(!strstr(problem.text, "cannot be unpacked: Permission denied"));
	check_outside(job, &canary);
	nftw(root_path, check_file, 16, FTW_PHYS);
	return 0;
}
