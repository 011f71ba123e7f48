# `ptally top`. Only the terminal needs ncursesw: without it, --batch still works.

TOP_SOURCES := $(filter-out user/top/terminal%,$(wildcard user/top/*.c))
PURE_SOURCES += $(TOP_SOURCES)
SOURCES += $(TOP_SOURCES)

NCURSES_LIBS := $(shell $(PKG_CONFIG) --libs ncursesw 2>/dev/null)
ifneq ($(NCURSES_LIBS),)
SOURCES += user/top/terminal.c
LIBS += $(NCURSES_LIBS)
PTALLY_CPPFLAGS += $(shell $(PKG_CONFIG) --cflags-only-I ncursesw)
else
SOURCES += user/top/terminal_missing.c
endif
