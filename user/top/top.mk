# Only the terminal needs ncursesw. Without it, `top --batch` still works.
NCURSES_LIBS := $(shell $(PKG_CONFIG) --libs ncursesw 2>/dev/null)
ifneq ($(NCURSES_LIBS),)
PTALLY_CPPFLAGS += $(shell $(PKG_CONFIG) --cflags-only-I ncursesw)
LIBS += $(NCURSES_LIBS)
else
LEFT_OUT += user/top/terminal.c
endif
