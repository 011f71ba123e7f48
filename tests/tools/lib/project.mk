# A tiny project for the tests to account. It rebuilds every time, and lasts over two seconds so
# that an example can ask about an instant.

all: program pause
	ptally mark phase test
	./program

program: main.o one.o two.o
	ptally mark phase link
	$(CC) -o $@ $^

main.c:
	echo 'int one(void), two(void); int main(void) { return one() + two(); }' >$@

one.c two.c:
	echo 'int $(basename $@)(void) { return 0; }' >$@

main.o one.o two.o: start

start:
	ptally mark phase compile

pause:
	sleep $(or $(PAUSE),2)

test check: all

clean:
	rm -f program *.o

.PHONY: all start pause test check clean
