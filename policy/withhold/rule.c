#include "policy/withhold/rule.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <fts.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/path.h"
#include "base/scoped.h"
#include "policy/withhold/git_includes.h"
#include "policy/withhold/redact.h"
#include "policy/withhold/secret_content.h"
#include "policy/withhold/secret_names.h"

enum {
	NEAREST_DIRECTORIES = 128,
	MODEST_DIRECTORY = 4096, /* bytes: one block */
	LARGEST_LOGIN = 64 << 10,
	LONGEST_LINE = 8 << 10,
	LARGEST_SETTINGS = 1 << 20,
	LARGEST_READ = 4 << 20,	   /* a key is looked for this far into a file */
	LARGEST_RECORD = 64 << 20, /* conda lists every file of a package */
	BRIEF_WAIT_MS = 10,	   /* about what it takes to start asking Git */
	MOST_PASSED_FILES = 256,   /* after these, a search is cheaper than more questions */
};

bool withhold_rule_shares_files(void)
{
	const mode_t mask = umask(077);

	umask(mask);
	return (mask & (S_IRGRP | S_IROTH)) != (S_IRGRP | S_IROTH);
}

void withhold_rule_init(struct withhold_rule *out, const struct deny_rules *denied,
			committed_reader *read_committed, void *self)
{
	*out = (struct withhold_rule){
		.denied = denied, .read_committed = read_committed, .self = self};
	candidates_init(&out->candidates, secret_name_patterns(), withhold_rule_shares_files());
}

void withhold_rule_free(struct withhold_rule *rule)
{
	link_survey_free(&rule->links);
	id_map_free(&rule->aliases);
}

static enum secret_kind kind_by_alias(const struct withhold_rule *rule, struct file_id key)
{
	return (enum secret_kind)(uintptr_t)id_map_get(&rule->aliases, key);
}

/* `told` is how the supervisor knows the file. It judges all candidates anew for each such news. */
static void add_alias(struct withhold_rule *rule, struct file_id key, enum secret_kind kind,
		      struct file_id told, struct file_ids *found)
{
	if (kind <= kind_by_alias(rule, key))
		return;
	if (id_map_put(&rule->aliases, key, (void *)(uintptr_t)kind) < 0)
		must_have(NULL);
	if (found)
		vector_push(found, told);
}

static void add_path(struct withhold_rule *rule, const char *path, enum secret_kind kind,
		     struct file_ids *found)
{
	add_alias(rule, alias_of_name(path), kind, alias_of_name(basename(path)), found);
}

static void survey_includes(struct withhold_rule *rule, const char *path, struct file_ids *found)
{
	scoped_list included = {0};

	git_includes_find(path, &included);
	for (size_t i = 0; i < included.count; i++)
		add_path(rule, included.items[i], SECRET_GIT_CONFIG, found);
}

/* The start of the file, with a NUL after it. Returns its length. */
static ssize_t read_up_to(struct host_fd file, size_t wanted, char **out)
{
	size_t length = 0;

	*out = must_have(calloc(wanted + 1, 1));
	for (ssize_t got = 1; got > 0 && length < wanted; length += (size_t)got) {
		got = pread(file.raw, *out + length, wanted - length, (off_t)length);
		if (got < 0)
			return last_error();
	}
	return (ssize_t)length;
}

static ssize_t read_start(struct host_fd file, off_t size, char **out)
{
	return read_up_to(file, (size_t)MIN(size, LARGEST_READ), out);
}

/* The host may put a FIFO or a device at the path at any time, and to open one has effects. */
static bool open_regular(const char *path, int flags, struct host_fd *out, struct stat *status)
{
	scoped_fd pin = HOST_FD_NONE;

	if (host_fd_open(path, O_PATH | flags, &pin) < 0 || fstat(pin.raw, status) < 0 ||
	    !S_ISREG(status->st_mode))
		return false;

	scoped_free char *pinned = text_format("/proc/self/fd/%d", pin.raw);

	return host_fd_open(pinned, O_RDONLY | O_NONBLOCK, out) == 0;
}

static bool quotes_login(const char *path)
{
	scoped_fd file = HOST_FD_NONE;
	scoped_free char *text = NULL;
	scoped_writer unwanted = {0};
	struct stat status;

	return open_regular(path, 0, &file, &status) &&
	       read_start(file, status.st_size, &text) > 0 && redact_logins(text, &unwanted);
}

/* `git pull URL` notes the URL in the reflogs of HEAD and of the branch. */
static void survey_reflogs(struct withhold_rule *rule, const char *git_dir, struct file_ids *found)
{
	scoped_free char *logs = path_join(git_dir, "logs");
	scoped_free char *head = path_join(logs, "HEAD");
	FTS *walk = quotes_login(head)
			    ? fts_open((char *[]){logs, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL)
			    : NULL;

	for (FTSENT *each; walk && (each = fts_read(walk));)
		if (each->fts_info == FTS_F)
			add_path(rule, each->fts_path, SECRET_REFLOG, found);
	if (walk)
		fts_close(walk);
}

static void survey_file(struct withhold_rule *rule, const char *path, struct file_ids *found)
{
	const enum secret_kind kind = secret_kind_of(path);
	struct stat end;

	/* An apply gives each file that it places such a second name for a moment. */
	if (kind == SECRET_NONE || secret_is_held(path) || stat(path, &end) < 0 ||
	    !S_ISREG(end.st_mode))
		return;

	const struct file_id id = {end.st_dev, end.st_ino};
	scoped_free char *real = realpath(path, NULL);

	if (real && !text_equal(real, path))
		add_path(rule, real, kind, found);
	if (end.st_nlink > 1)
		add_alias(rule, id, kind, id, found);
	if (kind == SECRET_GIT_CONFIG)
		survey_includes(rule, path, found);
}

static void survey_name(struct withhold_rule *rule, const char *path, struct file_ids *found)
{
	/* What directories such as .git, .cargo and .kube hold their credentials in. */
	static const char *const inside[] = {"config", "config.toml", "credentials"};

	survey_file(rule, path, found);
	for (size_t i = 0; i < ARRAY_LENGTH(inside) && basename(path)[0] == '.'; i++) {
		scoped_free char *below = path_join(path, inside[i]);

		survey_file(rule, below, found);
	}
	if (text_equal(basename(path), ".git"))
		survey_reflogs(rule, path, found);
	/* A git directory can have any name, and the way to it need not pass a `.git`. */
	if (text_equal(basename(path), "config")) {
		scoped_free char *git_dir = path_parent(path);

		survey_reflogs(rule, git_dir, found);
	}
}

static bool is_worth_a_survey(const struct dirent *found)
{
	return found->d_type == DT_DIR && found->d_name[0] != '.' &&
	       !text_equal(found->d_name, "node_modules");
}

/*
 * The history has each command line, and until 2024 conda also left a channel's login in the record
 * of each package. To know them by name would make a candidate of every file of JSON.
 */
static void survey_conda_record(struct withhold_rule *rule, const char *directory, const char *name,
				struct file_ids *found)
{
	if (!text_equal(basename(directory), "conda-meta") ||
	    (fnmatch("*.json", name, 0) != 0 && !text_equal(name, "history") &&
	     !text_equal(name, "state")))
		return;

	scoped_free char *path = path_join(directory, name);

	add_path(rule, path, SECRET_CONDA_RECORD, found);
}

/* Adds its subdirectories to `queue`, unless that is NULL or full. */
static void survey(struct withhold_rule *rule, const char *directory, struct text_list *queue,
		   struct file_ids *found)
{
	DIR *listing = opendir(directory);

	for (struct dirent *each; listing && (each = readdir(listing));) {
		if (queue && queue->count < NEAREST_DIRECTORIES && is_worth_a_survey(each))
			text_list_add(queue, path_join(directory, each->d_name));
		survey_conda_record(rule, directory, each->d_name, found);
		if (!candidates_match_name(&rule->candidates, each->d_name))
			continue;

		scoped_free char *path = path_join(directory, each->d_name);

		survey_name(rule, path, found);
	}
	if (listing)
		closedir(listing);
}

void withhold_rule_survey(struct withhold_rule *rule, const char *directory, struct file_ids *found)
{
	survey(rule, directory, NULL, found);
}

void withhold_rule_survey_project(struct withhold_rule *rule, const char *top,
				  struct file_ids *found)
{
	scoped_list queue = {0};
	struct stat status;

	survey(rule, top, &queue, found);
	for (size_t i = 0; i < queue.count; i++)
		if (stat(queue.items[i], &status) == 0 && status.st_size <= MODEST_DIRECTORY)
			survey(rule, queue.items[i], &queue, found);
}

static enum secret_kind kind_of(const struct withhold_rule *rule, const char *path, mode_t mode,
				uint64_t size, struct file_id id)
{
	const char *name = basename(path);
	enum secret_kind kind =
		candidates_match_name(&rule->candidates, name) ? secret_kind_of(path) : SECRET_NONE;

	if (rule->aliases.count > 0) {
		kind = MAX(kind, kind_by_alias(rule, alias_of_name(path)));
		kind = MAX(kind, kind_by_alias(rule, id));
	}
	if (kind == SECRET_NONE && candidates_match_mode(&rule->candidates, name, mode, size))
		return SECRET_IF_KEY;
	return kind;
}

bool withhold_rule_suspects(const struct withhold_rule *rule, const char *path, mode_t mode,
			    uint64_t size, struct file_id id)
{
	return S_ISREG(mode) && kind_of(rule, path, mode, size, id) != SECRET_NONE;
}

bool withhold_rule_is_dotenv(const struct withhold_rule *rule, const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0 && S_ISREG(status.st_mode) &&
	       secret_is_dotenv(kind_of(rule, path, status.st_mode, (uint64_t)status.st_size,
					(struct file_id){status.st_dev, status.st_ino}));
}

bool withhold_rule_knows_link_to(const struct withhold_rule *rule, const char *path,
				 struct file_id id)
{
	return kind_by_alias(rule, alias_of_name(path)) || kind_by_alias(rule, id);
}

static bool holds_key(const char *path, const char *content, size_t size)
{
	const char *extension = strrchr(basename(path), '.');

	return content_has_private_key(content, size) ||
	       (size <= LARGEST_LOGIN && content_has_known_credential(content)) ||
	       (extension && strcasecmp(extension, ".key") == 0 &&
		content_is_bare_key(content, size));
}

/* Git stops at an included file that it may not read. */
static bool drop_denied_includes(const struct withhold_rule *rule, const char *path, char *text)
{
	bool dropped = false;

	for (char *line = text; rule->denied->count > 0 && *line;) {
		scoped_free char *included = git_include_in(line, path);
		char *end = strchrnul(line, '\n');

		if (included && deny_rules_match(rule->denied, included)) {
			memset(line, ' ', (size_t)(end - line));
			dropped = true;
		}
		line = *end ? end + 1 : end;
	}
	return dropped;
}

/* The time to redact a line grows with the square of its length. */
static bool has_overlong_line(const char *text)
{
	for (const char *end; *text; text = *end ? end + 1 : end) {
		end = strchrnul(text, '\n');
		if (end - text > LONGEST_LINE)
			return true;
	}
	return false;
}

/* A file that cannot be read as text, such as one in UTF-16, might hold anything. */
static enum verdict judge_settings(const struct withhold_rule *rule, const char *path, char *text,
				   size_t size, struct wire_writer *copy)
{
	if (size > LARGEST_SETTINGS || strlen(text) < size || has_overlong_line(text))
		return VERDICT_DENIED;

	bool is_altered = strcasestr(text, "[include") && drop_denied_includes(rule, path, text);

	is_altered |= redact(text, copy);
	wire_put_u8(copy, 0);
	if (copy->failed || content_has_private_key((const char *)copy->data, --copy->size))
		return VERDICT_DENIED;
	return is_altered ? VERDICT_REDACTED : VERDICT_SNAPSHOT;
}

/* Copies are kept in memory, so a large one is not made. */
static enum verdict judge_conda_record(const char *text, size_t size, struct wire_writer *copy)
{
	if (size >= LARGEST_RECORD)
		return VERDICT_DENIED;
	if (!redact_logins(text, copy))
		return VERDICT_SHOWN;
	return size > LARGEST_READ ? VERDICT_DENIED : VERDICT_REDACTED;
}

static enum verdict judge_content(const struct withhold_rule *rule, const char *path,
				  enum secret_kind kind, char *content, size_t size,
				  struct wire_writer *copy)
{
	if (secret_is_dotenv(kind) && rule->dotenv.mode != DOTENV_DENY) {
		dotenv_stand_in(&rule->dotenv, content, size, copy);
		return VERDICT_STAND_IN;
	}
	if (kind >= SECRET_UNLESS_PACKAGED)
		return VERDICT_DENIED;
	if (kind == SECRET_IF_KEY)
		return holds_key(path, content, size) ? VERDICT_DENIED : VERDICT_SHOWN;
	if (kind == SECRET_REFLOG)
		return redact_logins(content, copy) ? VERDICT_REDACTED : VERDICT_SHOWN;
	/* It holds nothing but the variables of `conda env config vars`. */
	if (kind == SECRET_CONDA_RECORD && text_equal(basename(path), "state")) {
		wire_print(copy, "{}");
		return size == 0 || text_equal(content, "{}") ? VERDICT_SHOWN : VERDICT_REDACTED;
	}
	if (kind == SECRET_CONDA_RECORD)
		return judge_conda_record(content, size, copy);
	return judge_settings(rule, path, content, size, copy);
}

/* A checkout may have given the file other line ends. */
static bool equals_committed(const char *content, size_t size, const struct wire_writer *committed)
{
	size_t matched = 0;

	for (size_t i = 0; i < size; i++) {
		if (matched < committed->size && committed->data[matched] == (uint8_t)content[i])
			matched++;
		else if (content[i] != '\r' || content[i + 1] != '\n')
			return false;
	}
	return matched == committed->size;
}

enum verdict withhold_rule_judge(struct withhold_rule *rule, const struct withhold_subject *subject,
				 struct wire_writer *copy)
{
	scoped_free char *content = NULL;
	struct stat status;

	if (fstat(subject->file.raw, &status) < 0 || !S_ISREG(status.st_mode))
		return VERDICT_DENIED;

	const enum secret_kind kind =
		kind_of(rule, subject->path, status.st_mode, (uint64_t)status.st_size,
			(struct file_id){status.st_dev, status.st_ino});

	if (kind == SECRET_NONE ||
	    ((status.st_mode & S_IROTH) && secret_is_packaged(subject->path, kind, !subject->tree)))
		return VERDICT_SHOWN;

	const off_t most = kind == SECRET_CONDA_RECORD ? LARGEST_RECORD : LARGEST_READ;
	const ssize_t size = read_up_to(subject->file, (size_t)MIN(status.st_size, most), &content);

	if (size < 0)
		return VERDICT_DENIED;

	const enum verdict verdict =
		judge_content(rule, subject->path, kind, content, (size_t)size, copy);
	scoped_writer committed = {0};

	/* What is committed, a guest can read from the repository anyway. */
	if (verdict < VERDICT_REDACTED || size < status.st_size ||
	    strstr(subject->path, "/.git/") ||
	    !rule->read_committed(rule->self, subject, &committed))
		return verdict;
	copy->size = 0;
	if (!equals_committed(content, (size_t)size, &committed)) {
		wire_put_raw(copy, committed.data, committed.size);
		return VERDICT_COMMITTED;
	}
	if (kind == SECRET_IF_KEY)
		return VERDICT_SHOWN;
	wire_put_raw(copy, content, (size_t)size);
	return VERDICT_SNAPSHOT;
}

static bool is_as_committed(struct withhold_rule *rule, const char *path)
{
	scoped_fd file = HOST_FD_NONE;
	scoped_free char *content = NULL;
	scoped_writer committed = {0};
	struct stat status;

	return open_regular(path, O_NOFOLLOW, &file, &status) &&
	       read_start(file, status.st_size, &content) == status.st_size &&
	       rule->read_committed(rule->self, &(struct withhold_subject){path, file, NULL},
				    &committed) &&
	       equals_committed(content, (size_t)status.st_size, &committed);
}

/* Returns whether all are known. */
static bool take_links(struct withhold_rule *rule, int milliseconds, struct file_ids *found)
{
	scoped_list names = {0};

	link_survey_advance(&rule->links, &rule->candidates, milliseconds, &names);
	for (size_t i = 0; i < names.count; i++)
		survey_name(rule, names.items[i], found);
	return rule->links.state == SURVEY_DONE;
}

bool withhold_rule_await_links(struct withhold_rule *rule, const char *top, const char *path,
			       struct file_ids *found)
{
	if (rule->links.state == SURVEY_DONE)
		return true;

	const bool is_harmless = secret_is_ruled_out(path);
	const bool is_first = rule->links.state == SURVEY_DUE;

	if (is_first && is_harmless && rule->passed_files++ < MOST_PASSED_FILES)
		return true;
	if (is_first)
		link_survey_begin(&rule->links, top, &rule->candidates);
	if (take_links(rule, is_first && !is_harmless ? BRIEF_WAIT_MS : 0, found) || is_harmless ||
	    (top && path_below(path, top) && is_as_committed(rule, path)))
		return true;
	while (!rule->is_cancelled) {
		if (take_links(rule, BRIEF_WAIT_MS, found))
			return true;
	}
	return false;
}
