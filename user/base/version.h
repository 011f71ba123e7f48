/* The version that `ptally --version` prints and that recordings carry. */
#pragma once

#define PTALLY_VERSION "0.1.0"
