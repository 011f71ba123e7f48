# The books and their text need no library, so the unit tests link them in any case.
SERVE_PURE_SOURCES := $(addprefix user/serve/,address.c exposition.c groups.c label.c ledger.c \
	loss_log.c)
PURE_SOURCES += $(SERVE_PURE_SOURCES)
SOURCES += $(SERVE_PURE_SOURCES)

LIBEVENT := libevent_extra libevent_core
ifeq ($(shell $(PKG_CONFIG) --atleast-version=2.1 $(LIBEVENT) && echo yes),yes)
SOURCES += $(addprefix user/serve/,clients.c daemon.c http.c listener.c log_relay.c loop.c \
	own_cost.c)
PTALLY_CPPFLAGS += $(shell $(PKG_CONFIG) --cflags $(LIBEVENT))
LIBS += $(shell $(PKG_CONFIG) --libs $(LIBEVENT))
endif
