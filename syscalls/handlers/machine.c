/* Calls that describe the machine. */
#include <sys/sysinfo.h>
#include <sys/utsname.h>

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
