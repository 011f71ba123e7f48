/* Includes the helpers that most live tests need. */
#ifndef TESTS_SUPPORT_LIVE_H
#define TESTS_SUPPORT_LIVE_H

#include "support/capture.h"
#include "support/cgroup.h"
#include "support/deadline.h"
#include "support/document.h"
#include "support/files.h"
#include "support/job.h"
#include "support/sandbox.h"
#include "support/suite.h"
#include "support/text.h"
#include "support/user.h"

#define KIB INT64_C(1024)
#define MIB (1024 * KIB)

/* Chooses the size of a workload, which has to be smaller under emulation. */
static inline int scaled(int on_host, int in_emulation)
{
	return in_guest() ? in_emulation : on_host;
}

#endif
