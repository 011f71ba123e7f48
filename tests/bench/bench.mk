# Each tests/bench/*.c is a program that may use the product's own code.

BENCH_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/bench/*.c))

.PHONY: bench-programs

bench-programs: live-programs $(BENCH_PROGRAMS)

$(BUILD)/libptally.a: $(LIBRARY_SOURCES:%.c=$(BUILD)/%.o)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

$(BENCH_PROGRAMS): $(BUILD)/%: %.c $(BUILD)/libptally.a
	@echo "  LINK   $@"
	@mkdir -p $(@D)
	$(Q)$(CC) $(TEST_CPPFLAGS) $(TEST_CFLAGS) -O2 -o $@ $^ $(LIBS)

# Runs every executable script here, one after the other, and names those that failed at the end.
# It needs root, and about an hour.
BENCH_SCRIPTS ?= $(shell find tests/bench -name '*.sh' -executable | sort)

.PHONY: bench
bench:
	$(Q)failed=; for script in $(BENCH_SCRIPTS); do \
		printf '\n== %s\n' "$$script"; BUILD=$(BUILD) "$$script" || failed="$$failed $$script"; \
	done; [ -z "$$failed" ] || { echo "failed:$$failed" >&2; exit 1; }
