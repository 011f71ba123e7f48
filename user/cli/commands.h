/* Declares the subcommands. Each is defined in a file of its own, and listed in main.c. */
#pragma once

#include "cli/command.h"

extern const struct command run_command;
extern const struct command record_command;
extern const struct command events_command;
extern const struct command report_command;
extern const struct command graph_command;
extern const struct command files_command;
extern const struct command why_command;
extern const struct command simulate_command;
extern const struct command list_command;
extern const struct command tree_command;
extern const struct command summary_command;
extern const struct command stacks_command;
extern const struct command history_command;
extern const struct command waits_command;
extern const struct command mark_command;
extern const struct command export_command;
extern const struct command diff_command;
extern const struct command top_command;
extern const struct command serve_command;
extern const struct command doctor_command;
extern const struct command completion_command;
extern const struct command helper_command;
