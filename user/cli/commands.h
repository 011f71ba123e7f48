/* The subcommands, one to a file. */
#pragma once

#include "cli/command.h"

#define PLANNED __attribute__((weak))

extern const struct command run_command;
extern const struct command record_command;
extern const struct command events_command;
extern const struct command report_command;
extern const struct command list_command;
extern const struct command tree_command;
extern const struct command summary_command PLANNED;
extern const struct command stacks_command PLANNED;
extern const struct command history_command PLANNED;
extern const struct command mark_command PLANNED;
extern const struct command export_command;
extern const struct command diff_command PLANNED;
extern const struct command top_command PLANNED;
extern const struct command serve_command PLANNED;
extern const struct command doctor_command;
extern const struct command completion_command PLANNED;
extern const struct command helper_command;
