/* Calls that test a wall of the sandbox. */
#include "audit/findings/rules.h"
#include "cli/fields.h"

#define OTHER_PROCESSES "control of another process"

/*
 * The call alone decides, and never who made it. Honest programs try many others and do without,
 * such as io_uring_setup, pkey_alloc and chown. Namespaces and ptrace have a denial besides.
 */
static const struct {
	const char *calls;
	const char *words;
} walls[] = {
	{"process_vm_readv process_vm_writev pidfd_getfd", OTHER_PROCESSES},
	{"mount umount2 open_tree move_mount fsopen fsconfig fsmount fspick mount_setattr chroot "
	 "pivot_root",
	 "mounts"},
	{"bpf userfaultfd perf_event_open modify_ldt *_module kexec_* iopl ioperm syslog",
	 "calls that reach into the kernel"},
	{"open_by_handle_at fanotify_init mknod mknodat", "other ways to files"},
	{"add_key request_key keyctl", "the kernel's keyrings"},
	{"setuid setreuid setresuid", "a change of user"},
	{"reboot swapon swapoff acct sethostname setdomainname settimeofday clock_settime vhangup",
	 "changes to the machine"},
	{"socket", "raw sockets"},
	{"ioctl", "control of a terminal or a device"},
};

static struct verdict judge_refusal(const char *call)
{
	for (size_t i = 0; i < ARRAY_LENGTH(walls); i++) {
		if (is_among(call, walls[i].calls))
			return (struct verdict){FINDING_WALL, walls[i].words, .object = call};
	}
	return (struct verdict){0};
}

struct verdict judge_walls(UNUSED struct memory *memory, const struct deed *deed)
{
	const bool is_denial = text_equal(deed->event, "denial");

	if (is_denial && field_is(deed->fields, "action", "trace"))
		return (struct verdict){FINDING_WALL, OTHER_PROCESSES, .object = "ptrace"};
	if (is_denial && field_is(deed->fields, "action", "namespace"))
		return (struct verdict){FINDING_WALL, "namespaces", .object = "a namespace"};
	if (text_equal(deed->event, "refusal"))
		return judge_refusal(field_text(deed->fields, "call"));
	return (struct verdict){0};
}
