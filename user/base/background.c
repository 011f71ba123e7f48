#include "base/background.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/thread.h"

int background_start(struct background *background, void *(*call)(void *), void *argument)
{
	const int result = thread_start(&background->thread, call, argument);

	background->is_running = result == 0;
	return result;
}

bool background_finish(struct background *background, uint64_t timeout_ns)
{
	if (!background->is_running)
		return false;
	const struct timespec deadline =
		timespec_of(saturating_add(clock_ns(CLOCK_MONOTONIC), timeout_ns));

	if (pthread_clockjoin_np(background->thread, NULL, CLOCK_MONOTONIC, &deadline))
		return false;
	background->is_running = false;
	return true;
}

bool background_abandon(struct background *background)
{
	if (background_finish(background, 0) || !background->is_running)
		return false;
	pthread_detach(background->thread);
	background->is_running = false;
	return true;
}
