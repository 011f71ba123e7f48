#include "top_rig.h"

struct rig rig;

static char result[1024];

static int trim(void *unused)
{
	(void)unused;
	player_trim(&rig.player);
	return 0;
}

struct event_builder *rig_begin(const struct frame_builder_options *options, uint32_t capture_flags)
{
	struct frame_builder_options chosen =
		options ? *options : (struct frame_builder_options){ 0 };

	chosen.on_frame = trim;
	rig = (struct rig){ 0 };
	ck_assert_int_eq(frame_builder_init(&rig.frames, &chosen), 0);
	rig.builder.sink = frame_builder_sink(&rig.frames);
	rig.screen = (struct screen){ &rig.frames.history, .query.sort = SORT_TREE };
	rig.builder.model = rig.screen.history->model;
	rig.player = (struct player){ &rig.screen, UINT64_MAX, UINT64_MAX };
	rig.canvas = (struct canvas){ .columns = 132, .lines = 40 };
	builder_send(&rig.builder, (struct event){ .kind = EVENT_START,
						   .time_ns = BUILDER_START_NS,
						   .start = { .unix_ns = BUILDER_UNIX_NS,
							      .interval_ns = BUILDER_INTERVAL_NS,
							      .flags = capture_flags | CAPTURE_ARGS,
							      .supported_counters = UINT32_MAX,
							      .cpus = 4 } });
	return &rig.builder;
}

void rig_end(void)
{
	canvas_done(&rig.canvas);
	screen_done(&rig.screen);
	frame_builder_done(&rig.frames);
	rig = (struct rig){ 0 };
}

struct process_info rig_spawn(uint32_t pid, const struct process_info *parent, uint64_t at_ns,
			      const char *command)
{
	struct process_info process = builder_fork(&rig.builder, pid, parent, at_ns);

	builder_exec(&rig.builder, &process, at_ns + 1, command);
	return process;
}

const char *screen_text(void)
{
	if (!rig.screen.is_replay)
		player_advance(&rig.player, 1);
	ck_assert_int_eq(screen_draw(&rig.screen, &rig.canvas), 0);
	return buffer_string(&rig.canvas.text);
}

void press(uint32_t key)
{
	screen_text();
	ck_assert_int_eq(screen_press(&rig.screen, key), 0);
}

void type(const char *keys)
{
	for (; *keys; keys++)
		press((uint8_t)*keys);
}

const char *selected_line(void)
{
	const char *text = screen_text();

	VECTOR_FOR_EACH(run, &rig.canvas.runs) {
		if (run->attr != ATTR_SELECTED || run->column)
			continue;
		text += run->offset;
		snprintf(result, sizeof(result), "%.*s", (int)strcspn(text, "\n"), text);
		return result;
	}
	return "(nothing)";
}

static const char *line_of(const char *text, const char *within)
{
	while (within > text && within[-1] != '\n')
		within--;
	return within;
}

const char *cell_at(const char *row, const char *heading)
{
	const char *text = screen_text();
	const char *headings = line_of(text, strstr(text, "CPU%") ?: strstr(text, "STATUS"));
	const char *title = strstr(headings, heading);
	const char *found = strstr(strchr(headings, '\n'), row);

	ck_assert_msg(title && found, "no %s for '%s' in:\n%.3000s", heading, row, text);
	const char *end = line_of(text, found) + (title - headings) + strlen(heading);
	const char *start = end;

	ck_assert_int_eq(*end, ' ');
	while (start[-1] != ' ' && start[-1] != '\n')
		start--;
	snprintf(result, sizeof(result), "%.*s", (int)(end - start), start);
	return result;
}
