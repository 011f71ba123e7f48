# Programs that show the live tests a part of the model that no command prints in full.

PROBE_SOURCES := $(wildcard tests/probes/*.c)
PROBES := $(PROBE_SOURCES:tests/probes/%.c=$(TEST_BUILD)/workloads/%)
PROBE_LIBRARY := $(filter $(foreach folder,base event container model recording,\
	$(BUILD)/user/$(folder)/%),$(OBJECTS))

live-programs: $(PROBES)

$(PROBES): $(TEST_BUILD)/workloads/%: $(TEST_OBJ)/plain/tests/probes/%.o $(PROBE_LIBRARY)
	@mkdir -p $(@D)
	@echo "  LINK   $@"
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

-include $(PROBE_SOURCES:%.c=$(TEST_OBJ)/plain/%.d)
