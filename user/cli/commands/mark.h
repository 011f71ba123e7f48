#pragma once

#include "model/model.h"

/* Warns of the marks that contradict their recorders, if the model kept marks. 0 or -ENOMEM. */
int warn_of_marks(const struct model *model);
