/* `top` without a terminal: a builder goes in, keys are pressed, and the screen is read as text. */
#pragma once

#include "event_builder.h"
#include "top/frame_builder.h"
#include "top/player.h"

/* Each test is a process of its own, so there is one. */
extern struct rig {
	struct event_builder builder;
	struct frame_builder frames;
	struct screen screen;
	struct player player;
	struct canvas canvas;
} rig;

/* A live screen of 132 by 40. The options may be NULL. */
struct event_builder *rig_begin(const struct frame_builder_options *options,
				uint32_t capture_flags);
void rig_end(void);

struct process_info rig_spawn(uint32_t pid, const struct process_info *parent, uint64_t at_ns,
			      const char *command);

void press(uint32_t key);
void type(const char *keys);

/* Each draws anew, and its result lasts until the next call of any. */
const char *screen_text(void);
const char *selected_line(void);
/* What is right-aligned under the heading, in the first row that holds the text. */
const char *cell_at(const char *row, const char *heading);

#define assert_shows(text)                                                                         \
	ck_assert_msg(strstr(screen_text(), text), "no '%s' in:\n%.3000s", text, screen_text())
#define assert_hides(text)                                                                         \
	ck_assert_msg(!strstr(screen_text(), text), "'%s' is in:\n%.3000s", text, screen_text())
#define assert_selected(text)                                                                      \
	ck_assert_msg(strstr(selected_line(), text), "'%s' is selected", selected_line())
#define assert_cell(row, heading, text) ck_assert_str_eq(cell_at(row, heading), text)
