/* `cordon doctor`. The probes only explain; whether cordon can run is decided by running it. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/confine.h"
#include "base/escape.h"
#include "base/scoped.h"
#include "cli/json.h"
#include "launcher/commands/commands.h"
#include "launcher/evidence/report.h"
#include "launcher/host/explain.h"
#include "launcher/host/features.h"
#include "launcher/host/noexec.h"
#include "launcher/run/cgroup.h"
#include "launcher/run/launch.h"
#include "launcher/setup/setup.h"

enum {
	DOCTOR_VERSION = 1,
	TRIAL_TIMEOUT_MS = 30000,
	MOST_CHECKS = 16,
};

enum grade {
	GRADE_OK,
	GRADE_LIMITED, /* cordon runs, but slower or with a wall less */
	GRADE_FAILED,
};

static const char *const grade_names[] = {"ok", "limited", "failed"};

struct check {
	const char *name;
	enum grade grade;
	char *detail;
	const char *remedy; /* or NULL */
};

struct examination {
	struct host_settings host;
	struct check checks[MOST_CHECKS];
	size_t count;
	struct outcome trial;
};

/* Takes ownership of `detail`. */
static void add(struct examination *exam, const char *name, enum grade grade, char *detail,
		const char *remedy)
{
	exam->checks[exam->count++] =
		(struct check){name, grade, detail, grade == GRADE_OK ? NULL : remedy};
}

static char *availability(int err)
{
	return err < 0 ? text_format("unavailable (%s)", strerror(-err)) : text_copy("available");
}

static void add_required(struct examination *exam, const char *name, enum setup_step step, int err)
{
	add(exam, name, err < 0 ? GRADE_FAILED : GRADE_OK, availability(err),
	    explain_remedy(step, -err, &exam->host));
}

static void add_optional(struct examination *exam, const char *name, int err, const char *remedy)
{
	add(exam, name, err < 0 ? GRADE_LIMITED : GRADE_OK, availability(err), remedy);
}

static void check_kernel(struct examination *exam)
{
	add(exam, "kernel", GRADE_OK, text_format("Linux %s", exam->host.release), NULL);
	add_required(exam, "seccomp_listener", STEP_FILTER, host_try_listener());
	add_required(exam, "killable_wait", STEP_FILTER, host_try_killable_wait());
	add_optional(exam, "sync_wake_up", host_try_sync_wake_up(),
		     "file calls are several times faster on Linux 6.6 or later");
	add_required(exam, "ptrace", STEP_PTRACE, host_try_ptrace());

	char **detail = &exam->checks[exam->count - 1].detail;

	if (exam->host.yama_scope > 0)
		text_replace(detail,
			     text_format("%s, Yama scope %d", *detail, exam->host.yama_scope));
	add_required(exam, "executable_memfd", STEP_LOADER, host_try_executable_memfd());
}

static void check_landlock(struct examination *exam)
{
	static const struct {
		int abi;
		const char *subject;
	} additions[] = {
		{3, "truncation"},
		{4, "TCP"},
		{5, "device ioctls"},
		{6, "signals, abstract sockets"},
	};
	const int abi = confine_landlock_abi();

	if (abi <= 0) {
		add(exam, "landlock", GRADE_LIMITED,
		    text_copy("unavailable, so no second wall guards the host's files"),
		    "add landlock to the kernel's lsm= list, and allow its calls in the "
		    "container's "
		    "seccomp profile");
		return;
	}

	char *detail = text_format("ABI %d, which covers files", abi);

	for (size_t i = 0; i < ARRAY_LENGTH(additions) && additions[i].abi <= abi; i++)
		text_replace(&detail, text_format("%s, %s", detail, additions[i].subject));
	add(exam, "landlock", abi >= 6 ? GRADE_OK : GRADE_LIMITED, detail,
	    "from Linux 6.12 it covers truncation, TCP, device ioctls, signals and abstract "
	    "sockets");
}

static void check_execution(struct examination *exam, const char *state)
{
	if (noexec_holds(state))
		add(exam, "executable_mounts", GRADE_LIMITED,
		    text_copy("the state directory is on a noexec mount, so programs and libraries "
			      "that are built inside cannot run, nor can images"),
		    NOEXEC_STATE_REMEDY);
	else if (noexec_holds("."))
		add(exam, "executable_mounts", GRADE_LIMITED,
		    text_copy("this directory is on a noexec mount, so its own programs and "
			      "libraries cannot run"),
		    "copy them inside first, or move the project");
	else
		add(exam, "executable_mounts", GRADE_OK,
		    text_copy("the state directory and this one allow programs"), NULL);
}

static void check_state(struct examination *exam)
{
	scoped_account account = {0};
	scoped_state state = STATE_NONE;
	struct problem problem = {0};

	account_find(&account);
	if (state_open(&account, &state, &problem) < 0) {
		add(exam, "state_directory", GRADE_FAILED, text_copy(problem.text),
		    "set CORDON_STATE_DIR");
		return;
	}
	add(exam, "state_directory", state.is_fallback ? GRADE_LIMITED : GRADE_OK,
	    text_copy(state.path),
	    "the system may clean this place; set CORDON_STATE_DIR to a lasting one");
	check_execution(exam, state.path);
	add_optional(exam, "reflinks", host_try_reflink(state.directory),
		     "a file is copied whole when first changed; for large files, keep the project "
		     "and the state on one Btrfs or XFS file system");
	add_optional(exam, "inotify", host_try_inotify(state.directory),
		     "builds are slower, and watchers inside miss your edits; as root, raise "
		     "fs.inotify.max_user_instances and max_user_watches with sysctl");
}

static void check_cgroup(struct examination *exam)
{
	scoped_cgroup cgroup = CGROUP_NONE;
	struct problem problem = {0};

	if (cgroup_open(&cgroup, &(struct limits){.memory = 1 << 30, .pids = 1}, false, &problem) <
	    0)
		add(exam, "cgroup", GRADE_LIMITED, text_copy(problem.text),
		    "until then, or until you unset it, --memory and --pids are refused");
	else if (!host_fd_valid(cgroup.members))
		add(exam, "cgroup", GRADE_LIMITED,
		    text_copy("none is delegated, so --memory is measured, and can be passed "
			      "briefly"),
		    "for an exact limit, start cordon with 'systemd-run --user --scope -p "
		    "Delegate=yes'");
	else
		add(exam, "cgroup", GRADE_OK, text_copy("the kernel enforces --memory and --pids"),
		    NULL);
}

static void run_trial(struct outcome *outcome)
{
	struct policy policy = {.no_target = true, .remove = true, .timeout = TRIAL_TIMEOUT_MS};
	char *const command[] = {"/bin/sh", "-c", ":", NULL};
	scoped_streams streams = streams_none();
	scoped_setup setup = SETUP_NONE;
	int err = streams_open_null(&streams);

	if (err < 0) {
		explain_setup(STEP_VIEW, -err, "/dev/null", &outcome->problem);
		return;
	}
	if (setup_open(&setup, &policy, command, &outcome->problem) < 0)
		return;

	scoped_control_server control = control_server_new();

	launch_sandbox(&(struct launch){.policy = &policy,
					.command = command,
					.setup = &setup,
					.streams = &streams,
					.signals = HOST_FD_NONE,
					.outcome = outcome,
					.control = control,
					.starter = HOST_FD_NONE});
	sandbox_remove(&setup.sandbox);
}

static bool is_usable(const struct examination *exam)
{
	return outcome_exit_status(&exam->trial) == 0;
}

static void check_sandbox(struct examination *exam)
{
	struct outcome *trial = &exam->trial;

	run_trial(trial);
	if (!is_usable(exam))
		problem_set(&trial->problem, -EIO, "/bin/sh ended with status %d inside",
			    outcome_exit_status(trial));
	add(exam, "sandbox", is_usable(exam) ? GRADE_OK : GRADE_FAILED,
	    text_copy(is_usable(exam) ? "started, and ran /bin/sh" : trial->problem.text),
	    "mend what failed above; if nothing did, 'cordon run -- /bin/sh' may say more");
}

static void print_text(const struct examination *exam)
{
	const struct sandbox_walls *walls = &exam->trial.walls;

	for (const struct check *check = exam->checks; check < exam->checks + exam->count;
	     check++) {
		scoped_free char *detail = escape_text(check->detail);

		printf("%-8s %-17s %s\n", grade_names[check->grade], check->name, detail);
		if (check->remedy)
			printf("%-26s %s\n", "", check->remedy);
	}
	if (!is_usable(exam)) {
		printf("\ncordon cannot run here.\n");
		return;
	}
	printf("\ncordon runs here. Walls up: the guests' seccomp filter%s%s.\n",
	       walls->supervisor_filter ? ", the supervisor's seccomp filter" : "",
	       walls->landlock_abi > 0 ? ", Landlock on both" : "");
}

static void print_json(const struct examination *exam)
{
	json_t *checks = json_array();

	for (const struct check *check = exam->checks; check < exam->checks + exam->count; check++)
		json_array_append_new(
			checks, json_pack("{s:s, s:s, s:o, s:s?}", "name", check->name, "status",
					  grade_names[check->grade], "detail",
					  json_of_text(check->detail), "remedy", check->remedy));
	json_print(json_pack("{s:i, s:b, s:o, s:o}", "version", DOCTOR_VERSION, "usable",
			     is_usable(exam), "walls",
			     json_of_walls(exam->trial.started ? &exam->trial.walls : NULL),
			     "checks", checks));
}

struct doctor_options {
	bool json;
};

static const struct setting doctor_settings[] = {
	{"json", 0, SETTING_FLAG, offsetof(struct doctor_options, json), NULL, "print JSON"},
	{0},
};

static int doctor_main(char **argv)
{
	struct doctor_options options = {0};
	struct examination exam = {0};
	int status = 0;

	if (!command_parse(&doctor_command, argv, &options, &status))
		return status;
	/* If it was inherited as ignored, the probes' results could not be collected. */
	signal(SIGCHLD, SIG_DFL);
	host_read_settings(&exam.host);
	check_kernel(&exam);
	check_landlock(&exam);
	check_state(&exam);
	check_cgroup(&exam);
	check_sandbox(&exam);
	(options.json ? print_json : print_text)(&exam);
	status = is_usable(&exam) ? 0 : 1;
	for (size_t i = 0; i < exam.count; i++)
		free(exam.checks[i].detail);
	outcome_free(&exam.trial);
	return status;
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "show what this host offers, and the remedy for what it lacks",
	.main = doctor_main,
	.usage = "[--json]",
	.description = "Tries each kernel feature that cordon uses, then starts a sandbox.\n"
		       "The exit status is 1 if cordon cannot run here, else 0.",
	.settings = doctor_settings,
};
