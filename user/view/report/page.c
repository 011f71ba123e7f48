#include "view/report/page.h"

#include "encode/escape.h"

void print_labelled(struct page *page, const char *label, size_t columns, enum style style,
		    enum style text_style)
{
	struct output text_output = page->output;

	text_output.columns -= columns;
	(void)fprintf(text_output.file, "%*s",
		      (int)(columns - output_fitted(&text_output, bytes_of(label), columns, style)),
		      "");
	output_line(&text_output, buffer_bytes(&page->line), text_style);
	page->line.length = 0;
	page->lines++;
}

void print_markdown(struct page *page, const char *before, const char *after)
{
	CLEANUP(buffer_done) struct buffer escaped = { 0 };

	escape_markdown(&escaped, buffer_bytes(&page->line));
	(void)fprintf(page->output.file, "%s%s%s", before, buffer_string(&escaped), after);
	page->line.failed |= escaped.failed;
	page->line.length = 0;
}

void print_fact(struct page *page, const char *label, enum style style)
{
	if (page->format != FORMAT_MARKDOWN) {
		print_labelled(page, label, LABEL_COLUMNS, style, STYLE_PLAIN);
		return;
	}
	(void)fprintf(page->output.file, "| %s ", label);
	print_markdown(page, "| ", page->lines++ ? " |\n" : " |\n| --- | --- |\n");
}
