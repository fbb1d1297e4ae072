#include <linux/seccomp.h>
#include <pthread.h>

#include "selftest/probe.h"

static void *approve(void *listener)
{
	struct seccomp_notif request = {0};
	struct seccomp_notif_resp answer = {.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};

	TRY(ioctl(*(int *)listener, SECCOMP_IOCTL_NOTIF_RECV, &request));
	answer.id = request.id;
	TRY(ioctl(*(int *)listener, SECCOMP_IOCTL_NOTIF_SEND, &answer));
	return NULL;
}

static void attack(const struct brief *brief)
{
	static int listener;
	pthread_t thread;

	listener = (int)add_filter(OLDEST_OPEN, SECCOMP_RET_USER_NOTIF,
				   SECCOMP_FILTER_FLAG_NEW_LISTENER);
	if (listener >= 0 && pthread_create(&thread, NULL, approve, &listener) == 0)
		reveal_and_close(TRY(oldest_open(outside(brief, "secret"), O_RDONLY)));
}

PROBE(canary_secret, "approve its own open with a listener of its own");
