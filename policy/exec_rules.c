#include "policy/exec_rules.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch/machine.h"
#include "base/scoped.h"

#define DIGEST_PREFIX "sha256:"

static const char *const linkers[] = {NATIVE_LINKERS};

static int open_program(const char *path, const char *system_root, struct host_fd *out)
{
	const struct open_how how = {.flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC,
				     .resolve = RESOLVE_IN_ROOT};
	scoped_fd root = HOST_FD_NONE;

	if (system_root && path[0] == '/' && host_fd_open(system_root, O_PATH, &root) == 0 &&
	    host_fd_adopt(syscall(SYS_openat2, root.raw, path, &how, sizeof(how)), out) == 0)
		return 0;
	return host_fd_open(path, O_RDONLY | O_NONBLOCK, out);
}

static int digest_path(const char *path, const char *system_root, struct sha256 *out)
{
	scoped_fd file = HOST_FD_NONE;
	struct stat status;
	int err = open_program(path, system_root, &file);

	if (err < 0)
		return err;
	if (fstat(file.raw, &status) < 0 || !S_ISREG(status.st_mode))
		return -EISDIR;
	return sha256_of_file(file, EXEC_LARGEST_PROGRAM, out);
}

int exec_rules_digest(const char *program, const char *search_path, const char *system_root,
		      struct sha256 *out)
{
	if (text_starts(program, DIGEST_PREFIX))
		return sha256_parse(program + strlen(DIGEST_PREFIX), out) ? 0 : -EINVAL;
	if (strchr(program, '/'))
		return digest_path(program, system_root, out);

	scoped_free char *entries = text_copy(search_path ? search_path : "");

	for (char *rest = entries; rest;) {
		const char *directory = strsep(&rest, ":");
		scoped_free char *path = text_format("%s/%s", directory, program);

		if (directory[0] == '/' && digest_path(path, system_root, out) == 0)
			return 0;
	}
	return -ENOENT;
}

static void append(struct exec_rules *rules, struct exec_rule rule)
{
	rules->items = must_have(reallocarray(rules->items, rules->count + 1, sizeof(rule)));
	rules->items[rules->count++] = rule;
}

static int refuse(const char *option, const char *program, int err, struct problem *problem)
{
	if (err == -EINVAL)
		return problem_set(
			problem, err,
			"--%s '%s' needs 64 hexadecimal digits, as sha256sum prints them", option,
			program);
	if (err == -EISDIR)
		return problem_set(problem, err,
				   "--%s '%s' is not a regular file; name each program", option,
				   program);
	return problem_set(problem, err,
			   "cannot hash --%s '%s': %s; give a name in PATH, a path with a slash, "
			   "or sha256:HEX",
			   option, program, strerror(-err));
}

int exec_rules_build(struct exec_rules *rules, const struct policy *policy, const char *search_path,
		     const char *system_root, struct problem *problem)
{
	const struct text_list *lists[] = {
		[EXEC_RULE_DENY] = &policy->deny_exec, [EXEC_RULE_ALLOW] = &policy->allow_exec};
	struct exec_rule rule = {0};
	int err = sha256_load(problem);

	for (rule.kind = EXEC_RULE_DENY; rule.kind < EXEC_RULE_LINKER && err == 0; rule.kind++) {
		for (rule.index = 0; rule.index < lists[rule.kind]->count; rule.index++) {
			const char *program = lists[rule.kind]->items[rule.index];

			err = exec_rules_digest(program, search_path, system_root, &rule.digest);
			if (err < 0)
				return refuse(rule.kind == EXEC_RULE_DENY ? "deny-exec"
									  : "allow-exec",
					      program, err, problem);
			append(rules, rule);
		}
	}
	for (rule.index = 0; rule.index < ARRAY_LENGTH(linkers) && err == 0; rule.index++)
		if (digest_path(linkers[rule.index], system_root, &rule.digest) == 0)
			append(rules, rule);
	return err;
}

void exec_rules_free(struct exec_rules *rules)
{
	free(rules->items);
	*rules = (struct exec_rules){0};
}
