/* Calls that describe the machine. */
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include "base/proc_stat.h"
#include "base/scoped.h"
#include "syscalls/handlers/handlers.h"

long sys_uname(struct task *task, const struct uname_args *args)
{
	struct utsname names;

	return uname(&names) < 0 ? last_error()
				 : guest_write(task, args->names, &names, sizeof(names));
}

long sys_sysinfo(struct task *task, const struct sysinfo_args *args)
{
	struct sysinfo info;

	return sysinfo(&info) < 0 ? last_error()
				  : guest_write(task, args->info, &info, sizeof(info));
}

/* Nearly every caller gets this from the vDSO instead. */
long sys_getcpu(struct task *task, const struct getcpu_args *args)
{
	const unsigned node = 0;
	scoped_free char *text = NULL;
	int err = task_read_proc(task, "stat", &text);

	if (err < 0)
		return err;

	unsigned cpu = (unsigned)proc_stat_number(text, PROC_STAT_PROCESSOR);

	err = guest_write_optional(task, args->cpu, &cpu, sizeof(cpu));
	return err < 0 ? err : guest_write_optional(task, args->node, &node, sizeof(node));
}
