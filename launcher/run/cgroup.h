/*
 * A cgroup v2 for the guests, where one has been delegated. The kernel then holds the limits too.
 */
#pragma once

#include "base/fd.h"
#include "base/problem.h"
#include "protocol/limits.h"

struct cgroup {
	struct host_fd parent;
	struct host_fd members; /* `cgroup.procs` of the guests'; none if there is no cgroup */
	char name[32];
	bool moved_self; /* out of `parent`, which can have either processes or controllers */
};

#define CGROUP_NONE ((struct cgroup){.parent = HOST_FD_NONE, .members = HOST_FD_NONE})
#define scoped_cgroup __attribute__((cleanup(cgroup_close))) struct cgroup

/* Fails only if $CORDON_CGROUP names one that cannot be used. `limits` are as the operator gave
 * them. */
int cgroup_open(struct cgroup *cgroup, const struct limits *limits, bool is_detached,
		struct problem *problem);

bool cgroup_ran_out_of_memory(const struct cgroup *cgroup);

/* Once the guests are gone. */
void cgroup_close(struct cgroup *cgroup);
