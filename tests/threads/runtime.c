/* Sets ThreadSanitizer up inside the supervisor, which has no environment and is confined. */
#include <sanitizer/common_interface_defs.h>
#include <unistd.h>

/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*): the runtime chooses the name. */
const char *__tsan_default_options(void);

/* A race ends the sandbox, so that a test which does not read standard error fails too. */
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

/* Once Landlock is up, the program's own symbols can no longer be read for a report. */
__attribute__((constructor)) static void load_symbols(void)
{
	char name[64];

	__sanitizer_symbolize_pc(__builtin_return_address(0), "%f", name, sizeof(name));
	__sanitizer_symbolize_pc((void *)load_symbols, "%f", name, sizeof(name));
}
