/* What the keys of `top` do, and that its screen holds together whatever it is given. */
#include "base/utf8.h"
#include "top_rig.h"

static struct process_info init, alpha, beta, leaf;

/* One frame: alpha at 30% with a leaf at 5%, and beta at 10% but larger. */
static struct event_builder *begin_family(uint32_t capture_flags)
{
	struct event_builder *builder = rig_begin(NULL, capture_flags);

	init = rig_spawn(1, NULL, 0, "/sbin/init");
	beta = rig_spawn(20, &init, 10, "beta");
	alpha = rig_spawn(30, &init, 20, "alpha --fast");
	leaf = rig_spawn(40, &alpha, 30, "leaf needle.c");
	builder_sample(builder, &init, MS(1000), 0, MIB(1));
	builder_sample(builder, &alpha, MS(1000), MS(300), MIB(1));
	builder_sample(builder, &leaf, MS(1000), MS(50), MIB(1));
	builder_sample(builder, &beta, MS(1000), MS(100), MIB(50));
	builder_sweep(builder, MS(1000));
	return builder;
}

START_TEST(selection_sticks_to_an_identity)
{
	struct event_builder *builder = begin_family(0);

	press(PRESS_DOWN);
	assert_selected("├─alpha");
	builder_sample(builder, &beta, MS(2000), MS(900), MIB(50));
	builder_sweep(builder, MS(2000));
	assert_selected("└─alpha");
	builder_exit(builder, &leaf, MS(2100), MS(50), 0);
	builder_exit(builder, &alpha, MS(2100), MS(300), 2 << 8);
	rig_spawn(30, &init, MS(2200), "impostor");
	rig.player.history_ns = 0;
	for (uint64_t second = 3; second < 50; second++)
		builder_sweep(builder, MS(1000 * second));
	assert_shows("impostor");
	assert_selected("alpha [exit 2]");
	press(PRESS_HOME);
	assert_hides("alpha");
	rig_end();
}
END_TEST

START_TEST(sorts_folds_searches_and_filters)
{
	begin_family(0);
	assert_shows("└─beta");
	type("M");
	assert_shows("├─beta");
	type("I");
	assert_shows("└─beta");
	type("P");
	press(PRESS_DOWN);
	type("-");
	assert_hides("needle");
	assert_cell("+alpha", "TREE%", "35.0");
	type("/NEEDLE");
	assert_selected("leaf needle.c");
	type("x");
	assert_shows("no match");
	press(PRESS_ESCAPE);
	type("\\leaf");
	press(PRESS_ENTER);
	assert_hides("─beta");
	assert_cell("init", "TREE%", "45.0");
	press(PRESS_ESCAPE);
	type("*");
	assert_shows("─beta");
	assert_hides("needle");
	type("tp");
	assert_hides("TREE%");
	assert_cell("/sbin/init", "RSS", "1.0M");
	rig_end();
}
END_TEST

START_TEST(followed_subtree_ends_with_its_account)
{
	struct event_builder *builder = begin_family(0);

	press(PRESS_DOWN);
	type("F");
	assert_hides("beta");
	assert_shows("35.0% of 400%");
	builder_exit(builder, &alpha, MS(1500), MS(400), 3 << 8);
	builder_sample(builder, &leaf, MS(2000), MS(150), MIB(1));
	builder_sweep(builder, MS(2000));
	assert_shows("The subtree ended at");
	assert_shows("exit 3");
	assert_shows("CPU       550ms");
	assert_shows("1 still running");
	assert_hides("% of 400%");
	type("[");
	assert_cell("alpha", "TREE%", "35.0");
	press(PRESS_ESCAPE);
	assert_shows("─beta");
	rig_end();
}
END_TEST

START_TEST(steps_back_while_capture_goes_on)
{
	struct event_builder *builder = begin_family(0);

	type("Z");
	builder_exec(builder, &beta, MS(1500), "gamma");
	builder_sample(builder, &beta, MS(2000), MS(1000), MIB(2));
	builder_sweep(builder, MS(2000));
	builder_sweep(builder, MS(3000));
	assert_shows("PAUSED 2.00s ago");
	assert_cell("beta", "RSS", "50.0M");
	type("b");
	assert_cell("gamma", "CPU%", "90.0");
	assert_shows("gamma 100.0% = 100.0% of observed CPU");
	type("{");
	assert_shows("alpha 66.7%, beta 22.2%, leaf 11.1% = 100.0%");
	type("Z");
	assert_shows("LIVE");
	assert_cell("gamma", "CPU%", "0.0");
	rig_end();
}
END_TEST

START_TEST(replay_keeps_the_recorded_pace)
{
	struct event_builder *builder = begin_family(0);

	builder_sweep(builder, MS(3000));
	rig.screen.is_replay = rig.screen.is_complete = true;
	ck_assert_uint_eq(player_advance(&rig.player, MS(100)), MS(2000));
	ck_assert_uint_eq(player_advance(&rig.player, MS(1600)), MS(500));
	assert_shows("REPLAY 1.00s of 3.00s");
	ck_assert_uint_eq(player_advance(&rig.player, MS(2100)), UINT64_MAX);
	assert_shows("END 3.00s of 3.00s");
	rig_end();
}
END_TEST

START_TEST(detail_pane)
{
	struct event_builder *builder = begin_family(CAPTURE_STATES);
	struct event usage = make_usage_event(&leaf, MS(2000), MS(300));

	usage.usage.counters.value[COUNTER_FIRST_STATE_NS + STATE_RUNNING] = MS(250);
	usage.usage.counters.value[COUNTER_FIRST_STATE_NS + STATE_UNINTERRUPTIBLE] = MS(750);
	builder_send(builder, usage);
	builder_sweep(builder, MS(2000));
	type("/40");
	press(PRESS_ENTER);
	press(PRESS_ENTER);
	assert_shows("Process 40@1000000000030");
	assert_shows("Command   leaf needle.c");
	assert_shows("Ancestry  alpha(30) < init(1)");
	assert_shows("Container none");
	assert_shows("Own CPU%      25.0 ▁▂\n");
	assert_shows("disk%         75.0  ▆\n");
	rig_end();
}
END_TEST

static void assert_screen_is_sound(void)
{
	struct bytes rest = bytes_of(screen_text());
	size_t lines = 0;

	for (struct bytes line; bytes_split(&rest, '\n', &line); lines++) {
		if (utf8_width(line) > rig.canvas.columns)
			ck_abort_msg("too wide: %.*s", (int)line.length, line.data);
		for (size_t at = 0, length; at < line.length; at += length) {
			uint32_t code;

			length = utf8_decode((struct bytes){ line.data + at, line.length - at },
					     &code);
			if (!length || utf8_is_control(code) || (rig.canvas.is_ascii && length > 1))
				ck_abort_msg("unsafe byte at %zu: %.*s", at, (int)line.length,
					     line.data);
		}
	}
	ck_assert_uint_le(lines, rig.canvas.lines);
}

static uint64_t any_number(void)
{
	return rand() % 8 ? MS(rand() % 2000) : UINT64_MAX >> rand() % 64;
}

static void tell_anything(struct event_builder *builder, uint64_t now_ns)
{
	static const char *const commands[] = { "\033[2J\a \n\r\xff",
						"編譯器 引数引数引数引数引数引数",
						"e\xcc\x81\xe2\x80\xae %s%n", "", "half\xe6\x97" };
	static struct process_info cast[12];
	struct process_info *process = &cast[rand() % ARRAY_SIZE(cast)];
	const struct process_info parent = cast[rand() % ARRAY_SIZE(cast)];
	const uint64_t at_ns = rand() % 50 ? now_ns : any_number();

	switch (rand() % 8) {
	case 0:
	case 1:
		*process = rig_spawn(rand() % 20, &parent, at_ns,
				     commands[rand() % ARRAY_SIZE(commands)]);
		break;
	case 2:
		builder_exit(builder, process, at_ns, any_number(), rand() % 3);
		break;
	case 3:
		builder_send(builder, (struct event){ EVENT_LOST_TOTALS, BUILDER_START_NS + at_ns,
						      .lost = { rand() % 3, { any_number() } } });
		break;
	case 4:
		builder_sweep(builder, now_ns);
		break;
	default:
		builder_sample(builder, process, at_ns, any_number(), any_number());
	}
}

START_TEST(any_events_keys_and_size)
{
	static const char keys[] = "123456\t\033tuxFfz[]{}gGb*+-/\\npPMI<>?e";
	struct event_builder *builder = begin_family(CAPTURE_STATES);

	srand(1);
	rig.player.history_ns = 0;
	for (uint64_t step = 0; step < 700; step++) {
		for (int event = 0; event < 4; event++)
			tell_anything(builder, MS(1000 + 300 * step));
		rig.canvas.columns = 1 + rand() % 150;
		rig.canvas.lines = 1 + rand() % 40;
		rig.canvas.is_ascii = rand() % 2;
		press(rand() % 3 ? (uint32_t)keys[rand() % strlen(keys)] : PRESS_UP + rand() % 19U);
		assert_screen_is_sound();
	}
	rig_end();
}
END_TEST

TEST_SUITE(top_keys, selection_sticks_to_an_identity, sorts_folds_searches_and_filters,
	   followed_subtree_ends_with_its_account, steps_back_while_capture_goes_on,
	   replay_keeps_the_recorded_pace, detail_pane, any_events_keys_and_size);
