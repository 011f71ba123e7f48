# Every reader takes a store, so these are built with or without libevent.
STORE_SOURCES := $(wildcard user/serve/store*.c)
PURE_SOURCES += $(STORE_SOURCES)
SOURCES += $(STORE_SOURCES)
