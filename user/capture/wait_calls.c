#include "capture/wait_calls.h"

#include <string.h>
#include <sys/syscall.h>

/* clang-format off */
static const uint8_t table[WIRE_WAIT_CALLS] = {
	[SYS_read] = WAIT_CALL_READS, [SYS_readv] = WAIT_CALL_READS,
	[SYS_pread64] = WAIT_CALL_READS, [SYS_preadv] = WAIT_CALL_READS,
	[SYS_preadv2] = WAIT_CALL_READS, [SYS_recvfrom] = WAIT_CALL_READS,
	[SYS_recvmsg] = WAIT_CALL_READS, [SYS_recvmmsg] = WAIT_CALL_READS,
	[SYS_getdents64] = WAIT_CALL_READS, [SYS_readahead] = WAIT_CALL_READS,
	[SYS_copy_file_range] = WAIT_CALL_READS,
	[SYS_write] = WAIT_CALL_WRITES, [SYS_writev] = WAIT_CALL_WRITES,
	[SYS_pwrite64] = WAIT_CALL_WRITES, [SYS_pwritev] = WAIT_CALL_WRITES,
	[SYS_pwritev2] = WAIT_CALL_WRITES, [SYS_sendto] = WAIT_CALL_WRITES,
	[SYS_sendmsg] = WAIT_CALL_WRITES, [SYS_sendmmsg] = WAIT_CALL_WRITES,
	[SYS_sendfile] = WAIT_CALL_WRITES, [SYS_fsync] = WAIT_CALL_WRITES,
	[SYS_fdatasync] = WAIT_CALL_WRITES, [SYS_sync_file_range] = WAIT_CALL_WRITES,
	[SYS_fallocate] = WAIT_CALL_WRITES, [SYS_ftruncate] = WAIT_CALL_WRITES,
	[SYS_accept] = WAIT_CALL_ACCEPTS, [SYS_accept4] = WAIT_CALL_ACCEPTS,
	[SYS_connect] = WAIT_CALL_CONNECTS,
	[SYS_ioctl] = WAIT_CALL_USES_FILE, [SYS_syncfs] = WAIT_CALL_USES_FILE,
	[SYS_tee] = WAIT_CALL_USES_FILE, [SYS_vmsplice] = WAIT_CALL_USES_FILE,
	[SYS_flock] = WAIT_CALL_FLOCK,
	[SYS_fcntl] = WAIT_CALL_FCNTL,
	[SYS_splice] = WAIT_CALL_SPLICE,
	[SYS_openat] = WAIT_CALL_OPENS, [SYS_openat2] = WAIT_CALL_OPENS,
	[SYS_wait4] = WAIT_CALL_WAIT4,
	[SYS_waitid] = WAIT_CALL_WAITID,
	[SYS_clone] = WAIT_CALL_FORKS, [SYS_clone3] = WAIT_CALL_FORKS,
	[SYS_futex] = WAIT_CALL_FUTEX, [SYS_futex_waitv] = WAIT_CALL_FUTEX,
	[SYS_nanosleep] = WAIT_CALL_SLEEPS, [SYS_clock_nanosleep] = WAIT_CALL_SLEEPS,
	[SYS_ppoll] = WAIT_CALL_POLL,
	[SYS_pselect6] = WAIT_CALL_SELECT,
	[SYS_epoll_pwait] = WAIT_CALL_EPOLL, [SYS_epoll_pwait2] = WAIT_CALL_EPOLL,
	[SYS_io_uring_enter] = WAIT_CALL_EPOLL,
	[SYS_rt_sigsuspend] = WAIT_CALL_PAUSES, [SYS_rt_sigtimedwait] = WAIT_CALL_PAUSES,
	[SYS_sync] = WAIT_CALL_SYNCS, [SYS_msync] = WAIT_CALL_SYNCS,
	[SYS_io_getevents] = WAIT_CALL_SYNCS, [SYS_io_pgetevents] = WAIT_CALL_SYNCS,
	[SYS_restart_syscall] = WAIT_CALL_RESTARTED,
#ifdef SYS_vfork /* Newer architectures lack all of these. */
	[SYS_open] = WAIT_CALL_OPENS, [SYS_creat] = WAIT_CALL_OPENS,
	[SYS_vfork] = WAIT_CALL_FORKS,
	[SYS_poll] = WAIT_CALL_POLL,
	[SYS_select] = WAIT_CALL_SELECT,
	[SYS_epoll_wait] = WAIT_CALL_EPOLL,
	[SYS_pause] = WAIT_CALL_PAUSES,
#endif
};
/* clang-format on */

void fill_wait_calls(uint8_t calls[WIRE_WAIT_CALLS])
{
	memcpy(calls, table, sizeof(table));
}
