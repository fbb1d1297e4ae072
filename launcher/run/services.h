/*
 * What the launcher does for the supervisor, which could not do it inside its walls: the guests'
 * cgroup, hashing programs, unwinding stacks, writing core files, and judging files that might be
 * secret.
 */
#pragma once

#include "launcher/run/cgroup.h"
#include "launcher/setup/setup.h"
#include "protocol/plan.h"

struct services;

#define scoped_services __attribute__((cleanup(services_free))) struct services *

struct services *services_new(void);

/* Starts those that the policy needs, except for the verdicts. */
int services_start(struct services *services, const struct policy *policy,
		   const struct setup *setup, struct problem *problem);

/* Lends the supervisor's ends of them to `plan`. */
void services_add_to_plan(const struct services *services, struct sandbox_plan *plan);

/* Takes the launcher's ends of those three channels. */
int services_start_threads(struct services *services, const struct layout *layout,
			   struct host_fd *verdicts, struct host_fd *emulator,
			   struct host_fd *terminals);

void services_hold_layout(struct services *services);
void services_release_layout(struct services *services);
/* For a new command, which must not read what a link that the host has made since withholds. */
void services_expire_links(struct services *services);

const struct cgroup *services_cgroup(const struct services *services);

/* Call it once the guests are gone. */
void services_free(struct services **owner);
