/* Sets ThreadSanitizer up inside the supervisor, which has no environment and is confined. */
#include <fcntl.h>
#include <limits.h>
#include <sanitizer/common_interface_defs.h>
#include <string.h>
#include <unistd.h>

/* Reports go to the file of this name beside the program, if there is one. */
#define LOG_SUFFIX ".log"

/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*): the runtime chooses the name. */
const char *__tsan_default_options(void);

/* A race ends the sandbox, so that the test which met it fails. */
const char *__tsan_default_options(void)
{
	return "halt_on_error=1:second_deadlock_stack=1";
}
/* NOLINTEND(*-reserved-identifier,cert-dcl*) */

/* The runtime's own fork() starts a thread in the child, which init's filter does not expect. */
pid_t fork(void)
{
	return _Fork();
}

/* Once Landlock is up, no log can be opened, and the program's own symbols cannot be read. */
__attribute__((constructor)) static void prepare_reports(void)
{
	char name[PATH_MAX + sizeof(LOG_SUFFIX)] = "";
	const ssize_t length = readlink("/proc/self/exe", name, PATH_MAX);

	if (length > 0) {
		memcpy(name + length, LOG_SUFFIX, sizeof(LOG_SUFFIX));

		const intptr_t log = open(name, O_WRONLY | O_APPEND | O_CLOEXEC);

		if (log >= 0)
			__sanitizer_set_report_fd(
				(void *)log); /* NOLINT(performance-no-int-to-ptr) */
	}
	__sanitizer_symbolize_pc((void *)prepare_reports, "%f", name, sizeof(name));
}
