/* Rare calls about tasks. Each returns as a handler of the supervisor's does. */
#pragma once

#include "emulator/caller/caller.h"
#include "syscalls/table/argument_structs.h"

long serve_getpriority(const struct caller *caller, const struct getpriority_args *args);
long serve_setpriority(const struct caller *caller, const struct setpriority_args *args);
long serve_ioprio_get(const struct caller *caller, const struct ioprio_get_args *args);
long serve_ioprio_set(const struct caller *caller, const struct ioprio_set_args *args);
long serve_sched_getscheduler(const struct caller *caller,
			      const struct sched_getscheduler_args *args);
long serve_sched_setscheduler(const struct caller *caller,
			      const struct sched_setscheduler_args *args);
long serve_sched_getparam(const struct caller *caller, const struct sched_getparam_args *args);
long serve_sched_setparam(const struct caller *caller, const struct sched_setparam_args *args);
long serve_sched_rr_get_interval(const struct caller *caller,
				 const struct sched_rr_get_interval_args *args);
long serve_sched_get_priority_max(const struct caller *caller,
				  const struct sched_get_priority_max_args *args);
long serve_sched_get_priority_min(const struct caller *caller,
				  const struct sched_get_priority_min_args *args);

long serve_mincore(const struct caller *caller, const struct mincore_args *args);
#if HAS_GETCPU_IN_VDSO
long serve_getcpu(const struct caller *caller, const struct getcpu_args *args);
#endif
long serve_times(const struct caller *caller, const struct times_args *args);

#if HAS_LEGACY_CALLS
long serve_time(const struct caller *caller, const struct time_args *args);
#endif
long serve_clock_getres(const struct caller *caller, const struct clock_getres_args *args);
long serve_gettimeofday(const struct caller *caller, const struct gettimeofday_args *args);
