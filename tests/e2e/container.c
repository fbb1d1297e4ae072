/*
 * Usage: container COMMAND [ARG...]
 *
 * Runs the command on the poorest host that cordon supports: behind the refusals of Docker's
 * default seccomp profile, with no Landlock.
 */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ANSWER(error) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (error))
#define REFUSE(call, error) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), ANSWER(error)
#define REFUSE_FLAGS(call, flags)                                                       \
	LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 3), LOAD(args[0]), \
		BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, (flags), 0, 1), ANSWER(EPERM)

enum {
	NAMESPACES = CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER |
		     CLONE_NEWPID | CLONE_NEWNET,
};

static struct sock_filter profile[] = {
	LOAD(nr),
	REFUSE(landlock_create_ruleset, ENOSYS),
	REFUSE(landlock_add_rule, ENOSYS),
	REFUSE(landlock_restrict_self, ENOSYS),
	REFUSE(clone3, ENOSYS),
	REFUSE(pidfd_getfd, EPERM),
	REFUSE(kcmp, EPERM),
	REFUSE(process_madvise, EPERM),
	REFUSE(unshare, EPERM),
	REFUSE(setns, EPERM),
	REFUSE(chroot, EPERM),
	REFUSE(pivot_root, EPERM),
	REFUSE(mount, EPERM),
	REFUSE(umount2, EPERM),
	REFUSE(mount_setattr, EPERM),
	REFUSE(move_mount, EPERM),
	REFUSE(open_tree, EPERM),
	REFUSE(fsopen, EPERM),
	REFUSE(fsconfig, EPERM),
	REFUSE(fsmount, EPERM),
	REFUSE(fspick, EPERM),
	REFUSE(open_by_handle_at, EPERM),
	REFUSE(fanotify_init, EPERM),
	REFUSE(io_uring_setup, EPERM),
	REFUSE(io_uring_enter, EPERM),
	REFUSE(io_uring_register, EPERM),
	REFUSE(userfaultfd, EPERM),
	REFUSE(bpf, EPERM),
	REFUSE(perf_event_open, EPERM),
	REFUSE(add_key, EPERM),
	REFUSE(request_key, EPERM),
	REFUSE(keyctl, EPERM),
	REFUSE(get_mempolicy, EPERM),
	REFUSE(set_mempolicy, EPERM),
	REFUSE(mbind, EPERM),
	REFUSE(migrate_pages, EPERM),
	REFUSE(move_pages, EPERM),
	REFUSE_FLAGS(clone, NAMESPACES),
	/* Of the personality flags, ADDR_NO_RANDOMIZE is the one that a sandbox might want. */
	LOAD(nr),
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_personality, 0, 4),
	LOAD(args[0]),
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0xffffffff, 2, 0),
	BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, ~(unsigned)(PER_LINUX32 | UNAME26), 0, 1),
	ANSWER(EPERM),
	BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
};

int main(int argc, char **argv)
{
	struct sock_fprog program = {sizeof(profile) / sizeof(profile[0]), profile};

	if (argc < 2) {
		fputs("usage: container COMMAND [ARG...]\n", stderr);
		return 2;
	}
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) < 0) {
		perror("container: cannot load the filter");
		return 2;
	}
	execvp(argv[1], argv + 1);
	perror(argv[1]);
	return 2;
}
