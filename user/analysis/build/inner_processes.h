/*
 * Half of a build's processes are the inner programs of compiler drivers. A report says nothing of
 * an ordinary one by itself, so in a very large build the model may merge it into its driver. The
 * same holds for the shell through which ninja or make started that driver.
 */
#pragma once

#include "model/model.h"

/* Returns the setting for model_options that does so. The model needs MODEL_KEEP_ARGS. */
struct model_merging inner_process_merging(void);
