/* proc(5) and sysfs(5) describe these files. The launcher's alone: the supervisor gets the parts.
 */
#include "protocol/kernel_files.h"

#include <stdio.h>
#include <sys/random.h>

#include "base/scoped.h"

/* clang-format off */
#define HOSTS(where) {.kind = VIEW_KERNEL_FILE, .path = (where)}
#define LINK(where, to) {.kind = VIEW_KERNEL_LINK, .path = (where), .link = (to)}
#define TEXT(where, content) {.kind = VIEW_KERNEL_TEXT, .path = (where), .text = (content)}
#define REPORT(where) {.kind = VIEW_KERNEL_REPORT, .path = (where)}
#define EMPTY(where) {.kind = VIEW_KERNEL_EMPTY, .path = (where)}
#define TUNABLE(name, value) TEXT("/proc/sys/" name, value "\n")

/* Every task's `net` and `ns` lead to those of process 1. */
#define NET(name) "/proc/1/net/" name
#define NAMESPACE(name, number) \
	LINK("/proc/1/ns/" name, name ":[" number "]"), TEXT("/proc/1/ns/" name ":[" number "]", "")
#define NODE(name) "/sys/devices/system/node/" name

/* These agree with protocol/interfaces.c. */
#define DEVICE(interface, name, value) TEXT("/sys/devices/virtual/net/" interface "/" name, value "\n")
#define INTERFACE(name, index, type, flags, mtu, state, address) \
	LINK("/sys/class/net/" name, "../../devices/virtual/net/" name), DEVICE(name, "ifindex", index), \
	DEVICE(name, "iflink", index), DEVICE(name, "type", type), DEVICE(name, "flags", flags), \
	DEVICE(name, "mtu", mtu), DEVICE(name, "operstate", state), DEVICE(name, "address", address), \
	DEVICE(name, "addr_len", "6"), DEVICE(name, "carrier", "1"), \
	DEVICE(name, "statistics/rx_bytes", "0"), DEVICE(name, "statistics/tx_bytes", "0")
#define NO_TRAFFIC "       0       0    0    0    0     0          0         0        0       0    0    0    0     0       0          0\n"
#define ANY_V6 "00000000000000000000000000000000"

static char boot_id[sizeof("12345678-1234-1234-1234-123456789012\n")];

static const struct view_part parts[] = {
	/* These are the host's own. They describe the machine, but none of its processes. */
	HOSTS("/dev/full"),
	HOSTS("/dev/null"),
	HOSTS("/dev/ptmx"),
	HOSTS("/dev/pts/ptmx"),
	HOSTS("/dev/random"),
	HOSTS("/dev/tty"),
	HOSTS("/dev/urandom"),
	HOSTS("/dev/zero"),
	HOSTS("/proc/cpuinfo"),
	HOSTS("/proc/filesystems"),
	HOSTS("/proc/loadavg"),
	HOSTS("/proc/meminfo"),
	HOSTS("/proc/stat"),
	HOSTS("/proc/sys/crypto/fips_enabled"),
	HOSTS("/proc/sys/fs/epoll/max_user_watches"),
	HOSTS("/proc/sys/fs/file-max"),
	HOSTS("/proc/sys/fs/nr_open"),
	HOSTS("/proc/sys/fs/overflowgid"),
	HOSTS("/proc/sys/fs/overflowuid"),
	HOSTS("/proc/sys/fs/pipe-max-size"),
	HOSTS("/proc/sys/fs/pipe-user-pages-hard"),
	HOSTS("/proc/sys/fs/pipe-user-pages-soft"),
	HOSTS("/proc/sys/kernel/arch"),
	HOSTS("/proc/sys/kernel/cap_last_cap"),
	HOSTS("/proc/sys/kernel/hostname"),
	HOSTS("/proc/sys/kernel/ngroups_max"),
	HOSTS("/proc/sys/kernel/osrelease"),
	HOSTS("/proc/sys/kernel/ostype"),
	HOSTS("/proc/sys/kernel/overflowgid"),
	HOSTS("/proc/sys/kernel/overflowuid"),
	HOSTS("/proc/sys/kernel/pid_max"),
	HOSTS("/proc/sys/kernel/random/entropy_avail"),
	HOSTS("/proc/sys/kernel/random/poolsize"),
	HOSTS("/proc/sys/kernel/random/uuid"),
	HOSTS("/proc/sys/kernel/randomize_va_space"),
	HOSTS("/proc/sys/kernel/sched_rr_timeslice_ms"),
	HOSTS("/proc/sys/kernel/threads-max"),
	HOSTS("/proc/sys/kernel/version"),
	HOSTS("/proc/sys/net/core/rmem_default"),
	HOSTS("/proc/sys/net/core/rmem_max"),
	HOSTS("/proc/sys/net/core/wmem_default"),
	HOSTS("/proc/sys/net/core/wmem_max"),
	HOSTS("/proc/sys/vm/dirty_background_ratio"),
	HOSTS("/proc/sys/vm/dirty_ratio"),
	HOSTS("/proc/sys/vm/max_map_count"),
	HOSTS("/proc/sys/vm/min_free_kbytes"),
	HOSTS("/proc/sys/vm/mmap_min_addr"),
	HOSTS("/proc/sys/vm/overcommit_kbytes"),
	HOSTS("/proc/sys/vm/overcommit_memory"),
	HOSTS("/proc/sys/vm/overcommit_ratio"),
	HOSTS("/proc/sys/vm/swappiness"),
	HOSTS("/proc/sys/vm/zone_reclaim_mode"),
	HOSTS("/proc/tty/drivers"),
	HOSTS("/proc/uptime"),
	HOSTS("/proc/version"),
	HOSTS("/proc/vmstat"),
	HOSTS("/sys/devices/system/cpu"),
	HOSTS("/sys/kernel/mm/transparent_hugepage"),

	{.kind = VIEW_EMPTY, .path = "/dev/shm", .mode = 01777},
	LINK("/dev/fd", "/proc/self/fd"),
	LINK("/dev/stderr", "/proc/self/fd/2"),
	LINK("/dev/stdin", "/proc/self/fd/0"),
	LINK("/dev/stdout", "/proc/self/fd/1"),
	LINK("/proc/mounts", "self/mounts"),
	LINK("/proc/net", "self/net"),

	/* The host's disks, devices and modules are none of a guest's business. */
	TEXT("/proc/cgroups", "#subsys_name\thierarchy\tnum_cgroups\tenabled\n"),
	TEXT("/proc/cmdline", "\n"),
	TEXT("/proc/devices", "Character devices:\n  1 mem\n  5 /dev/tty\n  5 /dev/ptmx\n136 pts\n\nBlock devices:\n"),
	TEXT("/proc/diskstats", ""),
	TEXT("/proc/modules", ""),
	TEXT("/proc/partitions", "major minor  #blocks  name\n\n"),
	TEXT("/proc/swaps", "Filename\t\t\t\tType\t\tSize\t\tUsed\t\tPriority\n"),
	EMPTY("/sys/block"),
	EMPTY("/sys/class/block"),
	EMPTY("/sys/class/power_supply"),
	EMPTY("/sys/dev/block"),
	EMPTY("/sys/fs/cgroup"),

	REPORT("/proc/locks"),
	REPORT("/proc/sysvipc/msg"),
	REPORT("/proc/sysvipc/sem"),
	REPORT("/proc/sysvipc/shm"),

	/* Tools take process 1 for the top of the tree. Here it is made up, and is init's parent. */
	TEXT("/proc/1/cgroup", "0::/\n"),
	{.kind = VIEW_KERNEL_TEXT, .path = "/proc/1/cmdline", .text = "cordon", .size = sizeof("cordon")},
	TEXT("/proc/1/comm", "cordon\n"),
	TEXT("/proc/1/environ", ""),
	EMPTY("/proc/1/fd"),
	LINK("/proc/1/mountinfo", "../self/mountinfo"),
	LINK("/proc/1/mounts", "../self/mounts"),
	LINK("/proc/1/root", "/"),
	LINK("/proc/1/cwd", "/"),
	TEXT("/proc/1/maps", ""),
	TEXT("/proc/1/stat", "1 (cordon) S 0 1 1 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 17 0 0 0 0 0 0 0 0 0 0 0 0 0\n"),
	TEXT("/proc/1/statm", "0 0 0 0 0 0 0\n"),
	TEXT("/proc/1/status", "Name:\tcordon\nState:\tS (sleeping)\nTgid:\t1\nPid:\t1\nPPid:\t0\nTracerPid:\t0\n"
			       "Uid:\t0\t0\t0\t0\nGid:\t0\t0\t0\t0\nGroups:\t\nThreads:\t1\n"
			       "voluntary_ctxt_switches:\t0\nnonvoluntary_ctxt_switches:\t0\n"),
	LINK("/proc/1/task/1", ".."),
	NAMESPACE("cgroup", "4026531835"),
	NAMESPACE("ipc", "4026531839"),
	NAMESPACE("mnt", "4026531841"),
	NAMESPACE("net", "4026531840"),
	NAMESPACE("pid", "4026531836"),
	NAMESPACE("user", "4026531837"),
	NAMESPACE("uts", "4026531838"),

	REPORT(NET("sockstat")),
	REPORT(NET("sockstat6")),
	REPORT(NET("tcp")),
	REPORT(NET("tcp6")),
	REPORT(NET("udp")),
	REPORT(NET("udp6")),
	REPORT(NET("unix")),
	TEXT(NET("arp"), "IP address       HW type     Flags       HW address            Mask     Device\n"),
	TEXT(NET("dev"), "Inter-|   Receive                                                |  Transmit\n"
			 " face |bytes    packets errs drop fifo frame compressed multicast|"
			 "bytes    packets errs drop fifo colls carrier compressed\n"
			 "    lo:" NO_TRAFFIC "  eth0:" NO_TRAFFIC),
	TEXT(NET("dev_mcast"), ""),
	TEXT(NET("if_inet6"), "00000000000000000000000000000001 01 80 10 80       lo\n"
			      "fd636f72646f00000000000000000002 02 80 00 80     eth0\n"),
	TEXT(NET("igmp"), "Idx\tDevice    : Count Querier\tGroup    Users Timer\tReporter\n"
			  "1\tlo        :     1      V3\n\t\t\t\t010000E0     1 0:00000000\t\t0\n"),
	TEXT(NET("igmp6"), "1    lo              ff020000000000000000000000000001     1 0000000C 0\n"),
	TEXT(NET("ipv6_route"), ANY_V6 " 00 " ANY_V6 " 00 " ANY_V6 " 00000400 00000001 00000000 00000001     eth0\n"),
	TEXT(NET("netlink"), "sk               Eth Pid        Groups   Rmem     Wmem     Dump  Locks    Drops    Inode\n"),
	TEXT(NET("packet"), "sk               RefCnt Type Proto  Iface R Rmem   User   Inode\n"),
	TEXT(NET("raw"), "  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode ref pointer drops\n"),
	TEXT(NET("raw6"), "  sl  local_address                         remote_address                        "
			  "st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode ref pointer drops\n"),
	TEXT(NET("route"), "Iface\tDestination\tGateway \tFlags\tRefCnt\tUse\tMetric\tMask\t\tMTU\tWindow\tIRTT\n"
			   "eth0\t00000000\t010000C0\t0003\t0\t0\t0\t00000000\t0\t0\t0\n"),
	TEXT(NET("snmp"), "Ip: Forwarding DefaultTTL\nIp: 2 64\n"),
	INTERFACE("lo", "1", "772", "0x9", "65536", "unknown", "00:00:00:00:00:00"),
	INTERFACE("eth0", "2", "1", "0x1", "1500", "up", "02:00:c0:00:00:02"),

	/* These are the sandbox's own limits and habits, whatever the host's are. */
	TUNABLE("fs/inotify/max_queued_events", "16384"),
	TUNABLE("fs/inotify/max_user_instances", "128"),
	TUNABLE("fs/inotify/max_user_watches", "131072"),
	TUNABLE("fs/protected_hardlinks", "1"),
	TUNABLE("fs/protected_symlinks", "0"),
	TUNABLE("fs/suid_dumpable", "0"),
	TUNABLE("kernel/core_pattern", "core"),
	TUNABLE("kernel/core_uses_pid", "0"),
	TUNABLE("kernel/dmesg_restrict", "1"),
	TUNABLE("kernel/domainname", "(none)"),
	TUNABLE("kernel/msgmax", "8192"),
	TUNABLE("kernel/msgmnb", "16384"),
	TUNABLE("kernel/msgmni", "4096"),
	TUNABLE("kernel/numa_balancing", "0"),
	TUNABLE("kernel/perf_event_paranoid", "4"),
	TEXT("/proc/sys/kernel/random/boot_id", boot_id),
	TUNABLE("kernel/sem", "32000\t1048576\t500\t4096"),
	TUNABLE("kernel/shmall", "9223372036854775807"),
	TUNABLE("kernel/shmmax", "9223372036854775807"),
	TUNABLE("kernel/shmmni", "4096"),
	TUNABLE("net/core/somaxconn", "4096"),
	TUNABLE("net/ipv4/ip_default_ttl", "64"),
	TUNABLE("net/ipv4/ip_forward", "0"),
	TUNABLE("net/ipv4/ip_local_port_range", "32768\t60999"),
	TUNABLE("net/ipv4/ip_local_reserved_ports", ""),
	TUNABLE("net/ipv4/ip_unprivileged_port_start", "0"),
	TUNABLE("net/ipv4/ping_group_range", "1\t0"),
	TUNABLE("net/ipv4/tcp_fastopen", "0"),
	TUNABLE("net/ipv4/tcp_keepalive_intvl", "75"),
	TUNABLE("net/ipv4/tcp_keepalive_probes", "9"),
	TUNABLE("net/ipv4/tcp_keepalive_time", "7200"),
	TUNABLE("net/ipv4/tcp_max_syn_backlog", "4096"),
	TUNABLE("net/ipv6/bindv6only", "0"),
	TUNABLE("net/ipv6/conf/all/disable_ipv6", "0"),
	TUNABLE("net/ipv6/conf/lo/disable_ipv6", "0"),
	TUNABLE("vm/nr_hugepages", "0"),

	TEXT(NODE("has_cpu"), "0\n"),
	TEXT(NODE("has_memory"), "0\n"),
	TEXT(NODE("has_normal_memory"), "0\n"),
	TEXT(NODE("online"), "0\n"),
	TEXT(NODE("possible"), "0\n"),
	LINK(NODE("node0/cpulist"), "../../cpu/present"),
	REPORT(NODE("node0/cpumap")),
	TEXT(NODE("node0/distance"), "10\n"),
	REPORT(NODE("node0/meminfo")),
};
/* clang-format on */

/* The host's would name the machine. Each run has new processes, as after a boot. */
static void make_boot_id(void)
{
	uint16_t words[8] = {0};

	if (getrandom(words, sizeof(words), 0) < 0)
		words[0] = 1;
	snprintf(boot_id, sizeof(boot_id), "%04x%04x-%04x-4%03x-8%03x-%04x%04x%04x\n", words[0],
		 words[1], words[2], words[3] & 0xfff, words[4] & 0xfff, words[5], words[6],
		 words[7]);
}

const struct view_part *kernel_files(size_t *count)
{
	if (!boot_id[0])
		make_boot_id();
	*count = ARRAY_LENGTH(parts);
	return parts;
}
