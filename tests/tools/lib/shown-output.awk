# Usage: awk -f shown-output.awk LOG PAGE
#
# Checks each ```output block of a page against what the ```sh block before it printed. In the log,
# the line "@block N" comes before the output of the page's Nth sh block.
#
# Each line that the page shows must have the same words as some line of the output, after mask().
# The order of lines and of words is ignored, because ptally ranks both by measured time. A line that
# fails is tried again with the next, since the place of a wrap depends on the lengths of numbers.
# "..." stands for further words or, alone, for further lines.

# Hides what differs between runs and hosts: numbers with their units, directories, the plural of
# CPU, a tree's branches, and the labels of the unit or container in which the test runs.
function mask(line) {
	gsub(/(unit|container_id)="[^"]*",/, "", line)
	gsub(/\/[^ ]*\//, "/", line)
	gsub(/(>=|~|[+-])?[0-9]([0-9.,:hm]*[0-9])?(ns|us|ms|s|[KMGT]iB|B|%)?/, "N", line)
	gsub(/CPUs/, "CPU", line)
	gsub(/├─|└─|,/, " ", line)
	return line
}

function matches(shown, real,    words, count, at, left, is_partial) {
	count = split(mask(real), words)
	for (at = 1; at <= count; at++)
		left[words[at]]++
	for (at = split(mask(shown), words); at > 0; at--) {
		if (words[at] == "...")
			is_partial = 1
		else if (left[words[at]]-- > 0)
			count--
		else
			return 0
	}
	return is_partial || count == 0
}

function was_printed(shown,    at) {
	for (at = 1; at <= lines[block]; at++)
		if (matches(shown, output[block, at]) ||
		    unmatched != "" && matches(shown, output[block, at] " " output[block, at + 1]))
			return 1
	return 0
}

function fail(shown,    at) {
	printf "%s:%d: the example did not print\n%s\nIt printed:\n", FILENAME, FNR, shown
	for (at = 1; at <= lines[block]; at++)
		print output[block, at]
	exit 1
}

FILENAME == ARGV[1] {
	if ($1 == "@block")
		logged = $2
	else
		output[logged, ++lines[logged]] = $0
	next
}

/^```/ {
	if (inside && (unmatched != "" || !compared))
		fail(unmatched)
	block += $0 == "```sh"
	inside = $0 == "```output"
	compared = 0
	next
}

inside && NF && $0 != "..." {
	compared++
	if (was_printed(unmatched " " $0))
		unmatched = ""
	else if (unmatched == "")
		unmatched = $0
	else
		fail(unmatched)
}
