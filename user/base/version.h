#pragma once

#define PTALLY_VERSION "0.1.0"
