#include "capture/pid_namespace.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

/* The kernel gives the first pid namespace this fixed number, PROC_PID_INIT_INO. */
#define HOST_NAMESPACE_INODE 0xEFFFFFFCU

enum pid_namespace check_pid_namespace(struct failure *finding)
{
	struct stat status;

	if (stat("/proc/self/ns/pid", &status) < 0) {
		failure_write(finding,
			      "cannot read /proc/self/ns/pid (%s), so this may not be the host's "
			      "pid namespace; mount /proc",
			      strerror(errno));
		return PID_NAMESPACE_UNKNOWN;
	}
	if (status.st_ino == HOST_NAMESPACE_INODE) {
		failure_write(finding, "the host's pid namespace");
		return PID_NAMESPACE_HOST;
	}
	failure_write(finding,
		      "this is not the host's pid namespace, so only the processes inside it are "
		      "counted; run ptally in the host's, with Docker's --pid=host or Kubernetes' "
		      "hostPID: true");
	return PID_NAMESPACE_NESTED;
}
